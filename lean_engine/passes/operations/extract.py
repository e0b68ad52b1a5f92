"""`extract`: a `have` becomes a lemma, with only the hypotheses that its proof uses."""

from collections.abc import Iterator
from dataclasses import replace

from lean_engine.passes.change_sets import ChangeSet
from lean_engine.passes.drafts.draft import Draft
from lean_engine.passes.drafts.edits import edits_of
from lean_engine.passes.drafts.pieces import Piece, Refused, Revision
from lean_engine.passes.lemmas.lemma import Lemma, call, lemma_for
from lean_engine.passes.lemmas.stretches import Stretch
from lean_engine.passes.operations.bench import Bench
from lean_engine.passes.operations.extract_lets import without_lets
from lean_engine.snapshot.module import Constant
from lean_engine.syntax import kinds
from lean_engine.syntax.names import ROOT, below
from lean_engine.syntax.source import comments, line_of
from lean_engine.syntax.tactics import read_have, steps_in
from lean_engine.syntax.tree import Node, replaced


def extract(bench: Bench, declaration: Constant, have: str, new: str) -> ChangeSet:
    """`new` is a full name. The lemma goes before the declaration, and is private if that is."""
    module, new = bench.snapshot.modules[declaration.module], new.removeprefix(ROOT)
    if declaration.command is None:
        raise Refused(f"`{declaration.label}` has no source of its own.")
    draft = bench.draft(module)
    piece = draft.originals[declaration.command]
    found = _have_named(draft, piece, have)
    short = below(new, module.commands[declaration.command].scope.namespace)
    _require_free(draft, piece, short or ROOT + new)
    added, refusals = Piece((new,)), []
    for source in (found.source, *without_lets(found)):
        try:
            lemma = _lemma(draft.with_texts({piece: source}), piece, have)
        except Refused as refusal:
            refusals.append(refusal)
            continue
        text = lemma.text(short or ROOT + new, is_private=not declaration.public)
        named = {each.name: each.name for each in lemma.statement.assumptions if each.is_named}
        term = call(short or new, lemma.statement, named)
        for user in _users(found, term, may_drop_type=source == found.source):
            try:
                revision = Revision("extract", {added: text, piece: user}, {added: piece})
                return ChangeSet("extract", tuple(edits_of(draft.revised(revision))))
            except Refused as refusal:
                refusals.append(refusal)
    raise refusals[-1]


def _require_free(draft: Draft, piece: Piece, name: str) -> None:
    draft.go_before(piece)
    if errors := draft.session.elaborate(f"axiom {name} : True", outline=False).errors:
        raise Refused(f"Lean would reject the name `{name}`: {errors[0]}. Choose another.")


def _lemma(draft: Draft, piece: Piece, name: str) -> Lemma:
    found = _have_named(draft, piece, name)
    stated, value, step = found.child(kinds.TYPE), found.parts[-1], [*found.ancestors()][1]
    if (
        not stated
        and step.kind != kinds.TERM_HAVE
        and (have := read_have(step))
        and not have.binders
    ):
        lemma = lemma_for(draft, Stretch(piece, [step], have))
    else:
        # Lean saves goals only before tactics, so a term has to become one for the time being.
        changes = {} if steps_in(value) else {value: _as_tactic(value)}
        opened = draft.with_texts({piece: replaced(found.source, 0, len(found.source), changes)})
        block = _have_named(opened, piece, name).parts[-1].find(kinds.BLOCK)[0]
        lemma = lemma_for(opened, Stretch(piece, block.parts), stated.parts[0] if stated else None)
        if steps_in(value):
            remarks = comments(value.source[value.start : block.start])
            head, _, rest = lemma.proof.partition("\n")
            lemma = replace(lemma, proof="\n".join([head, *(f"  {r.text}" for r in remarks), rest]))
    modifiers = (
        leaf.text for m in [*found.ancestors()][-1].find(kinds.MODIFIERS)[:1] for leaf in m.leaves()
    )
    return replace(lemma, keyword="public " * ("public" in modifiers) + lemma.keyword)


def _as_tactic(value: Node) -> str:
    line = "\n" + " " * value.column
    if value.kind == kinds.MATCH_ALTERNATIVES:
        return f":= (by exact{line}fun{line}{value.text})"
    return f"(by exact{line}{value.text})"


def _have_named(draft: Draft, piece: Piece, name: str) -> Node:
    """From its name on."""
    tree, label = draft.resolved(piece), piece.labels[0]
    haves: dict[str, list[Node]] = {}
    for node in tree.find(kinds.NAMED_DECLARATION, kinds.DECLARATION_BY_CASES):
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


def _users(have: Node, term: str, *, may_drop_type: bool) -> Iterator[str]:
    """The declaration with the term as the proof of its `have`, whose type may then go."""
    source, stated = have.source, have.child(kinds.TYPE)
    ends = [stated.start] if stated and may_drop_type else []
    for end in (*ends, have.parts[-2].end):
        yield f"{source[:end].rstrip()} := {term}{source[have.end :]}"
