"""The refactoring that puts a special case below a later, general theorem, which it then cites."""

import contextlib
from collections.abc import Iterator
from dataclasses import replace

from lean_engine.passes.deletion.layout import Layout
from lean_engine.passes.drafts.draft import Draft
from lean_engine.passes.drafts.pieces import Piece, Refused, Revision
from lean_engine.passes.interface import Context
from lean_engine.passes.search.citing import (
    Theorem,
    citations_for,
    cited,
    may_be_replaced,
    theorems_in,
)
from lean_engine.passes.structure.restructuring import Refactoring, Restructuring
from lean_engine.snapshot.attributes import SHOWN_BY_TRAITS
from lean_engine.snapshot.module import Module

MOVE = "cite"


def cite_later_lemmas(work: Restructuring) -> None:
    """The last first, since its new proof may be all that frees an earlier one to move."""
    module = work.draft.module
    if not work.is_new(CITE_LATER) or not _has_prospects(work.context, module):
        return
    pieces = {piece.labels[0]: piece for piece in work.theorems() if piece.index is not None}
    if len(pieces) < 2:
        return
    work.draft.go_after([*pieces.values()][-1])
    found = work.draft.session.later_citations(list(pieces))
    for theorem in reversed(list(theorems_in(work.context, module))):
        for citation in found.get(theorem.constant.label, ()):
            general = pieces[work.context.snapshot.by_name[citation.name].label]
            if _attempt(work, theorem, general):
                break


def _attempt(work: Restructuring, theorem: Theorem, general: Piece) -> bool:
    draft, special = work.draft, work.draft.originals[theorem.index]
    text = draft.texts.get(special, "")
    is_ready = text.startswith(theorem.head) and may_be_replaced(text, theorem.body_start)
    if not is_ready or general not in draft.texts:
        return False
    theorem = replace(theorem, text=text)
    for old, anchor in _ways_to_reorder(work, special, general):
        work.require_time()
        new = Piece(old.labels)
        order = Revision(MOVE, {old: "", new: draft.texts[old]}, added_before={new: anchor})
        citing = new if old is special else special
        with contextlib.suppress(Refused):
            if proved := _citation(work, draft.laid_out(order), citing, theorem):
                revision = replace(order, texts={**order.texts, citing: proved})
                return work.attempt(revision, search=False)
    return False


def _ways_to_reorder(
    work: Restructuring, special: Piece, general: Piece
) -> Iterator[tuple[Piece, Piece | None]]:
    """The piece that moves, and the one that it goes before."""
    draft, module = work.draft, work.draft.module
    assert special.index is not None and general.index is not None
    scope, order = module.commands[special.index].scope, list(draft.texts)
    first, last = order.index(special), order.index(general)
    # The general theorem may stand in a section of its own, which has to end first.
    stops = (
        place + 1
        for place, piece in enumerate(order[last:], last)
        if piece.index is not None and module.scope_after(piece.index) == scope
    )
    stop = next(stops, None)
    if (
        stop
        and _may_move(work, special.index)
        and {*order[first:stop]}.isdisjoint(draft.naming(special))
    ):
        yield special, next(iter(order[stop:]), None)
    needs_another = any(general in draft.naming(piece) for piece in order[first:last])
    if module.commands[general.index].scope == scope and not needs_another:
        yield from [(general, special)] if _may_move(work, general.index) else []


def _may_move(work: Restructuring, index: int) -> bool:
    """An attribute acts on the proofs that follow it, and a comment would be left behind."""
    module = work.draft.module
    command, (theorem,) = module.commands[index], module.declared_by[index]
    attributes = work.context.snapshot.attributes.get(theorem.name, set()) - SHOWN_BY_TRAITS
    return not attributes and Layout(module, ()).with_comments(index) == (
        command.start,
        command.end,
    )


def _citation(work: Restructuring, draft: Draft, piece: Piece, theorem: Theorem) -> str | None:
    """A general theorem that has moved up is checked later. Here only its statement counts."""
    draft.go_before(piece)
    session = draft.session
    own = {label for each in draft.texts for label in each.labels}
    known = work.context.snapshot.by_name
    citations = citations_for(session, session.elaborate(theorem.stub))
    nearby = [each for each in citations if each.name in known and known[each.name].label in own]
    version = cited(session, theorem, nearby, work.context)
    return version.text if version else None


def _has_prospects(context: Context, module: Module) -> bool:
    inputs = context.inputs
    for theorem in theorems_in(context, module):
        special, known = theorem.constant, inputs.vocabulary([theorem.constant.id])
        later = (each for declared in module.declared_by[theorem.index + 1 :] for each in declared)
        if any(
            each.kind == "theorem"
            and each.conclusion in (special.conclusion, "Iff", "And")
            and special.id not in each.uses
            and inputs.is_about(each, known)
            for each in later
        ):
            return True
    return False


CITE_LATER = Refactoring(cite_later_lemmas, _has_prospects)
