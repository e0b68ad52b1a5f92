"""Chooses the tasks of the next cycle, without a model."""

from collections.abc import Collection
from dataclasses import dataclass, field

from lean_engine.snapshot.snapshot import Snapshot
from loops.planning.task import BUILT_IN_WORKER, Task, TaskKind

# After each batch, all that imports its files is built again. So batches are few and large.
BATCH_LINES = 10_000
MOST_BATCHES = 4


@dataclass(frozen=True)
class Plan:
    """The tasks of one cycle."""

    tasks: list[Task]
    strategy: str = ""
    """A model planner's advice to the worker."""
    alternatives: list[Task] = field(default_factory=list)
    """What a model planner may choose from."""

    @property
    def built_in_worker(self) -> str | None:
        return BUILT_IN_WORKER.get(self.tasks[0].kind) if self.tasks else None

    @property
    def is_free(self) -> bool:
        return bool(self.tasks) and all(task.is_free for task in self.tasks)


def _batch(tasks: list[Task], snapshot: Snapshot) -> list[Task]:
    """The deletion of unused declarations, and as many files as fit into one cycle."""
    room = max(BATCH_LINES, snapshot.size.normalized_loc // MOST_BATCHES)
    batch = [task for task in tasks if task.kind == TaskKind.UNUSED]
    for task in tasks:
        if task.kind != TaskKind.UNUSED and room > 0:
            room -= snapshot.by_path[task.files[0]].size.normalized_loc
            batch.append(task)
    return batch


def plan(
    open_tasks: list[Task], snapshot: Snapshot, done_before: Collection[str], running: list[Task]
) -> Plan | None:
    """The next cycle's tasks, or None if there are none or they must wait for running ones.

    Tasks that cost no money go first. But a file that has been searched before is searched again
    only when the agents are done, since they may change it once more.
    """
    free = [task for task in open_tasks if task.is_free]
    edits = [task for task in open_tasks if not task.is_free]
    is_urgent = any(task.text not in done_before or task.kind == TaskKind.CASCADE for task in free)
    if is_urgent or (free and not edits):
        return None if running else Plan(_batch(free, snapshot))
    edits = [task for task in edits if all(_are_apart(task, other) for other in running)]
    if hinted := [task for task in edits if task.kind == TaskKind.HINTS]:
        return None if running else Plan(hinted[:1])
    return Plan(edits[:1], alternatives=edits) if edits else None


def _are_apart(one: Task, other: Task) -> bool:
    """Whether one task can be started while the other is running."""
    return (
        bool(one.files and other.files)
        and not other.is_built_in
        and set(one.files).isdisjoint(other.files)
    )
