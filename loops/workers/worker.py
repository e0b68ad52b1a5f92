"""What a worker is given, and what it gives back."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from pathlib import Path

from agent_clients.models import Models
from lean_engine.build.workspace import Workspace
from lean_engine.snapshot.snapshot import Snapshot
from loops.planning.analysis import Analysis
from loops.planning.task import Task
from prompts import Prompts
from state_schemas.config import Config
from state_schemas.history import Finding, ProofAttempt


@dataclass(frozen=True)
class Job:
    """All that a worker may use. The branch, the history and the checklist are not part of it."""

    analysis: Analysis
    """Of the commit `base`."""
    base: str
    objective: str
    """Its name, for the gates that an agent runs by itself."""
    tasks: tuple[Task, ...]
    strategy: str
    attempts: tuple[str, ...]
    """A summary of each earlier cycle that failed at these tasks."""
    folder: Path
    """The project's folder in the worker's own worktree. The worker edits the files there."""
    workspace: Workspace
    """Starts Lean processes. For a built-in worker it holds the build of `base`."""
    models: Models
    prompts: Prompts
    records: Path
    """The cycle's folder, for prompts and transcripts."""
    state: Path
    """The loop's state folder, in which a worker may keep a sub-folder between cycles."""
    deadline: float

    def prompt(self, name: str, findings: list[Finding], **values: object) -> tuple[str, str]:
        return self.prompts.render(
            name,
            tasks=self.tasks,
            strategy=self.strategy,
            attempts=self.attempts,
            findings=findings,
            **values,
        )


@dataclass
class Result:
    """What a worker says of its work. Whether the work is any good, the gates decide."""

    exit_code: int | None = None
    exhausted: list[str] = field(default_factory=list)
    """Tasks on which this worker has nothing more to offer."""
    failures: dict[str, str] = field(default_factory=dict)
    """Tasks on which something broke, each with the reason. They wait for the next run."""
    note: str = ""
    proof_attempts: list[ProofAttempt] = field(default_factory=list)


class Worker(ABC):
    """Edits the folder of one job."""

    repairs = 1
    """How often the findings on a rejected edit may come back to it."""
    is_paid = True
    """If so, it gets its own build output and repository, and its edit outlives a kill."""
    jobs_elsewhere = 0
    """How many of its jobs can run at once on other machines, needing no core of this one."""

    def __init__(self, job: Job) -> None:
        self.job = job

    @classmethod
    def setup_fault(cls, config: Config, *, proves: bool) -> str | None:
        """What keeps this kind of worker from running, and the remedy."""
        return None

    def prepare(self) -> None:  # noqa: B027 (most workers have nothing to prepare)
        """Runs on the coordinator's thread before `work`, while no other cycle builds."""

    @abstractmethod
    def work(self, findings: list[Finding]) -> Result:
        """Runs on its own thread. With findings, the folder holds the edit that they are about."""


class BatchWorker(Worker):
    """Makes many independent edits at once, and loses only those that the gates object to."""

    # Only the process that made a batch knows its parts, so a later one cannot repair it.
    repairs = 0
    is_paid = False
    rejections: list[Finding]
    """The findings on the last part of the batch that had a fault."""

    @abstractmethod
    def learn(self, findings: list[Finding], after: Snapshot) -> bool:
        """Takes the faults in what `work` wrote, and says whether it has other text to write."""

    @abstractmethod
    def result(self) -> Result:
        """As it stands after the last `learn`."""
