"""What the cycle asks of a worker."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from lean_engine.build.workspace import Workspace
from loops.engine.ledger import Ledger
from loops.planning.analysis import Analysis
from loops.planning.planner import Plan
from state_schemas.history import Finding


@dataclass(frozen=True)
class Job:
    ledger: Ledger
    plan: Plan
    folder: Path
    """The project's folder in the worker's own worktree."""

    @property
    def analysis(self) -> Analysis:
        return self.ledger.run.tip.analysis

    @property
    def workspace(self) -> Workspace:
        return self.ledger.run.tip.gate_runner.workspace

    def prompt(self, name: str, findings: list[Finding], **values: object) -> tuple[str, str]:
        run, tasks = self.ledger.run, self.plan.tasks
        attempts = [entry for task in tasks for entry in run.history.attempts_at(task.text)]
        return run.prompt(
            name,
            tasks=tasks,
            strategy=self.plan.strategy,
            attempts=attempts,
            findings=findings,
            **values,
        )


@dataclass
class Report:
    """What a worker says of its work. Whether the work is any good, the gates decide."""

    exit_code: int | None = None
    exhausted: list[str] = field(default_factory=list)
    """Tasks on which this worker has nothing more to offer."""
    note: str = ""


class Worker(Protocol):
    """Made anew for each job."""

    repairs: int
    """How often a rejected edit may come back. A batch of patches is sifted instead."""
    is_paid: bool
    """If so it gets build output and a repository of its own, and its edit outlives a kill."""

    def work(self, findings: list[Finding]) -> Report:
        """Edits the job's folder. With findings, that folder holds its own rejected edit."""
