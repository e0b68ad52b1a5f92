"""Says in one line why a cycle landed nothing, and why a task is parked."""

from collections.abc import Iterable, Sequence

from loops.state.checklist_syntax import Item
from loops.state.history import History
from state_schemas.history import Outcome, Row

LONGEST_REASON = 500


def why_not_landed(row: Row) -> str:
    """The cycle's folder has the findings and the verdict in full."""
    verdict = row.evaluation
    if row.gate_failure:
        reason = row.gate_failure
    elif verdict and row.outcome == Outcome.REJECTED:
        remarks = " ".join([verdict.summary, *verdict.principle_violations])
        reason = f"The evaluator scored it {verdict.progress_score}: {remarks}"
    else:
        reason = verdict.summary if verdict else "No reason was recorded."
    return in_one_line(reason)


def in_one_line(reason: str) -> str:
    line = " ".join(reason.split())
    return line if len(line) <= LONGEST_REASON else line[: LONGEST_REASON - 1] + "…"


def why_given_up(failed_attempts: Sequence[Row]) -> str:
    last, count = failed_attempts[-1], len(failed_attempts)
    attempts = "1 attempt failed," if count == 1 else f"{count} attempts failed, the last"
    return f"{attempts} in cycle {last.cycle}: {why_not_landed(last).removesuffix('.')}"


def why_parked(history: History, items: Iterable[Item]) -> dict[str, str]:
    """The reason for each of the items that is parked, by its text."""
    set_aside, reasons = history.state.set_aside.read(), {}
    for task in (item.text for item in items if item.state == "parked"):
        if task in set_aside:
            reasons[task] = set_aside[task]
        elif failed_attempts := history.failed_attempts(task):
            reasons[task] = why_given_up(failed_attempts)
        else:
            reasons[task] = "it is marked `[!]` in the checklist, and no attempt at it has failed"
    return reasons
