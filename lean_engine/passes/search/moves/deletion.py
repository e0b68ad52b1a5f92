"""Steps that a proof may not need."""

from collections.abc import Iterator

from lean_engine.passes.search.tail import Tail
from lean_engine.syntax import kinds
from lean_engine.syntax.layout import reindented
from lean_engine.syntax.tactics import is_branch
from lean_engine.syntax.tree import bound_in, used_in

# Without these the rest of a block has no chance, or a closing tactic is tried there anyway.
ESSENTIAL = {
    *("intro", "intros", "rintro", "induction", "cases", "rcases", "match", "by_cases", "split"),
    *("constructor", "refine", "refine'", "exact", "calc", "apply"),
}
MAY_HAVE_NO_GOAL = ("done", "try", "all_goals", "skip", "rfl")


def delete_step(tail: Tail) -> Iterator[str]:
    """The first step goes, or a last one that may have nothing left to do."""
    first, *rest = tail.steps
    may_go = rest and first.keyword not in ESSENTIAL and not is_branch(first)
    # A name that it binds may have had as good a meaning before.
    lost = {local for local in bound_in(first) if local.name not in tail.in_scope}
    if may_go and (not lost or lost.isdisjoint(used_in(*rest))):
        yield tail.without_first()
    if len(rest) == 1 and rest[0].keyword in MAY_HAVE_NO_GOAL:
        yield first.text


def drop_classical(tail: Tail) -> Iterator[str]:
    """To Lean's parser, the steps after `classical` are inside it, so `delete_step` misses it."""
    first = tail.steps[0]
    if first.keyword == "classical" and (block := first.child(kinds.BLOCK)):
        inner = tail.source[first.children[0].end : first.end].lstrip()
        yield tail.replacing(1, reindented(inner, block.column, tail.column))
