"""Gives the commands that refactorings have changed the finish that the search gives its own."""

from dataclasses import replace

from lean_engine.passes.drafts.draft import Step
from lean_engine.passes.drafts.pieces import Piece
from lean_engine.passes.search.finishing import Finisher
from lean_engine.passes.structure.restructuring import Restructuring
from lean_engine.passes.walk import whole_text
from lean_engine.syntax.source import measure


def finish(work: Restructuring) -> None:
    """It comes last, so that no refactoring is credited with lines that only layout saves."""
    revised = {piece for step in work.draft.steps for piece in step.pieces}
    for piece in [piece for piece in work.proofs() if piece in revised]:
        draft, text = work.draft, _finished(work, piece)
        saved = draft.size_of(piece).normalized_loc - measure(text).normalized_loc
        if text != draft.texts[piece]:
            steps = (*draft.steps, Step("finish", (piece,), saved, 0))
            work.draft = replace(draft.with_texts({piece: text}), steps=steps)


def _finished(work: Restructuring, piece: Piece) -> str:
    draft, module = work.draft, work.draft.module
    old = "" if piece.index is None else whole_text(module, module.commands[piece.index])

    def holds(text: str) -> bool:
        was, new = draft.known(piece), draft.with_texts({piece: text}).elaborated(piece)
        return new.is_faithful_to(was, work.context.untrusted) and new.axioms == was.axioms

    draft.go_before(piece)
    finisher = Finisher(draft.session, old, work.context.columns_in(module))
    return finisher.finished(draft.texts[piece], holds)
