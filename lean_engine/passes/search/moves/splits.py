"""Reads a case split and its branches."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from lean_engine.passes.search.tail import Tail
from lean_engine.syntax import kinds
from lean_engine.syntax.tactics import TAKES_ALTERNATIVES, head_of, is_branch
from lean_engine.syntax.tree import Node, bound_in, used_in


@dataclass(frozen=True, eq=False)
class Branch:
    """A bullet, a block in braces, a `next`, a `case`, or an alternative after `with`."""

    node: Node
    body: Tail
    end: int
    """After the comments that follow it."""
    labels: Sequence[Node] = ()
    """The names of its cases, and the names that it gives to new hypotheses."""

    @property
    def text(self) -> str:
        return self.node.source[self.node.start : self.end]

    @property
    def opener(self) -> str:
        """From its `|`, `case` or `·` to its first step."""
        return self.node.source[self.node.start : self.body.start]

    @property
    def case(self) -> str:
        is_named = self.node.kind in (kinds.ALTERNATIVE, kinds.CASE)
        return " | ".join(label.parts[0].text for label in self.labels) if is_named else ""

    def binds_in(self, *nodes: Node) -> bool:
        """Whether they use one of the names in its labels."""
        return not bound_in(*self.labels).isdisjoint(used_in(*nodes))


@dataclass(frozen=True)
class Split:
    """A tactic and its branches, which are all that is left of their block."""

    tactic: Node
    head: str
    """The tactic on one line, without its alternatives."""
    branches: list[Branch]
    column: int

    @property
    def has_bullets(self) -> bool:
        return not self.branches[0].case

    @property
    def has_alternatives(self) -> bool:
        return self.branches[0].node.kind == kinds.ALTERNATIVE

    def lines(self, *lines: str) -> str:
        return f"\n{' ' * self.column}".join(lines)

    def text(self, head: str, branches: Iterable[str]) -> str:
        gap = "\n" + " " * self.branches[0].node.column
        return gap.join([f"{head} with" if self.has_alternatives else head, *branches])

    def opener(self, cases: Iterable[str]) -> str:
        return f"{'|' if self.has_alternatives else 'case'} {' | '.join(cases)} =>"


def _read_branch(node: Node, next_start: int) -> Branch | None:
    """None unless it has tactics."""
    *labels, body = node.parts or [node]
    block = body.parts[0] if body.kind == kinds.BLOCK_IN_BRACES and body.parts else body
    if block.kind != kinds.BLOCK:
        return None
    end = node.start + len(node.source[node.start : next_start].rstrip())
    return Branch(node, Tail.of(block), end, () if node.kind == kinds.BULLET else labels)


def read_split(tail: Tail, fewest: int = 2) -> Split | None:
    tactic, *nodes = tail.steps
    head_end, column = tactic.end, tail.column
    if alternatives := tactic.child(kinds.ALTERNATIVES):
        if nodes or tactic.keyword not in TAKES_ALTERNATIVES:
            return None
        nodes, head_end = alternatives.parts, alternatives.children[0].end
        if not nodes or any(node.kind != kinds.ALTERNATIVE for node in nodes):
            return None
        column = nodes[0].column
    elif not all(map(is_branch, nodes)) or any(node.keyword == "case'" for node in nodes):
        return None
    if len(nodes) < fewest or any(node.column != column for node in nodes) or is_branch(tactic):
        return None
    head, has_comment = head_of(tactic), tail.source[head_end : nodes[0].start].strip()
    if not head or has_comment or len(tactic.find(kinds.THEN_ON_ALL_GOALS)) > 1:
        return None
    ends = [*(node.start for node in nodes[1:]), tail.end]
    branches = list(filter(None, map(_read_branch, nodes, ends, strict=True)))
    is_uniform = len(branches) == len(nodes) and len({not each.case for each in branches}) == 1
    return Split(tactic, head, branches, tail.column) if is_uniform else None
