"""How one command spells names, before and after a rename."""

from collections.abc import Iterator
from functools import cached_property

from lean_engine.passes.drafts.draft import Draft
from lean_engine.passes.drafts.pieces import Refused
from lean_engine.passes.operations.renaming.plan import Plan
from lean_engine.snapshot.module import Constant
from lean_engine.syntax import names
from lean_engine.syntax.names import ROOT, below, enclosing, is_within, join, last, omitted
from lean_engine.syntax.source import Token, code_tokens, line_start
from lean_engine.syntax.tree import IDENTIFIER, Node


class Place:
    """A command. Offsets are those of its module. `resolved` marks the text of constants there."""

    def __init__(self, plan: Plan, draft: Draft, index: int, resolved: bytearray) -> None:
        self.plan, self.module, self.index = plan, draft.module, index
        self.command = self.module.commands[index]
        self._draft, self._resolved = draft, resolved
        self.shift = line_start(self.module.source, self.command.start)
        """What turns an offset of its tree into one of the module."""

    @cached_property
    def tree(self) -> Node:
        if not (tree := self._draft.parsed(self._draft.originals[self.index])):
            raise Refused(f"Lean cannot read {self.module.path}:{self.command.line} on its own.")
        return tree

    @cached_property
    def local_starts(self) -> set[int]:
        """Where Lean finds a local name. This elaborates the command."""
        tree = self._draft.resolved(self._draft.originals[self.index])
        return {name.start + self.shift for name in tree.find(IDENTIFIER) if name.local}

    def identifier_at(self, offset: int) -> Node | None:
        found = self.tree.find(IDENTIFIER)
        return next((n for n in found if n.start <= offset - self.shift < n.end), None)

    def unresolved(self, index: int | None = None) -> Iterator[Token]:
        """The names that start with no constant, in this command or another: mostly locals."""
        command = self.module.commands[self.index if index is None else index]
        for token in code_tokens(self.module.text_of(command)):
            if token.kind == "name" and not self._resolved[command.start + token.start]:
                yield token._replace(start=command.start + token.start)

    @cached_property
    def locals(self) -> set[str]:
        """At least the local names, `variable`s included."""
        variables = [i for i in self.command.scope.settings if self.module.commands[i].variables]
        tokens = (token for index in (self.index, *variables) for token in self.unresolved(index))
        return {names.parts(token.text)[0] for token in tokens}

    @cached_property
    def opened(self) -> list[str]:
        commands = (self.module.commands[i] for i in (*self.command.scope.settings, self.index))
        return [namespace for command in commands for namespace in command.opens]

    @cached_property
    def namespaces(self) -> tuple[str, str]:
        """Those in which it is read, before and after. `def A.b` is read inside `A`."""
        outer = self.command.scope.namespace
        declared = self.module.declaration_of(self.index)
        span = declared and self.module.references.declarations.get(declared.id)
        written = self.module.source[span[0] : span[1]] if span else ""
        if not declared or omitted(declared.label, written) != outer:
            return outer, self.plan.namespace(outer)
        if self.declaring(declared.label, written).startswith(ROOT):
            return names.parent(declared.label), self.plan.namespace(outer)
        return names.parent(declared.label), names.parent(self.plan.name(declared.label))

    def declaring(self, label: str, written: str) -> str:
        """The new text of a declaration's own name."""
        outer, new = self.command.scope.namespace, self.plan.name(label)
        holder = outer if written.startswith(ROOT) else omitted(label, written)
        if new == label or holder is None:
            return written
        if holder == outer:
            return self.declaration_name(new)
        if not (inside := below(new, self.plan.name(holder))):
            raise Refused(f"`{label}` is part of `{holder}`, so its name has to start with that.")
        return inside

    def declaration_name(self, label: str) -> str:
        """What a command in this place writes after the rename, to declare that full name."""
        return below(label, self.plan.namespace(self.command.scope.namespace)) or ROOT + label

    def meant_by(self, written: str) -> str | None:
        """The project's constant that a name stood for, if Lean has not told us."""
        spaces = [*enclosing(self.namespaces[0]), *self.opened]
        candidates = (join(space, names.bare(written)) for space in spaces)
        return next((name for name in candidates if name in self.plan.declared), None)

    def respelled(self, label: str, written: str, constant: Constant | None = None) -> str:
        """The new text of a use. It stays as short as it was, unless that would mean another."""
        plan, (before, after), new = self.plan, self.namespaces, self.plan.name(label)
        if written.startswith(ROOT):
            return ROOT + new
        if (left_out := omitted(label, written)) is None:
            is_exported = last(written) == last(label)
            return join(names.parent(written), last(new)) if is_exported else written
        is_opened = not is_within(before, left_out)
        supplied = plan.name(left_out)
        usual = below(new, supplied) if is_opened or is_within(after, supplied) else None
        if usual == names.bare(written) and names.parts(usual)[0] != last(plan.new):
            return written
        return self.shortest(new, constant, usual)

    def shortest(self, label: str, constant: Constant | None, preferred: str | None = None) -> str:
        """A spelling of a new full name that nothing captures."""
        spaces = [*enclosing(self.namespaces[1]), *map(self.plan.name, self.opened)]
        spellings = sorted(filter(None, (below(label, space) for space in spaces)), key=len)
        spellings = [preferred, *spellings] if preferred else spellings
        if self.plan.is_cautious:
            spellings = [label] if names.parent(label) else []
        elif constant and "protected" in constant.traits:
            spellings = list(filter(names.parent, spellings))
        return next((each for each in spellings if self._means(each, label)), ROOT + label)

    def _means(self, spelling: str, label: str) -> bool:
        """After the rename, as far as the project's own names tell."""
        known = self.plan.names_after | {label}
        if names.parts(spelling)[0] in self.locals:
            return False
        for namespace in enclosing(self.namespaces[1])[:-1]:
            if join(namespace, spelling) in known:
                return join(namespace, spelling) == label
        opened = map(self.plan.name, self.opened)
        return {join(namespace, spelling) for namespace in ("", *opened)} & known <= {label}
