"""`tasks`: the checklist as leanloop reads it."""

from pathlib import Path

from loops.cli import commands
from loops.state.checklist import Checklist
from loops.state.folder import StateFolder


def run(project: Path, objective: str | None, as_json: bool) -> commands.Output:
    path = StateFolder.choose(project, objective).checklist
    items = Checklist(path).items()
    if as_json:
        return 0, commands.as_json(
            [{"text": i.text, "state": i.state, "complete_if": i.complete_if} for i in items]
        )
    lines = []
    for item in items:
        grants = [
            f"{name}: {', '.join(found)}"
            for name in ("MAY_CHANGE", "WAIVE")
            if (found := item.granted(name))
        ]
        lines += [
            f"{item.state:7}{item.text}",
            *(f"         {note}" for note in (*item.checks, *grants)),
        ]
    return 0, "\n".join(lines) or f"No tasks in {path}."
