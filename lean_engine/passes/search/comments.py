"""Keeps each comment with the step that it describes."""

from collections import Counter

from lean_engine.passes.search.moves.splits import PLAIN_BULLET
from lean_engine.passes.search.syntax import Tail, keyword
from lean_engine.syntax.remarks import end_with_comments
from lean_engine.syntax.source import comments, line_start

MOST_LINES = 3
"""A longer comment is worth more than an edit that would delete it or merge its step."""
# What a comment says of these, it says of the goal, which is still there without them.
RESTATE_THE_GOAL = ("show", "change")


def with_comments_placed(above: str, old: Tail, new: str) -> str | None:
    """What replaces a tail and the comments `above` it. None if too many have lost their step.

    Those of a deleted step go with it, and those of an inlined one follow it to its use. Those of
    steps that are merged go above the result.
    """
    if not above and not comments(old.text):
        return new
    count = _steps_deleted(old, new)
    end = end_with_comments(
        old.text, comments(old.text), old.spans[max(count - 1, 0)][1], old.column
    )
    rest = old.text[end:].lstrip("; \n")
    own = [comment.text for comment in comments(above + old.text[:end])]
    # A move keeps all that follows the step that it takes out, even a comment on that step's line.
    bare = new.removeprefix(old.text[old.spans[0][1] : end].strip()).lstrip()
    if own and rest and keyword(old.text) not in RESTATE_THE_GOAL:
        if count:
            kept = _under(_lost(rest, bare), bare, old.column)
            return kept if _lines(own) <= MOST_LINES else None
        if (place := _new_place(old, rest, bare)) and not _lost(rest, bare):
            column = place - line_start(bare, place)
            return bare[:place] + _under(own, bare[place:], column)
    lost = _lost(old.text, new)
    return above + _under(lost, new, old.column) if _lines(lost) <= MOST_LINES else None


def _steps_deleted(old: Tail, new: str) -> int:
    """How many, if the edit only takes steps from the start."""
    left = Tail(new, old.column).steps
    return len(old.steps) - len(left) if left and old.steps[-len(left) :] == left else 0


def _new_place(old: Tail, rest: str, new: str) -> int | None:
    """The line that now does the first step's work, unless that is still the first line."""
    steps = Tail(new, old.column).spans
    if len(steps) > len(old.spans) and keyword(new[steps[1][0] :]) == keyword(old.text):
        changed = steps[1][0]  # Another step was put before it.
    else:
        pairs = enumerate(zip(rest, new, strict=False))
        changed = next((i for i, (was, now) in pairs if was != now), min(len(rest), len(new)))
    start = line_start(new, changed)
    if not start:
        return None
    start = len(new) - len(new[start:].lstrip(" "))
    while bullet := PLAIN_BULLET.match(new, start):
        start = bullet.end()
    return start


def _lost(old: str, new: str) -> list[str]:
    counts = Counter(comment.text for comment in comments(old))
    counts.subtract(comment.text for comment in comments(new))
    return list(counts.elements())


def _lines(texts: list[str]) -> int:
    return sum(text.count("\n") + 1 for text in texts)


def _under(texts: list[str], code: str, column: int) -> str:
    return "".join(f"{text}\n{' ' * column}" for text in texts) + code
