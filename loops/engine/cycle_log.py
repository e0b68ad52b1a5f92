"""The row of a cycle in progress. Whatever is paid for goes into the journal at once."""

import contextlib
import shutil
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Self

import structlog

from agent_clients.caller import Account
from agent_clients.models import Models
from loops.engine.measuring import measure_from
from loops.engine.shared import Shared
from state_schemas.history import Row, Stage, Usage


class CycleLog:
    """One cycle's row, its folders and its account. A kill loses nothing that was saved here."""

    def __init__(self, shared: Shared, row: Row) -> None:
        self._shared, self.row = shared, row
        self.records = shared.history.cycle_folder(row.cycle)
        self.spool_folder = shared.checkouts.folder / "calls" / self._name_of(row.cycle)
        """For what the next start needs after a kill: the output of calls under way."""

    @classmethod
    def begin(cls, shared: Shared, worker: str, resumed: Row | None = None) -> Self:
        row = Row(
            cycle=shared.history.next_cycle(),
            branch=shared.branch.name,
            worker=worker,
            resumes=resumed.cycle if resumed else None,
        )
        measure_from(row, shared.head.analysis)
        log = cls(shared, row)
        log.records.mkdir(parents=True, exist_ok=True)
        log.save()
        return log

    def _name_of(self, cycle: int) -> str:
        return f"{self._shared.objective.name}-{cycle}"

    def save(self) -> None:
        self._shared.history.journal(self.row)

    def models(self, folder: Path) -> Models:
        """They see `folder`, and what they cost goes into this row."""
        budget = self._shared.budget
        account = Account(
            self.records, self.spool_folder, budget.deadline, budget.dollars_left, self._charge
        )
        return Models(self._shared.project.config, account, folder)

    def _charge(self, usage: list[Usage]) -> None:
        """Runs on the thread of the call. Its cycle is waiting for it, and leaves the row alone."""
        self.row.usage += usage
        self._shared.budget.charge(usage)
        self.save()

    @contextlib.contextmanager
    def stage(self, name: Stage) -> Iterator[None]:
        structlog.get_logger().debug(name.capitalize(), cycle=self.row.cycle)
        self._shared.status.update(stage=f"cycle {self.row.cycle}: {name}")
        if name not in self.row.stages:
            self.row.stages.append(name)
        started, earlier = time.monotonic(), self.row.seconds.setdefault(name, 0)
        try:
            yield
        finally:
            self.row.seconds[name] = round(earlier + time.monotonic() - started, 3)

    def keep_candidate(self, tree: str, parent: str) -> str:
        """Commits an edit under a ref, safe from a kill, `git gc` and a lost scratch folder."""
        branch, row = self._shared.branch, self.row
        row.candidate = branch.commit(tree, [parent], f"Candidate of cycle {row.cycle}\n")
        branch.pin(self._name_of(row.cycle), row.candidate)
        self.save()
        return row.candidate

    def close(self, *, retry_after: float = 0, is_wasted: bool = False) -> None:
        """Moves the row into the history, and lets go of all that the cycle held."""
        shared, row = self._shared, self.row
        shared.tasks.release(row)
        shared.recorder.record(row, retry_after=retry_after, is_wasted=is_wasted)
        if row.resumes:
            shared.branch.unpin(self._name_of(row.resumes))
        if not row.candidate:
            shared.branch.unpin(self._name_of(row.cycle))
        shutil.rmtree(self.spool_folder, ignore_errors=True)
