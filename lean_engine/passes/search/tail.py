"""What a move works on."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

from lean_engine.syntax.layout import reindented
from lean_engine.syntax.tree import Node, replaced


@dataclass(frozen=True)
class Tail:
    """A tactic block from one of its steps to its end."""

    steps: Sequence[Node]
    column: int
    """That of the block. The first line of a tail's text lacks this indentation."""
    in_scope: Collection[str] = ()
    """The names of the variables and hypotheses before its first step."""

    @classmethod
    def of(cls, block: Node, first: int = 0, in_scope: Collection[str] = ()) -> Tail:
        return cls(block.parts[first:], block.column, in_scope)

    @property
    def source(self) -> str:
        return self.steps[0].source

    @property
    def start(self) -> int:
        return self.steps[0].start

    @property
    def end(self) -> int:
        return self.steps[-1].end

    @property
    def text(self) -> str:
        return self.source[self.start : self.end]

    def text_at(self, column: int) -> str:
        return reindented(self.text, self.column, column)

    def after(self, count: int) -> str:
        """All that follows the first `count` steps."""
        return self.source[self.steps[count - 1].end : self.end]

    def replacing(self, count: int, line: str) -> str:
        return line + self.after(count)

    def without_first(self, changes: Mapping[Node, str] | None = None) -> str:
        """The other steps, with new text for some of their nodes."""
        return replaced(self.source, self.steps[0].end, self.end, changes or {}).lstrip("; \n")


Move = Callable[[Tail], Iterator[str]]
"""Proposes other texts for a tail. The sweep breaks their long lines, and Lean judges them."""
