"""`report`: one HTML file for the person who decides whether to merge."""

from pathlib import Path

from loops.cli.commands import Output
from loops.reporting.page import page
from loops.state.folder import StateFolder


def run(project: Path, objective: str | None, output: Path | None) -> Output:
    state = StateFolder.choose(project, objective)
    html = page(state)
    if output is None:
        state.create()
    path = output or state.path / "report.html"
    path.write_text(html, "utf-8", errors="replace")
    return 0, f"Wrote {path}."
