"""What the shape of a piece of syntax says about how it may be laid out."""

from itertools import pairwise

from lean_engine.syntax import kinds
from lean_engine.syntax.source import comments
from lean_engine.syntax.tree import TOKEN, Node

OPENING, CLOSING = ("(", "[", "⟨"), (")", "]", "⟩", ",")


def is_bracketed(node: Node) -> bool:
    """It starts and ends with a token of its own, as `(a)`, `⟪a, b⟫` and `|a|` do."""
    return len(node.children) > 1 and node.children[0].kind == node.children[-1].kind == TOKEN


def operator_of(node: Node) -> str | None:
    """`+` of `a + b`."""
    is_infix = [child.kind == TOKEN for child in node.children] == [False, True, False]
    return node.children[1].text if is_infix and node.kind != kinds.PROJECTION else None


def depends_on_columns(node: Node) -> bool:
    """Whether Lean reads its parts by their columns. Sequences of tactics go by their name."""
    return node.kind in kinds.LAID_OUT_IN_LINES or node.kind.endswith(("Indent", "Indented"))


def needs_its_lines(node: Node) -> bool:
    """Whether a line break between its own parts may stand for a separator."""
    if node.source.find("\n", node.start, node.end) < 0:
        return False
    if node.kind == kinds.FIELDS:
        return any(TOKEN not in (a.kind, b.kind) for a, b in pairwise(node.children))
    if node.kind == kinds.BLOCK:
        return len(node.children) > 1
    return not node.children or depends_on_columns(node) or node.keyword == "first"


def can_be_one_line(node: Node) -> bool:
    is_one_line = "\n" not in node.text
    return is_one_line or not (any(map(needs_its_lines, node.walk())) or comments(node.text))
