"""Tells from sizes and times alone which of the user's files are as git left them.

No file is read, so no filter runs.
"""

import os
import shutil
import tempfile
import time
from pathlib import Path

from loops.repository.git import Entry, Git

ONE_DAY = 24 * 60 * 60


def untouched_files(git: Git) -> dict[str, Entry]:
    """The entries of the index whose files have not been written since. Some may be absent."""
    index = git.folder / git("rev-parse", "--git-path", "index")
    if not index.exists():
        return {}
    written = index.stat().st_mtime_ns
    with tempfile.TemporaryDirectory() as folder:
        copy = shutil.copy(index, folder)
        # Git reads each file that was written in the same second as the index. With the index
        # dated ahead there is none, and the exact times are compared below.
        os.utime(copy, (time.time() + ONE_DAY,) * 2)
        git = git.with_environment(GIT_INDEX_FILE=copy)
        touched = set(git.paths("diff-files", "--name-only", "--ignore-submodules=dirty"))
        return {
            path: entry
            for path, entry in git.index().items()
            if path not in touched and not (entry.is_file and _is_newer(git.folder / path, written))
        }


def unwatched_files(git: Git) -> set[str]:
    """Those marked `--skip-worktree` or `--assume-unchanged`, often to hide a private version."""
    return {entry[2:] for entry in git.paths("ls-files", "-v") if entry[0] != "H"}


def _is_newer(file: Path, nanoseconds: int) -> bool:
    return file.is_file() and file.stat().st_mtime_ns > nanoseconds
