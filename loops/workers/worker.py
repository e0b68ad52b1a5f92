"""What the cycle asks of a worker."""

import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from loops.gatehouse import Gatehouse
from loops.objective import Objective
from loops.planning.audit import Subject
from loops.planning.planner import Plan
from state_schemas.config import Role
from state_schemas.history import Finding, Row


@dataclass(frozen=True)
class Job:
    objective: Objective
    plan: Plan
    subject: Subject
    gatehouse: Gatehouse
    folder: Path
    """The project's folder in the worker's own worktree."""
    records: Path
    """Where the cycle keeps prompts and transcripts."""
    earlier_attempts: list[Row]
    deadline: float

    def seconds_for(self, role: Role) -> float:
        return min(role.timeout, self.deadline - time.time())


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
    """How often a rejected edit may come back."""
    builds: bool
    """Whether it wants build output and a git repository of its own."""

    def work(self, findings: list[Finding]) -> Report:
        """Edits the job's folder. With findings, that folder holds its own rejected edit."""
