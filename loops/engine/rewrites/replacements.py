"""Brings a loop's history and checklist in step with edits that were carried over or dropped."""

from collections import defaultdict

import structlog

from loops.engine.head import BranchHead
from loops.engine.measuring import measure_from
from loops.planning.agenda import Agenda
from loops.reporting.cycle_records import write_records
from loops.repository.branch import Branch
from loops.repository.fates import Fate, Fates
from loops.state.checklist import Checklist
from loops.state.checklist_syntax import Item, State
from loops.state.history import History
from state_schemas.history import Finding, Outcome, Row, Verdict


def record_replacements(branch: Branch, head: BranchHead, fates: Fates, agenda: Agenda) -> bool:
    """Whether there were any. After a kill it goes on with the rows that still stand."""
    history, with_a_fate = agenda.history, fates.commits()
    recorded = len(history.rows)
    dropped: dict[str, list[tuple[Row, Fate]]] = defaultdict(list)
    for row in history.standing:
        if row.branch != branch.name or row.commit not in with_a_fate:
            continue
        fate = fates.latest(row.commit, head.commit)
        if fate and fate.carried:
            carried = fate.carried.commit
            patch = branch.git("diff-tree", "-p", "--binary", "-M", f"{carried}^", f"{carried}")
            _append(history, fate.carried, [row], [], patch)
        elif fate and fate.why_dropped:
            dropped[fate.why_dropped].append((row, fate))
    for why, group in dropped.items():
        _record_drop(head, agenda, [row for row, _ in group], why, group[0][1].findings)
    return len(history.rows) > recorded


def _record_drop(
    head: BranchHead, agenda: Agenda, rows: list[Row], why: str, findings: list[Finding]
) -> None:
    cycles = ", ".join(str(row.cycle) for row in rows)
    structlog.get_logger().warning("Dropping landed work; its tasks reopen", cycles=cycles, why=why)
    _reopen(agenda.checklist, {text for row in rows for text in row.completed_task_lines})
    row = Row(
        cycle=0,
        branch=rows[0].branch,
        worker=rows[0].worker,
        outcome=Outcome.REJECTED if findings else Outcome.NOOP,
        gate_failure=str(findings[0]) if findings else None,
        evaluation=Verdict(progress_score=0, summary=f"Dropped the work of cycle {cycles}. {why}"),
    )
    measure_from(row, head.analysis)
    _append(agenda.history, row, rows, findings, "")


def _reopen(checklist: Checklist, texts: set[str]) -> None:
    """With their parents, since no one works below a finished task."""
    states: dict[str, State] = {}
    for finished in checklist.items():
        item: Item | None = finished if finished.text in texts else None
        while item and item.state == "done":
            states[item.text], item = "open", item.parent
    checklist.mark(states)


def _append(
    history: History, row: Row, replaced: list[Row], findings: list[Finding], patch: str
) -> None:
    row.cycle, row.backoff = history.next_cycle(), history.backoff
    row.replaces = [earlier.cycle for earlier in replaced]
    folder = history.cycle_folder(row.cycle)
    folder.mkdir(parents=True, exist_ok=True)
    write_records(folder, row, findings, patch)
    history.append(row)
