"""Keeps each comment with the step that it describes."""

from collections import Counter

from lean_engine.passes.search.tail import Tail
from lean_engine.syntax import kinds
from lean_engine.syntax.remarks import end_with_comments, start_with_comments
from lean_engine.syntax.source import comments, line_start
from lean_engine.syntax.tree import Node

MOST_LINES = 3
"""A longer comment is worth more than an edit that would merge its step."""
# What a comment says of these, it says of the goal, which is still there without them.
RESTATE_THE_GOAL = ("show", "change")


def with_comments_placed(above: str, old: Tail, block: Node) -> str | None:
    """What replaces a tail and the comments `above` it. None if too many have lost their step.

    `block` is the new tail, parsed on its own. The comments of a deleted step go with it, and those
    of an inlined one follow it to its use. Those of steps that are merged go above the result.
    """
    text, new = old.text, block.source[old.column :]
    if not above and not comments(text):
        return new
    count = _steps_deleted(old, block)
    step_end = old.steps[max(count - 1, 0)].end - old.start
    end = end_with_comments(text, comments(text), step_end, old.column)
    rest = text[end:].lstrip("; \n")
    own = [comment.text for comment in comments(above + text[:end])]
    # A move keeps all that follows the step that it takes out, even a comment on that step's line.
    bare = new.removeprefix(text[old.steps[0].end - old.start : end].strip()).lstrip()
    if own and rest and old.steps[0].keyword not in RESTATE_THE_GOAL:
        if count:
            kept = _under(_lost(rest, bare), bare, old.column)
            # A long comment tells of more than its step, so it stays.
            return kept if _lines(own) <= MOST_LINES else _under(own, kept, old.column)
        if (place := _new_place(old, rest, bare, block)) and not _lost(rest, bare):
            column = place - line_start(bare, place)
            return bare[:place] + _under(own, bare[place:], column)
    lost = _lost(text, new)
    return above + _under(lost, new, old.column) if _lines(lost) <= MOST_LINES else None


def _steps_deleted(old: Tail, block: Node) -> int:
    """How many, if the edit only takes steps from the start."""
    was, left = [step.text for step in old.steps], [step.text for step in block.parts]
    return len(was) - len(left) if was[-len(left) :] == left else 0


def _new_place(old: Tail, rest: str, new: str, block: Node) -> int | None:
    """The line of `new` that now does the first step's work, unless that is still the first line.

    `new` is the end of the block's source.
    """
    steps, skipped = block.parts, len(block.source) - len(new)
    if len(steps) > len(old.steps) and steps[1].keyword == old.steps[0].keyword:
        changed = steps[1].start - skipped  # Another step was put before it.
    else:
        pairs = enumerate(zip(rest, new, strict=False))
        changed = next((i for i, (was, now) in pairs if was != now), min(len(rest), len(new)))
    start = _after_blanks(new, line_start(new, changed))
    for bullet in block.find(kinds.BULLET):
        if bullet.start - skipped == start:
            start = _after_blanks(new, bullet.children[0].end - skipped)
    # The earlier step's comments come before those that are there already.
    start = start_with_comments(new, comments(new), start)
    return start if line_start(new, start) else None


def _after_blanks(text: str, start: int) -> int:
    return len(text) - len(text[start:].lstrip(" "))


def _lost(old: str, new: str) -> list[str]:
    counts = Counter(comment.text for comment in comments(old))
    counts.subtract(comment.text for comment in comments(new))
    return list(counts.elements())


def _lines(texts: list[str]) -> int:
    return sum(text.count("\n") + 1 for text in texts)


def _under(texts: list[str], code: str, column: int) -> str:
    return "".join(f"{text}\n{' ' * column}" for text in texts) + code
