"""`audit`: what the working tree holds."""

from pathlib import Path

from loops.cli import commands, inspection
from loops.proving.claims import Claims
from loops.reporting.audit_report import audit_report, audit_text
from loops.reporting.landed_edits import LandedEdits
from loops.reporting.scoreboard import scoreboard, scoreboard_text
from loops.repository.project import find_project
from loops.state.folder import StateFolder
from loops.state.history import History


def run(project: Path, as_json: bool, **flags: object) -> commands.Output:
    opened = find_project(project).with_settings(flags)
    analysis = inspection.current_analysis(opened)
    claims = Claims(analysis, History(StateFolder(opened.folder, "prove")).standing).all()
    review = History(StateFolder(opened.folder, "refactor"))
    edits = LandedEdits(opened.git, "HEAD", review.rows)
    board = scoreboard(review, analysis.violations_by_rule, edits.include)
    if as_json:
        more = {"claims": [claim.model_dump() for claim in claims], "scoreboard": board}
        return 0, commands.as_json(audit_report(analysis) | more)
    return 0, "\n".join(
        [audit_text(analysis), *(f"Claim {claim}" for claim in claims), *scoreboard_text(board)]
    )
