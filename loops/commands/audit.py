"""`audit`: what the working tree holds."""

from pathlib import Path

from loops import commands, inspection
from loops.landing.history import History
from loops.project import find_project
from loops.proving.claims import Claims
from loops.reporting.audit_report import as_text, audit_report
from loops.reporting.scoreboard import scoreboard, scoreboard_text
from loops.state_folder import StateFolder


def run(project: Path, as_json: bool, **flags: object) -> commands.Output:
    opened = find_project(project).with_settings(flags)
    subject = inspection.current_subject(opened)
    report = audit_report(subject)
    claims = Claims(subject, History(StateFolder(opened.folder, "prove")).standing).all()
    review = StateFolder(opened.folder, "refactor")
    board = scoreboard(review, review.raw_rows(), subject.violations_by_rule)
    if as_json:
        more = {"claims": [claim.model_dump() for claim in claims], "scoreboard": board}
        return 0, commands.as_json(report | more)
    return 0, "\n".join(
        [as_text(report), *(f"Claim {claim}" for claim in claims), *scoreboard_text(board)]
    )
