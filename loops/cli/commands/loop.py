"""`compress`, `refactor` and `prove`."""

import shlex
from pathlib import Path

from loops.cli.commands import Output
from loops.cli.preflight import require_workable
from loops.engine.driver import drive
from loops.engine.endings import Endings
from loops.objective import objective_named
from loops.repository.project import find_project
from plumbing.errors import SetupError
from plumbing.files import decode_typed, plain


def run(project: Path, objective: str, review: Path | None = None, **flags: object) -> Output:
    opened = find_project(project).with_settings(flags)
    chosen = objective_named(objective)
    with Endings(opened, chosen.name).reporting_failures():
        text = plain(decode_typed(review.read_bytes(), str(review))) if review else None
        if text is not None and (not chosen.reads_reviews or not text.strip()):
            raise SetupError("--review takes a file with a review in it, and only for `refactor`.")
        require_workable(opened, chosen, reads_review=text is not None)
        ending = drive(opened, chosen, text)
    branch = ending.branch
    lines = [f"Stopped: {ending.stop}"]
    for title, was in ending.before.items():
        now = ending.after[title]
        share = f" ({(now - was) / was:+.1%})" if was else ""
        lines.append(f"{title + ':':18}{was} -> {now}{share}")
    if catch_up := branch.catch_up_command():
        lines.append(
            f"`{branch.name}` is checked out, so it was not moved. To update it: {catch_up}"
        )
    elif branch.head not in (None, branch.base_commit):
        diff = ["git", "-C", str(opened.folder), "diff", branch.changes()]
        lines.append(f"To see the changes: {shlex.join(diff)}")
    return ending.stop.exit_code, "\n".join(lines)
