"""What moves propose. Whether Lean accepts it is tested in test_compress."""

import pytest

from lean_engine.passes.search.comments import with_comments_placed
from lean_engine.passes.search.moves.branches import hoist_step, merge_branches, share_proof
from lean_engine.passes.search.moves.deletion import delete_step
from lean_engine.passes.search.moves.haves import (
    bind_in_have,
    defer_have,
    inline_have,
    pass_have,
    rewrite_have,
    splice_have,
)
from lean_engine.passes.search.moves.holes import fill_holes, fill_some_holes, merge_refines
from lean_engine.passes.search.moves.patterns import intro_to_fun, merge_patterns
from lean_engine.passes.search.style import tightened
from lean_engine.passes.search.syntax import Tail, without_items, wrapped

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
    "an intro that is substituted": (merge_patterns, "intro a h b\nsubst h\nrfl", ["rintro a rfl b\nrfl"]),
    "a component that is substituted": (
        merge_patterns, "obtain ⟨a, h⟩ := p\nsubst h\nrfl", ["obtain ⟨a, rfl⟩ := p\nrfl"],
    ),
    "a have that is taken apart": (
        merge_patterns, "have h := f x\nrcases h with ⟨a, b⟩\nrfl", ["obtain ⟨a, b⟩ := f x\nrfl"],
    ),
    "two components that are substituted": (
        merge_patterns, "have ⟨a, b⟩ := p\nsubst a b; rfl", ["obtain ⟨rfl, rfl⟩ := p; rfl"],
    ),
    "a component that is taken apart later": (
        merge_patterns, "rcases p with ⟨a, h⟩\nleft\nreplace ⟨b, h⟩ := h\nrfl", ["rcases p with ⟨a, ⟨b, h⟩⟩\nleft\nrfl"],
    ),
    "a component that is used first": (merge_patterns, "intro h\nsimp at h\nsubst h\nrfl", []),
    "a rewrite before a pattern": (
        merge_patterns, "rw [← mem_map] at h\nrcases h with ⟨a, b⟩\nrfl", ["obtain ⟨a, b⟩ := mem_map.mpr h\nrfl"],
    ),
    "a step before a semicolon": (delete_step, "clear h ; simp\nomega", ["simp\nomega"]),
    "a semicolon within a step": (delete_step, "have h : p := by skip; simp\nomega", ["omega"]),
    "tactics after using": (inline_have, "have h : p := by omega\nsimpa using h", []),
    "a fact that is rewritten into the goal": (
        rewrite_have, "have h := f x\nrwa [g] at h", ["simpa only [g] using f x"],
    ),
    "a fact that only repeats lemmas": (
        splice_have, "have h : a = b := by\n  rw [f, g]\nleft\nsimp [k, h] at l", ["left\nsimp [k, f, g] at l"],
    ),
    "a fact outside the list before it": (splice_have, "have h : a = b := rfl\nrw [f]\nexact g h", []),
    "a have that starts with intro": (
        bind_in_have,
        "have h : ∀ i j : Nat,\n    i < j → p i := by\n  intro i j lt\n  omega\nrfl",
        ["have h (i j : Nat) (lt : i < j) : p i := by\n  omega\nrfl"],
    ),
    "an intro under other names": (bind_in_have, "have h : ∀ i, p i := by\n  intro j\n  omega\nrfl", []),
    "a witness": (fill_holes, "exists a\nexact h", ["exact ⟨a, h⟩"]),
    "one goal is left": (
        fill_some_holes, "constructor\n· exact h\n· left\n  omega", ["refine ⟨h, ?_⟩\nleft\nomega"],
    ),
    "two goals are left": (
        fill_some_holes,
        "refine f ?_ ?_ ?_\n· left; rfl\n· exact g h\n· right; rfl",
        ["refine f ?_ (g h) ?_\n· left; rfl\n· right; rfl"],
    ),
    "nested pairs": (merge_refines, "refine ⟨a, ?_⟩\nrefine ⟨b, ?_⟩\nrfl", ["refine ⟨a, b, ?_⟩\nrfl"]),
    "cases by name": (
        merge_branches, "cases h\ncase a => grind\ncase b x => exact x\ncase c y => grind",
        ["cases h\ncase a | c => grind\ncase b x => exact x"] * 2,
    ),
    "a shared proof keeps its names": (
        share_proof,
        "cases t with\n| a h =>\n    left\n    exact h\n| b => rfl\n| @c _ h =>\n  left\n  exact h",
        ["cases t with\n| a h | @c _ h =>\n  left\n  exact h\n| b => rfl"],
    ),
    "the last bullets": (share_proof, "split\n· rfl\n· left; rfl\n· left; rfl", ["split\n· rfl\nall_goals left; rfl"]),
    "bullets that are not the last": (share_proof, "split\n· left; rfl\n· left; rfl\n· rfl", []),
    "a repeated have of several lines": (
        hoist_step,
        "split\n· have h : p := by\n    simp\n  exact h\n· have h : p := by\n    simp\n  exact g h",
        ["have h : p := by\n  simp\nsplit\n· exact h\n· exact g h"],
    ),
    "a fact for a list of lemmas": (
        inline_have, "have h : a ≠ b := by omega\nsimp [k, h]", ["simp [k, show a ≠ b by omega]"],
    ),
    "a last argument": (defer_have, "have h : p := by\n  left\n  rfl\nexact f a h", ["apply f a\nleft\nrfl"]),
    "an inner argument": (defer_have, "have h : p := by\n  rfl\nleft\nexact ⟨h, k⟩", ["left\nrefine ⟨?_, k⟩\nrfl"]),
    "a fact that an earlier step needs": (defer_have, "have h : p := by\n  rfl\nrw [h]\nexact f h", []),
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


def test_no_line_ends_in_a_semicolon():
    line = f"have := f {'a' * 60}; dsimp only [{'b' * 5}] at this; omega"
    assert len(line) > 100
    assert wrapped(line, 0) == line


COMMENTED = {
    "into a bullet": ("have h := f\nleft\n· exact h", "left\n· exact f", "left\n· -- Why.\n  exact f"),
    "used at once": ("have h := f\nexact g h", "exact g f", "-- Why.\nexact g f"),
    "two are deleted": ("have h := f\n-- Too.\nhave k := f\n-- Mine.\nrfl", "rfl", "-- Mine.\nrfl"),
    "merged steps": ("rw [a]\n-- Too.\nrw [b]", "rw [a, b]", "-- Why.\n-- Too.\nrw [a, b]"),
    "a restated goal": ("show p\nomega", "omega", "-- Why.\nomega"),
    "a step is put before it": (
        "split\n· left; rfl\n· left; simp", "left\nsplit\n· rfl\n· simp", "left\n-- Why.\nsplit\n· rfl\n· simp",
    ),
    "too long to lose": ("have h := f /- A\n  long\n  one. -/\nrfl", "rfl", None),
}  # fmt: skip


@pytest.mark.parametrize(("old", "new", "placed"), COMMENTED.values(), ids=COMMENTED)
def test_a_comment_stays_with_its_step(old, new, placed):
    assert with_comments_placed("-- Why.\n", Tail(old, 0), new) == placed
