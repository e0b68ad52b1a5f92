"""`inline`: writes a declaration's body wherever it is used, and deletes it."""

from collections.abc import Iterator
from itertools import count

from lean_engine.passes.change_sets import ChangeSet
from lean_engine.passes.drafts.draft import Draft
from lean_engine.passes.drafts.pieces import Piece, Refused
from lean_engine.passes.operations.bench import Bench
from lean_engine.passes.operations.call_edits import Patch
from lean_engine.passes.operations.callee import Callee, namespaces_at, piece_of, read_callee
from lean_engine.passes.operations.callers import (
    callers,
    change_set,
    drafts_naming,
    first_accepted,
    unchecked,
)
from lean_engine.passes.operations.calls import Call, calls_in
from lean_engine.passes.operations.inline_forms import Site, as_items, as_tactics, as_terms
from lean_engine.passes.operations.inline_have import as_haves
from lean_engine.passes.operations.inline_values import Place
from lean_engine.snapshot.module import Constant
from lean_engine.snapshot.snapshot import Snapshot
from lean_engine.syntax import kinds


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
    return change_set("inline", drafts)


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
    place = Place(namespaces_at(draft, piece), snapshot.by_label)
    texts = [
        *in_place(callee, calls, place, anywhere=False),
        *(patch.result for patch in as_haves(callee, calls, place, any_size=True)),
        *in_place(callee, calls, place, anywhere=True),
    ]
    is_definition = not callee.constant.is_proof
    try:
        return first_accepted(draft, piece, dict.fromkeys(texts), restates=is_definition)
    except Refused:
        # Lean still sees the definition in the statements that this module imports.
        if is_definition and texts and draft.module.name != callee.constant.module:
            return unchecked(draft, piece, texts[0])
        raise


def without_attribute_target(calls: list[Call]) -> str | None:
    """None unless the call is a name in an `attribute` command, which goes with its last name."""
    node = calls[0].node
    if not node.parent or node.parent.kind != kinds.ATTRIBUTE_COMMAND or not node.previous:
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
