"""A text as its words and the gaps between them. Laying it out changes only the gaps."""

import re
from bisect import bisect_left
from dataclasses import replace
from itertools import pairwise

from lean_engine.syntax.shapes import CLOSING, OPENING
from lean_engine.syntax.tree import Node


class Page:
    """`gaps[i]` holds the blanks and comments before `words[i]`. One more follows the last word."""

    def __init__(self, tree: Node) -> None:
        source = tree.source
        self.words = [leaf for leaf in tree.leaves() if leaf.end > leaf.start]
        self.gaps = [
            source[: self.words[0].start],
            *(source[left.end : right.start] for left, right in pairwise(self.words)),
            source[self.words[-1].end :],
        ]
        self._starts = [word.start for word in self.words]

    @property
    def text(self) -> str:
        return self.between(0, len(self.words)).join((self.gaps[0], self.gaps[-1]))

    def between(self, first: int, stop: int) -> str:
        """Some words, with the gaps among them."""
        later = (self.gaps[i] + self.words[i].text for i in range(first + 1, stop))
        return self.words[first].text + "".join(later)

    def span(self, node: Node) -> range:
        return range(bisect_left(self._starts, node.start), bisect_left(self._starts, node.end))

    def owner(self, gap: int) -> Node:
        """The smallest node that holds the words on both sides."""
        return next(n for n in self.words[gap].ancestors() if n.start <= self._starts[gap - 1])

    def is_break(self, gap: int) -> bool:
        return gap in (0, len(self.words)) or "\n" in self.gaps[gap]

    def line_of(self, word: int) -> range:
        first, stop = word, word + 1
        while not self.is_break(first):
            first -= 1
        while not self.is_break(stop):
            stop += 1
        return range(first, stop)

    def up_to(self, word: int) -> str:
        """Its line, as far as its end."""
        first = self.line_of(word).start
        return (self.gaps[first] + self.between(first, word + 1)).rpartition("\n")[2]

    def column(self, word: int) -> int:
        return len(self.up_to(word)) - len(self.words[word].text)

    def indentation(self, word: int) -> int:
        return self.column(self.line_of(word).start)

    def comment_at(self, gap: int) -> str:
        """What ends the line before a break."""
        return self.gaps[gap].partition("\n")[0].rstrip()

    def closed(self, gap: int) -> str:
        """The gap, if its two words share a line."""
        before, after = self.words[gap - 1].text, self.words[gap].text
        if "\n" not in self.gaps[gap]:
            return self.gaps[gap]
        return "" if before.endswith(OPENING) or after in CLOSING else " "

    def end_line_at(self, semicolon: int, column: int) -> None:
        """A line break takes the place of a `;` between tactics. An empty word is left of it."""
        self.words[semicolon] = replace(self.words[semicolon], end=self.words[semicolon].start)
        self.gaps[semicolon : semicolon + 2] = ["", "\n" + " " * column]

    def move(self, span: range, old_column: int, column: int) -> None:
        """Starts a line with these words. Their later lines and their comments move along."""
        for gap in span:
            self.gaps[gap] = _shifted(self.gaps[gap], column - old_column)
        above = self.gaps[span.start].rpartition("\n")[0]
        self.gaps[span.start] = f"{above}\n{' ' * column}"


def _shifted(gap: str, columns: int) -> str:
    return re.sub(r"\n( *+)(?!\n)", lambda line: "\n" + " " * (len(line[1]) + columns), gap)
