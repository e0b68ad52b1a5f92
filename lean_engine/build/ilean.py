"""Reads an `.ilean` file, in which Lean records where a module's source names each constant."""

import json
from collections.abc import Collection, Sequence
from itertools import accumulate
from pathlib import Path

import structlog

from lean_engine.snapshot.module import References, Span
from lean_engine.syntax.names import NAME


class _Positions:
    """Converts Lean's lines and UTF-16 columns into offsets in a Python string."""

    def __init__(self, source: str) -> None:
        self._lines = source.split("\n")
        self._starts = [0, *accumulate(len(line) + 1 for line in self._lines)]

    def offset(self, line: int, column: int) -> int:
        """A letter like `𝓝` takes two columns."""
        before = self._lines[line].encode("utf-16-le")[: 2 * column]
        return self._starts[line] + len(before.decode("utf-16-le"))


def read_references(ilean: Path, source: str, project: Collection[str] | None) -> References:
    """`source` is the module's text with LF line endings, and `project` lists the built modules.

    Without that list, the constants of libraries count as the project's.
    A file that cannot be read gives no references, so callers fall back on the text.
    """
    try:
        return _parse(ilean.read_bytes(), source, project)
    except (OSError, ValueError, LookupError, TypeError) as error:
        structlog.get_logger().warning("Could not read references", file=ilean.name, error=error)
        return References()


def _parse(ilean: bytes, source: str, project: Collection[str] | None) -> References:
    positions, found = _Positions(source), References()

    def names_at(name: str, locations: Sequence[Sequence[int]]) -> list[Span]:
        """Lean also records notation and terms like `(foo : T)`, which are not names."""
        spans = set()
        for line, column, last_line, last_column, *_ in locations:
            start, end = positions.offset(line, column), positions.offset(last_line, last_column)
            text = source[start:end].lstrip(".@`")
            if text and (NAME.fullmatch(text) or f".{name}".endswith(f".{text}")):
                spans.add((end - len(text), end))
        return sorted(spans)

    for key, entry in json.loads(ilean)["references"].items():
        constant = json.loads(key)["c"]
        module, name = constant["m"], constant["n"]
        uses = names_at(name, entry["usages"])
        if project is not None and module not in project:
            found.to_libraries += uses
            continue
        if uses:
            found.uses[f"{module} {name}"] = uses
        for span in names_at(name, [entry["definition"]] if entry["definition"] else []):
            found.declarations[f"{module} {name}"] = span
    return found
