"""What differs between the loops. The cycle is the same for all."""

from collections.abc import Callable
from dataclasses import dataclass

from loops.planning.audit import find_savings, find_violations
from loops.planning.subject import Subject
from loops.planning.task import Task


@dataclass(frozen=True)
class Objective:
    name: str
    checklist: str
    goal: str
    must_shrink: bool
    audit: Callable[[Subject], list[Task]]

    @property
    def state_folder(self) -> str:
        return f".{self.name}-state"


COMPRESS = Objective(
    name="compress",
    checklist="compress_tasks.md",
    goal="Make it shorter: its lines of code and its tokens must both fall. "
    "Deleting comments, joining lines and moving code earn nothing.",
    must_shrink=True,
    audit=find_savings,
)
REFACTOR = Objective(
    name="refactor",
    checklist="review_tasks.md",
    goal="Carry out a reviewer's request. The project may grow.",
    must_shrink=False,
    audit=find_violations,
)
OBJECTIVES = {objective.name: objective for objective in (COMPRESS, REFACTOR)}
