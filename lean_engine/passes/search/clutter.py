"""What makes a shorter proof harder to read than a longer one."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from lean_engine.syntax import kinds
from lean_engine.syntax.layout import MAX_COLUMNS, is_in_list_of, joined
from lean_engine.syntax.tree import Node

DEEPEST_TACTIC, DEEPEST_TERM = 1, 3
"""In parentheses."""
LONGEST_TERM = 2 * MAX_COLUMNS
LONG_PROJECTION = re.compile(r"(\.\d+){3}")
_BY = (kinds.BY, kinds.BY_AFTER_SHOW)


def is_more_cluttered(old: Sequence[Node], new: Sequence[Node]) -> bool:
    """For the steps before an edit and after it. What the author wrote may stay."""
    added = Counter(_clutter(new))
    return bool(added and added - Counter(_clutter(old)))


def _clutter(steps: Sequence[Node]) -> Iterator[str]:
    pending = [(step, 0, False) for step in steps]
    while pending:
        node, depth, is_listed = pending.pop()
        if node.kind in _BY and (depth > DEEPEST_TACTIC or is_listed):
            yield "buried tactic"
        elif node.kind == kinds.SHOW and node.child(*_BY):
            yield "show"
        elif node.kind == kinds.PARENTHESES and depth >= DEEPEST_TERM:
            yield "deep term"
        elif node.kind == kinds.PROJECTION and LONG_PROJECTION.search(node.text[-6:]):
            yield "long projection"
        elif node.kind == kinds.PIPE and _is_nested(node):
            yield "pipe"
        elif node.kind == kinds.APPLICATION and not depth and _is_long(node):
            yield "long term"
        depth += node.kind == kinds.PARENTHESES
        # A rewrite's side condition is at home in its list. Other lists hold lemmas.
        has_list = node.token("[") and node.kind != kinds.LISTS[0]
        for child in (child for child in node.children if child.children):
            pending.append(
                (child, depth, is_listed or bool(has_list and is_in_list_of(node, child)))
            )


def _is_nested(pipe: Node) -> bool:
    return bool(pipe.parent and pipe.parent.kind in (kinds.PARENTHESES, kinds.PIPE))


def _is_long(term: Node) -> bool:
    """Tactics in it have lines of their own."""
    if term.end - term.start <= LONGEST_TERM:
        return False
    below = sum(len(joined(by.text)) for by in term.find(*_BY) if "\n" in by.text)
    return len(joined(term.text)) - below > LONGEST_TERM
