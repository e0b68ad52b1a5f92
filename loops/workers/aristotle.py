"""Aristotle as the worker: one lemma per job, which a restart takes up again."""

import shutil
import tempfile
import time
from pathlib import Path

from pydantic import BaseModel

from agent_clients.caller import Outage
from gates.scope import BUILD_FILES
from loops.repository.git import Git
from loops.workers.worker import Job, Report
from plumbing.errors import SetupError
from plumbing.files import digest, write_atomically
from plumbing.processes import sleep
from state_schemas.history import Finding, Usage

LONGEST_POLL = 60


class Submission(BaseModel):
    source: str
    """The file as it was sent, so that the answer can be merged into a newer one."""
    identifier: str | None = None


class AristotleWorker:
    repairs = 0
    is_paid = True

    def __init__(self, job: Job) -> None:
        self._job, self._snapshot = job, job.analysis.snapshot

    def work(self, findings: list[Finding]) -> Report:
        from agent_clients import aristotle

        job, history = self._job, self._job.ledger.run.history
        (task,) = job.plan.tasks
        if not task.files:
            return Report(note="Aristotle needs a task that names a declaration or a file.")
        path = task.files[0]
        # The record outlives its cycle, so that a result which never got its verdict is not lost.
        name = digest(task.text, task.examined, len(history.failed_attempts(task.text)))
        record = history.folder / "aristotle" / f"{name}.json"
        submission = (
            Submission.model_validate_json(record.read_bytes())
            if record.exists()
            else self._submit(path, record)
        )
        if submission.identifier is None:
            raise SetupError(
                f"Aristotle may or may not have received “{task.text}”. Look at your jobs there, "
                f"then put the job's id into {record} as `identifier`, "
                "or delete that file to send it again."
            )
        end = min(
            job.ledger.deadline, time.time() + job.analysis.project.config.roles.worker.timeout
        )
        with job.ledger.waiting():
            pause = 0.5
            while aristotle.is_running(submission.identifier):
                if time.time() > end:
                    raise Outage(f"Aristotle is still working on job {submission.identifier}")
                sleep(pause)
                pause = min(2 * pause, LONGEST_POLL)
            result = aristotle.result_file(submission.identifier, path)
        if result is None:
            return Report(note="Aristotle returned no file.")
        with tempfile.TemporaryDirectory() as folder:
            sent, received = Path(folder, "sent"), Path(folder, "received")
            sent.write_bytes(submission.source.encode())
            received.write_bytes(result)
            Git(job.folder).attempt("merge-file", "--theirs", job.folder / path, sent, received)
        return Report()

    def _submit(self, path: str, record: Path) -> Submission:
        """Sends the file and what it imports, and nothing else of the project."""
        from agent_clients import aristotle

        job, snapshot = self._job, self._snapshot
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
                with job.ledger.waiting():
                    submission.identifier = aristotle.submit(prompt, Path(folder))
            except aristotle.MaybeSubmitted:
                return submission
            except (Outage, SetupError):
                record.unlink()
                raise
        write_atomically(record, submission.model_dump_json())
        job.ledger.charge([Usage(role="worker", model="aristotle")])
        return submission
