"""The sections of a module, and which namespaces must stay because something opens them."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import accumulate

from lean_engine.snapshot.module import Module
from lean_engine.snapshot.snapshot import Snapshot
from lean_engine.syntax.source import code_tokens, line_start


@dataclass(frozen=True)
class Section:
    """A `namespace` or `section` command, and the commands up to its end."""

    opener: int
    last: int
    """Its `end`, or the last command of the file if it has none."""
    shares_its_end: bool
    """Its `end` also closes a section further out, as `end A.B` can."""
    namespaces: tuple[str, ...]
    """The full names of the namespaces that it declares."""

    @property
    def commands(self) -> range:
        return range(self.opener, self.last + 1)


def with_parents(name: str) -> list[str]:
    """`A.B` gives `A` and `A.B`."""
    return list(accumulate(name.split("."), lambda outer, part: f"{outer}.{part}")) if name else []


def sections_of(module: Module) -> list[Section]:
    """Inner sections come before those around them."""
    lasts = {
        opener: index
        for index in range(len(module.commands))
        for opener in (*module.commands[index].scope.sections, *module.scope_after(index).sections)
    }
    found = []
    for opener, last in sorted(lasts.items(), key=lambda pair: (pair[1], -pair[0])):
        outside, inside = module.commands[opener].scope, module.scope_after(opener)
        shares_its_end = len(module.scope_after(last).sections) < len(outside.sections)
        declared = with_parents(inside.namespace)[len(with_parents(outside.namespace)) :]
        found.append(Section(opener, last, shares_its_end, tuple(declared)))
    return found


def namespaces_named(text: str, keywords: Collection[str]) -> Iterator[str]:
    """The names after these keywords, for a file that Lean has not read for us.

    A list of names may go on in lines that are indented deeper.
    """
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


class Namespaces:
    """Tells whether a deletion would break an `open`: Lean rejects one of an unknown namespace.

    `other_sources` are the texts of the project's Lean files that are not built.
    """

    def __init__(self, snapshot: Snapshot, other_sources: Iterable[str]) -> None:
        self._snapshot, self._other_sources = snapshot, other_sources
        self._imports_of = cache(snapshot.imports_of)

    @cached_property
    def _openers(self) -> dict[str, list[tuple[Module, int]]]:
        """For each namespace, the commands that open it."""
        found = defaultdict(list)
        for module in self._snapshot.modules.values():
            for index, command in enumerate(module.commands):
                for namespace in command.opens:
                    found[namespace].append((module, index))
        return found

    @cached_property
    def _opened_elsewhere(self) -> set[str]:
        """The names, as written, that files outside the build open."""
        texts = self._other_sources
        return {name for text in texts for name in namespaces_named(text, ("open", "export"))}

    def is_still_needed(
        self, namespace: str, module: Module, removed: range, deleted: Collection[str]
    ) -> bool:
        """Whether an `open` would fail without the commands `removed`, which declare `namespace`.

        `deleted` are the ids of all declarations that go at the same time, in any module.
        """
        seen = min(self._commands_seen(namespace, module, removed, deleted), default=None)
        if seen is None:
            return False
        imported = self._imports_of(module.name, public_only=True) - {module.name}
        declared = [
            *(d for d in self._snapshot.declarations if d.module in imported and d.public),
            *(d for own in module.declared_by[:seen] for d in own),
        ]
        # Any declaration inside a namespace declares that namespace too.
        return not any(
            d.id not in deleted and d.label.startswith(f"{namespace}.") for d in declared
        )

    def _commands_seen(
        self, namespace: str, module: Module, removed: range, deleted: Collection[str]
    ) -> Iterator[int]:
        """For each `open` that stays, how many of the module's commands come before it."""
        if any(f".{namespace}".endswith(f".{name}") for name in self._opened_elsewhere):
            yield len(module.commands)
        for home, index in self._openers.get(namespace, ()):
            if any(declaration.id in deleted for declaration in home.declared_by[index]):
                continue
            if home.name == module.name:
                if index >= removed.stop:
                    yield index
            elif module.name in self._imports_of(home.name):
                yield len(module.commands)
