"""The text of a declaration with a caller's arguments in the place of its parameters."""

from collections.abc import Collection, Container, Mapping
from dataclasses import dataclass

from lean_engine.passes.drafts.draft import Draft
from lean_engine.passes.drafts.pieces import Piece
from lean_engine.passes.inputs import words_of
from lean_engine.passes.operations.call_edits import (
    Patch,
    dedented,
    named,
    term_like,
)
from lean_engine.passes.operations.callee import Callee, namespaces_at
from lean_engine.passes.operations.calls import Call
from lean_engine.passes.search.moves.terms import Term
from lean_engine.snapshot.scopes import with_parents
from lean_engine.syntax import kinds
from lean_engine.syntax.layout import indentation_at, joined, one_line
from lean_engine.syntax.remarks import start_with_comments
from lean_engine.syntax.source import comments
from lean_engine.syntax.tree import Local, Node, bound_in, identifiers, uses

LONGEST_JOINED = 80
ENDS_A_SCOPE = (kinds.BLOCK, kinds.ALTERNATIVE, kinds.FUN, kinds.FORALL)


@dataclass(frozen=True)
class Place:
    """What names mean in a caller."""

    namespaces: Collection[str]
    labels: Container[str]
    """The full names of the project's constants."""
    locals: Collection[str] = ()

    @classmethod
    def of(cls, draft: Draft, piece: Piece, calls: list[Call], labels: Container[str]) -> Place:
        tree = calls[0].tree
        names = {name.local.name for name in identifiers(tree) if name.local}
        return cls(namespaces_at(draft, piece), labels, names)

    def spelling(self, label: str, *, is_protected: bool = False) -> str:
        prefixes = with_parents(label)[: -2 if is_protected else -1]
        known = [prefix for prefix in prefixes if prefix in self.namespaces]
        return label.removeprefix(f"{known[-1]}.") if known else label

    def respelled(self, name: str, callee: Callee) -> str:
        """A global name of the callee, so that it means the same here."""
        is_hidden = name.partition(".")[0] in self.locals
        for namespace in reversed(callee.namespaces):
            labels = (f"{namespace}.{start}" for start in with_parents(name))
            if any(label in callee.uses or label in self.labels for label in labels):
                if is_hidden:
                    return f"{namespace}.{name}"
                is_open = namespace in self.namespaces
                return name if is_open else self.spelling(f"{namespace}.{name}")
        is_global = name in callee.uses or name in self.labels
        return f"_root_.{name}" if is_hidden and is_global else name


class Instance:
    """A callee at one call. A local without a value keeps its name."""

    def __init__(
        self,
        callee: Callee,
        values: Mapping[Local, Term],
        place: Place,
        functions: Mapping[Local, Node],
    ) -> None:
        """`functions` has the values that are a `fun`, which give way to their bodies."""
        self._patch = Patch(callee.tree.source)
        self._names = _renamed_binders(callee, values)
        values = {**{local: named(name) for local, name in self._names.items()}, **values}
        for name in reversed(identifiers(callee.tree)):
            previous = name.previous
            if name.local in values and name.local and name.text:
                if name.local in functions and self._apply(functions[name.local], name):
                    continue
                fields = name.text.removeprefix(name.local.name)
                self._patch.put_term(name, values[name.local], fields)
            elif not name.local and not (previous and previous.text in (".", "|>.", "|")):
                self._patch.put(name, place.respelled(name.text, callee))

    def _apply(self, function: Node, name: Node) -> bool:
        """False unless the name is applied to an argument for each binder of the function."""
        call, (*binders, body) = name.parent, function.parts[0].parts
        if not call or call.kind != kinds.APPLICATION or name.previous or "." in name.text:
            return False
        arguments = [self._patch.term(argument) for argument in call.parts[1:]]
        if len(arguments) != len(binders) or any(b.children and b.text != "_" for b in binders):
            return False
        if {local.name for local in bound_in(body)} & words_of(call.text):
            return False
        patch = Patch(body.source)
        for binder, argument in zip(binders, arguments, strict=True):
            for use in uses(binder.local, body):
                patch.put_term(use, argument, use.text.removeprefix(binder.text))
        self._patch.put_term(call, patch.term(body))
        return True

    def name_of(self, local: Local | None, default: str) -> str:
        return self._names.get(local, default) if local else default

    def term(self, node: Node) -> Term:
        """On one line if it is short."""
        text = self._patch.of(node)
        if not node.children or (node.start, node.end) in self._patch.texts:
            return named(text) if " " not in text else Term(text, kinds.SHOW)
        if one_line(node) and len(joined(text)) <= LONGEST_JOINED:
            return term_like(node, joined(text))
        later = [len(line) - len(line.lstrip()) for line in text.split("\n")[1:] if line.strip()]
        margin = indentation_at(node)
        margin = margin if margin == node.column else min([margin + 2, *later]) - 2
        return term_like(node, dedented(text, max(margin, 0)))

    def argument(self, node: Node) -> str:
        return dedented(self._patch.of(node), indentation_at(node))

    def steps(self, steps: list[Node]) -> str:
        """With their comments, as if the first stood at the margin."""
        source = self._patch.source
        start = start_with_comments(source, comments(source), steps[0].start)
        return dedented(self._patch.between(start, steps[-1].end), steps[0].column)


def _renamed_binders(callee: Callee, values: Mapping[Local, Term]) -> dict[Local, str]:
    """New names for the callee's binders that would capture a name in an argument."""
    brought = {local: words_of(term.text) - {local.name} for local, term in values.items()}
    taken = words_of(callee.tree.source).union(*brought.values())
    renamed = {}
    for binder in identifiers(callee.tree):
        if not binder.is_binder or not binder.local or binder.local in values or not binder.text:
            continue
        scope = next((n for n in binder.ancestors() if n.kind in ENDS_A_SCOPE), callee.tree)
        at_risk = (local for local, words in brought.items() if binder.text in words)
        if any(use.start > binder.start for local in at_risk for use in uses(local, scope)):
            name = binder.text
            while name in taken:
                name += "'"
            taken.add(name)
            renamed[binder.local] = name
    return renamed
