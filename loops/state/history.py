"""The record of a loop's cycles: `history.jsonl`, and the journal of those still in progress."""

import os
from codecs import BOM_UTF8
from collections.abc import Callable, Iterator
from pathlib import Path

from pydantic import ValidationError

from loops.state.folder import StateFolder
from plumbing.errors import warn_once
from plumbing.files import Damaged, read_if_present, read_record, read_replaceable, write_atomically
from state_schemas.history import Backoff, EarlierRow, Outcome, Row

WORTHWHILE_SAVING_IN_LINES = 10
VISITS_REMEMBERED = 4
CYCLES_IN_A_PROMPT = 5
JOURNAL_REMEDY = (
    "It records a cycle that was cut short. Restore it, or delete it and run leanloop again. "
    "What that cycle landed stays on the branch, but the history will lack the cycle and its cost."
)


def summary_of(row: Row) -> str:
    """One cycle in a few sentences, for a prompt or a notification."""
    parts = [row.gate_failure]
    if verdict := row.evaluation:
        parts += [verdict.summary, verdict.attempts_entry, verdict.strategy_recommendation]
    return f"Cycle {row.cycle}, {row.outcome}: {' '.join(filter(None, parts))}"


def _is_torn(line: bytes, error: ValidationError) -> bool:
    """Whether a line is the start of a row. A power cut can also leave zero bytes in its place."""
    is_unfinished = error.errors()[0]["type"] == "json_invalid"
    return is_unfinished and line.startswith((b"{", b"\0"))


def _read_rows(path: Path) -> tuple[list[Row], int]:
    """The rows of a history, and the length in bytes of the part of the file that is intact."""
    data = read_if_present(path) or b""
    lines = data.removeprefix(BOM_UTF8).split(b"\n")
    rows = []
    for number, line in enumerate(lines, 1):
        if not line or line.isspace():
            continue
        try:
            rows.append(Row.model_validate_json(line))
        except ValidationError as error:
            if number == len(lines) and _is_torn(line, error):
                # A kill cut the last write short. The journal still has that row.
                return rows, len(data) - len(line)
            raise Damaged(
                f"{path}:{number} is damaged, or from a newer leanloop. "
                "Repair or delete that line, or upgrade."
            ) from None
    return rows, len(data)


def _read_earlier_rows(path: Path) -> Iterator[EarlierRow]:
    data = read_if_present(path) or b""
    for number, line in enumerate(data.removeprefix(BOM_UTF8).split(b"\n"), 1):
        if not line.strip():
            continue
        try:
            yield EarlierRow.model_validate_json(line)
        except ValidationError:
            warn_once("Skipping a damaged line", file=path, line=number)


class History:
    """The cycles of one loop. Costs, counters and attempts are all derived from its rows."""

    def __init__(self, state: StateFolder) -> None:
        self.state, self.folder = state, state.path
        self.rows: list[Row] = []
        self.replaced: set[int] = set()
        """The cycles whose commits have left the branch."""
        self.earlier = list(_read_earlier_rows(state.earlier_history))
        """The rows of the scripts that came before leanloop."""
        self._by_task: dict[str, list[Row]] = {}
        self._examined: dict[str, str] = {}
        self._cycles: set[int] = set()
        rows, self._intact_bytes = _read_rows(state.history)
        for row in rows:
            self._index(row)

    def _index(self, row: Row) -> None:
        self.rows.append(row)
        self._cycles.add(row.cycle)
        self._examined |= row.examined
        self.replaced.update(row.replaces)
        for task in row.tasks:
            self._by_task.setdefault(task, []).append(row)

    @property
    def standing(self) -> list[Row]:
        """All rows but those whose commits have left the branch."""
        return [row for row in self.rows if row.cycle not in self.replaced]

    @property
    def backoff(self) -> Backoff:
        return self.rows[-1].backoff if self.rows else Backoff()

    def next_cycle(self) -> int:
        earlier = (row.cycle for row in self.earlier)
        return max([0, *self._journal_files(), *self._cycles, *earlier]) + 1

    def cycle_folder(self, cycle: int) -> Path:
        return self.folder / "cycles" / f"{cycle:04}"

    def _journal_file(self, cycle: int) -> Path:
        return self.state.journal / f"{cycle}.json"

    def _journal_files(self) -> dict[int, Path]:
        """By cycle, in order."""
        paths = self.state.journal.glob("*.json")
        return dict(sorted((int(path.stem), path) for path in paths if path.stem.isdecimal()))

    def journal(self, row: Row) -> None:
        """Saves a cycle in progress, so that the next start can finish recording it."""
        write_atomically(self._journal_file(row.cycle), row.model_dump_json())

    def unrecorded(self) -> list[Row]:
        """The rows in the journal, for a run that is about to finish recording them."""
        recorded = {row.cycle: row for row in self.rows}
        # A row that has reached the history no longer needs its copy in the journal to be intact.
        rows = (
            recorded.get(cycle) or read_record(path, Row, JOURNAL_REMEDY)
            for cycle, path in self._journal_files().items()
        )
        return [row for row in rows if row]

    def in_progress(self) -> list[Row]:
        """The rows that are in the journal only, for display. A damaged one is left out."""
        paths = (path for n, path in self._journal_files().items() if n not in self._cycles)
        return [row for path in paths if (row := read_replaceable(path, Row))]

    def append(self, row: Row) -> None:
        """Moves a row from the journal to the history. After a kill it can safely be repeated."""
        if row.cycle not in self._cycles:
            self._write_line(row.model_dump_json().encode())
            self._index(row)
        self._journal_file(row.cycle).unlink(missing_ok=True)

    def _write_line(self, line: bytes) -> None:
        with self.state.history.open("a+b") as file:
            if file.tell() > self._intact_bytes:
                warn_once("Dropping the torn last line of the history")
                file.truncate(self._intact_bytes)
            if self._intact_bytes and os.pread(file.fileno(), 1, self._intact_bytes - 1) != b"\n":
                line = b"\n" + line
            file.write(line + b"\n")
            file.flush()
            os.fsync(file.fileno())
        self._intact_bytes += len(line) + 1

    def recent(self) -> list[str]:
        """Summaries of the last few cycles, for a prompt."""
        earlier = [
            f"Cycle {row.cycle}: {(row.evaluation or {}).get('summary', 'an audit')}"
            for row in self.earlier[-CYCLES_IN_A_PROMPT:]
        ]
        own = [
            f"{summary_of(row)} (task: {'; '.join(row.tasks[:3])})"
            for row in self.rows[-CYCLES_IN_A_PROMPT:]
        ]
        return (earlier + own)[-CYCLES_IN_A_PROMPT:]

    def examined(self) -> dict[str, str]:
        """For each finished task of the audit, a digest of the code that it was about."""
        return self._examined

    def failed_attempts(self, task: str) -> list[Row]:
        """The cycles that have failed at a task since it last landed something."""
        failed: list[Row] = []
        for row in self._by_task.get(task, ()):
            if row.outcome == Outcome.LANDED:
                failed = []
            elif row.is_failed_attempt:
                failed.append(row)
        return failed

    def attempts_at(self, task: str) -> list[str]:
        """Summaries of the failed attempts at a task, for a prompt."""
        return [summary_of(row) for row in self.failed_attempts(task)]

    def saving_discount(self, task: str) -> float:
        """A factor for a task's expected saving. Each recent cycle that saved little halves it."""
        completed = (Outcome.LANDED, Outcome.REJECTED, Outcome.NOOP)
        visits = [row for row in self._by_task.get(task, ()) if row.outcome in completed]
        savings = [-row.loc_delta for row in visits[-VISITS_REMEMBERED:]]
        return 0.5 ** len([lines for lines in savings if lines < WORTHWHILE_SAVING_IN_LINES])

    def first_awaiting_verdict(self, branch: str, exists: Callable[[str], object]) -> Row | None:
        """The first cycle whose edit still waits for its verdict.

        `exists` says whether git still has a commit, since a person may have purged the edit.
        """
        settled = {row.resumes for row in self.rows}
        waiting = (row for row in self.rows if row.branch == branch and row.cycle not in settled)
        return next((row for row in waiting if row.candidate and exists(row.candidate)), None)
