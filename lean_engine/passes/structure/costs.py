"""Whether a saving is worth the time that Lean needs to check it."""

from collections.abc import Iterable

from lean_engine.passes.drafts.draft import Draft
from lean_engine.passes.drafts.pieces import Piece

CHEAP_HEARTBEATS = 3000
LINES_RUN_PER_LINE_SAVED = 10


def heartbeats_of(draft: Draft, piece: Piece) -> int:
    """As the snapshot has them, so that Lean need not be asked."""
    return 0 if piece.index is None else draft.module.commands[piece.index].heartbeats


def is_affordable(draft: Draft, pieces: Iterable[Piece], lines: int) -> bool:
    """Whether so many lines are worth running these commands a few times."""
    cost = sum(heartbeats_of(draft, piece) for piece in pieces)
    per_line = draft.module.heartbeats / max(1, draft.module.size.normalized_loc)
    return cost <= max(CHEAP_HEARTBEATS, LINES_RUN_PER_LINE_SAVED * per_line * lines)
