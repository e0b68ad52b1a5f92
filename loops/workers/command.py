"""Any program as the worker: it runs in the worktree, with the prompt on its standard input."""

import os
import time

from loops.workers.gate_script import GATE_COMMAND, install_gate_script
from loops.workers.worker import Result, Worker
from plumbing.processes import run_until_stopped
from plumbing.secrets import redacted
from state_schemas.config import Config
from state_schemas.history import Finding


class CommandWorker(Worker):
    """Runs the user's `--worker-command`."""

    @classmethod
    def setup_fault(cls, config: Config, *, proves: bool) -> str | None:
        if not config.worker_command:
            return "`--worker command` needs a command. Give it with --worker-command."
        return None

    def prepare(self) -> None:
        install_gate_script(self.job)

    def work(self, findings: list[Finding]) -> Result:
        job, config = self.job, self.job.analysis.project.config
        record = job.records / ("repair" if findings else "worker")
        prompt = "".join(job.prompt("worker", findings, gate_command=GATE_COMMAND))
        record.with_name(f"{record.name}-prompt.md").write_text(redacted(prompt), "utf-8")
        finished = run_until_stopped(
            ["sh", "-c", config.worker_command or ""],
            job.folder,
            os.environ | job.workspace.lake.toolchain.variables,
            stdin=prompt,
            timeout=min(config.roles.worker.timeout, job.deadline - time.time()),
        )
        record.with_name(f"{record.name}-transcript.txt").write_text(
            redacted(finished.output), "utf-8"
        )
        failure = f"exited with {finished.exit_code}" if finished.exit_code else ""
        failure = "timed out" if finished.timed_out else failure
        note = f"The command {failure}. {redacted(finished.output)[-500:]}" if failure else ""
        return Result(finished.exit_code, note=note)
