"""Each of the reviewer's requests: how it stood, how it stands, and who says so."""

from typing import TypedDict

from loops.state.checklist import Checklist
from loops.state.folder import RawRow, StateFolder

WHO = {"mechanical": "program", "judgement": "model", "": "person"}


class Entry(TypedDict):
    request: str
    kind: str
    at_start: int
    now: int
    """Violations. A task counts as one until it is done."""
    says: str


def scoreboard(review: StateFolder, rows: list[RawRow], violations: dict[str, int]) -> list[Entry]:
    """`rows` are those of the refactor loop."""
    at_start: dict[str, int] = {}
    tiers: dict[str, str] = {}
    for row in rows:
        at_start = row.get("violations_before", {}) | at_start
        if row.get("completed_task_lines"):
            tiers |= {e["check"]: e["tier"] for e in row.get("evidence", ()) if e["passed"]}
    board = [
        Entry(
            request=rule, kind="rule", at_start=at_start.get(rule, count), now=count, says="program"
        )
        for rule, count in violations.items()
    ]
    for item in Checklist(review.checklist).items():
        if item.tag != "audit" and (item.checks or not item.children):
            is_done = item.state == "done"
            to_come = "mechanical" if item.checks else "judgement"
            says = WHO[tiers.get(f"task: {item.text}", "") if is_done else to_come]
            board.append(
                Entry(request=item.text, kind="task", at_start=1, now=int(not is_done), says=says)
            )
    return board


def scoreboard_text(board: list[Entry]) -> list[str]:
    """Nothing, if no request has ever been unmet."""
    if not any(entry["at_start"] or entry["now"] for entry in board):
        return []
    lines = [
        f"  {e['at_start']:5} {e['now']:5}  {e['says']:8} {e['kind']} {e['request'][:100]}"
        for e in board
    ]
    return ["Requests:", "  start   now  says so  request", *lines]
