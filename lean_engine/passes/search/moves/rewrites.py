"""Edits that merge runs of `rw`, `simp` and `unfold`, and the steps of a `calc`."""

import re
from collections.abc import Iterator
from dataclasses import replace

from lean_engine.passes.search.moves.terms import as_term
from lean_engine.passes.search.syntax import (
    Rewriter,
    Tail,
    keyword,
    parse_rewriter,
)
from lean_engine.syntax.source import line_start, outermost

CALC_STEP = re.compile(r"(_ (\S+)\s(?:(?!:=).)*:= by\s+)([^\n]*)", re.DOTALL)


def _merged(first: Rewriter, second: Rewriter) -> Rewriter | None:
    """The second tactic, doing the work of both."""
    same_place = first.rest == second.rest or (second.name.startswith("simpa") and not first.rest)
    absorbs = {
        "unfold": ("unfold", "rw", "rwa", "simp only", "simp", "simpa", "simpa only"),
        "rw": ("rw", "rwa", "simp only", "simp", "simpa", "simpa only"),
        "simp only": ("simp only", "simp", "simpa", "simpa only"),
        "simp": ("simp", "simpa"),
    }
    if same_place and second.name in absorbs.get(first.name, ()):
        return replace(second, items=first.items + second.items)
    return None


def merge_rewrites(tail: Tail) -> Iterator[str]:
    first, second = ([parse_rewriter(step) for step in tail.steps[:2]] + [None])[:2]
    if first and second and (merged := _merged(first, second)):
        unfold = f"unfold {' '.join(merged.items)} {merged.rest}".strip()
        yield tail.replacing(2, unfold if merged.name == "unfold" else merged.text())
    if (
        first
        and second
        and (first.name, second.name, first.rest) == ("simp only", "rw", second.rest)
    ):
        for kept in (first, second):
            yield tail.replacing(2, replace(kept, items=first.items + second.items).text())


def finish_rewrite(tail: Tail) -> Iterator[str]:
    """A rewrite and the `exact` after it."""
    first = parse_rewriter(tail.steps[0])
    term = as_term(tail.steps[1]) if len(tail.steps) == 2 else None
    if not first or not term or (keyword(term) == "by" and term != "by assumption"):
        return
    is_hypothesis = re.fullmatch(r"[\w']+|by assumption", term)
    if first.name == "rw" and is_hypothesis and term != "rfl":
        yield tail.replacing(2, replace(first, name="rwa").text())
    if first.name == "rw" and not first.rest and keyword(term) != "by":
        yield tail.replacing(2, replace(first, items=[*first.items, term]).text())
    if keyword(term) not in ("rfl", "⟨"):
        using = "" if keyword(term) == "by" else f"using {term}"
        name = "simpa" if first.name == "simp" else "simpa only"
        yield tail.replacing(2, Rewriter(name, first.items, using).text())


def shorten_calc(tail: Tail) -> Iterator[str]:
    """Two steps of a chain become one, by both their rewrites or by the automation of either."""
    if keyword(tail.text) != "calc":
        return
    chain = tail.steps[0]
    starts = [
        t.start
        for t in outermost(chain)
        if t.text == "_" and not chain[line_start(chain, t.start) : t.start].strip()
    ]
    for start, middle, end in reversed(
        list(zip(starts, starts[1:], [*starts[2:], len(chain)], strict=False))
    ):
        first, second = (
            CALC_STEP.fullmatch(text.rstrip()) for text in (chain[start:middle], chain[middle:end])
        )
        if not first or not second or first[2] != "=":
            continue
        rewrites = [parse_rewriter(step[3]) for step in (first, second)]
        merged = rewrites[0] and rewrites[1] and _merged(rewrites[0], rewrites[1])
        automatic = [
            step[3]
            for step in (first, second)
            if step[3] in ("omega", "ring", "simp", "grind", "linarith")
        ]
        for proof in dict.fromkeys([merged.text()] if merged else automatic):
            yield tail.text[:start] + second[1] + proof + tail.text[middle + second.end() :]
