"""The namespaces and sections of a module, and the namespaces that other text needs to exist."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import accumulate

from lean_engine.snapshot.module import Module
from lean_engine.snapshot.prose import ENDS_A_SCOPE, OPENS_A_SCOPE
from lean_engine.snapshot.snapshot import Snapshot
from lean_engine.syntax.source import code_tokens, line_start

SCOPE_WORDS = ("namespace", "section", "end")
OPENING_WORDS = ("open", "export")


@dataclass(frozen=True)
class Scope:
    """A `namespace` or `section` command, and how far it reaches."""

    opener: int
    last: int
    """Its `end`, or the last command of the file."""
    is_whole: bool
    """Its `end` closes no scope further out as well."""
    namespaces: tuple[str, ...]
    """The full names that it declares."""

    @property
    def commands(self) -> range:
        return range(self.opener, self.last + 1)


def with_parents(name: str) -> list[str]:
    return list(accumulate(name.split("."), lambda outer, part: f"{outer}.{part}")) if name else []


def scopes_of(module: Module) -> list[Scope]:
    """Inner ones come before those around them. `namespace A.B` takes two levels."""
    found: list[Scope] = []
    levels: list[str] = []
    pending: list[tuple[int, int, tuple[str, ...]]] = []
    for index, command in enumerate(module.commands):
        if command.kind not in (*OPENS_A_SCOPE, ENDS_A_SCOPE):
            continue
        words = [token.text for token in code_tokens(module.text_of(command))]
        parts = [""] if words[-1] in SCOPE_WORDS else words[-1].split(".")
        if command.kind == ENDS_A_SCOPE:
            del levels[-len(parts) :]
            while pending and pending[-1][1] >= len(levels):
                opener, depth, names = pending.pop()
                found.append(Scope(opener, index, depth == len(levels), names))
            continue
        is_namespace = words[0] == "namespace"
        full = ".".join(filter(None, levels + parts))
        names = tuple(with_parents(full)[-len(parts) :]) if is_namespace else ()
        pending.append((index, len(levels), names))
        levels += parts if is_namespace else [""] * len(parts)
    last = len(module.commands) - 1
    return found + [Scope(opener, last, True, names) for opener, _, names in reversed(pending)]


def namespaces_named(text: str, keywords: Collection[str] = ("namespace", "open")) -> Iterator[str]:
    """The names after these keywords, which may go on in lines that are indented deeper."""
    column = None
    for token in code_tokens(text):
        if token.text in keywords:
            line = text[line_start(text, token.start) : token.end]
            column = len(line) - len(line.lstrip())
        elif column is not None:
            is_listed = token.kind == "name" and token.text != "in"
            if is_listed and token.start - line_start(text, token.start) > column:
                yield token.text.removeprefix("_root_.")
            else:
                column = None


def _is_deleted(module: Module, index: int, deleted: Collection[str]) -> bool:
    return any(declaration.id in deleted for declaration in module.declared_by[index])


class Namespaces:
    """Lean rejects an `open` of a namespace that nothing declares."""

    def __init__(self, snapshot: Snapshot, other_sources: Iterable[str]) -> None:
        self._snapshot, self._other_sources = snapshot, other_sources
        self._imported_by = cache(snapshot.imports_of)

    @cached_property
    def _opened(self) -> dict[str, list[tuple[str | None, int]]]:
        """By name as written, the module and command. A file that is not built has neither."""
        found: dict[str, list[tuple[str | None, int]]] = defaultdict(list)
        for source in self._other_sources:
            for name in namespaces_named(source, OPENING_WORDS):
                found[name].append((None, 0))
        for module in self._snapshot.modules.values():
            for index, command in enumerate(module.commands):
                for name in namespaces_named(module.text_of(command), OPENING_WORDS):
                    found[name].append((module.name, index))
        return found

    def would_be_missed(
        self, namespace: str, module: Module, removed: range, deleted: Collection[str]
    ) -> bool:
        """Whether an `open` needs these commands, once the declarations `deleted` are gone."""
        snapshot, parts = self._snapshot, namespace.split(".")
        endings = (".".join(parts[first:]) for first in range(len(parts)))
        # Each `open` sees this module up to some command.
        limits = [
            index if opener == module.name else len(module.commands)
            for ending in endings
            for opener, index in self._opened.get(ending, ())
            if opener is None or module.name in self._imported_by(opener)
            if opener != module.name or index >= removed.stop
            if opener is None or not _is_deleted(snapshot.modules[opener], index, deleted)
        ]
        if not limits:
            return False
        below = self._imported_by(module.name, public_only=True) - {module.name}
        declared = [
            *(d for d in snapshot.declarations if d.module in below and d.public),
            *(d for own in module.declared_by[: min(limits)] for d in own),
        ]
        return not any(
            d.id not in deleted and d.label.startswith(f"{namespace}.") for d in declared
        )
