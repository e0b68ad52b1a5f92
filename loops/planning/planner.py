"""Chooses the tasks of the next cycle."""

from collections.abc import Collection
from dataclasses import dataclass

from lean_engine.snapshot import Snapshot
from loops.planning.task import Task

# A batch pays for one pass of the gates. A bounded number of them keeps that time linear.
BATCH_LINES = 5000
MOST_BATCHES = 10


@dataclass(frozen=True)
class Plan:
    tasks: list[Task]
    strategy: str = ""

    @property
    def is_free(self) -> bool:
        return all(task.is_free for task in self.tasks)


def _batch(tasks: list[Task], snapshot: Snapshot) -> list[Task]:
    room = max(BATCH_LINES, snapshot.size.normalized_loc // MOST_BATCHES)
    batch = [task for task in tasks if task.kind == "unused"]
    for task in tasks:
        if task.kind == "search" and room > 0:
            room -= snapshot.by_path[task.files[0]].size.normalized_loc
            batch.append(task)
    return batch


def plan(open_tasks: list[Task], snapshot: Snapshot, done_before: Collection[str]) -> Plan | None:
    """The search goes first, as it is free. It looks at what agents wrote once they are done."""
    free = [task for task in open_tasks if task.is_free]
    edits = [task for task in open_tasks if not task.is_free]
    if any(task.text not in done_before for task in free) or (free and not edits):
        return Plan(_batch(free, snapshot))
    return Plan(edits[:1]) if edits else None
