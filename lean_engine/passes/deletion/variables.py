"""Takes out of `variable` and `universe` commands what only deleted declarations used."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import pairwise

from lean_engine.passes.deletion.layout import Layout
from lean_engine.passes.unused import words_in
from lean_engine.snapshot.module import Module
from lean_engine.snapshot.scopes import scopes_of
from lean_engine.snapshot.snapshot import reach
from lean_engine.syntax.source import OPENING, code_tokens, comments, outermost

VARIABLE, UNIVERSE = "Lean.Parser.Command.variable", "Lean.Parser.Command.universe"


@dataclass(frozen=True)
class Binder:
    """A pair of brackets in a `variable` command, or the name of a universe."""

    gap: str
    """The blanks and comments before it."""
    text: str
    names: tuple[str, ...] = ()
    """Empty for an unnamed instance, and where only the brackets of a variable change."""
    type: str = ""

    @property
    def is_instance(self) -> bool:
        return self.text.startswith("[")

    @property
    def is_type(self) -> bool:
        """Or a universe."""
        return not self.type or self.type.lstrip().startswith(("Type", "Sort"))

    @property
    def mentions(self) -> set[str]:
        return words_in(self.type if self.names else self.text)

    def without(self, dead: set[str]) -> "Binder | None":
        names = tuple(name for name in self.names if name not in dead)
        if (self.names and not names) or (self.is_instance and self.mentions & dead):
            return None
        if names == self.names:
            return self
        return replace(self, names=names, text=f"{self.text[0]}{' '.join(names)} :{self.type}")


def _binders(module: Module, index: int) -> list[Binder]:
    command = module.commands[index]
    text = module.text_of(command)
    tokens = list(outermost(text))
    if command.kind == UNIVERSE:
        return [Binder(text[a.end : b.start], b.text, (b.text,)) for a, b in pairwise(tokens)]
    found = []
    for before, opening, closing in zip(tokens, tokens[1:], tokens[2:], strict=False):
        if opening.text in OPENING:
            binder = Binder(text[before.end : opening.start], text[opening.start : closing.end])
            head, colon, rest = binder.text[1:].partition(":")
            names = code_tokens(head)
            if colon and all(token.kind == "name" for token in names):
                binder = replace(binder, names=tuple(token.text for token in names), type=rest)
            found.append(binder)
    return found


def _hypotheses(module: Module, commands: Iterable[int]) -> set[str]:
    declared = (declaration for index in commands for declaration in module.declared_by[index])
    return {b.head for d in declared for b in d.binders if b.role == "hypothesis"}


def _dead_names(
    layout: Layout, index: int, reached: range, binders: dict[int, list[Binder]]
) -> set[str]:
    """The names of one command that deleted text needed, and that nothing left can need."""
    module = layout.module
    gone = [i for i in reached if i in layout.gone]
    left = [i for i in reached if i not in layout.gone and i not in binders]
    variables = {name for own in binders.values() for binder in own for name in binder.names}
    needs: dict[str, set[str]] = defaultdict(set)
    for binder in (binder for i in (index, *reached) for binder in binders.get(i, ())):
        # An instance can bring in any variable that it mentions, by an `outParam`.
        tied = binder.mentions & variables if binder.is_instance else set()
        for name in (*binder.names, *tied):
            needs[name] |= binder.mentions

    def words(commands: Iterable[int]) -> set[str]:
        return {word for i in commands for word in words_in(module.text_of(module.commands[i]))}

    # Later `variable` commands count as they were. What is left of them keeps its names alive.
    wanted = set(reach(words(i for i in reached if i not in left), needs))
    later = (binder for i in reached for binder in binders.get(i, ()) if not binder.is_instance)
    live = words(left).union(*(binder.mentions for binder in later))
    # `omega` or `xs[i]` can use a hypothesis without naming it.
    may_be_implied = bool(_hypotheses(module, gone) & _hypotheses(module, left))
    # Instance search needs no name either, so an instance goes only with a variable of its own.
    own = [binder for binder in binders[index] if not binder.is_instance]
    for binder in own:
        is_doubtful = may_be_implied and not binder.is_type
        live |= {name for name in binder.names if is_doubtful or name not in wanted}
        live |= set() if binder.names else binder.mentions
    return {name for binder in own for name in binder.names} - set(reach(live, needs))


def trimmed_variables(layout: Layout) -> dict[int, str]:
    """By command, its new text, which is empty if nothing is left of it."""
    module, scopes = layout.module, scopes_of(layout.module)
    original = {
        index: _binders(module, index)
        for index, command in enumerate(module.commands)
        if command.kind in (VARIABLE, UNIVERSE) and index not in layout.gone
    }
    binders = dict(original)
    for index in reversed(original):
        last = next((s.last for s in scopes if index in s.commands), len(module.commands) - 1)
        reached = range(index + 1, last + 1)
        if layout.doomed.isdisjoint(reached):
            continue
        dead = _dead_names(layout, index, reached, binders)
        for i in binders.keys() & {index, *reached}:
            binders[i] = list(filter(None, (binder.without(dead) for binder in binders[i])))
    return {i: _text(module, i, left) for i, left in binders.items() if left != original[i]}


def _text(module: Module, index: int, binders: list[Binder]) -> str:
    if not binders:
        return ""
    first, *rest = binders
    keyword = module.commands[index].kind.rpartition(".")[2]
    opening = keyword + (first.gap if comments(first.gap) else " ") + first.text
    return opening + "".join(binder.gap + binder.text for binder in rest)
