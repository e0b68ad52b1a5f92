"""Drops the hypotheses that an unlocked lemma does not need."""

import contextlib
from collections.abc import Iterator, Mapping

from lean_engine.passes.drafts.draft import Draft
from lean_engine.passes.drafts.pieces import Piece, Refused
from lean_engine.passes.interface import Context
from lean_engine.passes.operations.callee import Callee, Parameter, read_callee
from lean_engine.passes.operations.drop_hypothesis import (
    restated,
    revision_without,
    with_its_variables,
)
from lean_engine.passes.structure.costs import is_affordable
from lean_engine.passes.structure.restructuring import Refactoring, Restructuring
from lean_engine.passes.structure.shed import has_helpers, is_locked, local_helpers
from lean_engine.passes.structure.shed_limits import count_names
from lean_engine.snapshot.module import Constant

LINES_FOR_A_SURE_ONE = 5


def drop_hypotheses(work: Restructuring) -> None:
    for helper, piece in local_helpers(work):
        for name in unnamed_hypotheses(helper, work.draft.texts[piece]):
            work.require_time()
            draft, users = work.draft, work.draft.naming(piece)
            if not users or not work.is_new((name, draft.texts[piece])):
                continue
            if not _is_worth_a_trial(draft, piece, users, name):
                continue
            with contextlib.suppress(Refused):
                callee, dropped = droppable(draft, helper, piece, name)
                revision = revision_without(callee, dropped, draft)
                require_locked_names(work.context, draft, revision.texts)
                work.attempt(revision, fewest_lines=0, search=False)


def unnamed_hypotheses(helper: Constant, text: str) -> Iterator[str]:
    """Those whose names stand only where they are bound, or in the lemma's recursive calls."""
    recursive_calls = count_names(helper.label.rpartition(".")[2], text) - 1
    for name, binder in zip(helper.arguments, helper.binders, strict=False):
        is_hypothesis = helper.kind == "theorem" and binder.role == "hypothesis"
        if name and is_hypothesis and 0 < count_names(name, text) <= 1 + recursive_calls:
            yield name


def is_marked_unused(draft: Draft, piece: Piece, name: str) -> bool:
    """By a leading `_`, or by Lean's linter."""
    module = draft.module
    warned = (module.declaration_at(w.line) for w in module.warnings if f"`{name}`" in w.text)
    return name.startswith("_") or any(each and each.label in piece.labels for each in warned)


def _is_worth_a_trial(draft: Draft, piece: Piece, users: list[Piece], name: str) -> bool:
    """Without a mark, automation most likely needs it."""
    if is_marked_unused(draft, piece, name):
        return is_affordable(draft, [piece, *users], LINES_FOR_A_SURE_ONE)
    return is_affordable(draft, [piece], 0) and is_affordable(draft, users, 1)


def droppable(
    draft: Draft, helper: Constant, piece: Piece, name: str
) -> tuple[Callee, list[Parameter]]:
    """Raises `Refused` if the proof needs it after all, as `omega` does without a name."""
    callee = read_callee(draft, helper)
    written = [p for p in callee.parameters if p.binder and p.name == name]
    if not written:
        raise Refused("It does not stand before the colon.")
    dropped = with_its_variables(callee, written[-1], draft)
    trial = draft.with_texts({piece: restated(callee, dropped, draft)})
    if trial.elaborated(piece, 2 * draft.known(piece).heartbeats + 1000).errors:
        raise Refused("The proof needs it.")
    return callee, dropped


def require_locked_names(context: Context, draft: Draft, texts: Mapping[Piece, str]) -> None:
    """A caller's own hypothesis gets a `_` once it is unused, but `(h := …)` may rely on `h`."""
    for piece, text in texts.items():
        if piece.index is not None and is_locked(context, draft, piece):
            names = (name for d in draft.module.declared_by[piece.index] for name in d.arguments)
            old = draft.texts[piece]
            if any(count_names(f"_{n}", text) > count_names(f"_{n}", old) for n in names if n):
                raise Refused("A locked statement would have an unused hypothesis.")


DROP_HYPOTHESES = Refactoring(drop_hypotheses, has_helpers)
