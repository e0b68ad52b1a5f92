"""Finds the declarations that nothing needs."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from lean_engine.passes.deletion.layout import Layout
from lean_engine.snapshot.attributes import HINTS, SHOWN_BY_TRAITS
from lean_engine.snapshot.module import Command, Constant, Module
from lean_engine.snapshot.scopes import Namespaces, scopes_of, with_parents
from lean_engine.snapshot.snapshot import Snapshot, reach
from lean_engine.syntax.source import scan

PLAIN_KINDS = ("theorem", "def", "inductive", "opaque")


@dataclass(frozen=True)
class Unused:
    """A command that can be deleted."""

    module: Module
    index: int

    @property
    def command(self) -> Command:
        return self.module.commands[self.index]

    @property
    def declarations(self) -> list[Constant]:
        return self.module.declared_by[self.index]


def words_in(text: str) -> set[str]:
    """The last parts of the names in code, and of those that comments quote."""
    words = set()
    for token in scan(text):
        if token.kind == "name":
            words.update(token.text.split("."))
        elif token.kind in ("comment", "string"):
            for quoted in re.findall(r"[`{]([^`{}\n]+)[`}]", token.text):
                words.update(re.split(r"[.\s()]+", quoted))
    return words


def _may_go(snapshot: Snapshot, module: Module, index: int) -> bool:
    """An instance, simp lemma or notation can be needed without appearing in any term."""
    declarations = module.declared_by[index]
    attributes = (a for d in declarations for a in snapshot.attributes.get(d.name, ()))
    return (
        bool(declarations)
        and all(d.kind in PLAIN_KINDS and d.label != "main" for d in declarations)
        and all(words.split()[0] in HINTS | SHOWN_BY_TRAITS for words in attributes)
        and not any(e.command == index and e.kind != "attribute" for e in module.effects)
    )


def _is_last_of_an_open_namespace(unused: Unused, dead: set[str], namespaces: Namespaces) -> bool:
    """`theorem Foo.bar` declares the namespace `Foo`, with no `namespace` command."""
    module, place = unused.module, range(unused.index, unused.index + 1)
    written = {name for s in scopes_of(module) if s.opener < unused.index for name in s.namespaces}
    implied = {name for d in unused.declarations for name in with_parents(d.label)[:-1]}
    return any(namespaces.would_be_missed(name, module, place, dead) for name in implied - written)


def find_unused(
    snapshot: Snapshot, needed: Iterable[str], other_sources: Sequence[str] = ()
) -> list[Unused]:
    """The commands that the needed declarations, and any other Lean text, do not reach.

    A mention counts as a use: `simp [lemma]` needs a `rfl` lemma that its proof term omits.
    """
    edges: dict[str, list[str]] = defaultdict(list)
    starts = [*needed, *(open_goal.id for open_goal in snapshot.sorried)]
    starts += [word for source in other_sources for word in words_in(source)]
    removable = {}
    for module in snapshot.modules.values():
        position, layout = 0, Layout(module, ())
        for index in range(len(module.commands)):
            node = f"{module.name} #{index}"
            declarations = module.declared_by[index]
            start, end = layout.with_comments(index)
            starts += words_in(module.source[position:start])
            position = end
            own_names = {c.label.rpartition(".")[2] for c in declarations}
            edges[node] += words_in(module.source[start:end]) - own_names
            if _may_go(snapshot, module, index):
                removable[node] = Unused(module, index)
            else:
                starts.append(node)
        starts += words_in(module.source[position:])
        for constant in module.constants:
            edges[constant.id] += constant.uses
            edges[constant.id] += [
                snapshot.by_name[name].id
                for name in constant.companions
                if name in snapshot.by_name
            ]
            owner = snapshot.owner(constant)
            if constant.written:
                node = f"{module.name} #{constant.command}"
                edges[constant.id].append(node)
                edges[node].append(constant.id)
                edges[constant.label.rpartition(".")[2]].append(constant.id)
            elif not constant.auxiliary:
                edges[constant.id].append(owner.id)
    alive = set(reach(starts, edges))
    namespaces = Namespaces(snapshot, other_sources)
    dead = {d.id for node in removable.keys() - alive for d in removable[node].declarations}
    for node, unused in removable.items():
        if node not in alive and _is_last_of_an_open_namespace(unused, dead, namespaces):
            alive.update(reach([node], edges))
            dead -= alive
    return [unused for node, unused in removable.items() if node not in alive]
