"""Edits that put short proofs into the holes that the step before them left."""

from collections.abc import Iterator
from dataclasses import replace

from lean_engine.passes.search.moves.splits import read_split
from lean_engine.passes.search.moves.terms import Term, as_term, read_term
from lean_engine.passes.search.tail import Tail
from lean_engine.syntax import kinds
from lean_engine.syntax.layout import one_line
from lean_engine.syntax.source import comments
from lean_engine.syntax.tactics import arguments_of, is_plain, steps_in
from lean_engine.syntax.tree import Node

OPEN_GOAL = Term("?_", kinds.NEW_GOAL, is_atomic=True)
MOST_BLANKS = 2
"""How many arguments `apply` may have found by unification, before those that it left as goals."""


def _ending_a_tuple(terms: list[Term]) -> list[Term]:
    """`⟨a, ⟨b, c⟩⟩` is `⟨a, b, c⟩`."""
    *others, last = terms
    return [*others, replace(last, text=last.text[1:-1])] if last.kind == kinds.TUPLE else terms


def _plugged(template: Node, terms: list[Term]) -> list[str]:
    holes = [hole for hole in template.find(kinds.NEW_GOAL) if hole.text == OPEN_GOAL.text]
    if len(holes) != len(terms):
        return []
    holder = holes[-1].parent
    if holder and holder.kind == kinds.TUPLE and holder.parts[1:][-1:] == holes[-1:]:
        terms = _ending_a_tuple(terms)
    plugs = {hole: term.in_place_of(hole) for hole, term in zip(holes, terms, strict=True)}
    return [one_line(template, plugs) or ""]


def _terms(step: Node, terms: list[Term]) -> list[str]:
    """What a step amounts to, given a term for each goal that it leaves."""
    if not is_plain(step) or not one_line(step):
        return []
    word, given = step.keyword, arguments_of(step)
    arguments = [term.as_argument for term in terms]
    fields = [term.text for term in _ending_a_tuple(terms)]
    if word == "refine":
        return _plugged(step.children[-1], terms)
    if word == "apply":
        if terms[-1].kind == kinds.FUN:
            arguments[-1] = terms[-1].text
        return [f"{given} {'_ ' * n}{' '.join(arguments)}" for n in range(MOST_BLANKS + 1)]
    if word in ("use", "exists"):
        return [f"⟨{', '.join([given, *fields])}⟩"]
    if word == "constructor":
        return [f"⟨{', '.join(fields)}⟩"]
    forms = {"left": "Or.inl {}", "right": "Or.inr {}", "symm": "{}.symm", "exfalso": "{}.elim"}
    return [forms[word].format(*arguments)] if step.text in forms and len(terms) == 1 else []


def _as_proof(step: Node) -> Term | None:
    steps = steps_in(step) if step.kind == kinds.BULLET else [step]
    return as_term(steps[0]) if len(steps) == 1 else None


def fill_holes(tail: Tail) -> Iterator[str]:
    """`constructor`, `apply` or `refine`, and one short proof for each goal that it leaves."""
    first, *rest = tail.steps
    terms = []
    for step in rest:
        if not (term := _as_proof(step)):
            return
        terms.append(term)
    if terms:
        yield from (f"exact {whole}" for whole in _terms(first, terms))


def fill_some_holes(tail: Tail) -> Iterator[str]:
    """The goals with long proofs stay open. One that is left alone needs no bullet."""
    split = read_split(tail)
    if not split or not split.has_bullets:
        return
    terms = [None if comments(b.text) else _as_proof(b.node) for b in split.branches]
    left = [branch for branch, term in zip(split.branches, terms, strict=True) if not term]
    if not 0 < len(left) < len(terms):
        return
    rest = [branch.text for branch in left]
    if len(left) == 1 and not comments(left[0].opener):
        trailing_comments = tail.source[left[0].body.end : left[0].end]
        rest = [left[0].body.text_at(tail.column) + trailing_comments]
    for whole in _terms(split.tactic, [term or OPEN_GOAL for term in terms]):
        head = f"refine {whole}"
        if split.tactic.keyword == "apply" and not terms[-1]:
            # `apply` leaves the last arguments open by itself.
            head = f"apply {whole}"
            while head.endswith(" ?_"):
                head = head.removesuffix(" ?_")
        yield split.lines(head, *rest)


def merge_refines(tail: Tail) -> Iterator[str]:
    """A step that goes on building the term whose only hole it is given."""
    if len(tail.steps) < 2:
        return
    first, second = tail.steps[:2]
    if first.keyword not in ("refine", "left", "right", "exists", "use") or not is_plain(second):
        return
    inner = read_term(second.children[-1]) if second.keyword == "refine" else None
    if second.keyword == "intro" and (names := arguments_of(second)):
        inner = Term(f"fun {names} => ?_", kinds.FUN)
    if inner:
        yield from (tail.replacing(2, f"refine {whole}") for whole in _terms(first, [inner]))
