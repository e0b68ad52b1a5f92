"""Reads a case split and its branches."""

from collections.abc import Iterable
from dataclasses import dataclass

from lean_engine.passes.search.tail import Tail
from lean_engine.syntax import kinds
from lean_engine.syntax.tactics import TAKES_ALTERNATIVES, head_of, is_branch
from lean_engine.syntax.tree import Node, bound_in, used_in


@dataclass(frozen=True, eq=False)
class Branch:
    """A bullet, a `case`, or an alternative after `with`."""

    node: Node
    body: Tail
    end: int
    """After the comments that follow it."""
    label: Node | None = None
    """The name of its case, and the names that it gives to new hypotheses."""

    @property
    def text(self) -> str:
        return self.node.source[self.node.start : self.end]

    @property
    def opener(self) -> str:
        """From its `|`, `case` or `·` to its first step."""
        return self.node.source[self.node.start : self.body.start]

    @property
    def case(self) -> str:
        return self.label.parts[0].text if self.label else ""

    @property
    def case_with_names(self) -> str:
        return self.label.text.removeprefix("|").strip() if self.label else ""

    def binds_in(self, *nodes: Node) -> bool:
        """Whether they use one of the names in its label."""
        return self.label is not None and not bound_in(self.label).isdisjoint(used_in(*nodes))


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
        return self.branches[0].node.kind == kinds.BULLET

    @property
    def has_alternatives(self) -> bool:
        return self.branches[0].node.kind == kinds.ALTERNATIVE

    def lines(self, *lines: str) -> str:
        return f"\n{' ' * self.column}".join(lines)

    def text(self, head: str, branches: Iterable[str]) -> str:
        return self.lines(f"{head} with" if self.has_alternatives else head, *branches)

    def opener(self, cases: Iterable[str]) -> str:
        return f"{'|' if self.has_alternatives else 'case'} {' | '.join(cases)} =>"


def _read_branch(node: Node, next_start: int) -> Branch | None:
    """None unless it has tactics, and serves one case."""
    *labels, block = node.parts or [node]
    if block.kind != kinds.BLOCK or len(labels) != 1:
        return None
    end = node.start + len(node.source[node.start : next_start].rstrip())
    return Branch(node, Tail.of(block), end, None if node.kind == kinds.BULLET else labels[0])


def read_split(tail: Tail) -> Split | None:
    tactic, *nodes = tail.steps
    head_end, allowed = tactic.end, [{kinds.BULLET}, {kinds.CASE}]
    if alternatives := tactic.child(kinds.ALTERNATIVES):
        if nodes or tactic.keyword not in TAKES_ALTERNATIVES:
            return None
        nodes, head_end = alternatives.parts, alternatives.children[0].end
        allowed = [{kinds.ALTERNATIVE}]
    if len(nodes) < 2 or {node.kind for node in nodes} not in allowed:
        return None
    if any(node.column != tail.column for node in nodes) or is_branch(tactic):
        return None
    head, has_comment = head_of(tactic), tail.source[head_end : nodes[0].start].strip()
    if not head or has_comment or len(tactic.find(kinds.THEN_ON_ALL_GOALS)) > 1:
        return None
    ends = [*(node.start for node in nodes[1:]), tail.end]
    branches = list(filter(None, map(_read_branch, nodes, ends, strict=True)))
    return Split(tactic, head, branches, tail.column) if len(branches) == len(nodes) else None
