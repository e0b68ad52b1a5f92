"""`inline`: writes a declaration's body wherever it is used, and deletes it."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import count

from lean_engine.passes.change_sets import ChangeSet
from lean_engine.passes.drafts.draft import Draft
from lean_engine.passes.drafts.pieces import Piece, Refused
from lean_engine.passes.operations.bench import Bench
from lean_engine.passes.operations.call_edits import Patch
from lean_engine.passes.operations.callee import Callee, piece_of, read_callee
from lean_engine.passes.operations.callers import (
    callers,
    change_set,
    drafts_naming,
    first_accepted,
    unchecked,
)
from lean_engine.passes.operations.calls import Call, calls_in
from lean_engine.passes.operations.inline_forms import Site, as_items, as_terms
from lean_engine.passes.operations.inline_have import as_haves
from lean_engine.passes.operations.inline_tactics import as_tactics
from lean_engine.passes.operations.inline_values import Place
from lean_engine.snapshot.module import Constant
from lean_engine.snapshot.snapshot import Snapshot
from lean_engine.syntax import kinds
from lean_engine.syntax.names import join


def inline(bench: Bench, declaration: Constant) -> ChangeSet:
    snapshot = bench.snapshot
    home = bench.draft(snapshot.modules[declaration.module])
    own, callee = piece_of(home, declaration), read_callee(home, declaration)
    require_inlinable(callee, home)
    drafts = []
    for draft in drafts_naming(bench, home, declaration):
        revised = draft
        for piece, _, calls in list(callers(callee, draft)):
            revised = with_inlined(snapshot, callee, revised, piece, calls)
        drafts.append(revised.with_texts({own: ""}))
    wrapped = _wrapped_by(callee)
    return change_set("inline", drafts, replaces=(declaration.label, wrapped) if wrapped else None)


def _wrapped_by(callee: Callee) -> str | None:
    """The full name of the declaration that its body only applies."""
    term = callee.term
    head = term.parts[0] if term and term.kind == kinds.APPLICATION else term
    if not head or head.local or head.children:
        return None
    names = (join(namespace, head.text) for namespace in ("", *callee.namespaces))
    return next((name for name in names if name in callee.uses), None)


def require_inlinable(callee: Callee, home: Draft) -> None:
    label = callee.constant.label
    if not callee.body:
        raise Refused(f"`{label}` has no body after `:=` that could stand in its place.")
    if calls_in(callee, home, piece_of(home, callee.constant), callee.tree):
        raise Refused(f"`{label}` is recursive, so its body cannot stand in its place.")


def with_inlined(
    snapshot: Snapshot, callee: Callee, draft: Draft, piece: Piece, calls: list[Call]
) -> Draft:
    """The draft in which one piece no longer calls it."""
    if (text := without_attribute_target(calls)) is not None:
        return draft.with_texts({piece: text})
    place = Place.of(draft, piece, calls, snapshot.by_label)
    if not callee.constant.is_proof:
        return _with_unfolded(callee, draft, piece, calls, place)
    texts = [
        *in_place(callee, calls, place, anywhere=False),
        *(have.text for have in as_haves(callee, calls, place, any_size=True)),
        *in_place(callee, calls, place, anywhere=True),
    ]
    return first_accepted(draft, piece, dict.fromkeys(texts), restates=False)


def _with_unfolded(
    callee: Callee, draft: Draft, piece: Piece, calls: list[Call], place: Place
) -> Draft:
    """A definition's body stands without its type only where Lean reads it the same."""
    bare = list(in_place(callee, calls, place, anywhere=True))
    typed = list(in_place(replace(callee, is_ascribed=True), calls, place, anywhere=True))
    texts = [text for text in bare if _means_the_same(draft, piece, text)] + typed
    try:
        return first_accepted(draft, piece, dict.fromkeys(texts), restates=True)
    except Refused:
        # Lean still sees the definition in the statements that this module imports.
        if texts and draft.module.name != callee.constant.module:
            return unchecked(draft, piece, texts[0])
        raise


def _means_the_same(draft: Draft, piece: Piece, text: str) -> bool:
    """Whether what the text declares equals what the piece does, by definition."""
    tree, session = draft.parsed(piece, text), draft.session
    names = [found.children[0] for found in tree.find(kinds.DECLARED_NAME)] if tree else []
    if len(names) != 1 or not piece.labels:
        return False
    old, new = f"@_root_.{piece.labels[0]}", f"@_root_.{piece.labels[0]}_unfolded"
    state = session.skip(draft.texts[piece]).state
    state = session.skip(f"{text[: names[0].end]}_unfolded{text[names[0].end :]}", state).state
    claim = f"example : {old} = {new} := rfl"
    return not session.elaborate(claim, outline=False, state=state).errors


def without_attribute_target(calls: list[Call]) -> str | None:
    """None unless the call is a name in an `attribute` command, which goes with its last name."""
    node = calls[0].node
    if not calls[0].is_in_attribute or not node.parent or not node.previous:
        return None
    is_alone = node.previous.text == "]" and node.end == node.parent.end
    return "" if is_alone else node.source[: node.previous.end] + node.source[node.end :]


def in_place(callee: Callee, calls: list[Call], place: Place, *, anywhere: bool) -> Iterator[str]:
    """Texts for a command, each with the body in the place of every call, the likeliest first."""
    for choice in count():
        patch, has_more = Patch(calls[0].node.source), False
        for call in calls:
            site = Site(callee, call, patch, place)
            forms = [*as_terms(site), *as_items(site), *as_tactics(site, anywhere=anywhere)]
            if not (distinct := list({form.result: form for form in forms}.values())):
                return
            patch = distinct[min(choice, len(distinct) - 1)]
            has_more |= choice + 1 < len(distinct)
        yield patch.result
        if not has_more:
            return
