"""A step or a statement whose line breaks mean nothing to Lean, and may thus be chosen anew."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from lean_engine.syntax import kinds
from lean_engine.syntax.page import Page
from lean_engine.syntax.shapes import (
    can_be_one_line,
    depends_on_columns,
    is_bracketed,
    needs_its_lines,
)
from lean_engine.syntax.tree import Node

START_A_PART = ("else", "termination_by", "decreasing_by", "partial_fixpoint", "where", "deriving")

LONGEST_FILLED_IF = 90


@dataclass(frozen=True)
class Block:
    """Tactics within a paragraph. They stand on the line of their `by`, or all below it."""

    span: range
    can_be_one_line: bool
    may_stay_up: bool
    may_go_down: bool = True


@dataclass(frozen=True)
class Paragraph:
    """Words of `root` that may be broken into lines anywhere, except at the `solid` gaps."""

    page: Page
    root: Node
    span: range
    margin: int
    """The column from which its later lines are indented."""
    blocks: Mapping[int, Block]
    """By their first word."""
    solid: frozenset[int]
    is_a_heading: bool
    """Arms follow it, from which its own lines must stand out."""
    left: Sequence[Node]
    """Its blocks, and the parts of `root` that follow it. They are laid out after it."""


def read_paragraph(page: Page, root: Node, whole: range, margin: int) -> Paragraph | None:
    """As much of `whole` as comes before any arms. None if its line breaks must stay."""
    span = range(whole.start, _end_of_heading(page, root, whole))
    blocks, solid, left, pending = {}, set[int](), [], [root]
    while pending:
        node = pending.pop()
        own = page.span(node)
        if own.stop <= span.start or not own:
            continue
        if own.start >= span.stop:
            left.append(node)
        elif node.kind == kinds.BLOCK:
            if not (block := _read_block(page, node, margin)):
                return None
            blocks[own.start] = block
            solid.update(own[1:])
            left.append(node)
        elif own.stop > span.stop:
            if is_bracketed(node) or (node.keyword in ("let", "do") and needs_its_lines(node)):
                return None
            pending += reversed(node.children)
        elif _is_aligned_by_hand(node):
            return None
        elif node.kind == kinds.FIELDS or depends_on_columns(node) or needs_its_lines(node):
            if not can_be_one_line(node):
                return None
            solid.update(own[1:])
        else:
            pending += reversed(node.children)
    if any(page.gaps[gap].strip() for gap in set(span[1:]) - solid - blocks.keys()):
        return None
    is_a_heading = span.stop < whole.stop and page.words[span.stop].text == "|"
    is_a_heading &= not any(word.text == ":=" for word in page.words[span.start : span.stop])
    return Paragraph(page, root, span, margin, blocks, frozenset(solid), is_a_heading, left)


def _is_aligned_by_hand(node: Node) -> bool:
    """A long `if` whose branches start their lines shows its shape, which filling would hide."""
    if not node.token("if") or not node.token("else") or len(node.text) <= LONGEST_FILLED_IF:
        return False
    return bool(re.search(r"\n *else\b", node.text))


def starts_an_arm(page: Page, word: int) -> bool:
    leaf = page.words[word]
    is_bar = leaf.text == "|" and not (leaf.parent and is_bracketed(leaf.parent))
    return is_bar and page.is_break(word)


def _end_of_heading(page: Page, root: Node, span: range) -> int:
    """Arms, the steps of a `calc` and a `termination_by` are paragraphs of their own."""
    block_ends = {own.start: own.stop for own in map(page.span, _outermost_blocks(root))}
    word = span.start + 1
    while word < span.stop:
        is_a_part = page.words[word - 1].text == "calc" or page.words[word].text in START_A_PART
        if starts_an_arm(page, word) or (is_a_part and page.is_break(word)):
            break
        word = max(block_ends.get(word, 0), word + 1)
    return word


def _outermost_blocks(root: Node) -> Iterator[Node]:
    pending = list(root.children)
    while pending:
        node = pending.pop()
        if node.kind == kinds.BLOCK:
            yield node
        else:
            pending += node.children


def _read_block(page: Page, node: Node, margin: int) -> Block | None:
    """None if it can neither stay on the line before it nor go below."""
    span, is_flat = page.span(node), can_be_one_line(node)
    opener, gap = page.words[span.start - 1].text, page.gaps[span.start]
    if opener in ("(", "|") or not gap:
        return Block(span, is_flat, may_stay_up=True, may_go_down=False) if is_flat else None
    if page.comment_at(span.start):
        return None
    if not page.is_break(span.start):
        return Block(span, is_flat, may_stay_up=is_flat)
    # The steps after `classical` only look as if they were not inside it.
    is_nested = page.column(span.start) > margin or opener == "by"
    has_semicolon = any(word.text == ";" for word in page.words[span.start : span.stop])
    is_plain = not has_semicolon and not gap.strip() and node.children[0].kind != kinds.BULLET
    return Block(span, is_flat, may_stay_up=is_flat and is_nested and is_plain)
