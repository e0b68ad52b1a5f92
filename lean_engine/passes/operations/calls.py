"""Finds the places that name a declaration, and which argument each gives to which parameter."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

from lean_engine.passes.drafts.draft import Draft
from lean_engine.passes.drafts.pieces import Piece
from lean_engine.passes.operations.callee import Callee, Parameter, is_label, namespaces_at
from lean_engine.passes.walk import whole_text
from lean_engine.syntax import kinds
from lean_engine.syntax.names import ROOT, omitted
from lean_engine.syntax.tactics import is_branch, listed_by
from lean_engine.syntax.tree import IDENTIFIER, TOKEN, Local, Node, identifiers, uses

REWRITES = ("rw", "rwa", "rewrite", "erw")


@dataclass(eq=False)
class Call:
    """A name with the arguments that follow it, if any."""

    name: Node
    """The part of an identifier that means the callee."""
    node: Node
    """All of the call."""
    fields: str = ""
    """The `.symm` of `name.symm`."""
    arguments: dict[Parameter, Node] = field(default_factory=dict)
    extra: list[Node] = field(default_factory=list)
    """Arguments for what follows the colon."""
    receiver: Node | None = None
    gives_all: bool = False
    """It starts with `@`."""
    leaves_the_rest: bool = False
    """It ends with `..`."""

    @property
    def tree(self) -> Node:
        """That of the whole command."""
        return [self.node, *self.node.ancestors()][-1]

    @property
    def step(self) -> Node | None:
        """The `exact`, `apply` or `refine` whose whole term it is."""
        parent = self.node.parent
        takes_it = parent and parent.token("exact", "apply", "refine") and not self.fields
        return parent if takes_it else None

    @property
    def listed(self) -> tuple[Node, Node] | None:
        """The tactic in whose list it stands, and its item there."""
        for tactic in self.node.ancestors():
            for item in listed_by(tactic):
                lead = item.source[item.start : self.node.start].strip()
                if item.end == self.node.end and lead in ("", "←", "<-", "↓", "=", "→", "_=_"):
                    return tactic, item
        return None

    @property
    def is_in_attribute(self) -> bool:
        """Whether it is a name in an `attribute` command."""
        return self.node.parent is not None and self.node.parent.kind == kinds.ATTRIBUTE_COMMAND

    @property
    def is_open(self) -> bool:
        """Whether Lean finds the arguments that it lacks, or makes goals of them."""
        is_applied = self.step and self.step.keyword == "apply"
        return bool(self.leaves_the_rest or is_applied or self.listed)

    def missing(self, callee: Callee) -> list[Parameter]:
        return [parameter for parameter in callee.explicit if parameter not in self.arguments]


def calls_in(callee: Callee, draft: Draft, piece: Piece, tree: Node) -> list[Call]:
    """`tree` is that of the piece. A call comes before any that has it in an argument."""
    taken = _resolved_otherwise(callee, draft, piece)
    namespaces = {"", *namespaces_at(draft, piece)}
    calls = [
        call
        for identifier in identifiers(tree)
        if callee.word in identifier.text
        for call in _calls_at(callee, identifier)
        if call.name.end not in taken and _is_in_scope(callee, call, namespaces)
    ]
    return sorted(calls, key=lambda call: call.node.end - call.node.start)


def _is_in_scope(callee: Callee, call: Call, namespaces: Collection[str]) -> bool:
    """Whether the namespace that its name leaves out may be left out there."""
    left_out = omitted(callee.constant.label, call.name.text.removeprefix(ROOT))
    return bool(call.receiver) or call.node.find(kinds.DOT_NAME) != [] or left_out in namespaces


def calls_of_local(callee: Callee, local: Local | None) -> Iterator[Call]:
    """In the callee's own proof, of a hypothesis that takes the same parameters."""
    for name in uses(local, callee.tree):
        call = Call(name, name)
        _assign(callee, call, _take_arguments(call))
        yield call


def _resolved_otherwise(callee: Callee, draft: Draft, piece: Piece) -> set[int]:
    """Where names end that the build found to mean something else. New text has none."""
    module, text = draft.module, draft.texts[piece]
    if piece.index is None or text != whole_text(module, command := module.commands[piece.index]):
        return set()
    references, own = module.references, callee.constant.id
    others = (spans for identifier, spans in references.uses.items() if identifier != own)
    ends = {
        end
        for spans in (references.to_libraries, references.declarations.values(), *others)
        for _, end in spans
    }
    ends -= {end for _, end in references.uses.get(own, ())}
    return {end - command.end + len(text) for end in ends}


def _calls_at(callee: Callee, identifier: Node) -> Iterator[Call]:
    parent, parts = identifier.parent, identifier.text.split(".")
    if callee.word not in parts or not parent or identifier.is_binder or is_label(identifier):
        return
    place = parts.index(callee.word, 1 if callee.word in parts[1:] else 0)
    end = identifier.start + len(".".join(parts[: place + 1]))
    spelled = identifier.source[identifier.start : end].removeprefix("_root_.")
    is_field = parent.kind in (kinds.PROJECTION, kinds.PIPE) and parent.parts[1] is identifier
    is_local = identifier.local and identifier.local not in callee.itself
    call = Call(_part(identifier, identifier.start, end), identifier)
    call.fields = identifier.source[end : identifier.end]
    if is_field:
        call.node, call.receiver = parent, parent.parts[0]
    elif is_local or not f".{callee.constant.label}".endswith(f".{spelled}"):
        if not place:
            return
        call.name = _part(identifier, end - len(callee.word), end)
        call.receiver = _part(identifier, identifier.start, call.name.start - 1)
        call.receiver.local = identifier.local
    elif parent.kind in (kinds.EXPLICIT, kinds.DOT_NAME):
        call.node, call.gives_all = parent, parent.kind == kinds.EXPLICIT
    if not call.receiver or "." in callee.constant.label:
        _assign(callee, call, [] if call.fields else _take_arguments(call))
        yield call


def _part(identifier: Node, start: int, end: int) -> Node:
    return Node(IDENTIFIER, identifier.source, start, end)


def _take_arguments(call: Call) -> list[Node]:
    """Extends the call's node over them."""
    found = call.node.parts[2:] if call.node.kind == kinds.PIPE else []
    for kind in (kinds.APPLICATION, kinds.APPLIED_TO):
        if (parent := call.node.parent) and parent.kind == kind and not call.node.previous:
            call.node, found = parent, found + parent.parts[1:]
    return found


def _assign(callee: Callee, call: Call, given: list[Node]) -> None:
    by_name = {parameter.name: parameter for parameter in callee.parameters}
    if call.receiver and callee.receiver:
        call.arguments[callee.receiver] = call.receiver
    unnamed = []
    for argument in given:
        if argument.text == "..":
            call.leaves_the_rest = True
        elif argument.kind == kinds.NAMED_ARGUMENT and argument.parts[0].text in by_name:
            call.arguments[by_name[argument.parts[0].text]] = argument.parts[1]
        else:
            unnamed.append(argument)
    takers = callee.parameters if call.gives_all else callee.explicit
    left = [parameter for parameter in takers if parameter not in call.arguments]
    for argument in unnamed:
        if left and argument.kind != kinds.NAMED_ARGUMENT:
            call.arguments[left.pop(0)] = argument
        else:
            call.extra.append(argument)


def branches(callee: Callee, call: Call) -> dict[Parameter, list[Node]]:
    """For each hypothesis that the call leaves as a goal, the steps that prove it, if they show."""
    step, listed = call.step, call.listed
    goals = [p for p, given in call.arguments.items() if given.kind == kinds.NEW_GOAL]
    goals += [p for p in call.missing(callee) if p.is_hypothesis and call.is_open]
    if step and step.keyword == "apply":
        goals += [p for p, given in call.arguments.items() if p.is_hypothesis and given.text == "_"]
        goals.sort(key=callee.parameters.index)
    opener = listed[0] if listed and listed[0].keyword in REWRITES else step
    if not goals or not opener or not opener.parent or opener.parent.kind != kinds.BLOCK:
        return {}
    following = [other for other in opener.parent.parts if other.start > opener.start]
    # The side goals of a rewrite come after its main goal.
    following = following[-len(goals) :] if listed else following
    tagged = {s.parts[0].text: s for s in following if s.keyword == "case"}
    if tagged:
        return {goal: [tagged[goal.name]] for goal in goals if goal.name in tagged}
    if len(following) < len(goals):
        return {}
    found = {goal: [other] for goal, other in zip(goals, following, strict=False)}
    if not is_branch(following[len(goals) - 1]):
        found[goals[-1]] = following[len(goals) - 1 :]
    is_clear = len(following) == len(goals) or all(map(is_branch, following[: len(goals) - 1]))
    return found if is_clear else {}


def without_parentheses(node: Node) -> Node:
    while node.kind == kinds.PARENTHESES and not node.find(kinds.PLACEHOLDER):
        node = next(child for child in node.children if child.kind != TOKEN)
    return node
