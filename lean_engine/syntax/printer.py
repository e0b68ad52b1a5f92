"""Lays out a command or a block: which steps are set anew, and which stay as they were written."""

from collections.abc import Collection
from functools import cache

from lean_engine.syntax import kinds
from lean_engine.syntax.demerits import INDENT
from lean_engine.syntax.page import Page
from lean_engine.syntax.paragraph import Block, Breaker, Line, Paragraph
from lean_engine.syntax.shapes import (
    can_be_one_line,
    depends_on_columns,
    is_bracketed,
    needs_its_lines,
)
from lean_engine.syntax.tree import TOKEN, Node

BULLETS = " ·"
START_A_PART = ("else", "termination_by", "decreasing_by", "partial_fixpoint", "where", "deriving")


class Printer:
    """Goes from the outside in. Each node that has its lines to itself is a paragraph."""

    def __init__(self, tree: Node, kept: Collection[str], columns: int, *, is_thorough: bool):
        """`kept` are the lines that were there before. See `wrapped` and `laid_out`."""
        self._tree, self._page, self._columns = tree, Page(tree), columns
        self._kept, self._is_thorough = set(kept), is_thorough
        self._known = {line.strip(BULLETS) for line in kept}
        self._can_be_one_line = cache(can_be_one_line)

    def text(self) -> str:
        pending = [self._tree]
        around = {node for value in self._tree.find(*kinds.VALUES) for node in value.ancestors()}
        while pending:
            node = pending.pop()
            if not node.children or not (span := self._page.span(node)):
                continue
            if node.child(*kinds.VALUES):
                pending += reversed(self._set_declaration(node, span))
            elif node in around:
                pending += reversed(node.children)
            elif self._is_concerned(span):
                self._raise_to_its_bullet(node)
                pending += reversed(self._set(node, span))
        return self._page.text

    def _lines(self, span: range) -> list[range]:
        starts = [span.start, *filter(self._page.is_break, span[1:])]
        return [self._page.line_of(word) for word in starts]

    def _is_too_long(self, line: range) -> bool:
        """A comment may stick out."""
        code = self._page.up_to(line.stop - 1)
        is_long = len(code) > self._columns
        return is_long and code + self._page.gaps[line.stop].partition("\n")[0] not in self._kept

    def _is_new(self, line: range) -> bool:
        text = self._page.up_to(line.stop - 1) + self._page.comment_at(line.stop)
        return text.strip(BULLETS) not in self._known

    def _is_concerned(self, span: range) -> bool:
        page = self._page
        is_one_line = not any(map(page.is_break, span[1:]))
        return not is_one_line or self._is_too_long(page.line_of(span.start)) or self._is_thorough

    def _raise_to_its_bullet(self, node: Node) -> None:
        if not self._is_thorough or node.kind != kinds.BULLET:
            return
        page, span = self._page, self._page.span(node.children[-1])
        if page.is_break(span.start) and not page.gaps[span.start].strip():
            page.move(span, page.column(span.start), page.column(span.start - 1) + INDENT)
            page.gaps[span.start] = " "

    def _set_declaration(self, node: Node, span: range) -> list[Node]:
        """A statement that was there before stays as it is. Returns what is left to do."""
        page, value = self._page, node.child(*kinds.VALUES)
        assert value
        keyword = page.span(next((c for c in node.children if c.kind == TOKEN), node)).start
        divider, margin = page.span(value).start, page.indentation(keyword)
        starts = [keyword] if self._may_restate(range(keyword, divider)) else []
        for first in starts + [divider] * (value.kind == kinds.VALUE):
            if (left := self._set_words(node, range(first, span.stop), margin)) is not None:
                return left
        return list(node.children[node.children.index(value) :])

    def _may_restate(self, statement: range) -> bool:
        ends = (min(line.stop, statement.stop) - 1 for line in self._lines(statement))
        lines = list(map(self._page.up_to, ends))
        new = [line for line in lines if not any(old.startswith(line) for old in self._kept)]
        widths = (len(f"{line} := by" if line is lines[-1] else line) for line in new)
        return any(self._is_thorough or width > self._columns for width in widths)

    def _set(self, node: Node, span: range) -> list[Node]:
        """Returns the nodes within it that are left to do."""
        page, first = self._page, span.start
        if not self._has_its_lines_to_itself(node, span):
            return list(node.children)
        if node.kind == kinds.BLOCK:
            self._separate_steps(node)
            return list(node.children)
        margin = page.column(first)
        if node.keyword == "|" and (arrow := node.token("=>")):
            # Several patterns may share an arm, each on a line of its own.
            bars = (i for i in range(first, page.span(arrow).start) if self._starts_an_arm(i))
            first = max(bars, default=first)
        left = self._set_words(node, range(first, span.stop), margin)
        return list(node.children) if left is None else left

    def _separate_steps(self, block: Node) -> None:
        """Steps that share too long a line each get their own."""
        page = self._page
        steps = (step for step in block.children[1:] if "\n" not in step.text)
        after = [page.span(step).start for step in steps if step.kind != TOKEN]
        crowded = [i for i in after if page.gaps[i] == " " and self._is_too_long(page.line_of(i))]
        for word in crowded:
            page.end_line_at(word - 1, page.column(page.span(block).start))

    def _has_its_lines_to_itself(self, node: Node, span: range) -> bool:
        page = self._page
        before = page.words[page.line_of(span.start).start : span.start]
        after = range(span.stop, page.line_of(span.stop - 1).stop)
        is_first = all(word.text in ("·", ".", "calc") for word in before)
        is_a_part = node.kind in (*kinds.VALUES, kinds.BULLET) or node.keyword in (":", "by")
        return is_first and not is_a_part and not any(page.gaps[gap] for gap in after)

    def _starts_an_arm(self, word: int) -> bool:
        leaf = self._page.words[word]
        is_bar = leaf.text == "|" and not (leaf.parent and is_bracketed(leaf.parent))
        return is_bar and self._page.is_break(word)

    def _end_of_heading(self, root: Node, span: range) -> int:
        """Arms, the steps of a `calc` and a `termination_by` are paragraphs of their own."""
        page, word = self._page, span.start + 1
        blocks = {page.span(b).start: page.span(b).stop for b in _outermost_blocks(root)}
        while word < span.stop:
            follows = page.words[word - 1].text == "calc" or page.words[word].text in START_A_PART
            if self._starts_an_arm(word) or (follows and page.is_break(word)):
                break
            word = max(blocks.get(word, 0), word + 1)
        return word

    def _paragraph(
        self, root: Node, whole: range, margin: int
    ) -> tuple[Paragraph, list[Node]] | None:
        """With the nodes that it leaves to be set later. None if its line breaks must stay."""
        page = self._page
        span = range(whole.start, self._end_of_heading(root, whole))
        blocks, solid, left, pending = {}, set[int](), [], [root]
        while pending:
            node = pending.pop()
            own = page.span(node)
            if own.stop <= span.start or not own:
                continue
            if own.start >= span.stop:
                left.append(node)
            elif node.kind == kinds.BLOCK:
                if not (block := self._block(node, own, margin)):
                    return None
                blocks[own.start] = block
                solid.update(own[1:])
                left.append(node)
            elif own.stop > span.stop:
                if is_bracketed(node) or (node.keyword in ("let", "do") and needs_its_lines(node)):
                    return None
                pending += reversed(node.children)
            elif (node is not root and node.kind == kinds.FIELDS) or depends_on_columns(node):
                if not self._can_be_one_line(node):
                    return None
                solid.update(own[1:])
            elif needs_its_lines(node):
                return None
            else:
                pending += reversed(node.children)
        if any(
            page.gaps[gap].strip() for gap in span[1:] if gap not in solid and gap not in blocks
        ):
            return None
        is_a_heading = span.stop < whole.stop and page.words[span.stop].text == "|"
        is_a_heading &= not any(word.text == ":=" for word in page.words[span.start : span.stop])
        return Paragraph(page, root, span, margin, blocks, frozenset(solid), is_a_heading), left

    def _block(self, node: Node, span: range, margin: int) -> Block | None:
        page, is_flat = self._page, self._can_be_one_line(node)
        if page.words[span.start - 1].text in ("(", "|") or not page.gaps[span.start]:
            return (
                Block(span, can_be_one_line=True, may_stay_up=True, may_go_down=False)
                if is_flat
                else None
            )
        if page.comment_at(span.start) and page.is_break(span.start):
            return None
        if page.gaps[span.start].strip() and not page.is_break(span.start):
            return None
        if page.is_break(span.start):
            # The steps after `classical` only look as if they were not inside it.
            is_nested = page.column(span.start) > margin or page.words[span.start - 1].text == "by"
            has_semicolon = any(word.text == ";" for word in page.words[span.start : span.stop])
            may_rise = is_nested and not has_semicolon and not page.gaps[span.start].strip()
            is_bullet = node.children[0].kind == kinds.BULLET
            return Block(span, is_flat, is_flat and may_rise and not is_bullet)
        return Block(span, is_flat, is_flat)

    def _set_words(self, root: Node, span: range, margin: int) -> list[Node] | None:
        """None if they stay as they are."""
        page = self._page
        if not (found := self._paragraph(root, span, margin)):
            return None
        paragraph, left = found
        span, blocks = paragraph.span, paragraph.blocks.values()
        below = {gap for b in blocks if page.is_break(b.span.start) for gap in b.span}
        own_lines = [line for line in self._lines(span) if line.start not in below]
        is_too_long = any(map(self._is_too_long, own_lines))
        if not is_too_long and not self._is_thorough:
            return None
        breaker = Breaker(paragraph, self._columns, self._trailing(span.stop))
        lines = breaker.lines()
        tall = {gap for block in blocks if not block.can_be_one_line for gap in block.span[1:]}
        old = sum(page.is_break(gap) for gap in span[1:] if gap not in tall)
        new = sum(
            breaker.lines_of(block, line.indentation)
            if (block := paragraph.blocks.get(line.first))
            else 1
            for line in lines
        )
        is_wanted = new < old or any(map(self._is_new, own_lines))
        if not is_too_long and not (is_wanted and breaker.fit(lines)):
            return None
        self._write(paragraph, lines)
        return left

    def _trailing(self, gap: int) -> int:
        """The width of the brackets and the comment that follow, unless they stick out already."""
        page = self._page
        stop = page.line_of(gap - 1).stop
        comment, code = len(page.comment_at(stop)), len(page.up_to(stop - 1))
        return code - len(page.up_to(gap - 1)) + comment * (code + comment <= self._columns)

    def _write(self, paragraph: Paragraph, lines: list[Line]) -> None:
        page, blocks = self._page, paragraph.blocks
        indentation = {line.first: line.indentation for line in lines}
        columns = {first: page.column(first) for first in blocks}
        first_break = next(filter(page.is_break, paragraph.span[1:]), None)
        if lines and lines[0].first == first_break and first_break in blocks:
            # Under a line that stays, a block keeps the indentation that its author gave it.
            indentation[first_break] = columns[first_break]
        lowered = {gap for first in blocks.keys() & indentation for gap in blocks[first].span}
        for gap in paragraph.span[1:]:
            if gap in blocks and gap in indentation:
                page.move(blocks[gap].span, columns[gap], indentation[gap])
            elif gap in indentation:
                page.gaps[gap] = "\n" + " " * indentation[gap]
            elif gap not in lowered and "\n" in page.gaps[gap]:
                page.gaps[gap] = page.closed(gap)


def _outermost_blocks(root: Node) -> list[Node]:
    found, pending = [], list(root.children)
    while pending:
        node = pending.pop()
        if node.kind == kinds.BLOCK:
            found.append(node)
        else:
            pending += node.children
    return found
