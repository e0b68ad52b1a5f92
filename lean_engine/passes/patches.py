"""Independent edits to source files, applied so that every other byte stays as it is."""

import difflib
import re
from collections.abc import Iterable
from dataclasses import dataclass

from lean_engine.snapshot.module import Module
from lean_engine.syntax.source import line_of, measure


class Misfit(Exception):
    """A patch was made for other text than it is applied to."""


@dataclass(frozen=True)
class Patch:
    """New text for one stretch of a file, and the declarations that stand there."""

    path: str
    start: int
    replaced: str
    text: str
    declarations: tuple[str, ...]

    @property
    def end(self) -> int:
        return self.start + len(self.replaced)

    def require_fit(self, source: str, others: Iterable["Patch"]) -> None:
        """`others` are applied to the same source."""
        if not source.startswith(self.replaced, self.start):
            fault = "no longer finds the text that it replaces"
        elif any(self.start < other.end and other.start < self.end for other in others):
            fault = "overlaps another"
        else:
            return
        raise Misfit(f"The edit at {self.path}:{line_of(source, self.start)} {fault}.")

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
    last_first = sorted(patches, key=lambda patch: (patch.start, patch.end), reverse=True)
    for done, patch in enumerate(last_first):
        patch.require_fit(old, last_first[:done][-1:])
        new = new[: patch.start] + patch.text + new[patch.end :]
    if raw == old:
        return new.encode()
    raw_lines, old_lines, new_lines = (re.findall(r"[^\n]*\n|[^\n]+", t) for t in (raw, old, new))
    result = []
    for tag, a, b, c, d in difflib.SequenceMatcher(None, old_lines, new_lines).get_opcodes():
        ending = "\r\n" if raw_lines[min(a, len(raw_lines) - 2)].endswith("\r\n") else "\n"
        changed = [line.replace("\n", ending) for line in new_lines[c:d]]
        result += raw_lines[a:b] if tag == "equal" else changed
    return "".join(result).encode()
