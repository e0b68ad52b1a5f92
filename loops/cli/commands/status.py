"""`status`: where a run stands."""

import gc
from pathlib import Path

from loops.cli import commands
from loops.reporting.status import as_text, status
from loops.state.folder import StateFolder
from loops.state.history import History


def run(project: Path, objective: str | None, as_json: bool) -> commands.Output:
    gc.disable()  # On a long history the collector would take half the time, and free nothing.
    found = status(History(StateFolder.choose(project, objective)))
    return 0, commands.as_json(found) if as_json else as_text(found)
