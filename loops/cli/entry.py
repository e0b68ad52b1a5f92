"""The start of `python -m loops`, `python -m loops.compress` and the like."""

import os
import sys


def main(*leading: str) -> None:
    """Runs the command line, with the arguments `leading` before the user's."""
    # `python -m` looks for modules in the working folder first, where a user's own prompts.py or
    # git.py would hide the one that leanloop needs. Even `pathlib` must wait until after this.
    is_own_folder = __file__.startswith(os.path.join(sys.path[0], "loops", ""))  # noqa: PTH118
    if not (sys.flags.safe_path or is_own_folder):
        del sys.path[0]

    from loops.cli import app

    app.main(*leading)
