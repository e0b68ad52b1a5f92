"""`init`: a first leanloop.toml and principles.md. It overwrites nothing."""

import json
from pathlib import Path

from gates.principles import DEFAULT_PRINCIPLES
from loops.cli import inspection
from loops.cli.commands import Output
from loops.repository.project import find_project
from state_schemas.config import CONFIG_FILE, PRINCIPLES_FILE

MOST_ROOTS_PRINTED = 10
CONFIG = """\
# Every key is optional, and flags win. `leanloop compress --help` lists them.

# Who edits after the built-in search: codex, claude, anthropic, openai or command.
# worker = "claude"
# max_cost = 50
# time_limit = "60h"

# How much slower a module may get than it was when the branch started.
# max_slowdown = 0.1

# With no `roots`, every public declaration is locked, as a library needs. If only your main
# results matter, name them (globs work); all else may then be restated or deleted.
# These are the public declarations that nothing in the project uses:
# roots = [
{roots}# ]
"""


def run(project: Path, **flags: object) -> Output:
    opened = find_project(project).with_settings(flags)
    analysis = inspection.current_analysis(opened)
    snapshot = analysis.snapshot
    public = [d for d in snapshot.declarations if d.public and d.kind != "example"]
    roots = sorted(
        {declaration.label for declaration in public if not snapshot.users_of(declaration)}
    )
    listed = "".join(f"#   {json.dumps(root, ensure_ascii=False)},\n" for root in roots)
    lines = []
    for name, text in {
        CONFIG_FILE: CONFIG.format(roots=listed),
        PRINCIPLES_FILE: DEFAULT_PRINCIPLES,
    }.items():
        try:
            with (opened.folder / name).open("x", encoding="utf-8") as file:
                file.write(text)
            lines.append(f"Wrote {name}.")
        except FileExistsError:
            lines.append(f"Kept your {name}.")
    more = (
        f", and {len(roots) - MOST_ROOTS_PRINTED} more" if len(roots) > MOST_ROOTS_PRINTED else ""
    )
    shown = ", ".join(roots[:MOST_ROOTS_PRINTED]) or "none"
    return 0, "\n".join(
        [
            *lines,
            f"The project has {snapshot.size.normalized_loc} normalized lines.",
            f"Suggested roots, which nothing else uses: {shown}{more}.",
            f"As `roots` they would unlock {analysis.helper_lines} more lines, in public lemmas.",
            "Next: commit them, run `leanloop doctor`, then `leanloop compress`.",
        ]
    )
