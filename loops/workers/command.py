"""Any program as the worker: it runs in the worktree, with the prompt on its standard input."""

import os
import time

from loops.workers.gate_script import GATE_COMMAND, install_gate_script
from loops.workers.worker import Job, Report
from plumbing.processes import run_until_stopped
from plumbing.secrets import redacted
from state_schemas.history import Finding


class CommandWorker:
    repairs = 1
    is_paid = True

    def __init__(self, job: Job) -> None:
        self._job = job

    def work(self, findings: list[Finding]) -> Report:
        job, config = self._job, self._job.analysis.project.config
        record = job.ledger.records / ("repair" if findings else "worker")
        install_gate_script(job)
        prompt = "".join(job.prompt("worker", findings, gate_command=GATE_COMMAND))
        record.with_name(f"{record.name}-prompt.md").write_text(redacted(prompt), "utf-8")
        with job.ledger.waiting():
            finished = run_until_stopped(
                ["sh", "-c", config.worker_command or ""],
                job.folder,
                os.environ | {"PATH": job.workspace.lake.toolchain.search_path},
                stdin=prompt,
                timeout=min(config.roles.worker.timeout, job.ledger.deadline - time.time()),
            )
        record.with_name(f"{record.name}-transcript.txt").write_text(
            redacted(finished.output), "utf-8"
        )
        failure = f"exited with {finished.exit_code}" if finished.exit_code else ""
        failure = "timed out" if finished.timed_out else failure
        note = f"The command {failure}. {redacted(finished.output)[-500:]}" if failure else ""
        return Report(finished.exit_code, note=note)
