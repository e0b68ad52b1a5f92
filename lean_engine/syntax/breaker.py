"""Breaks one step or statement into lines: a shortest path, by the numbers in `demerits.py`."""

import heapq
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import accumulate, count, pairwise

from lean_engine.syntax import demerits
from lean_engine.syntax.demerits import INDENT, LINE, STATEMENT_INDENT
from lean_engine.syntax.paragraph import Block, Paragraph
from lean_engine.syntax.tree import Node

MOST_WAYS_TO_A_BREAK = 4


@dataclass(frozen=True)
class Line:
    """The start of a line, with the margin of each node that is open there."""

    first: int
    indentation: int
    margins: tuple[int, ...]


class Breaker:
    """Finds the best lines for a paragraph."""

    def __init__(self, paragraph: Paragraph, columns: int, trailing: int) -> None:
        """`trailing` columns must stay free after its last word."""
        self._paragraph, self._page, self._columns = paragraph, paragraph.page, columns
        page, span = paragraph.page, paragraph.span
        self._start, self._stop, self._trailing = span.start, span.stop, trailing
        self._gaps = {gap: page.closed(gap) for gap in span[1:]}
        widths = (len(self._gaps.get(i, "")) + len(page.words[i].text) for i in span)
        self._ends = dict(zip(span, accumulate(widths), strict=True))
        self._open_at = cache(self._nodes_open_at)
        self._of_splitting, self._span = cache(demerits.of_splitting), cache(page.span)
        self._shares_margin = cache(demerits.is_indented_as_its_parent)
        self._end_of_statement = cache(demerits.end_of_statement)
        self._breaks = dict(self._possible_breaks())
        self._proofs = set(self._starts_of_proofs())

    def _possible_breaks(self) -> Iterator[tuple[int, int]]:
        words = self._page.words
        for gap, closed in self._gaps.items():
            if block := self._paragraph.blocks.get(gap):
                yield from [(gap, 0)] * block.may_go_down
            elif closed and gap not in self._paragraph.solid:
                cost = demerits.of_a_break(self._page.owner(gap), words[gap - 1], words[gap])
                yield from [] if cost is None else [(gap, cost)]
        yield self._stop, 0

    def _starts_of_proofs(self) -> Iterator[int]:
        words = self._page.words
        for gap in self._breaks.keys() - {self._stop}:
            before = [word.text for word in words[max(gap - 2, 0) : gap]]
            is_after_assignment = before[-1] == ":=" or before == [":=", "by"]
            if is_after_assignment and not any(n.token("(", "{") for n in self._open_at(gap)):
                yield gap

    def _nodes_open_at(self, gap: int) -> Sequence[Node]:
        """The outermost first."""
        if gap in (self._start, self._stop):
            return []
        nodes = [self._page.owner(gap)]
        while nodes[-1] is not self._paragraph.root and nodes[-1].parent:
            nodes.append(nodes[-1].parent)
        return nodes[::-1]

    def _width(self, first: int, stop: int) -> int:
        width = self._ends[stop - 1] - self._ends[first] + len(self._page.words[first].text)
        return width + self._trailing * (stop == self._stop)

    def lines(self) -> list[Line]:
        """All but the first."""
        margin, order = self._paragraph.margin, count()
        first = Line(self._start, max(margin, self._page.indentation(self._start)), ())
        queue: list[tuple[float, int, tuple[Line, ...]]] = [(0, next(order), (first,))]
        seen: dict[int, set[Line]] = {}
        while True:
            cost, _, lines = heapq.heappop(queue)
            line, ways = lines[-1], seen.setdefault(lines[-1].first, set())
            if line.first == self._stop:
                return list(lines[1:-1])
            if line not in ways and len(ways) < MOST_WAYS_TO_A_BREAK:
                ways.add(line)
                for more, following in self._ways_on(line):
                    heapq.heappush(queue, (cost + more, next(order), (*lines, following)))

    def fit(self, lines: Sequence[Line]) -> bool:
        """Whether all are within the limit, as far as blocks are not concerned."""
        starts = [(self._start, self._page.column(self._start))]
        starts += [(line.first, line.indentation) for line in lines]
        return all(
            first in self._paragraph.blocks or column + self._width(first, stop) <= self._columns
            for (first, column), (stop, _) in pairwise([*starts, (self._stop, 0)])
        )

    def lines_of(self, block: Block, indentation: int) -> int:
        """An estimate, since a block is laid out after the paragraph around it."""
        width = self._width(block.span.start, block.span.stop) if block.can_be_one_line else 1
        return -(-width // max(self._columns - indentation, 1))

    def _ways_on(self, line: Line) -> Iterator[tuple[float, Line]]:
        """Each place where the line may end."""
        first, blocks = line.first, self._paragraph.blocks
        ends = (gap for gap in range(first + 1, self._stop + 1) if gap in self._breaks)
        if first in blocks:
            end = next(ends)
            following, _ = self._line_after(line, end)
            yield LINE * self.lines_of(blocks[first], line.indentation), following
            return
        column = self._page.column(first) if first == self._start else line.indentation
        glued = demerits.PROOF_ON_A_LATER_LINE * (first != self._start)
        if line.indentation > self._paragraph.margin + STATEMENT_INDENT:
            glued = demerits.PROOF_ON_A_DEEP_LINE
        passed: list[int] = []
        for end in ends:
            room = self._columns - column - self._width(first, end)
            if room < 0 and passed:
                return
            following, cost = self._line_after(line, end)
            cost += LINE + self._breaks[end] + self._of_words(line, passed, end)
            cost += 0 if self._proofs.isdisjoint(passed) else glued
            cost += demerits.TOO_LONG - LINE * room if room < 0 else 0
            # Of two layouts that are as good, the one with the fuller first lines wins.
            yield cost + (self._stop - end) / len(self._ends), following
            if end in blocks and not blocks[end].may_stay_up:
                return
            passed.append(end)

    def _of_words(self, line: Line, passed: Sequence[int], end: int) -> int:
        """For what stands on one line. `passed` are the gaps in it that could have been breaks."""
        if line.first == self._start:
            return 0
        ended = (
            n for n in self._open_at(line.first) if passed and self._span(n).stop <= passed[-1]
        )
        if any(self._of_splitting(node) in demerits.END_THEIR_LINE for node in ended):
            return demerits.AFTER_A_SPLIT_ARGUMENT
        first, *others = self._page.between(line.first, end).split()
        is_a_binder = first.startswith(("(", "{", "[", "⦃"))
        is_alone = not others or (others[0] in demerits.AFTER_A_LONE_WORD and not is_a_binder)
        is_whole = self._page.words[line.first - 1].text == ":=" and end == self._stop
        if not is_alone or is_whole or first.lstrip("(⟨") == "by":
            return 0
        is_short = len(first) <= demerits.SHORT_WORD
        return demerits.LONE_SHORT_WORD if is_short else demerits.LONE_WORD

    def _line_after(self, line: Line, end: int) -> tuple[Line, int]:
        """With the cost of the nodes that this break is the first to split."""
        paragraph, cost = self._paragraph, 0
        known = dict(zip(self._open_at(line.first), line.margins, strict=True))
        margins: list[int] = []
        least = 0
        for node in self._open_at(end):
            first = self._span(node).start
            if node in known:
                margins.append(known[node])
            elif not margins:
                margins.append(paragraph.margin)
            else:
                margins.append(margins[-1] if self._shares_margin(node) else line.indentation)
                split, hanging = self._of_splitting(node)
                is_first = not any(self._gaps[gap] for gap in range(line.first + 1, first + 1))
                cost += split + hanging * (not is_first)
            divider = self._end_of_statement(node)
            if divider and self._page.words[end].start < divider.start:
                least = margins[-1] + STATEMENT_INDENT
        if paragraph.is_a_heading:
            least = max(least, paragraph.margin + STATEMENT_INDENT)
        indentation = max(least, margins[-1] + INDENT) if margins else 0
        return Line(end, indentation, tuple(margins)), cost
