"""Proves facts after the step that needs them, where Lean says what they are."""

from collections.abc import Iterator

from lean_engine.passes.search.tail import Tail
from lean_engine.syntax import kinds
from lean_engine.syntax.layout import one_line
from lean_engine.syntax.source import comments
from lean_engine.syntax.tactics import (
    exact_term,
    is_local_name,
    is_plain,
    own_nodes,
    read_have,
    steps_in,
)
from lean_engine.syntax.tree import Node, uses

FEWEST_DEFERRED, MOST_DEFERRED = 2, 4


def defer_haves(tail: Tail) -> Iterator[str]:
    """Several facts that only the `exact` after them needs become its bullets."""
    *before, last = tail.steps
    term = exact_term(last) if is_plain(last) else None
    if not term or not FEWEST_DEFERRED <= len(before) <= MOST_DEFERRED or comments(tail.text):
        return
    proofs: dict[Node, Tail] = {}
    for step in before:
        have = read_have(step)
        found = uses(have.local, *tail.steps) if have and not have.binders else []
        steps = steps_in(have.value) if have and have.value.kind == kinds.BY else []
        if len(found) != 1 or not steps or not is_local_name(found[0]):
            return
        proofs[found[0]] = Tail(steps, steps[0].column)
    head = one_line(term, dict.fromkeys(proofs, "?_"))
    if head and proofs.keys() <= set(own_nodes(term)):
        ordered = sorted(proofs, key=lambda use: use.start)
        yield tail.branching(f"refine {head}", [proofs[use] for use in ordered])
