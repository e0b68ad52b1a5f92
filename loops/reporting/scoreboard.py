"""The scoreboard of a review: for each request, how it stood, how it stands, and who says so."""

from collections.abc import Callable
from typing import Literal, TypedDict

from loops.state.checklist import Checklist
from loops.state.checklist_syntax import Item
from loops.state.history import History
from state_schemas.history import Row

WHO_SAYS = {"mechanical": "program", "judgement": "model"}


class Entry(TypedDict):
    """One request of a reviewer, with its violations. An unmet task counts as one violation."""

    request: str
    kind: Literal["rule", "task"]
    at_start: int
    now: int
    says: str
    """Who says that it is met, or will have to: a program, a model or a person."""


def scoreboard(
    review: History, violations: dict[str, int], has_edit_of: Callable[[Row], bool]
) -> list[Entry]:
    """The scoreboard of one branch or checkout. `review` is the history of the refactor loop.

    All branches share one checklist, so a tick counts only where the edit that earned it is.
    `has_edit_of` says whether a landed cycle's edit is here.
    """
    at_start: dict[str, int] = {}
    for row in review.rows:
        at_start = row.violations_before | at_start
    board = [
        Entry(request=rule, kind="rule", at_start=at_start.get(rule, now), now=now, says="program")
        for rule, now in violations.items()
    ]
    completed_by: dict[str, list[Row]] = {}
    for row in review.standing:
        for task in row.completed_task_lines:
            completed_by.setdefault(task, []).append(row)
    for item in Checklist(review.state.checklist).items():
        if item.tag != "audit" and (item.checks or not item.children):
            board.append(_task_entry(item, completed_by.get(item.text, []), has_edit_of))
    return board


def _task_entry(item: Item, completed_by: list[Row], has_edit_of: Callable[[Row], bool]) -> Entry:
    is_met, says = False, "program" if item.checks else "model"
    if item.state == "done" and not completed_by:
        is_met, says = True, "person"
    elif item.state == "done" and (row := next(filter(has_edit_of, completed_by[::-1]), None)):
        tiers = [e.tier for e in row.evidence if e.passed and e.check == f"task: {item.text}"]
        is_met, says = True, WHO_SAYS[tiers[-1]] if tiers else "person"
    return Entry(request=item.text, kind="task", at_start=1, now=0 if is_met else 1, says=says)


def scoreboard_text(board: list[Entry]) -> list[str]:
    """The lines of the table. There are none if no request has ever been unmet."""
    if not any(entry["at_start"] or entry["now"] for entry in board):
        return []
    lines = [
        f"  {e['at_start']:5} {e['now']:5}  {e['says']:8} {e['kind']} {e['request'][:100]}"
        for e in board
    ]
    return ["Requests:", "  start   now  says so  request", *lines]
