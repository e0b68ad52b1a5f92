"""Codex or Claude Code as the worker. It edits the worktree itself."""

from agent_clients.client import Access
from loops.workers.gate_script import GATE_COMMAND, install_gate_script
from loops.workers.worker import Result, Worker
from plumbing.secrets import redacted
from state_schemas.history import Finding

COMMANDS = (GATE_COMMAND, "lake build", "lake env lean", "git diff", "git status")


class AgentWorker(Worker):
    """Gives the agent the task, and leave to build and to run the gates."""

    def prepare(self) -> None:
        install_gate_script(self.job)

    def work(self, findings: list[Finding]) -> Result:
        job, toolchain = self.job, self.job.workspace.lake.toolchain
        temporary = job.folder / ".lake" / "tmp"
        temporary.mkdir(exist_ok=True)
        access = Access(
            COMMANDS,
            readable=[toolchain.root / "src", *job.workspace.dependencies.folders],
            environment=toolchain.variables | {"TMPDIR": str(temporary)},
        )
        prompt = job.prompt("worker", findings, gate_command=GATE_COMMAND)
        reply = job.models.caller("worker").act(*prompt, access)
        return Result(
            reply.exit_code,
            note=redacted(reply.failure.message if reply.failure else reply.text)[:500],
        )
