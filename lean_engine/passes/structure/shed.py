"""Sheds the unlocked helpers that only their own module uses: unused, thin, or used once."""

from collections.abc import Iterator
from itertools import islice

from lean_engine.passes.drafts.draft import Draft
from lean_engine.passes.drafts.pieces import Piece, Refused, Revision
from lean_engine.passes.interface import Context
from lean_engine.passes.operations.callee import piece_of, read_callee
from lean_engine.passes.operations.callers import callers, first_accepted
from lean_engine.passes.operations.inline import require_inlinable
from lean_engine.passes.operations.inline_values import Place
from lean_engine.passes.structure.costs import is_affordable
from lean_engine.passes.structure.restructuring import Refactoring, Restructuring
from lean_engine.passes.structure.shed_candidates import helpers_of, is_in_prose, is_newly_named
from lean_engine.passes.structure.shed_limits import Shedding, may_be_shed
from lean_engine.snapshot.module import Constant, Module
from lean_engine.syntax import kinds
from lean_engine.syntax.source import measure

MOST_TRIALS = 3


def local_helpers(work: Restructuring) -> Iterator[tuple[Constant, Piece]]:
    """Those that the draft still has."""
    module = work.draft.module
    for helper in helpers_of(work.context).local_to(module):
        assert helper.command is not None
        piece = work.draft.originals[helper.command]
        if piece in work.draft.texts and not is_newly_named(helper, work.resources, module.path):
            yield helper, piece


def has_helpers(context: Context, module: Module) -> bool:
    return bool(helpers_of(context).local_to(module))


def delete_unused(work: Restructuring) -> None:
    """Users first, since deleting one may leave what it used unused."""
    for helper, piece in reversed(list(local_helpers(work))):
        if not work.draft.naming(piece) and not is_in_prose(helper, work.draft, piece):
            work.attempt(Revision("unused", {piece: ""}, forgotten=[piece]))


def inline_helpers(work: Restructuring) -> None:
    for helper, piece in local_helpers(work):
        work.require_time()
        draft = work.draft
        pieces = list(draft.texts)
        users = [user for user in draft.naming(piece) if pieces.index(user) > pieces.index(piece)]
        texts = [draft.texts[user] for user in users]
        is_promising = users and may_be_shed(draft, piece, [(draft, user) for user in users])
        if not is_promising or is_in_prose(helper, draft, piece):
            continue
        if all(map(work.may_edit, users)) and work.is_new((draft.texts[piece], *texts)):
            try:
                (changed,) = inlined(work.context, helper, [draft])
            except Refused:
                continue
            is_plain = helper.is_proof
            revision = Revision(
                "inline_helper",
                {piece: "", **changed},
                restated=[] if is_plain else list(changed),
                forgotten=[piece] * is_plain,
            )
            work.attempt(revision, search=False)


def inlined(context: Context, helper: Constant, drafts: list[Draft]) -> list[dict[Piece, str]]:
    """For each draft, the callers without it. The first is the helper's own module.

    Raises `Refused` unless Lean accepts a text for each caller that reads well.
    """
    # Most helpers stay, which a guess at the result shows before any proof is run.
    saved, own = drafts[0].size_of(piece_of(drafts[0], helper)).normalized_loc, drafts[0]
    guesses = list(_choices(context, helper, drafts, guessing=True))
    for draft, piece, texts in guesses:
        if not texts:
            raise Refused("No text for a caller would be short and clear.")
        saved += draft.size_of(piece).normalized_loc - min(measure(t).normalized_loc for t in texts)
    for draft in drafts:
        run = [piece for holder, piece, _ in guesses if holder is draft]
        if not is_affordable(draft, run + [piece_of(own, helper)] * (draft is own), saved):
            raise Refused("Checking it would cost more than it saves.")
    revised = {draft: draft for draft in drafts}
    result: dict[Draft, dict[Piece, str]] = {draft: {} for draft in drafts}
    for draft, piece, texts in _choices(context, helper, drafts, guessing=False):
        restates = not helper.is_proof
        revised[draft] = first_accepted(revised[draft], piece, texts, restates=restates)
        result[draft][piece] = revised[draft].texts[piece]
    return list(result.values())


def _choices(
    context: Context, helper: Constant, drafts: list[Draft], *, guessing: bool
) -> Iterator[tuple[Draft, Piece, list[str]]]:
    """Each caller, with the texts to try for it."""
    callee = read_callee(drafts[0], helper, guessing=guessing)
    require_inlinable(callee, drafts[0])
    found = [(d, *caller) for d in drafts for caller in callers(callee, d, guessing=guessing)]
    shedding = Shedding(callee, sum(len(calls) for *_, calls in found))
    if not found:
        raise Refused("It is used without being named.")
    for draft, piece, tree, calls in found:
        body = min((node.start for node in tree.find(kinds.VALUE, kinds.EQUATIONS)), default=0)
        if any(call.node.start < body for call in calls) and is_locked(context, draft, piece):
            raise Refused("A locked statement mentions it.")
        place = Place.of(draft, piece, calls, context.snapshot.by_label)
        yield draft, piece, list(islice(shedding.texts(draft, piece, calls, place), MOST_TRIALS))


def is_locked(context: Context, draft: Draft, piece: Piece) -> bool:
    declared = [] if piece.index is None else draft.module.declared_by[piece.index]
    return any(declaration.id in context.needed for declaration in declared)


DELETE_UNUSED = Refactoring(delete_unused, has_helpers)
INLINE_HELPERS = Refactoring(inline_helpers, has_helpers)
