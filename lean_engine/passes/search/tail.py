"""What a move works on."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

from lean_engine.syntax import kinds
from lean_engine.syntax.layout import reindented
from lean_engine.syntax.tactics import Steps
from lean_engine.syntax.tree import TOKEN, Node, replaced


def _takes_a_line(node: Node) -> bool:
    if node.parent and node.parent.kind in (kinds.BLOCK, kinds.CALC_STEPS):
        return node.kind not in (TOKEN, kinds.BULLET)
    return node.kind in (kinds.ALTERNATIVE, kinds.MATCH_ALTERNATIVE, kinds.THEN_ON_ALL_GOALS)


@dataclass(frozen=True)
class Tail(Steps):
    """A tactic block from one of its steps to its end. Of a long block, most moves see a part."""

    steps: Sequence[Node]
    column: int
    """That of the block. The first line of a tail's text lacks this indentation."""
    in_scope: Collection[str] = ()
    """The names of the variables and hypotheses before its first step."""
    data_arguments: Collection[tuple[str, int]] = ()
    """See `Outline`."""

    @classmethod
    def of(cls, block: Node, first: int = 0, in_scope: Collection[str] = ()) -> Tail:
        return cls(block.parts[first:], block.column, in_scope)

    @property
    def length(self) -> int:
        """Its lines, were no step wrapped."""
        nodes = (node for step in self.steps for node in step.walk())
        return sum(map(_takes_a_line, nodes))

    def text_at(self, column: int) -> str:
        return reindented(self.text, self.column, column)

    def after(self, count: int) -> str:
        """All that follows the first `count` steps."""
        return self.source[self.steps[count - 1].end : self.end]

    def replacing(self, count: int, line: str) -> str:
        return line + self.after(count)

    def branching(self, head: str, proofs: Sequence[Tail]) -> str:
        """A text for this tail: one step, and a proof for each goal that it leaves."""
        bullets = [f"· {proof.text_at(self.column + 2)}" for proof in proofs]
        lines = bullets if len(proofs) > 1 else [proofs[0].text_at(self.column)]
        return f"\n{' ' * self.column}".join([head, *lines])

    def without_first(self, changes: Mapping[Node, str] | None = None) -> str:
        """The other steps, with new text for some of their nodes."""
        return replaced(self.source, self.steps[0].end, self.end, changes or {}).lstrip("; \n")


Move = Callable[[Tail], Iterator[str]]
"""Proposes other texts for a tail. The sweep breaks their long lines, and Lean judges them."""
