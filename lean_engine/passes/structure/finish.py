"""Gives the commands that refactorings have changed the finish that the search gives its own."""

from lean_engine.passes.drafts.pieces import Piece
from lean_engine.passes.search.finishing import Finisher
from lean_engine.passes.structure.restructuring import Restructuring
from lean_engine.passes.walk import whole_text


def finish(work: Restructuring) -> None:
    """It comes last, so that no refactoring is credited with lines that only layout saves."""
    revised = {piece for step in work.draft.steps for piece in step.pieces}
    for piece in [piece for piece in work.proofs() if piece in revised]:
        text = _finished(work, piece)
        if text != work.draft.texts[piece]:
            work.draft = work.draft.spliced("finish", {piece: text}, 0)


def _finished(work: Restructuring, piece: Piece) -> str:
    draft, module = work.draft, work.draft.module
    old = "" if piece.index is None else whole_text(module, module.commands[piece.index])

    def holds(text: str) -> bool:
        was, new = draft.known(piece), draft.with_texts({piece: text}).elaborated(piece)
        return new.is_faithful_to(was, work.context.untrusted) and new.axioms == was.axioms

    draft.go_before(piece)
    finisher = Finisher(draft.session, old, draft.columns)
    return finisher.finished(draft.texts[piece], holds)
