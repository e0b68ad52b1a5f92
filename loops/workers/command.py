"""Any program as the worker: it runs in the worktree, with the prompt on its standard input."""

import os

from loops.workers.briefing import briefing
from loops.workers.worker import Job, Report
from state_schemas.history import Finding
from state_schemas.processes import run_until_stopped
from state_schemas.secrets import redacted


class CommandWorker:
    repairs = 1
    builds = True

    def __init__(self, job: Job) -> None:
        self._job = job

    def work(self, findings: list[Finding]) -> Report:
        job, config = self._job, self._job.subject.project.config
        stage = "repair" if findings else "worker"
        prompt = briefing(job, findings)
        (job.records / f"{stage}-prompt.md").write_text(prompt, "utf-8")
        finished = run_until_stopped(
            ["sh", "-c", config.worker_command or ""],
            job.folder,
            os.environ | {"PATH": job.gatehouse.workspace.lake.toolchain.search_path},
            stdin=prompt,
            timeout=job.seconds_for(config.roles.worker),
        )
        (job.records / f"{stage}-transcript.txt").write_text(redacted(finished.output), "utf-8")
        failure = f"exited with {finished.exit_code}" if finished.exit_code else ""
        failure = "timed out" if finished.timed_out else failure
        note = redacted(f"The command {failure}. {finished.output[-500:]}") if failure else ""
        return Report(finished.exit_code, note=note)
