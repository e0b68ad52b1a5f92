"""What moves propose. Whether Lean accepts it is tested in test_compress."""

import pytest

from lean_engine.search.branches import hoist_step, merge_branches
from lean_engine.search.moves import (
    inline_have,
    intro_to_fun,
    merge_intros,
    merge_patterns,
    pass_have,
)
from lean_engine.search.style import tightened
from lean_engine.search.syntax import Tail, without_items, wrapped

CASES = {
    "all branches alike": (
        merge_branches,
        "induction t with\n| nil => rfl\n| cons a t ih =>\n  simp [f, ih a]",
        ["induction t <;> simp [f, *]", "induction t <;> simp_all [f]"],
    ),
    "equal bullets": (merge_branches, "split\n· exact h\n· exact h", ["split <;> exact h"]),
    "a few cases are named in place": (
        merge_branches,
        "cases t with\n| a x => cases h\n| b =>\n  left\n  exact p\n| @c y => cases h",
        ["cases t with\n| a | c => cases h\n| b =>\n  left\n  exact p"],
    ),
    "a name of the branch's own": (merge_branches, "cases t with\n| a h => exact h\n| b h => exact h", []),
    "a branch with a comment": (merge_branches, "split\n· -- Why.\n  omega\n· omega", []),
    "a step after the branches": (merge_branches, "split\n· omega\n· omega\nrfl", []),
    "an intro before an induction": (
        hoist_step,
        "induction t with\n| a =>\n  intro k\n  exact p k\n| b ih =>\n  intro k\n  exact ih k",
        ["intro k\ninduction t generalizing k with\n| a =>\n  exact p k\n| b ih =>\n  exact ih k"],
    ),
    "a repeated have": (
        hoist_step,
        "split\n· left\n  have h := f 1\n  exact h\n· have h := f 1\n  exact g h\n· rfl",
        ["have h := f 1\nsplit\n· left\n  exact h\n· exact g h\n· rfl"],
    ),
    "a have under its comment": (
        hoist_step, "split\n· -- Why.\n  have h := f 1\n  exact h\n· have h := f 1\n  exact g h", [],
    ),
    "a fact for linarith": (
        pass_have, "have h : 0 ≤ x ^ 2 := sq_nonneg x\nsimp at k\nlinarith [k]",
        ["simp at k\nlinarith [sq_nonneg x, k]"],
    ),
    "a fact that is named too": (pass_have, "have h := f x\nsimp at h\nlinarith", []),
    "a specialized hypothesis": (inline_have, "specialize h x\nexact g h", ["exact g (h x)"]),
    "a term for cases": (inline_have, "have t := f x\ncases t with\n| a => rfl", ["cases f x with\n| a => rfl"]),
    "a list within a list": (inline_have, "have h : p := by simp [f]\nsimp [g h]", []),
    "a function that is only applied": (
        intro_to_fun, "intro a b\nexact f x a b", ["exact f x", "exact fun a b => f x a b"],
    ),
    "a pattern that `fun` lacks": (intro_to_fun, "rintro (a | a)\nexact f a", []),
    "an intro that is substituted": (merge_intros, "intro a h b\nsubst h\nrfl", ["rintro a rfl b\nrfl"]),
    "a component that is substituted": (
        merge_patterns, "obtain ⟨a, h⟩ := p\nsubst h\nrfl", ["obtain ⟨a, rfl⟩ := p\nrfl"],
    ),
    "a have that is taken apart": (
        merge_patterns, "have h := f x\nrcases h with ⟨a, b⟩\nrfl", ["obtain ⟨a, b⟩ := f x\nrfl"],
    ),
}  # fmt: skip


@pytest.mark.parametrize(("move", "before", "proposals"), CASES.values(), ids=CASES)
def test_proposals(move, before, proposals):
    assert list(move(Tail(before, 0))) == proposals


@pytest.mark.parametrize(
    ("unused", "after"),
    [("a", "simp [b,\n  c] at h"), ("c", "simp [a, b] at h"), ("abc", "simp at h")],
)
def test_unused_arguments_go_with_their_punctuation(unused, after):
    text = "simp [a, b,\n  c] at h"
    assert (
        without_items(text, [(text.index(name), text.index(name) + 1) for name in unused]) == after
    )


def test_a_long_exact_becomes_a_term():
    text = "theorem t : p := by\n  exact f a\n    b"
    assert tightened(text, text.index("exact"), len(text)) == "theorem t : p :=\n  f a\n    b"


def test_a_line_is_not_broken_deep_in_a_term():
    deep = f"exact f (g (h {'a' * 50} {'b' * 50}))"
    assert wrapped(deep, 0) == deep.replace("f ", "f\n  ")
