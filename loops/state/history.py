"""`history.jsonl`, from which counters, attempts and progress are all derived."""

import os
from codecs import BOM_UTF8
from collections.abc import Callable, Iterator
from pathlib import Path

import structlog
from pydantic import ValidationError

from loops.state.folder import StateFolder
from plumbing.files import write_atomically
from state_schemas.history import Backoff, EarlierRow, Outcome, Row

LINES_WORTH_A_VISIT = 10
RECENT = 5


def summary_of(row: Row) -> str:
    verdict = row.evaluation
    parts = [row.gate_failure] + (
        [verdict.summary, verdict.attempts_entry, verdict.strategy_recommendation]
        if verdict
        else []
    )
    return f"Cycle {row.cycle}, {row.outcome}: {' '.join(filter(None, parts))}"


class History:
    def __init__(self, state: StateFolder) -> None:
        self.state, self.folder = state, state.path
        self._path, self._journal = state.history, state.journal
        self.rows: list[Row] = []
        self._by_task: dict[str, list[Row]] = {}
        self._examined: dict[str, str] = {}
        self._cycles: set[int] = set()
        self.replaced: set[int] = set()
        """The cycles whose commits have left the branch."""
        rows, self._whole_bytes = state.read_history(Row.model_validate_json)
        for row in rows:
            self._index(row)
        self.earlier = list(self._read_earlier())

    def _read_earlier(self) -> Iterator[EarlierRow]:
        """The file of the scripts before leanloop. It is only ever read."""
        path = self.state.earlier_history
        lines = path.read_bytes().removeprefix(BOM_UTF8).split(b"\n") if path.exists() else []
        for number, line in enumerate(lines, 1):
            try:
                if line.strip():
                    yield EarlierRow.model_validate_json(line)
            except ValidationError:
                structlog.get_logger().warning("Skipping a damaged line", file=path, line=number)

    def recent(self) -> list[str]:
        """The last few cycles, for a prompt."""
        earlier = [
            f"Cycle {row.cycle}: {(row.evaluation or {}).get('summary', 'an audit')}"
            for row in self.earlier[-RECENT:]
        ]
        own = [
            f"{summary_of(row)} (task: {'; '.join(row.tasks[:3])})" for row in self.rows[-RECENT:]
        ]
        return (earlier + own)[-RECENT:]

    def attempts_at(self, task: str) -> list[str]:
        return [summary_of(row) for row in self.failed_attempts(task)]

    def _index(self, row: Row) -> None:
        self.rows.append(row)
        self._cycles.add(row.cycle)
        self._examined |= row.examined
        self.replaced.update(row.replaces)
        for task in row.tasks:
            self._by_task.setdefault(task, []).append(row)

    @property
    def standing(self) -> list[Row]:
        """The rows that still say something about the branch."""
        return [row for row in self.rows if row.cycle not in self.replaced]

    def next_cycle(self) -> int:
        journalled = [int(path.stem) for path in self._journal.glob("[0-9]*.json")]
        return (
            max(
                [
                    0,
                    *journalled,
                    *self._cycles,
                    *(row.cycle for row in self.earlier),
                ]
            )
            + 1
        )

    def cycle_folder(self, cycle: int) -> Path:
        return self.folder / "cycles" / f"{cycle:04}"

    def journal(self, row: Row) -> None:
        """Saves a cycle in progress, so that the next start can finish recording it."""
        write_atomically(self._journal / f"{row.cycle}.json", row.model_dump_json())

    def unrecorded(self) -> list[Row]:
        rows = [Row.model_validate_json(p.read_bytes()) for p in self._journal.glob("[0-9]*.json")]
        return sorted(rows, key=lambda row: row.cycle)

    def append(self, row: Row) -> None:
        if row.cycle not in self._cycles:
            with self._path.open("a+b") as file:
                if file.tell() > self._whole_bytes:
                    structlog.get_logger().warning("Dropping the torn last line of the history")
                    file.truncate(self._whole_bytes)
                is_open_line = (
                    os.pread(file.fileno(), 1, max(0, self._whole_bytes - 1)) not in b"\n"
                )
                data = b"\n" * is_open_line + row.model_dump_json().encode() + b"\n"
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            self._whole_bytes += len(data)
            self._index(row)
        (self._journal / f"{row.cycle}.json").unlink(missing_ok=True)

    @property
    def backoff(self) -> Backoff:
        return self.rows[-1].backoff if self.rows else Backoff()

    def examined(self) -> dict[str, str]:
        return self._examined

    def failed_attempts(self, task: str) -> list[Row]:
        """Since the task last landed something. An outage is no attempt."""
        failed: list[Row] = []
        for row in self._by_task.get(task, ()):
            if row.outcome == Outcome.LANDED:
                failed = []
            elif row.is_failed_attempt:
                failed.append(row)
        return failed

    def promise_of(self, task: str) -> float:
        """Halves with each recent visit that saved little."""
        visits = [
            r
            for r in self._by_task.get(task, ())
            if r.outcome in (Outcome.LANDED, Outcome.REJECTED, Outcome.NOOP)
        ]
        return 0.5 ** sum(-row.loc_delta < LINES_WORTH_A_VISIT for row in visits[-4:])

    def unsettled(self, branch: str, exists: Callable[[str], object]) -> Row | None:
        """A cycle whose candidate was paid for, never got its verdict, and was not purged."""
        settled = {row.resumes for row in self.rows}
        waiting = (r for r in self.rows if r.branch == branch and r.cycle not in settled)
        return next((row for row in waiting if row.candidate and exists(row.candidate)), None)
