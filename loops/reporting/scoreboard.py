"""Each of the reviewer's requests: how it stood, how it stands, and who says so."""

from pathlib import Path
from typing import TypedDict

from loops.landing.history import History
from loops.objective import REFACTOR
from loops.planning.checklist import Checklist


class Entry(TypedDict):
    request: str
    kind: str
    at_start: int
    now: int
    """Violations. A task counts as one until it is done."""
    says: str


def scoreboard(
    project: Path, violations: dict[str, int], history: History | None = None
) -> list[Entry]:
    state = project / REFACTOR.state_folder
    rows = (history if history and history.folder == state else History(state)).rows
    at_start: dict[str, int] = {}
    tiers: dict[str, str] = {}
    for row in rows:
        at_start = row.violations_before | at_start
        tiers |= {evidence.check: evidence.tier for evidence in row.evidence if evidence.passed}
    board = [
        Entry(
            request=rule, kind="rule", at_start=at_start.get(rule, count), now=count, says="program"
        )
        for rule, count in violations.items()
    ]
    for item in Checklist(state / REFACTOR.checklist).items():
        if item.tag != "audit" and (item.checks or not item.children):
            tier = tiers.get(f"task: {item.text}", "")
            will_say = "program" if item.checks else "model"
            said = {"mechanical": "program", "judgement": "model", "": "person"}[tier]
            is_done = item.state == "done"
            board.append(
                Entry(
                    request=item.text,
                    kind="task",
                    at_start=1,
                    now=int(not is_done),
                    says=said if is_done else will_say,
                )
            )
    return board


def scoreboard_text(board: list[Entry]) -> str:
    lines = [
        f"  {e['at_start']:5} {e['now']:5}  {e['says']:8} {e['kind']} {e['request'][:100]}"
        for e in board
    ]
    return (
        "\n".join(["Requests:", "  start   now  says so  request", *lines])
        if board
        else "Requests: none"
    )
