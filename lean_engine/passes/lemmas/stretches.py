"""The part of a proof that a lemma can stand for."""

from collections.abc import Sequence
from dataclasses import dataclass

from lean_engine.passes.drafts.pieces import Piece
from lean_engine.probe.session import Elaborated
from lean_engine.syntax import kinds
from lean_engine.syntax.layout import indentation_at, reindented
from lean_engine.syntax.outline import Step
from lean_engine.syntax.source import comments
from lean_engine.syntax.tactics import Have, Steps, exact_term, is_plain, steps_in
from lean_engine.syntax.tree import Node, bound_in, identifiers


@dataclass(frozen=True, eq=False)
class Stretch(Steps):
    """Steps of one block. They close its goal, or else they lead up to a `have`."""

    piece: Piece
    steps: Sequence[Node]
    have: Have | None = None
    """The last step, if they do not close the goal."""

    @property
    def column(self) -> int:
        """That of its block."""
        return (self.steps[0].parent or self.steps[0]).column

    @property
    def tactics(self) -> str:
        """Its text as Lean can read it alone."""
        return " " * self.steps[0].column + self.text

    @property
    def roots(self) -> list[str]:
        """The first part of each name in it, which may be a local."""
        return _roots(*self.steps)

    @property
    def outer_roots(self) -> set[str]:
        """Without those that it binds itself, which may hide a local of the same name."""
        own = bound_in(*self.steps)
        return {*_roots(*(name for name in identifiers(*self.steps) if name.local not in own))}

    @property
    def stated_roots(self) -> list[str]:
        """Those in the type of its `have`."""
        return _roots(self.have.type) if self.have and self.have.type else []

    def overlaps(self, other: Stretch) -> bool:
        return self.piece is other.piece and self.start < other.end and other.start < self.end

    def first_step(self, command: Elaborated) -> Step | None:
        return step_at(command, self.steps[0])

    def proof(self) -> str:
        """What follows the `:=` of a lemma for it, with the blank or line break before it."""
        value = self.have.value if self.have else None
        leading = self.steps[:-1] if value else self.steps
        blocks = [_lines(leading[0], leading[-1])] if leading else []
        if value and value.kind == kinds.BY and (inner := steps_in(value)):
            remarks = value.source[value.start : inner[0].start]
            blocks += [f"  {comment.text}" for comment in comments(remarks)]
            blocks.append(_lines(inner[0], inner[-1]))
        elif value:
            blocks.append(f"  exact {_moved(value)}")
        if value and not leading and value.kind != kinds.BY:
            return f"\n  {_moved(value)}"
        only = leading[0] if len(leading) == 1 and not value and is_plain(leading[0]) else None
        if only and (term := exact_term(only)):
            return f"\n  {_moved(term)}"
        return " by\n" + "\n".join(blocks)


def step_at(command: Elaborated, node: Node) -> Step | None:
    """What Lean knows of a step of the command's tree."""
    blocks = command.outline.blocks if command.outline else []
    steps = (inner for block in blocks for step in block.steps for inner in step.with_inner_steps())
    return next((step for step in steps if (step.start, step.end) == (node.start, node.end)), None)


def _roots(*nodes: Node) -> list[str]:
    return [name.text.partition(".")[0] for name in identifiers(*nodes)]


def _lines(first: Node, last: Node) -> str:
    column = (first.parent or first).column
    return "  " + reindented(first.source[first.start : last.end], column, 2)


def _moved(term: Node) -> str:
    """For a line that is indented by two."""
    return reindented(term.text, indentation_at(term), 2)
