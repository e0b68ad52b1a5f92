"""A task: one entry of the checklist, with all that is known about it."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import TypedDict

from loops.state.checklist_syntax import Check


class TaskKind(StrEnum):
    """What sort of work a task asks for."""

    UNUSED = "unused"
    """Delete the declarations that nothing uses."""
    SEARCH = "search"
    """Search one file for shorter proofs."""
    CASCADE = "cascade"
    """Try a fixed list of tactics on each sorry of one file."""
    HINTS = "hints"
    """Ask models for lemmas that may close a sorry, and try the tactics again with those."""
    SHORTEN = "shorten"
    """Shorten one proof, or the proofs of one file."""
    EDIT = "edit"
    """Anything else, such as a task that a person wrote."""


# The other kinds go to the worker that the user chose.
BUILT_IN_WORKER = {
    TaskKind.UNUSED: "golf",
    TaskKind.SEARCH: "golf",
    TaskKind.CASCADE: "cascade",
    TaskKind.HINTS: "hints",
}


@dataclass(frozen=True)
class Task:
    """One thing for a worker to do. A person, a model or the audit may have asked for it."""

    text: str
    """As it stands in the checklist. It holds no figures, so that it stays the same task."""
    kind: TaskKind = TaskKind.EDIT
    files: tuple[str, ...] = ()
    """The files that it is expected to change. Empty if it may change any."""
    declarations: tuple[str, ...] = ()
    expected_lines: float = 0
    """An estimate of the lines that it saves."""
    examined: str | None = None
    """For a task that the audit found, a digest of the code that it is about."""
    is_violation: bool = False
    """If so, it is done only when the audit no longer finds it."""
    fingerprints: tuple[str, ...] = ()
    """Digests by which to recognize the task after its code is moved or renamed. One is enough."""
    details: str = ""
    checks: tuple[Check, ...] = ()
    may_change: tuple[str, ...] = ()
    """Locked declarations, files and options that it unlocks."""
    may_reword: tuple[str, ...] = ()
    """Declarations and files whose prose the task is about."""
    must_change: tuple[str, ...] = ()
    """Statements that cannot stay as they are."""
    waive: tuple[str, ...] = ()
    """The ids of the rules that do not apply to it."""
    may_decompose: bool = False
    """Whether a proof may rest on new lemmas that are left open."""
    obstacle: str | None = None
    """Why no worker should try."""
    depth: int = 0
    """How often a planner has split the task that this is part of."""

    @property
    def is_free(self) -> bool:
        """Whether it is done without a model, and so costs no money."""
        return self.kind in (TaskKind.UNUSED, TaskKind.SEARCH, TaskKind.CASCADE)

    @property
    def is_built_in(self) -> bool:
        """Whether one of leanloop's own workers does it, and not the one that the user chose."""
        return self.kind in BUILT_IN_WORKER


class Grants(TypedDict):
    """All that the tasks of one cycle unlock."""

    may_change: list[str]
    may_reword: list[str]
    waive: list[str]


def grants_of(tasks: Sequence[Task]) -> Grants:
    return Grants(
        may_change=[name for task in tasks for name in task.may_change],
        may_reword=[name for task in tasks for name in task.may_reword],
        waive=[identifier for task in tasks for identifier in task.waive],
    )
