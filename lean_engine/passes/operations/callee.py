"""A declaration as its callers see it: its parameters, its statement and its body."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile

from lean_engine.passes.drafts.draft import Draft
from lean_engine.passes.drafts.pieces import Piece, Refused
from lean_engine.snapshot.module import Constant
from lean_engine.snapshot.scopes import with_parents
from lean_engine.syntax import kinds
from lean_engine.syntax.layout import joined
from lean_engine.syntax.names import label_of
from lean_engine.syntax.source import code_tokens
from lean_engine.syntax.tactics import exact_term, is_plain, steps_in
from lean_engine.syntax.tree import IDENTIFIER, TOKEN, Local, Node, bound_in, identifiers, used_in

BRACKETS = {"(": ")", "{": "}", "[": "]", "⦃": "⦄"}


@dataclass(frozen=True, eq=False)
class Parameter:
    """One name before the colon of a statement, or a `variable` that the statement takes."""

    name: str
    """Empty for an instance without one."""
    bracket: str
    local: Local | None
    is_hypothesis: bool
    binder: Node | None = None
    """Its brackets, which it may share. None if the statement does not write it."""
    type: Node | None = None
    printed_type: str = ""
    """For one that is not written."""

    @property
    def is_explicit(self) -> bool:
        return self.bracket == "("


@dataclass(frozen=True)
class Callee:
    """Its nodes belong to `tree`, in which each local name knows its binder."""

    constant: Constant
    tree: Node
    parameters: list[Parameter]
    statement: Node | None
    """What follows the colon."""
    body: Node | None
    """What follows `:=`, or its alternatives. None for any other form."""
    namespaces: list[str]
    """Those whose names it may leave out."""
    uses: frozenset[str]
    """The full names in its term."""
    labels: Mapping[str, str] | None = None
    """If its body calls what it is merged into, the names of the parameters there."""
    is_ascribed: bool = False
    """Its body is to be written with its type, which decides what `3` or `a - b` means."""

    @property
    def word(self) -> str:
        return self.constant.label.rpartition(".")[2]

    @cached_property
    def itself(self) -> set[Local]:
        """In a recursive call, its own name is a local one."""
        inner = bound_in(self.tree) - bound_in(*self.tree.find(kinds.DECLARED_NAME))
        return used_in(self.tree) - inner - {parameter.local for parameter in self.parameters}

    @property
    def explicit(self) -> list[Parameter]:
        return [parameter for parameter in self.parameters if parameter.is_explicit]

    @property
    def steps(self) -> list[Node]:
        return steps_in(self.body) if self.body and self.body.kind == kinds.BY else []

    @property
    def term(self) -> Node | None:
        """Its body, if that needs no tactic."""
        if len(self.steps) == 1 and is_plain(self.steps[0]):
            return exact_term(self.steps[0])
        return None if self.steps else self.body

    @property
    def receiver(self) -> Parameter | None:
        """The parameter that `x` is in `x.name`."""
        constant, namespace = self.constant, self.constant.label.rpartition(".")[0]
        pairs = zip(constant.arguments, constant.binders, strict=False)
        names = [name for name, binder in pairs if binder.head == namespace]
        return next(iter([p for p in self.parameters if p.name in names] or self.explicit), None)


def piece_of(draft: Draft, declaration: Constant) -> Piece:
    """Raises `Refused` unless it is a theorem or definition with a command of its own."""
    label, index = declaration.label, declaration.command
    if declaration.kind not in ("theorem", "def") or not declaration.written or index is None:
        raise Refused(f"`{label}` is not a theorem or a definition that the source states.")
    if others := [d.label for d in draft.module.declared_by[index] if d is not declaration]:
        raise Refused(f"`{label}` is declared in one command with `{others[0]}`. Separate them.")
    return draft.originals[index]


def namespaces_at(draft: Draft, piece: Piece) -> list[str]:
    """Those that the piece is in, and those that are open there."""
    pieces, commands = list(draft.texts), draft.module.commands
    later = (other.index for other in pieces[pieces.index(piece) :] if other.index is not None)
    index = next(later, len(commands) - 1)
    scope = commands[index].scope
    own = [name for label in piece.labels for name in with_parents(label)[:-1]]
    opened = [name for each in (*scope.settings, index) for name in commands[each].opens]
    return list(dict.fromkeys([*with_parents(scope.namespace), *own, *opened]))


def printed_signature(draft: Draft, piece: Piece, options: str = "") -> str:
    """What `#check` shows after the name. `options` are `set_option … in` prefixes."""
    draft.go_before(piece)
    state = draft.session.skip(draft.texts[piece]).state
    check = f"{options}#check _root_.{piece.labels[0]}"
    shown = draft.session.elaborate(check, outline=False, state=state).infos
    return joined(re.sub(r"^\S+?(\.\{[^}]*\})?\s", "", shown[0])) if shown else ""


def read_callee(draft: Draft, declaration: Constant, *, guessing: bool = False) -> Callee:
    """With `guessing` its proof is not run, and a name that a parameter has means that."""
    piece = piece_of(draft, declaration)
    namespaces = namespaces_at(draft, piece)
    if guessing and (tree := draft.parsed(piece)):
        return _callee(tree, declaration, "", namespaces, frozenset())
    signature = printed_signature(draft, piece)
    used = draft.elaborated(piece).uses
    labels = frozenset(label_of(name) for name in used)
    return _callee(draft.resolved(piece), declaration, signature, namespaces, labels)


def _callee(
    tree: Node, constant: Constant, printed: str, namespaces: list[str], uses: frozenset[str]
) -> Callee:
    """`printed` is its signature as Lean prints it, which also has the section's variables."""
    roles = dict(zip(constant.arguments, (b.role for b in constant.binders), strict=False))
    hypotheses = {name for name, role in roles.items() if name and role == "hypothesis"} | {"_"}
    signature = next(iter(tree.find(kinds.SIGNATURE, kinds.OPTIONAL_SIGNATURE)), None)
    parts = signature.parts if signature else []
    written = [p for part in parts if part.kind != kinds.TYPE for p in _written(part, hypotheses)]
    _bind_the_rest(tree, written)
    stated = {local.name for local in bound_in(*parts)}
    bound = bound_in(tree)
    outer = {n.local.name: n.local for n in identifiers(tree) if n.local and n.local not in bound}
    before = list(takewhile(lambda found: found[0] not in stated, _printed(printed)))
    unnamed = len(list(takewhile(lambda parameter: not parameter.name, written)))
    variables = [
        Parameter(name, bracket, outer.get(name), name in hypotheses, printed_type=type_)
        for name, bracket, type_ in before[: len(before) - unnamed]
    ]
    statement = parts[-1].parts[0] if parts and parts[-1].kind == kinds.TYPE else None
    return Callee(constant, tree, variables + written, statement, _body(tree), namespaces, uses)


def _bind_the_rest(tree: Node, parameters: list[Parameter]) -> None:
    """Lean binds no name in a tactic that never ran, or that reads its term in its own way."""
    by_name = {parameter.name: parameter.local for parameter in parameters}
    for name in identifiers(tree):
        is_field = name.previous and name.previous.text in (".", "|>.")
        if not name.local and not is_field and not is_label(name):
            name.local = by_name.get(name.text.partition(".")[0])


def is_label(identifier: Node) -> bool:
    """The name of a declaration, a named argument, a case or a field."""
    parent = identifier.parent
    labelled = (
        kinds.DECLARED_NAME,
        kinds.NAMED_ARGUMENT,
        kinds.ALTERNATIVE_PATTERN,
        kinds.FIELD_NAME,
    )
    return bool(parent and parent.kind in labelled and parent.parts[0] is identifier)


def _body(tree: Node) -> Node | None:
    for value in tree.find(kinds.VALUE, kinds.EQUATIONS, kinds.WHERE_FIELDS)[:1]:
        if value.kind == kinds.VALUE:
            return value.parts[0]
        if value.kind == kinds.EQUATIONS:
            return value.find(kinds.MATCH_ALTERNATIVES)[0]
    return None


def _written(binder: Node, hypotheses: set[str]) -> Iterator[Parameter]:
    bracket = binder.keyword if binder.keyword in BRACKETS else "("
    colon = binder.token(":")
    names = [part for part in binder.parts if not colon or part.start < colon.start]
    type_ = next((part for part in binder.parts if colon and part.start > colon.start), None)
    if bracket == "[" and not colon:
        yield Parameter("", bracket, None, False, binder, binder.parts[0])
        return
    for name in names if binder.children and binder.children[0].kind == TOKEN else [binder]:
        if not name.local and name.kind == IDENTIFIER:
            name.local, name.is_binder = Local(name.text), True
        yield Parameter(name.text, bracket, name.local, name.text in hypotheses, binder, type_)


def _printed(signature: str) -> Iterator[tuple[str, str, str]]:
    """The name, bracket and type of each parameter."""
    depth = start = 0
    for token in code_tokens(signature):
        if depth == 0 and token.text not in BRACKETS:
            return
        start = token.start if depth == 0 else start
        depth += (token.text in BRACKETS) - (token.text in BRACKETS.values())
        if depth == 0:
            inside = re.sub(r"\bu_\d+\b", "_", signature[start + 1 : token.start])
            named = re.match(r"([^:()\[\]∀]+) : (.*)", inside)
            for name in named[1].split() if named else [""]:
                yield name, signature[start], named[2] if named else inside
