"""`extract`: a `have` becomes a lemma, with only the hypotheses that its proof uses."""

from collections.abc import Iterator

from lean_engine.passes.change_sets import ChangeSet
from lean_engine.passes.drafts.draft import Draft
from lean_engine.passes.drafts.edits import edits_of
from lean_engine.passes.drafts.pieces import Piece, Refused, Revision
from lean_engine.passes.lemmas.lemma import call, lemma_for
from lean_engine.passes.lemmas.stretches import Stretch
from lean_engine.passes.operations.bench import Bench
from lean_engine.snapshot.module import Constant
from lean_engine.syntax import kinds
from lean_engine.syntax.source import comments, line_of
from lean_engine.syntax.tactics import steps_in
from lean_engine.syntax.tree import Node, replaced


def extract(bench: Bench, declaration: Constant, have: str, new: str) -> ChangeSet:
    """`new` is a full name. The lemma goes before the declaration, and is private if that is."""
    module = bench.snapshot.modules[declaration.module]
    if declaration.command is None:
        raise Refused(f"`{declaration.label}` has no source of its own.")
    draft = bench.draft(module)
    piece = draft.originals[declaration.command]
    found = _have_named(draft, piece, have)
    stated, value = found.child(kinds.TYPE), found.parts[-1]
    # Lean saves goals only before tactics, so a term has to become one for the time being.
    as_tactic = {} if steps_in(value) else {value: f"(by exact\n{' ' * value.column}{value.text})"}
    opened = draft.with_texts({piece: replaced(found.source, 0, len(found.source), as_tactic)})
    block = _have_named(opened, piece, have).parts[-1].find(kinds.BLOCK)[0]
    lemma = lemma_for(opened, Stretch(piece, block.parts), stated.parts[0] if stated else None)

    namespace = module.commands[declaration.command].scope.namespace
    inside = not namespace or new.startswith(f"{namespace}.")
    name = new.removeprefix(f"{namespace}.") if inside else f"_root_.{new}"
    remarks = comments(value.source[value.start : block.start]) if steps_in(value) else []
    text = lemma.text(name, is_private=not declaration.public).replace(
        " := by\n", " := by\n" + "".join(f"  {remark.text}\n" for remark in remarks), 1
    )
    added, refusals = Piece((new,)), []
    named = {each.name: each.name for each in lemma.statement.assumptions if each.is_named}
    for user in _users(found, call(new.removeprefix(f"{namespace}."), lemma.statement, named)):
        try:
            revised = draft.revised(Revision("extract", {added: text, piece: user}, {added: piece}))
        except Refused as refusal:
            refusals.append(refusal)
        else:
            return ChangeSet("extract", tuple(edits_of(revised)))
    raise refusals[-1]


def _have_named(draft: Draft, piece: Piece, name: str) -> Node:
    """From its name on."""
    tree, label = draft.resolved(piece), piece.labels[0]
    haves: dict[str, list[Node]] = {}
    for node in tree.find(kinds.NAMED_DECLARATION):
        if [*node.ancestors()][1].keyword == "have":
            haves.setdefault(node.parts[0].text or "this", []).append(node)
    if name not in haves:
        listed = ", ".join(f"`{other}`" for other in haves) or "none"
        raise Refused(f"`{label}` has no `have {name} … := …`. It has {listed}.")
    if len(haves[name]) > 1:
        assert piece.index is not None
        first = draft.module.commands[piece.index].line - 1
        lines = ", ".join(str(first + line_of(tree.source, node.start)) for node in haves[name])
        raise Refused(f"`{label}` has a `have {name}` on each of lines {lines}. Rename one first.")
    return haves[name][0]


def _users(have: Node, term: str) -> Iterator[str]:
    """The declaration with the term as the proof of its `have`, whose type may then go."""
    source, stated = have.source, have.child(kinds.TYPE)
    assign = have.children[-2]
    if stated:
        yield f"{source[: stated.start].rstrip()} := {term}{source[have.end :]}"
    yield f"{source[: assign.end]} {term}{source[have.end :]}"
