"""Lays out the text of syntax: on one line, at another column, or within the line limit."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import groupby, pairwise

from lean_engine.syntax import kinds
from lean_engine.syntax.source import comments, line_end, line_start
from lean_engine.syntax.tree import TOKEN, Node, replaced

MAX_COLUMNS = 100
NATURAL_BREAKS = (",", ":=", "using", "=>")


def reindented(text: str, old_column: int, new_column: int) -> str:
    """For a text whose first line lacks its indentation."""
    return text.replace("\n" + " " * old_column, "\n" + " " * new_column)


def joined(text: str) -> str:
    return re.sub(r"\s*\n\s*", " ", text)


def one_line(node: Node, changes: Mapping[Node, str] | None = None) -> str | None:
    """Its text on one line, with any changes. None if its line breaks may carry meaning."""
    if "\n" in node.text and (comments(node.text) or any(map(_needs_its_lines, node.walk()))):
        return None
    return joined(replaced(node.source, node.start, node.end, changes or {}))


def _needs_its_lines(node: Node) -> bool:
    is_sensitive = (
        node.kind in kinds.LAID_OUT_IN_LINES
        or node.kind == TOKEN
        or (node.kind == kinds.BLOCK and len(node.children) > 1)
        or (node.kind == kinds.FIELDS and any(map(_lack_a_comma, pairwise(node.children))))
    )
    return is_sensitive and "\n" in node.text


def _lack_a_comma(neighbours: tuple[Node, Node]) -> bool:
    return all(node.kind != TOKEN for node in neighbours)


def is_bracketed(node: Node) -> bool:
    """It starts and ends with a token of its own, as `(a)`, `⟪a, b⟫` and `|a|` do."""
    return len(node.children) > 1 and node.children[0].kind == node.children[-1].kind == TOKEN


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


def wrapped(tree: Node, kept: Collection[str] = ()) -> str:
    """Its whole source, in which each long line that is not among `kept` is broken once."""
    source = tree.source
    if all(len(line) <= MAX_COLUMNS for line in source.split("\n")):
        return source
    lines = groupby(tree.leaves(), key=lambda leaf: line_start(source, leaf.start))
    for start, leaves in reversed([(start, list(leaves)) for start, leaves in lines]):
        line = source[start : line_end(source, start)]
        only_its_comment_is_long = leaves[-1].end - start <= MAX_COLUMNS
        if len(line) <= MAX_COLUMNS or line in kept or only_its_comment_is_long:
            continue
        _, last = max(_breaks(leaves, start), key=lambda found: found[0], default=((), None))
        # The step after a `;` would be indented as if it were part of the one before.
        if last and last.text != ";":
            first = next(leaf for leaf in leaves if not _is_bullet_sign(leaf))
            source = f"{source[: last.end]}\n{' ' * (first.column + 2)}{source[last.end + 1 :]}"
    return source


def _is_bullet_sign(leaf: Node) -> bool:
    return any(node.kind == kinds.BULLET and node.start == leaf.start for node in leaf.ancestors())


def _breaks(leaves: Iterable[Node], start: int) -> Iterator[tuple[tuple[int, ...], Node]]:
    """The leaves after which a line may end, each with its rank. None is deep in a term."""
    for leaf in leaves:
        width = leaf.end - start
        if width > MAX_COLUMNS or not leaf.text or not leaf.source.startswith(" ", leaf.end):
            continue
        around = [node for node in leaf.ancestors() if node.start >= start and node.end > leaf.end]
        depth = sum(1 for node in around if is_bracketed(node) and not node.token("["))
        depth += sum(1 for node in around if is_in_list_of(node, leaf))
        if depth <= 1 and not any(node.kind in (kinds.BY, kinds.BY_AFTER_SHOW) for node in around):
            yield (width > MAX_COLUMNS // 2, -depth, leaf.text in NATURAL_BREAKS, width), leaf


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
