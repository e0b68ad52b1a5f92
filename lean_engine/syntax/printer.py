"""Lays out a command or a block: which steps are set anew, and which stay as they were written."""

from collections.abc import Collection

from lean_engine.syntax import kinds
from lean_engine.syntax.breaker import Breaker, Line
from lean_engine.syntax.demerits import INDENT
from lean_engine.syntax.page import Page
from lean_engine.syntax.paragraph import Paragraph, read_paragraph, starts_an_arm
from lean_engine.syntax.tree import TOKEN, Node

BULLETS = " ·"


class Printer:
    """Goes from the outside in. Each node that has its lines to itself is a paragraph."""

    def __init__(self, tree: Node, kept: Collection[str], columns: int, *, is_thorough: bool):
        """`kept` are the lines that were there before. See `wrapped` and `laid_out`."""
        self._tree, self._page, self._columns = tree, Page(tree), columns
        self._kept, self._is_thorough = set(kept), is_thorough
        self._known = {line.strip(BULLETS) for line in kept}

    def text(self) -> str:
        pending = [self._tree]
        around = {node for value in self._tree.find(*kinds.VALUES) for node in value.ancestors()}
        while pending:
            node = pending.pop()
            is_left_alone = not node.children or node.kind == kinds.MODIFIERS
            if is_left_alone or not (span := self._page.span(node)):
                continue
            if node.child(*kinds.VALUES):
                pending += reversed(self._set_declaration(node, span))
            elif node in around:
                pending += reversed(node.children)
            elif not self._fits_on_its_line(span):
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

    def _fits_on_its_line(self, span: range) -> bool:
        line = self._page.line_of(span.start)
        return span.stop <= line.stop and not self._is_too_long(line)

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
            bars = (i for i in range(first, page.span(arrow).start) if starts_an_arm(page, i))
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

    def _set_words(self, root: Node, span: range, margin: int) -> list[Node] | None:
        """None if they stay as they are."""
        page = self._page
        if not (paragraph := read_paragraph(page, root, span, margin)):
            return None
        span, blocks = paragraph.span, paragraph.blocks.values()
        below = {gap for b in blocks if page.is_break(b.span.start) for gap in b.span}
        own_lines = [line for line in self._lines(span) if line.start not in below]
        is_too_long = any(map(self._is_too_long, own_lines))
        if not is_too_long and not self._is_thorough:
            return list(paragraph.left)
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
        return list(paragraph.left)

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
        for first in blocks.keys() & indentation:
            if self._keeps_its_column(paragraph, first, lines):
                indentation[first] = columns[first]
        lowered = {gap for first in blocks.keys() & indentation for gap in blocks[first].span}
        for gap in paragraph.span[1:]:
            if gap in blocks and gap in indentation:
                page.move(blocks[gap].span, columns[gap], indentation[gap])
            elif gap in indentation:
                page.gaps[gap] = "\n" + " " * indentation[gap]
            elif gap not in lowered and "\n" in page.gaps[gap]:
                page.gaps[gap] = page.closed(gap)

    def _keeps_its_column(self, paragraph: Paragraph, block: int, lines: list[Line]) -> bool:
        """Under a line that stays, and in an arm or a step of a `calc`, which has siblings."""
        root, page = paragraph.root, self._page
        if not page.is_break(block):
            return False
        has_siblings = root.keyword == "|" or (root.parent and root.parent.kind == kinds.CALC_STEPS)
        if has_siblings and root.children[-1].kind in (kinds.BY, kinds.BLOCK):
            return paragraph.blocks[block].span.stop == paragraph.span.stop
        return lines[0].first == block == next(filter(page.is_break, paragraph.span[1:]))
