"""Edits that put short proofs into the holes that the step before them left."""

import re
from collections.abc import Iterator

from lean_engine.passes.search.moves.splits import PLAIN_BULLET, parse_split
from lean_engine.passes.search.moves.terms import as_term
from lean_engine.passes.search.syntax import (
    Tail,
    is_plain,
    keyword,
    moved,
    one_line,
    parenthesized,
    wrapped,
)
from lean_engine.syntax.source import comments

HOLE = re.compile(r"(?:(?<=⟨)|(?<=[,↦] )|(?<==> ))(\?_)(?=[,⟩)]|$)|\?_")


def _plugged(template: str, terms: list[str]) -> str:
    pending = iter(terms)

    def plug(hole: re.Match[str]) -> str:
        return next(pending) if hole.lastindex else parenthesized(next(pending))

    return HOLE.sub(plug, template)


def _terms(first: str, terms: list[str]) -> list[str]:
    """What a step amounts to, given a term for each goal that it leaves."""
    word, _, argument = first.partition(" ")
    arguments = " ".join(map(parenthesized, terms))
    if word == "apply" and keyword(terms[-1]) == "fun":
        arguments = " ".join([*map(parenthesized, terms[:-1]), terms[-1]])
    ends_a_tuple = word in ("constructor", "use", "exists") or first.endswith(", ?_⟩")
    if ends_a_tuple and parenthesized(terms[-1]).startswith("⟨") and terms[-1].endswith("⟩"):
        terms = [*terms[:-1], terms[-1][1:-1]]
    if word == "refine" and argument.count("?_") == len(terms):
        return [_plugged(argument, terms)]
    return {
        "constructor": [f"⟨{', '.join(terms)}⟩"],
        "apply": [f"{argument} {'_ ' * blanks}{arguments}" for blanks in range(3)],
        "use": [f"⟨{', '.join([argument, *terms])}⟩"],
        "exists": [f"⟨{', '.join([argument, *terms])}⟩"],
        "left": [f"Or.inl {arguments}"],
        "right": [f"Or.inr {arguments}"],
        "symm": [f"{arguments}.symm"],
        "exfalso": [f"{arguments}.elim"],
    }.get(word, [])


def _as_proof(step: str, column: int) -> str | None:
    bullet = PLAIN_BULLET.match(step)
    body = Tail(step[bullet.end() :], column + bullet.end()) if bullet else Tail(step, column)
    return as_term(body.text) if len(body.steps) == 1 else None


def fill_holes(tail: Tail) -> Iterator[str]:
    """`constructor`, `apply` or `refine`, and one short proof for each goal that it leaves."""
    first = one_line(tail.steps[0])
    terms = [term for step in tail.steps[1:] if (term := _as_proof(step, tail.column))]
    if first and is_plain(first) and terms and len(terms) == len(tail.steps) - 1:
        for term in _terms(first, terms):
            yield tail.replacing(len(tail.steps), f"exact {term}")


def fill_some_holes(tail: Tail) -> Iterator[str]:
    """The goals with long proofs stay open. One that is left alone needs no bullet."""
    split = parse_split(tail)
    if not split or not split.has_bullets or not is_plain(split.head):
        return
    terms = [None if comments(b.text) else _as_proof(b.text, tail.column) for b in split.branches]
    left = [branch for branch, term in zip(split.branches, terms, strict=True) if not term]
    if not 0 < len(left) < len(terms):
        return
    heads = [f"refine {term}" for term in _terms(split.head, [term or "?_" for term in terms])]
    if keyword(split.head) == "apply":
        heads = [re.sub(r"^refine (.*?)( \?_)+$", r"apply \1", head) for head in heads]
    rest = [branch.text for branch in left]
    if len(left) == 1 and not comments(left[0].opener):
        rest = [moved(left[0].body, tail.column)]
    for head in heads:
        yield split.lines(wrapped(head, tail.column), *rest)


def merge_refines(tail: Tail) -> Iterator[str]:
    """A step that goes on building the term whose only hole it is given."""
    first, second = tail.first_two
    word, _, argument = second.partition(" ")
    inner = {"refine": argument, "intro": argument and f"fun {argument} => ?_"}.get(word)
    is_plain_pair = is_plain(first) and is_plain(second)
    if inner and is_plain_pair and keyword(first) in ("refine", "left", "right", "exists", "use"):
        for term in _terms(first, [inner]):
            yield tail.replacing(2, f"refine {term}")
