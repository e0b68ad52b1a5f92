"""An edit may not undo a task that a check has shown to be done."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from lean_engine.snapshot.comparison import Comparison
from lean_engine.snapshot.snapshot import Snapshot
from state_schemas.history import Finding


@dataclass(frozen=True)
class FinishedTask:
    """A ticked item of a checklist, with its `DONE_WHEN` and `COMPLETE_IF` checks."""

    text: str
    file: str
    line: int
    checks: str
    holds_in: Callable[[Snapshot], bool]


def check(change: Comparison, tasks: Iterable[FinishedTask]) -> Iterator[Finding]:
    for task in tasks:
        if not task.holds_in(change.after) and task.holds_in(change.before):
            message = f"This undoes the finished task “{task.text}”. Keep this true: {task.checks}"
            yield Finding(gate="rules", file=task.file, line=task.line, message=message)
