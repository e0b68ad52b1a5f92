"""Lays out the text of syntax: on one line, at another column, or within the line limit."""

import re
from collections.abc import Collection, Mapping
from functools import lru_cache

from lean_engine.syntax import kinds
from lean_engine.syntax.printer import Printer
from lean_engine.syntax.shapes import CLOSING, OPENING, can_be_one_line
from lean_engine.syntax.shapes import is_bracketed as is_bracketed
from lean_engine.syntax.source import comments, line_start
from lean_engine.syntax.tree import TOKEN, Node, replaced

MAX_COLUMNS = 100
NARROWER_LIMITS = (80, 90)
CLOSE_TO_A_LIMIT, LINES_THAT_SHOW_A_LIMIT = 10, 8
_LINE_BREAK = re.compile(r"\s*\n\s*")


@lru_cache(maxsize=16)
def columns_kept_by(source: str) -> int:
    """The limit of a file: a narrower one if many lines come close to it, and none passes."""
    widths = [len(line) for line in source.split("\n") if "://" not in line]
    for limit in NARROWER_LIMITS:
        close = sum(width > limit - CLOSE_TO_A_LIMIT for width in widths)
        if max(widths, default=0) <= limit and close >= LINES_THAT_SHOW_A_LIMIT:
            return limit
    return MAX_COLUMNS


def reindented(text: str, old_column: int, new_column: int) -> str:
    """For a text whose first line lacks its indentation."""
    return text.replace("\n" + " " * old_column, "\n" + " " * new_column)


def indentation_at(node: Node) -> int:
    """Of the line on which it starts. A bullet counts as indentation."""
    line = node.source[line_start(node.source, node.start) : node.start]
    return len(line) - len(line.lstrip(" ·"))


def joined(text: str) -> str:
    def closed(gap: re.Match[str]) -> str:
        before, after = text[: gap.start()][-1:], text[gap.end() :][:1]
        return "" if before and after and (before in OPENING or after in CLOSING) else " "

    return _LINE_BREAK.sub(closed, text)


def one_line(node: Node, changes: Mapping[Node, str] | None = None) -> str | None:
    """Its text on one line, with any changes. None if its line breaks may carry meaning."""
    if not can_be_one_line(node):
        return None
    return joined(replaced(node.source, node.start, node.end, changes or {}))


def is_atomic(node: Node) -> bool:
    """Whether a term or a pattern needs no parentheses as an argument."""
    if not node.children or is_bracketed(node):
        return True
    if node.kind in (kinds.PROJECTION, kinds.EXPLICIT, kinds.DOT_NAME):
        return True
    is_wrapper_or_postfix = len(node.children) == 1 or node.children[-1].kind == TOKEN
    return is_wrapper_or_postfix and is_atomic(node.children[0])


def is_in_list_of(holder: Node, inner: Node) -> bool:
    """Whether `inner` comes after the `[` of `holder`, or is it, and comes before its `]`."""
    opening, closing = holder.token("["), holder.token("]")
    return bool(opening and closing and opening.start <= inner.start < closing.start)


def wrapped(tree: Node, kept: Collection[str] = (), columns: int = MAX_COLUMNS) -> str:
    """Its whole source, with each step or statement laid out anew that has too long a line.

    The lines in `kept` were there before, and may be of any length.
    """
    if all(len(line) <= columns or line in kept for line in tree.source.split("\n")):
        return tree.source
    return Printer(tree, kept, columns, is_thorough=False).text()


def laid_out(tree: Node, kept: Collection[str] = (), columns: int = MAX_COLUMNS) -> str:
    """Like `wrapped`, but also for each step that is new, or that fits in fewer lines."""
    return Printer(tree, kept, columns, is_thorough=True).text()


def without_items(tree: Node, spans: Collection[tuple[int, int]]) -> str:
    """Its source without some items of lists. Each takes a comma along, the last the brackets."""
    source, cuts = tree.source, []
    for holder in tree.walk():
        opening, closing = holder.token("["), holder.token("]")
        if not opening or not closing:
            continue
        items = [part for part in holder.parts if is_in_list_of(holder, part)]
        kept = [item for item in items if (item.start, item.end) not in spans]
        if items and not kept:
            cuts.append((len(source[: opening.start].rstrip()), closing.end))
            continue
        for index, item in enumerate(items):
            if item in kept:
                continue
            if item.start < kept[-1].start:
                cuts.append((item.start, items[index + 1].start))
            else:
                cuts.append((items[index - 1].end, item.end))
    for start, end in sorted(cuts, reverse=True):
        if not comments(source[start:end]):
            source = source[:start] + source[end:]
    return source
