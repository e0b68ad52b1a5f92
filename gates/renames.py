"""Compares prose word for word, except for the names that a change has renamed."""

import re
from collections.abc import Iterator

from lean_engine.snapshot.comparison import Comparison
from lean_engine.syntax.source import NAME_PART

WORD = re.compile(rf"{NAME_PART}(?:\.{NAME_PART})*|\S")


def _spellings(name: str) -> Iterator[str]:
    """The name with and without each of its leading namespaces, as people write it."""
    parts = name.split(".")
    for start in range(len(parts)):
        yield ".".join(parts[start:])


class Renames:
    """The old and new names of the declarations, modules and files that one change renamed."""

    def __init__(self, change: Comparison) -> None:
        before = change.before
        moved = {**change.successors, **change.counterparts}
        names = [(before.constants[old].label, new.label) for old, new in moved.items()]
        for module in before.modules.values():
            if later := change.later_module(module):
                names += [(module.name, later.name), (f"{module.name}.lean", f"{later.name}.lean")]
        # Lean's messages quote a name as 'name', and the closing quote reads as part of it.
        self._pairs = {
            (was + quote, now + quote)
            for old, new in names
            if old != new
            for was in _spellings(old)
            for now in _spellings(new)
            for quote in ("", "'")
        }

    def same_text(self, old: str, new: str) -> bool:
        """Whether the two differ only in renamed names and in white space."""
        if old == new:
            return True
        was, now = (WORD.findall(re.sub(r"/(?=[\w/]+\.lean\b)", ".", text)) for text in (old, new))
        pairs = zip(was, now, strict=False)
        return len(was) == len(now) and all(a == b or (a, b) in self._pairs for a, b in pairs)
