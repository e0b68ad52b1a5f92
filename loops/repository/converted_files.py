"""Puts files into a worktree as the user's checkout has them, where that is not as git stores them.

So a build sees the content of an LFS file, while the worktree's index keeps its pointer.
"""

import filecmp
import hashlib
import shutil
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from pydantic import TypeAdapter

from plumbing.files import digest, read_replaceable, write_atomically


@dataclass(frozen=True)
class Copy:
    """One converted file in a worktree."""

    source: str
    """Changes when the file that it was copied from does."""
    status: str
    """Changes when the copy is written to."""
    content: str


Copies = dict[str, Copy]


def _source(file: Path) -> str:
    status = file.stat()
    return digest(file, status.st_size, status.st_mtime_ns)


def _status(file: Path) -> str:
    status = file.lstat()
    return digest(status.st_mode, status.st_size, status.st_mtime_ns, status.st_ctime_ns)


def _content(file: Path) -> str:
    with file.open("rb") as stream:
        return f"{file.stat().st_mode:o} {hashlib.file_digest(stream, 'sha256').hexdigest()}"


class ConvertedFiles:
    """The converted files of one worktree. While nobody writes to one, it is not read again."""

    def __init__(self, root: Path, git_folder: Path) -> None:
        self._root, self._aside = root, git_folder / "aside"
        self._record = git_folder / "converted.json"
        self._copies = read_replaceable(self._record, Copies) or {}

    def __contains__(self, path: str) -> bool:
        return path in self._copies

    def _is_intact(self, path: str) -> bool:
        file, copy = self._root / path, self._copies[path]
        if not file.is_file() or file.resolve() != self._root.resolve() / path:
            return False
        return _status(file) == copy.status or _content(file) == copy.content

    def intact(self) -> set[str]:
        """Git takes these for modified, though they are as they were put there."""
        return set(filter(self._is_intact, self._copies))

    def forget(self, paths: set[str]) -> None:
        self._save({path: copy for path, copy in self._copies.items() if path not in paths})

    def set_aside(self) -> None:
        """Saves the copies from being overwritten by a checkout. `put_in` brings them back."""
        shutil.rmtree(self._aside, ignore_errors=True)
        self._aside.mkdir()
        for path in self.intact():
            (self._root / path).rename(self._aside / digest(path))

    def put_in(self, sources: Mapping[str, Path]) -> None:
        """Replaces files that git has just checked out with their sources."""
        copies = {}
        for path, source in sources.items():
            file, kept = self._root / path, self._aside / digest(path)
            if not file.is_file():
                continue
            mode = file.stat().st_mode
            is_current = kept.exists() and self._copies[path].source == _source(source)
            if is_current and kept.stat().st_mode == mode:
                kept.replace(file)
                copies[path] = replace(self._copies[path], status=_status(file))
            elif not filecmp.cmp(source, file, shallow=False):
                source.copy(file)
                copies[path] = Copy(_source(source), _status(file), _content(file))
        self._save(copies)
        shutil.rmtree(self._aside)

    def _save(self, copies: Copies) -> None:
        if copies != self._copies:
            self._copies = copies
            write_atomically(self._record, TypeAdapter(Copies).dump_json(copies).decode())
