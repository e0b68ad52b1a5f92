"""Starts a scratch build from a copy of the user's own, so that Lake need not repeat it."""

import json
from pathlib import Path

from lean_engine.build.dependencies import BUILD
from plumbing.files import digest, read_if_present, write_atomically
from plumbing.folders import mirror, signature

RECORD = ".lake/seeded"


def seed_build(checkout: Path, copy: Path) -> None:
    """What was built on top of the copy stays, until the user builds again."""
    theirs = signature(checkout / BUILD)
    state = digest(sorted(theirs.items()))
    if not theirs or read_if_present(copy / RECORD) == state.encode():
        return
    mirror(checkout / BUILD, copy / BUILD)
    library = copy / BUILD / "lib" / "lean"
    for trace in library.rglob("*.trace"):
        setup = copy / BUILD / "ir" / trace.relative_to(library).with_suffix(".setup.json")
        try:
            # It names the files of its imports in the user's folder. Lean can also search for them.
            setup.write_text(json.dumps(json.loads(setup.read_bytes()) | {"importArts": {}}))
        except OSError, ValueError:
            trace.unlink()  # Lake then builds the module again.
    write_atomically(copy / RECORD, state, durable=False)
