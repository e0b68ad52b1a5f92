"""Codex or Claude Code as the worker. It edits the worktree itself."""

from agent_clients.client import Access
from loops.workers.gate_script import GATE_COMMAND, install_gate_script
from loops.workers.worker import Job, Report
from plumbing.secrets import redacted
from state_schemas.history import Finding

COMMANDS = (GATE_COMMAND, "lake build", "lake env lean", "git diff", "git status")


class AgentWorker:
    repairs = 1
    is_paid = True

    def __init__(self, job: Job) -> None:
        self._job = job

    def work(self, findings: list[Finding]) -> Report:
        job, toolchain = self._job, self._job.workspace.lake.toolchain
        install_gate_script(job)
        temporary = job.folder / ".lake" / "tmp"
        temporary.mkdir(exist_ok=True)
        access = Access(
            COMMANDS,
            readable=[toolchain.root / "src", *job.workspace.dependencies.folders],
            environment={"PATH": toolchain.search_path, "TMPDIR": str(temporary)},
        )
        prompt = job.prompt("worker", findings, gate_command=GATE_COMMAND)
        reply = job.ledger.caller("worker", job.folder).act(*prompt, access)
        return Report(
            reply.exit_code,
            note=redacted(reply.failure.message if reply.failure else reply.text)[:500],
        )
