"""Independent edits to source files, applied so that every other byte stays as it is."""

import difflib
import re
from collections.abc import Iterable
from dataclasses import dataclass

from lean_engine.snapshot import Module
from lean_engine.source import measure
from state_schemas.files import digest


@dataclass(frozen=True)
class Patch:
    path: str
    start: int
    replaced: str
    text: str
    declarations: tuple[str, ...]

    @property
    def identity(self) -> str:
        return digest(self.replaced, self.text)

    @property
    def lines_saved(self) -> int:
        return measure(self.replaced).normalized_loc - measure(self.text).normalized_loc


def replacing(module: Module, index: int, text: str) -> Patch:
    command = module.commands[index]
    labels = tuple(declaration.label for declaration in module.declared_by[index])
    return Patch(module.path, command.start, module.text_of(command), text.lstrip(" "), labels)


def patched(original: bytes, patches: Iterable[Patch]) -> bytes:
    """Patches count offsets with LF endings. Unchanged lines keep the endings that they had."""
    raw = original.decode()
    new = old = raw.replace("\r\n", "\n")
    for patch in sorted(patches, key=lambda patch: -patch.start):
        new = new[: patch.start] + patch.text + new[patch.start + len(patch.replaced) :]
    if raw == old:
        return new.encode()
    raw_lines, old_lines, new_lines = (re.findall(r"[^\n]*\n|[^\n]+", t) for t in (raw, old, new))
    result = []
    for tag, a, b, c, d in difflib.SequenceMatcher(None, old_lines, new_lines).get_opcodes():
        ending = "\r\n" if raw_lines[min(a, len(raw_lines) - 2)].endswith("\r\n") else "\n"
        changed = [line.replace("\n", ending) for line in new_lines[c:d]]
        result += raw_lines[a:b] if tag == "equal" else changed
    return "".join(result).encode()
