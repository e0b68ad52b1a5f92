"""Edits that merge runs of `rw`, `simp` and `unfold`, and the steps of a `calc`."""

from collections.abc import Iterator
from itertools import pairwise

from lean_engine.passes.search.moves.terms import RFL, as_term
from lean_engine.passes.search.tail import Tail
from lean_engine.syntax import kinds
from lean_engine.syntax.tactics import Call, call_text, read_call, steps_in
from lean_engine.syntax.tree import IDENTIFIER, Node

# Each tactic, with those that can take over its list when they follow it.
ABSORBED_BY = {
    "unfold": ("unfold", "rw", "rwa", "simp only", "simp", "simpa", "simpa only"),
    "rw": ("rw", "rwa", "simp only", "simp", "simpa", "simpa only"),
    "simp only": ("simp only", "simp", "simpa", "simpa only"),
    "simp": ("simp", "simpa"),
}
AUTOMATIC = ("omega", "ring", "simp", "grind", "linarith")


def merged_call(first: Call | None, second: Call | None) -> str | None:
    """The second tactic, doing the work of both."""
    if not first or not second or second.name not in ABSORBED_BY.get(first.name, ()):
        return None
    if first.rest == second.rest or (second.name.startswith("simpa") and not first.rest):
        return call_text(second.name, first.arguments + second.arguments, second.rest)
    return None


def merge_rewrites(tail: Tail) -> Iterator[str]:
    """Two rewrites in a row share one list."""
    first = read_call(tail.steps[0])
    second = read_call(tail.steps[1]) if len(tail.steps) > 1 else None
    if not first or not second:
        return
    if merged := merged_call(first, second):
        yield tail.replacing(2, merged)
    if (first.name, second.name, first.rest) == ("simp only", "rw", second.rest):
        for name in (first.name, second.name):
            yield tail.replacing(2, call_text(name, first.arguments + second.arguments, first.rest))


def finish_rewrite(tail: Tail) -> Iterator[str]:
    """A rewrite and the `exact` after it."""
    first = read_call(tail.steps[0]) if len(tail.steps) == 2 else None
    term = as_term(tail.steps[1]) if first else None
    if not first or not term:
        return
    is_assumption = term.text == "by assumption"
    if term.kind == kinds.BY and not is_assumption:
        return
    is_hypothesis = term.kind == IDENTIFIER and "." not in term.text and term != RFL
    if first.name == "rw" and (is_hypothesis or is_assumption):
        yield call_text("rwa", first.arguments, first.rest)
    if first.name == "rw" and not first.rest and not is_assumption:
        yield call_text("rw", [*first.arguments, term.text])
    if term != RFL and term.kind != kinds.TUPLE:
        name = "simpa" if first.name == "simp" else "simpa only"
        yield call_text(name, first.arguments, "" if is_assumption else f"using {term.text}")


def _tactic_of(link: Node) -> Node | None:
    """The tactic of a `calc` step like `_ = b := by tactic`."""
    relation, proof = link.children[0], link.children[-1]
    goes_on = relation.children and relation.children[0].kind == kinds.HOLE
    steps = steps_in(proof) if goes_on and proof.kind == kinds.BY else []
    return steps[0] if len(steps) == 1 else None


def shorten_calc(tail: Tail) -> Iterator[str]:
    """Two steps of a chain become one, by both their rewrites or by the automation of either."""
    chain, source = tail.steps[0].child(kinds.CALC_STEPS), tail.source
    for upper, lower in reversed(list(pairwise(chain.parts if chain else []))):
        first, second = _tactic_of(upper), _tactic_of(lower)
        if not first or not second or not upper.children[0].token("="):
            continue
        merged = merged_call(read_call(first), read_call(second))
        automatic = [step.text for step in (first, second) if step.text in AUTOMATIC]
        before = source[tail.start : upper.start] + source[lower.start : second.start]
        for proof in dict.fromkeys([merged] if merged else automatic):
            yield before + proof + source[lower.end : tail.end]
