"""Aristotle as the worker: one lemma per job, which a restart takes up again."""

import os
import shutil
import tempfile
import time
from importlib.util import find_spec
from pathlib import Path

from pydantic import BaseModel

from agent_clients.caller import Outage
from gates.scope import BUILD_FILES
from loops.repository.git import Git
from loops.workers.worker import Result, Worker
from plumbing.errors import SetupError
from plumbing.files import digest, read_record, write_atomically
from plumbing.processes import sleep
from state_schemas.config import Config
from state_schemas.history import Finding, Usage
lazy from agent_clients import aristotle

LONGEST_POLL = 60


class Submission(BaseModel):
    """A job at the service, as it is remembered between runs."""

    source: str
    """The file as it was sent, so that the answer can be merged into a newer one."""
    identifier: str | None = None


class AristotleWorker(Worker):
    """Sends a file to the service, waits, and merges the file that comes back."""

    repairs = 0
    jobs_elsewhere = 4

    @classmethod
    def setup_fault(cls, config: Config, *, proves: bool) -> str | None:
        if not (proves and find_spec("aristotlelib") and os.environ.get("ARISTOTLE_API_KEY")):
            return (
                "`--worker aristotle` is for `prove`. It needs leanloop's `aristotle` extra "
                "installed, and ARISTOTLE_API_KEY set."
            )
        if config.max_cost is not None:
            return "--max-cost cannot hold, since Aristotle's price is unknown. Use --cycles."
        return None

    def work(self, findings: list[Finding]) -> Result:
        job = self.job
        (task,) = job.tasks
        if not task.files:
            return Result(note="Aristotle needs a task that names a declaration or a file.")
        path = task.files[0]
        # The record outlives its cycle, so that a result which never got its verdict is not lost.
        name = digest(task.text, task.examined, len(job.attempts))
        record = job.state / "aristotle" / f"{name}.json"
        remedy = "Delete it to send the task again, which Aristotle may charge for again."
        submission = read_record(record, Submission, remedy) or self._submit(path, record)
        if submission.identifier is None:
            raise SetupError(
                f"Aristotle may or may not have received “{task.text}”. Look at your jobs there, "
                f"then put the job's id into {record} as `identifier`, "
                "or delete that file to send it again."
            )
        end = min(job.deadline, time.time() + job.analysis.project.config.roles.worker.timeout)
        pause = 0.5
        while aristotle.is_running(submission.identifier):
            if time.time() > end:
                raise Outage(f"Aristotle is still working on job {submission.identifier}")
            sleep(pause)
            pause = min(2 * pause, LONGEST_POLL)
        result = aristotle.result_file(submission.identifier, path)
        if result is None:
            return Result(note="Aristotle returned no file.")
        with tempfile.TemporaryDirectory() as folder:
            sent, received = Path(folder, "sent"), Path(folder, "received")
            sent.write_bytes(submission.source.encode())
            received.write_bytes(result)
            Git(job.folder).attempt("merge-file", "--theirs", job.folder / path, sent, received)
        return Result()

    def _submit(self, path: str, record: Path) -> Submission:
        """Sends the file and what it imports, and nothing else of the project."""
        job, snapshot = self.job, self.job.analysis.snapshot
        submission = Submission(source=(job.folder / path).read_bytes().decode())
        needed = [
            snapshot.modules[name].path for name in snapshot.imports_of(snapshot.by_path[path].name)
        ]
        prompt = job.prompt("aristotle", [])[1]
        with tempfile.TemporaryDirectory() as folder:
            for name in needed + [name for name in BUILD_FILES if name in snapshot.files]:
                Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(job.folder / name, Path(folder, name))
            write_atomically(record, submission.model_dump_json())
            try:
                submission.identifier = aristotle.submit(prompt, Path(folder))
            except aristotle.MaybeSubmitted:
                return submission
            except Outage, SetupError:
                record.unlink()
                raise
        write_atomically(record, submission.model_dump_json())
        job.models.account.charge([Usage(role="worker", model="aristotle")])
        return submission
