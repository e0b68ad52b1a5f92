"""Notices changes to the files of dependencies, without reading them."""

import contextlib
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from plumbing.processes import in_parallel

# Lake rewrites these as it reads a package.
BOOKKEEPING = re.compile(r"\.git|.*\.(hash|nobuild)|lakefile\.olean.*")
# On a network file system each look at a file waits for the server, so many go at once.
THREADS = 16


class Mark(NamedTuple):
    """What the file system says about a file."""

    size: int
    mtime: int
    ctime: int
    links: int

    def differs_from(self, old: Mark) -> bool:
        """A program can fake an `mtime`, but not a `ctime`.

        A new hard link changes the `ctime` too, and Lake's artifact cache makes those.
        """
        if self.links != old.links:
            return (self.size, self.mtime) != (old.size, old.mtime)
        return self != old


def marks_below(folders: Iterable[Path], skip: Path) -> dict[str, Mark]:
    """The mark of each file, in one pass."""
    found: dict[str, Mark] = {}
    skipped = str(skip)

    def visit(folder: str) -> list[str]:
        below = []
        with contextlib.suppress(FileNotFoundError, NotADirectoryError):
            for entry in os.scandir(folder):
                if BOOKKEEPING.fullmatch(entry.name) or entry.path == skipped:
                    continue
                if entry.is_dir(follow_symlinks=entry.name == ".lake"):
                    below.append(entry.path)
                else:
                    s = entry.stat(follow_symlinks=False)
                    found[entry.path] = Mark(s.st_size, s.st_mtime_ns, s.st_ctime_ns, s.st_nlink)
        return below

    level = [str(folder) for folder in folders]
    while level:
        level = [folder for below in in_parallel(visit, level, THREADS) for folder in below]
    return found


class Watch:
    """The files below some folders, as they were last accepted."""

    def __init__(self, skip: Path, own: Path) -> None:
        """What is below `own` may change during leanloop's own builds."""
        self._skip, self._own = skip, own
        self._builds: list[range] = []
        self.known: dict[str, Mark] = {}

    def accept(self, folders: list[Path]) -> None:
        """Takes the files below these folders as they are now."""
        self.known |= marks_below(folders, self._skip)

    def keep_only(self, folders: list[Path]) -> None:
        prefixes = tuple(f"{folder}/" for folder in folders)
        self.known = {path: mark for path, mark in self.known.items() if path.startswith(prefixes)}

    @contextlib.contextmanager
    def own_build(self) -> Iterator[None]:
        """Notes when it ran. A look at the files afterwards would cost a second pass."""
        start = self._now()
        try:
            yield
        finally:
            self._builds.append(range(start, self._now() + 1))

    def _now(self) -> int:
        """By the file system's clock, which may be another machine's."""
        self._own.mkdir(parents=True, exist_ok=True)
        self._own.touch()
        return self._own.stat().st_ctime_ns

    def changed_files(self, folders: list[Path]) -> list[str]:
        """`folders` are all that were accepted."""
        now, known = marks_below(folders, self._skip), self.known
        changed = [path for path in known if path not in now]
        changed += [p for p, mark in now.items() if p not in known or mark.differs_from(known[p])]
        changed = [path for path in changed if not self._is_own_work(Path(path))]
        if not changed:
            self.known, self._builds = now, []
        return sorted(changed)

    def _is_own_work(self, path: Path) -> bool:
        if not path.is_relative_to(self._own):
            return False
        # Deleting a file changes its folder.
        witness = next(p for p in (path, *path.parents) if p.exists(follow_symlinks=False))
        return any(witness.lstat().st_ctime_ns in build for build in self._builds)
