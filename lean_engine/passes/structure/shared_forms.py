"""The two forms of a shared block: a `have` before all of its copies, or a private lemma."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace

from lean_engine.passes.drafts.draft import Draft
from lean_engine.passes.drafts.pieces import Piece
from lean_engine.passes.lemmas.lemma import namespace_written
from lean_engine.passes.lemmas.names import names_for
from lean_engine.passes.lemmas.stretches import Stretch, step_at
from lean_engine.passes.structure.sharing_plans import Plan
from lean_engine.probe.session import Elaborated
from lean_engine.syntax import kinds
from lean_engine.syntax.layout import reindented
from lean_engine.syntax.outline import Step
from lean_engine.syntax.remarks import start_with_comments
from lean_engine.syntax.source import comments
from lean_engine.syntax.tree import Node


@dataclass(frozen=True)
class Splice:
    """New text for a part of a piece, as the piece was when the plan was made."""

    piece: Piece
    start: int
    end: int
    text: str


@dataclass(frozen=True)
class Form:
    """The edits that carry out a plan."""

    splices: Sequence[Splice]
    lemmas: dict[Piece, str] = field(default_factory=dict)
    """Each goes before the piece of the first splice."""


def free_name(draft: Draft, plan: Plan, taken: Collection[str]) -> str:
    """One that no import has either, so that no other name changes its meaning."""
    statement = plan.lemma.statement
    draft.go_before(plan.uses[0].stretch.piece)
    return next(
        name
        for name in names_for(statement.claim.skeleton, [h.skeleton for h in statement.hypotheses])
        if name not in taken and draft.session.elaborate(f"#check @{name}", outline=False).errors
    )


def as_lemma(draft: Draft, plan: Plan, word: str) -> Form:
    """In the namespace of its first user."""
    first = plan.uses[0].stretch.piece
    tree = draft.parsed(first)
    assert tree
    namespace, dot, _ = first.labels[0].rpartition(".")
    label, splices = namespace + dot + word, []
    for use in plan.uses:
        text = use.text(_spelling(label, use.stretch.piece), plan.lemma.statement)
        splices.append(Splice(use.stretch.piece, use.stretch.start, use.stretch.end, text))
    text = plan.lemma.text(namespace_written(tree) + word, is_private=True)
    return Form(splices, {Piece((label,)): text})


def as_have(draft: Draft, plan: Plan, word: str) -> Form | None:
    """None unless one proof has all copies, and the `have` would hide none of its names."""
    piece, stretches = plan.source.piece, [use.stretch for use in plan.uses]
    if not (place := step_before_all(stretches, draft.known(piece))):
        return None
    anchor, outer = place
    given: set[str] = set()
    for each in plan.lemma.statement.claim.locals:
        is_shared = all(use.names.get(each.name) == each.name for use in plan.uses)
        is_in_scope = each.role == "instance" or (is_shared and each.name in outer.locals)
        given |= {each.name} if is_in_scope and given.issuperset(each.mentions) else set()
    statement = replace(plan.lemma.statement, given=given, uses_section=False)
    if any(each.name in outer.locals for each in statement.assumptions):
        return None
    have = reindented(f"have {word}{statement.text()} :={plan.lemma.proof}", 0, anchor.column)
    uses = [
        Splice(piece, u.stretch.start, u.stretch.end, u.text(word, statement)) for u in plan.uses
    ]
    return Form([inserting(piece, anchor, have), *uses])


def inserting(piece: Piece, anchor: Node, step: str) -> Splice:
    """Above the comments of another step."""
    start = start_with_comments(anchor.source, comments(anchor.source), anchor.start)
    return Splice(piece, start, start, f"{step}\n{' ' * anchor.column}")


def spliced(text: str, splices: Iterable[Splice]) -> str:
    for splice in sorted(splices, key=lambda splice: (splice.start, splice.end), reverse=True):
        text = text[: splice.start] + splice.text + text[splice.end :]
    return text


def step_before_all(stretches: Sequence[Stretch], command: Elaborated) -> tuple[Node, Step] | None:
    """The last one that starts a line, and whose only goal leads to all of these."""
    if any(stretch.piece is not stretches[0].piece for stretch in stretches):
        return None
    first, end = min(stretches, key=lambda s: s.start).steps[0], max(s.end for s in stretches)
    for block in first.ancestors():
        for node in reversed(block.parts) if block.kind == kinds.BLOCK and block.end >= end else ():
            is_above = node.start <= first.start and node.column == block.column
            if is_above and (step := step_at(command, node)) and step.goals == 1:
                return node, step
    return None


def _spelling(label: str, user: Piece) -> str:
    """Without the namespaces that its user is in."""
    parts, around = label.split("."), user.labels[0].split(".")[:-1]
    while len(parts) > 1 and around and parts[0] == around.pop(0):
        del parts[0]
    return ".".join(parts)
