"""Writes edits to files, so that every other byte stays as it is."""

import difflib
import re
import stat
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from lean_engine.passes.change_sets import Misfit, TextEdit, by_path

NEW_FILE_MODE = 0o644


def source_of(content: bytes) -> str:
    return content.decode().replace("\r\n", "\n")


def edited(original: bytes, edits: Iterable[TextEdit]) -> bytes:
    """One file with its edits made. Unchanged lines keep the endings that they had."""
    raw = original.decode()
    new = old = source_of(original)
    following: list[TextEdit] = []
    for edit in sorted(edits, key=lambda edit: (edit.start, edit.end), reverse=True):
        edit.require_fit(old, following)
        new = new[: edit.start] + edit.text + new[edit.end :]
        following = [edit]
    if raw == old:
        return new.encode()
    raw_lines, old_lines, new_lines = (re.findall(r"[^\n]*\n|[^\n]+", t) for t in (raw, old, new))
    result = []
    for tag, a, b, c, d in difflib.SequenceMatcher(None, old_lines, new_lines).get_opcodes():
        ending = "\r\n" if raw_lines[min(a, len(raw_lines) - 2)].endswith("\r\n") else "\n"
        changed = [line.replace("\n", ending) for line in new_lines[c:d]]
        result += raw_lines[a:b] if tag == "equal" else changed
    return "".join(result).encode()


@dataclass(frozen=True)
class File:
    """What a path holds."""

    content: bytes
    mode: int


class Folder:
    """A project's folder. Each `write` starts again from the files as they first were."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._originals: dict[str, File | None] = {}

    def require_fit(self, edits: Iterable[TextEdit], others: Iterable[TextEdit] = ()) -> None:
        """Raises `Misfit` unless the edits can be made together, and along with the others."""
        taken = by_path(others)
        for path, own in by_path(edits).items():
            original = self._original(path)
            source = source_of(original.content) if original else None
            for edit in own:
                edit.require_fit(source, taken[path])
                taken[path].append(edit)

    def write(self, edits: Iterable[TextEdit], *, flip_modes: bool = False) -> None:
        """Makes all of the edits or none. Those of an earlier `write` are undone.

        With `flip_modes`, git sees a new tree even where the text is the same.
        """
        edits = list(edits)
        self.require_fit(edits)
        own = by_path(edits)
        wanted = {path: self._after(path, own[path]) for path in self._originals}
        if flip_modes:
            wanted = {
                path: file and replace(file, mode=file.mode ^ stat.S_IXUSR)
                for path, file in wanted.items()
            }
        before = {path: self._read(path) for path in wanted}
        try:
            self._store(wanted)
        except OSError:
            self._store(before)
            raise

    def _after(self, path: str, edits: list[TextEdit]) -> File | None:
        original = self._originals[path]
        if not edits:
            return original
        if edits[0].action == "delete file":
            return None
        if original is None:
            return File(edits[0].text.encode(), NEW_FILE_MODE)
        return replace(original, content=edited(original.content, edits))

    def _original(self, path: str) -> File | None:
        if path not in self._originals:
            if not (self._root / path).resolve().is_relative_to(self._root.resolve()):
                raise Misfit(f"{path} is outside the project.")
            self._originals[path] = self._read(path)
        return self._originals[path]

    def _read(self, path: str) -> File | None:
        file = self._root / path
        return (
            File(file.read_bytes(), stat.S_IMODE(file.stat().st_mode)) if file.is_file() else None
        )

    def _store(self, files: Mapping[str, File | None]) -> None:
        for path, wanted in files.items():
            file = self._root / path
            if wanted == self._read(path):
                continue
            if wanted is None:
                file.unlink()
            else:
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(wanted.content)
                file.chmod(wanted.mode)
