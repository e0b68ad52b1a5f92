"""Finds the declarations that nothing needs."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace

from lean_engine.passes.deletion.layout import Layout
from lean_engine.passes.unnamed_uses import Trigger, acts_only_by_name, notation_of, triggers
from lean_engine.snapshot.module import Command, Constant, Module
from lean_engine.snapshot.references import Mentions, words_in
from lean_engine.snapshot.scopes import Namespaces, sections_of, with_parents
from lean_engine.snapshot.snapshot import Snapshot, reach


@dataclass(frozen=True)
class Unused:
    """A command that can be deleted."""

    module: Module
    index: int
    uses: frozenset[str] = frozenset()
    """The ids of other unused commands, which cannot go while this one stays."""

    @property
    def id(self) -> str:
        return f"{self.module.name} #{self.index}"

    @property
    def command(self) -> Command:
        return self.module.commands[self.index]

    @property
    def declarations(self) -> list[Constant]:
        return self.module.declared_by[self.index]


def _last_part(constant: Constant) -> str:
    return constant.label.rpartition(".")[2]


class _Graph:
    """What needs what. A node is a command, the id of a constant, or a word.

    A word stands for a name that Lean did not resolve. It needs every declaration whose name
    ends in it.
    """

    def __init__(self, snapshot: Snapshot, unlocked_effects: Collection[str] | None) -> None:
        self._snapshot, self._unlocked = snapshot, unlocked_effects
        self._triggers: dict[str, set[Trigger]] = {}
        self.notation: dict[str, str] = {}
        self.needs: dict[str, list[str]] = defaultdict(list)
        self.always_needed: list[str] = []
        self.deletable: dict[str, Unused] = {}
        for module in snapshot.modules.values():
            self._add_commands(module)
            for constant in module.constants:
                self._add_constant(constant)
        for module in snapshot.modules.values():
            self._add_uses_of_notation(module)

    def alive(self, starts: Iterable[str]) -> set[str]:
        """What they need, with the commands that may act on that."""
        found = set(reach(starts, self.needs))
        while more := [
            node
            for node, own in self._triggers.items()
            if node not in found and any(trigger <= found for trigger in own)
        ]:
            found.update(reach(more, self.needs))
        return found

    def _add_uses_of_notation(self, module: Module) -> None:
        for node, text in self.notation.items():
            if text in module.source:
                for index, command in enumerate(module.commands):
                    if text in module.text_of(command):
                        self.needs[f"{module.name} #{index}"].append(node)

    def _add_commands(self, module: Module) -> None:
        layout, mentions = Layout(module, ()), Mentions(self._snapshot, module)
        position = 0
        for index, declarations in enumerate(module.declared_by):
            node = f"{module.name} #{index}"
            start, end = layout.with_comments(index)
            # The comments between commands stay, so what they quote must stay too.
            self.always_needed += words_in(module.source[position:start])
            position = end
            for named in mentions.constants(start, end):
                # A generated name such as `f.match_1` exists only as long as `f` does.
                self.needs[node] += [named.id, self._snapshot.owner(named).id]
            self.needs[node] += mentions.unresolved(start, end) - {*map(_last_part, declarations)}
            if acts_only_by_name(self._snapshot, module, index):
                self.deletable[node] = Unused(module, index)
            elif self._unlocked is not None:
                self.deletable[node] = Unused(module, index)
                self._triggers[node] = triggers(self._snapshot, module, index, self._unlocked)
                if text := notation_of(module, index):
                    self.notation[node] = text
            else:
                self.always_needed.append(node)
        self.always_needed += words_in(module.source[position:])

    def _add_constant(self, constant: Constant) -> None:
        snapshot, needs = self._snapshot, self.needs
        needs[constant.id] += [*constant.uses, *snapshot.companions(constant).refs]
        if constant.written:
            node = f"{constant.module} #{constant.command}"
            needs[constant.id].append(node)
            needs[node].append(constant.id)
            needs[_last_part(constant)].append(constant.id)
        elif not constant.auxiliary:
            needs[constant.id].append(snapshot.owner(constant).id)


def declares_an_opened_namespace(unused: Unused, dead: set[str], namespaces: Namespaces) -> bool:
    """`theorem Foo.bar` declares the namespace `Foo`, and may be the only command that does."""
    module, place = unused.module, range(unused.index, unused.index + 1)
    implied = {name for d in unused.declarations for name in with_parents(d.label)[:-1]}
    if implied <= {*with_parents(unused.command.scope.namespace)}:
        return False
    written = {n for s in sections_of(module) if s.opener < unused.index for n in s.namespaces}
    return any(namespaces.is_still_needed(name, module, place, dead) for name in implied - written)


def find_unused(
    snapshot: Snapshot,
    needed: Iterable[str],
    other_sources: Sequence[str] = (),
    unlocked_effects: Collection[str] | None = None,
) -> list[Unused]:
    """The commands that neither the `needed` declarations nor any other Lean text reaches.

    Naming a declaration counts as using it: `simp [lemma]` needs a `rfl` lemma that its proof
    term omits. `other_sources` are the texts of the Lean files that are not built. Instances,
    `simp` lemmas and notation can only go if their ids are in `unlocked_effects`.
    """
    graph = _Graph(snapshot, unlocked_effects)
    starts = [*needed, *graph.always_needed, *(open_goal.id for open_goal in snapshot.sorried)]
    starts += [word for source in other_sources for word in words_in(source)]
    starts += [n for n, text in graph.notation.items() if any(text in s for s in other_sources)]
    alive = graph.alive(starts)
    namespaces = Namespaces(snapshot, other_sources)
    dead = {d.id for n in graph.deletable.keys() - alive for d in graph.deletable[n].declarations}
    for node, unused in graph.deletable.items():
        if node not in alive and declares_an_opened_namespace(unused, dead, namespaces):
            alive = graph.alive([*alive, node])
            dead -= alive
    going = graph.deletable.keys() - alive
    # From one command to the next, by way of constants and words.
    links = {node: graph.needs[node] for node in graph.needs.keys() - going - alive}
    return [
        replace(
            unused, uses=frozenset(going.intersection(reach(graph.needs[node], links)) - {node})
        )
        for node, unused in graph.deletable.items()
        if node in going
    ]
