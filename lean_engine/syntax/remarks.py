"""Which comments belong to a command or a step: those directly above it, and those that end it."""

from collections.abc import Sequence

from lean_engine.syntax.source import Token, line_start


def column_of(text: str, offset: int) -> int | None:
    """None unless only blanks stand before it on its line."""
    before = text[line_start(text, offset) : offset]
    return None if before.strip() else len(before)


def start_with_comments(text: str, comments: Sequence[Token], start: int) -> int:
    """A comment that is indented deeper, or that follows code, ends what stands above."""
    column, reached = None, start
    for comment in reversed([comment for comment in comments if comment.end <= start]):
        gap = text[comment.end : reached]
        if gap.strip() or gap.count("\n") > 1:
            break
        column = column_of(text, reached) if column is None else column
        own = column_of(text, comment.start)
        if own is None:
            # It may go on from the line above, as after a bullet.
            return start if comment.start - line_start(text, comment.start) == column else reached
        if column is not None and own > column:
            break
        reached = comment.start
    return reached


def end_with_comments(text: str, comments: Sequence[Token], end: int, column: int) -> int:
    """Of code that starts at `column`: those on its last line, and deeper ones directly below."""
    for comment in (comment for comment in comments if comment.start >= end):
        gap = text[end : comment.start]
        is_deeper = (
            gap.count("\n") == 1 and comment.start - line_start(text, comment.start) > column
        )
        if gap.strip() or ("\n" in gap and not is_deeper):
            break
        end = comment.end
    return end
