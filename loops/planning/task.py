"""One thing to do."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TypedDict

Kind = Literal["unused", "search", "cascade", "hints", "edit"]
"""An `edit` takes the worker that the user chose. The rest take a built-in one."""
BUILT_IN_WORKER = {"unused": "golf", "search": "golf", "cascade": "cascade", "hints": "hints"}


@dataclass(frozen=True)
class Check:
    """How a program can tell that a task is done."""

    directive: Literal["COMPLETE_IF", "DONE_WHEN"]
    """A person's shell command, or a built-in predicate."""
    text: str

    def __str__(self) -> str:
        return f"{self.directive}: {self.text}"


@dataclass(frozen=True)
class Task:
    text: str
    """As it stands in the checklist. It holds no figures, so that it stays the same task."""
    kind: Kind = "edit"
    files: tuple[str, ...] = ()
    """Empty if it may touch any."""
    declarations: tuple[str, ...] = ()
    expected_lines: float = 0
    examined: str | None = None
    """For a task that the audit found, a digest of what it is about."""
    is_violation: bool = False
    """Done only when the audit no longer finds it."""
    details: str = ""
    checks: tuple[Check, ...] = ()
    may_change: tuple[str, ...] = ()
    may_reword: tuple[str, ...] = ()
    """Declarations and files whose prose the task is about."""
    must_change: tuple[str, ...] = ()
    """Statements that cannot stay as they are."""
    waive: tuple[str, ...] = ()
    may_decompose: bool = False
    obstacle: str | None = None
    """Why no worker should try."""
    depth: int = 0
    """How often a planner has split the task that this is part of."""

    @property
    def is_free(self) -> bool:
        return self.kind not in ("edit", "hints")


class Grants(TypedDict):
    """What some tasks unlock between them."""

    may_change: list[str]
    may_reword: list[str]
    waive: list[str]


def grants_of(tasks: Sequence[Task]) -> Grants:
    return Grants(
        may_change=[name for task in tasks for name in task.may_change],
        may_reword=[name for task in tasks for name in task.may_reword],
        waive=[identifier for task in tasks for identifier in task.waive],
    )
