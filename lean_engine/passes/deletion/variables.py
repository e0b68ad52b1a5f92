"""Takes out of `variable` and `universe` commands what only deleted declarations used."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace

from lean_engine.passes.deletion.layout import Layout
from lean_engine.snapshot.module import Module, Variable
from lean_engine.snapshot.references import words_in
from lean_engine.snapshot.snapshot import reach
from lean_engine.syntax.source import comments


@dataclass(frozen=True)
class Binder:
    """The text of a `Variable`, split so that names can be taken out of it."""

    variable: Variable
    gap: str
    """The blanks and comments before it."""
    before_names: str
    names: tuple[str, ...]
    written_names: str
    after_names: str

    @property
    def text(self) -> str:
        return self.before_names + self.written_names + self.after_names

    @property
    def is_instance(self) -> bool:
        return self.variable.kind == "instance"

    @property
    def mentions(self) -> set[str]:
        return words_in(self.after_names)

    def without(self, dead: set[str]) -> Binder | None:
        """None if nothing is left of it."""
        names = tuple(name for name in self.names if name not in dead)
        if (self.names and not names) or (self.is_instance and self.mentions & dead):
            return None
        if names == self.names:
            return self
        return replace(self, names=names, written_names=" ".join(names))


def _keyword(module: Module, index: int) -> str:
    return module.commands[index].kind.rpartition(".")[2]


def binders_of(module: Module, index: int) -> list[Binder]:
    source, command = module.source, module.commands[index]
    found, position = [], command.start + len(_keyword(module, index))
    for variable in command.variables:
        spans = variable.names or [(variable.start, variable.start)]
        first, last = spans[0][0], spans[-1][1]
        found.append(
            Binder(
                variable,
                gap=source[position : variable.start],
                before_names=source[variable.start : first],
                names=tuple(source[start:end] for start, end in variable.names),
                written_names=source[first:last],
                after_names=source[last : variable.end],
            )
        )
        position = variable.end
    return found


def _hypotheses(module: Module, commands: Iterable[int]) -> set[str]:
    """The head symbols of the hypotheses that these commands' declarations take."""
    declared = (declaration for index in commands for declaration in module.declared_by[index])
    return {b.head for d in declared for b in d.binders if b.role == "hypothesis"}


def _needs(binders: Iterable[Binder], variables: set[str]) -> dict[str, set[str]]:
    """For each variable, the names that come into a declaration along with it."""
    needs: dict[str, set[str]] = defaultdict(set)
    for binder in binders:
        # An instance can bring in any variable that it mentions, through an `outParam`.
        tied = binder.mentions & variables if binder.is_instance else set()
        for name in (*binder.names, *tied):
            needs[name] |= binder.mentions
    return needs


def _dead_names(
    layout: Layout, index: int, in_scope: list[int], binders: dict[int, list[Binder]]
) -> set[str]:
    """The names of command `index` that deleted text needed, and that nothing left can need."""
    module = layout.module
    gone = [i for i in in_scope if i in layout.gone]
    left = [i for i in in_scope if i not in layout.gone and i not in binders]
    later = [binder for i in in_scope for binder in binders.get(i, ())]
    variables = {name for own in binders.values() for binder in own for name in binder.names}
    needs = _needs([*binders[index], *later], variables)

    def words(commands: Iterable[int]) -> set[str]:
        return {word for i in commands for word in words_in(module.text_of(module.commands[i]))}

    # A later `variable` command counts here with its old text, since parts of it may be gone.
    was_needed = set(reach(words(i for i in in_scope if i not in left), needs))
    live = words(left).union(*(binder.mentions for binder in later if not binder.is_instance))
    # `omega` or `xs[i]` can use a hypothesis without naming it.
    may_be_used_unnamed = bool(_hypotheses(module, gone) & _hypotheses(module, left))
    # Instance search needs no name either. So an instance goes only if a variable in it goes.
    own = [binder for binder in binders[index] if not binder.is_instance]
    for binder in own:
        is_doubtful = may_be_used_unnamed and binder.variable.kind == "value"
        live |= {name for name in binder.names if is_doubtful or name not in was_needed}
        if not binder.names:
            live |= binder.mentions
    return {name for binder in own for name in binder.names} - set(reach(live, needs))


def trimmed_variables(layout: Layout) -> dict[int, str]:
    """The new text of each command that changes. It is empty if nothing is left of the command."""
    module = layout.module
    original = {
        index: binders_of(module, index)
        for index, command in enumerate(module.commands)
        if command.variables and index not in layout.gone
    }
    binders = dict(original)
    for index in reversed(original):
        in_scope = [i for i, c in enumerate(module.commands) if index in c.scope.settings]
        if layout.requested.isdisjoint(in_scope):
            continue
        dead = _dead_names(layout, index, in_scope, binders)
        for i in binders.keys() & {index, *in_scope}:
            binders[i] = list(filter(None, (binder.without(dead) for binder in binders[i])))
    return {i: variable_text(module, i, left) for i, left in binders.items() if left != original[i]}


def variable_text(module: Module, index: int, binders: list[Binder]) -> str:
    if not binders:
        return ""
    first, *rest = binders
    opening = _keyword(module, index) + (first.gap if comments(first.gap) else " ") + first.text
    return opening + "".join(binder.gap + binder.text for binder in rest)
