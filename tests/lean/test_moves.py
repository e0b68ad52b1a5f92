"""What each move proposes, and that Lean accepts it. All cases share one Lean process."""

import contextlib
import json
from textwrap import indent

import pytest

from lean_engine.passes.search.closers import Arguments, heavy_closers, light_closers
from lean_engine.passes.search.comments import with_comments_placed
from lean_engine.passes.search.moves.branches import hoist_step, merge_branches, share_proof
from lean_engine.passes.search.moves.deletion import delete_step, drop_classical
from lean_engine.passes.search.moves.haves import (
    bind_in_have,
    defer_have,
    drop_have_type,
    inline_have,
    pass_have,
    rewrite_have,
    splice_have,
    unwrap_have,
)
from lean_engine.passes.search.moves.holes import fill_holes, fill_some_holes, merge_refines
from lean_engine.passes.search.moves.patterns import intro_to_fun, merge_intros, merge_patterns
from lean_engine.passes.search.moves.rewrites import finish_rewrite, merge_rewrites, shorten_calc
from lean_engine.passes.search.style import is_more_brittle, tightened
from lean_engine.passes.search.sweep import Sweep
from lean_engine.passes.search.tail import Tail
from lean_engine.passes.search.trials import Notes, Trials
from lean_engine.probe.process import Probe, compiled_probe
from lean_engine.probe.session import Session
from lean_engine.syntax.kinds import BLOCK
from lean_engine.syntax.layout import one_line, without_items
from lean_engine.syntax.tree import copied, graft, identifiers
from tests.projects import toolchain

PRELUDE = [
    "opaque P : Nat → Prop",
    "opaque f : Nat → Nat",
    "inductive T | a (n : Nat) | b | c (n : Nat)",
    "inductive Either (p : Prop) : Prop | a (h : p) | b (h : False) | c {n : Nat} (h : p)",
    "def count : List Nat → Nat | [] => 0 | _ :: t => count t + 1",
    "def plus (x y : Nat) := x + y",
    "axiom up {n} (h : P n) : P (n + 1)",
    "axiom both {m n} : P m → P n → P (m + n)",
    "axiom three : P 0 ∨ P 1 → P 2 → P 3 ∨ P 4 → P 5",
    "axiom f0 : f 0 = 1",
    "axiom f1 : f 1 = 2",
    "axiom f_pos (n) : 0 < f n",
    "axiom P_iff : (∃ n, P n) ↔ P 9",
    'notation "⟪" x ", " y "⟫" => And.intro x y',
    'notation "⟬" x ", " y "⟭" => plus x y',
]

# The move, a statement, its proof, and what the move proposes for that.
CASES = {
    "all branches alike": (
        merge_branches, "(t) : ∀ k, count t + k = t.length + k",
        "induction t with\n| nil => simp [count]\n| cons a t ih =>\n  simp [count, Nat.add_assoc, ih]",
        ["induction t <;> simp [count, Nat.add_assoc, *]", "induction t <;> simp_all [count, Nat.add_assoc]"],
    ),
    "equal bullets": (merge_branches, "(h : P 0) : P 0 ∧ P 0", "constructor\n· exact h\n· exact h", ["constructor <;> exact h"]),
    "a few cases are named in place": (
        merge_branches, "(t : T) (h : t = .b) (p : P 0) : P 0 ∨ P 1",
        "cases t with\n| a x => cases h\n| b =>\n  left\n  exact p\n| @c y => cases h",
        ["cases t with\n| a | c => cases h\n| b =>\n  left\n  exact p"],
    ),
    "a name of the branch's own": (merge_branches, "(t : P 0 ∨ P 0) : P 0", "cases t with\n| inl h => exact h\n| inr h => exact h", []),
    "a branch's name that is shadowed": (
        merge_branches, "(t : P 0 ∨ P 1) : P 2 → P 2", "cases t with\n| inl h => exact fun h => h\n| inr h => exact fun h => h",
        ["cases t <;> exact fun h => h"],
    ),
    "a branch with a comment": (merge_branches, ": 1 < 2 ∧ 2 < 3", "constructor\n· -- Why.\n  omega\n· omega", []),
    "a step after the branches": (merge_branches, ": 1 < 2 ∧ 2 < 3 ∧ 1 = 1", "refine ⟨?_, ?_, ?_⟩\n· omega\n· omega\nrfl", []),
    "cases by name": (
        merge_branches, "(h : Either (P 0)) : P 0", "cases h\ncase a => grind\ncase b x => exact x.elim\ncase c y => grind",
        ["cases h\ncase a | c => grind\ncase b x => exact x.elim"] * 2,
    ),
    "custom brackets in shared lists": (
        merge_branches, "(x : Nat) : ⟬x, 1⟭ = x + 1 ∧ ⟬x, 2⟭ = x + 2",
        "constructor\n· simp [Eq.refl ⟬x, 1⟭, plus.eq_1 ⟬x, 1⟭, plus]\n· simp [plus.eq_1 ⟬x, 2⟭, plus]",
        ["constructor <;> simp [Eq.refl ⟬x, 1⟭, plus.eq_1 ⟬x, 1⟭, plus, plus.eq_1 ⟬x, 2⟭]"],
    ),
    "the last bullets": (
        share_proof, ": 0 = 0 ∧ (1 = 1 ∨ P 1) ∧ (2 = 2 ∨ P 2)", "refine ⟨?_, ?_, ?_⟩\n· rfl\n· left; rfl\n· left; rfl",
        ["refine ⟨?_, ?_, ?_⟩\n· rfl\nall_goals left; rfl"],
    ),
    "bullets that are not the last": (
        share_proof, ": (1 = 1 ∨ P 1) ∧ (2 = 2 ∨ P 2) ∧ 0 = 0", "refine ⟨?_, ?_, ?_⟩\n· left; rfl\n· left; rfl\n· rfl", [],
    ),
    "an intro before an induction": (
        hoist_step, "(t : Nat) (p : ∀ k, P k) : ∀ k, P (k + t)",
        "induction t with\n| zero =>\n  intro k\n  exact p k\n| succ t ih =>\n  intro k\n  exact up (ih k)",
        ["intro k\ninduction t generalizing k with\n| zero =>\n  exact p k\n| succ t ih =>\n  exact up (ih k)"],
    ),
    "a repeated have": (
        hoist_step, "(p : P 0) : (P 1 ∨ P 7) ∧ P 2 ∧ 0 = 0",
        "refine ⟨?_, ?_, ?_⟩\n· left\n  have h := up p\n  exact h\n· have h := up p\n  exact up h\n· rfl",
        ["have h := up p\nrefine ⟨?_, ?_, ?_⟩\n· left\n  exact h\n· exact up h\n· rfl"],
    ),
    "a repeated have of several lines": (
        hoist_step, "(p : P 0) : P 1 ∧ P 2",
        "constructor\n· have h : P 1 := by\n    exact up p\n  exact h\n· have h : P 1 := by\n    exact up p\n  exact up h",
        ["have h : P 1 := by\n  exact up p\nconstructor\n· exact h\n· exact up h"],
    ),
    "a have under its comment": (
        hoist_step, "(p : P 0) : P 1 ∧ P 2", "constructor\n· -- Why.\n  have h := up p\n  exact h\n· have h := up p\n  exact up h", [],
    ),
    "haves that only look alike": (
        hoist_step, "(p : P 0) : P 1 ∧ (P 4 → P 5)", "constructor\n· have h := up p\n  exact h\n· intro p\n  have h := up p\n  exact h", [],
    ),
    "a step before a semicolon": (delete_step, "(x : Nat) (h : P 0) : x < x + 1 ∨ P 1", "clear h ; left\nomega", ["left\nomega"]),
    "a semicolon within a step": (delete_step, ": 1 < 2", "have h : True := by skip; simp\nomega", ["omega"]),
    "a have that is used": (delete_step, "(p : P 0) : P 1", "have h := up p\nexact h", []),
    "a pattern that is used": (delete_step, "(p : P 0 ∧ P 1) : P 1", "obtain ⟨a, b⟩ := p\nexact b", []),
    "a have that is shadowed": (delete_step, "(p : P 0) : P 3 → P 3", "have h := up p\nintro h\nexact h", ["intro h\nexact h"]),
    "a have that only a named argument spells": (delete_step, "(p : P 0) : P 1", "have h := f0\nexact up (h := p)", ["exact up (h := p)"]),
    "a have that repeats a hypothesis": (delete_step, "(h : P 0) : P 0 ∧ P 0", "have h : P 0 := h\nexact ⟨h, h⟩", ["exact ⟨h, h⟩"]),
    "classical before all steps": (drop_classical, "(p : P 0) : P 0 ∨ P 1", "classical\n-- Why.\nleft\nexact p", ["-- Why.\nleft\nexact p"]),
    "classical on one line": (drop_classical, "(p : P 0) : P 0 ∨ P 1", "classical left\nexact p", ["left\nexact p"]),
    "a last step with no goal": (delete_step, "(p : P 0) : P 0", "exact p\ndone", ["exact p"]),
    "a have that is the goal": (unwrap_have, ": 1 = 1 ∨ P 0", "have h : 1 = 1 ∨ P 0 := by\n  left\n  rfl\nexact h", ["left\nrfl"]),
    "a term that is the goal": (unwrap_have, "(p : P 0) : P 1", "have h : P 1 :=\n  up p\nexact h", ["exact up p"]),
    "a specialized hypothesis": (inline_have, "(h : ∀ n, P n) : P 1", "specialize h 0\nexact up h", ["exact up (h 0)"]),
    "a term for cases": (
        inline_have, "(x : Nat) : True", "have t := f x\ncases t with\n| _ => trivial", ["cases f x with\n| _ => trivial"],
    ),
    "a function that is applied": (inline_have, "(p : P 1) : P 2", "have h := @both 1 1 p\nexact h p", ["exact @both 1 1 p p"]),
    "a field": (inline_have, "(x : Nat) : 1 + x = x + 1", "have h := Nat.add_comm x 1\nexact h.symm", ["exact (Nat.add_comm x 1).symm"]),
    "a substitution": (inline_have, "(x : Nat) (p : P (x + 1)) : P (1 + x)", "have h := Nat.add_comm x 1\nexact h ▸ p", ["exact Nat.add_comm x 1 ▸ p"]),
    "an item of another tactic's list": (
        inline_have, "(x : Nat) : 0 < f x", "have h := f_pos x\nsolve_by_elim only [h]", ["solve_by_elim only [f_pos x]"],
    ),
    "a list within a list": (inline_have, ": P 0 ∨ f 0 ≠ 0", "have h : 0 < f 0 := by simp [f0]\nsimp [Nat.ne_of_gt h]", []),
    "parallel haves": (inline_have, "(p : P 0) (q : P 1) : P 3", "have a := up p\nhave b := up q\nexact both a b", ["exact both (up p) (up q)"]),
    "a have whose parallel has to stay": (inline_have, "(p : P 0) (q : P 1) : P 5", "have a := up p\nhave b := up q\nexact both (both a b) b", []),
    "a long projection": (inline_have, "(p : P 0 ∧ P 1 ∧ P 2 ∧ P 3) : P 4", "have h : P 3 := p.2.2.2\nexact up h", []),
    "an equation that is turned twice": (inline_have, ": f 0 = 1", "have h := f0.symm\nrw [← h]", []),
    "tactics after using": (inline_have, "(x : Nat) (k : 1 < x) : ¬ x = 0", "have h : x ≠ 0 := by omega\nsimpa using h", []),
    "a fact for a list of lemmas": (
        inline_have, "(x : Nat) (k : 1 < x) : x ≠ 0 ∨ P 0", "have h : x ≠ 0 := by omega\nsimp [h]", [],
    ),
    "a hypothesis that is rewritten": (inline_have, "(p : P 0) : P 1", "have h := up p\nrw [Nat.zero_add] at h\nassumption", []),
    "the name of an argument": (inline_have, "(p : P 0) : P 1", "have h := f_pos 0\nexact up (h := p)", []),
    "the name and value of an argument": (inline_have, "(p : P 0) : P 2", "have h := up p\nexact up (h := h)", ["exact up (h := up p)"]),
    "the name of a field": (
        inline_have, "(p : P 0) : P 1 ∧ P 0", "have left := up p\nexact { left := left, right := p }", ["exact { left := up p, right := p }"],
    ),
    "a use before the name is shadowed": (
        inline_have, "(p : P 0) : P 1 ∧ (P 5 → P 6)", "have h := up p\nexact ⟨h, fun h => up h⟩", ["exact ⟨up p, fun h => up h⟩"],
    ),
    "a use after the name is shadowed": (inline_have, "(p : P 0) : P 5 → P 6", "have h := up p\nintro h\nexact up h", []),
    "one this after another": (
        inline_have, "(p : P 0) : P 2", "have := up p\nhave := up this\nexact this", ["have := up (up p)\nexact this"],
    ),
    "a use after subst has copied the hypothesis": (
        inline_have, "(x : Nat) (e : x = 0) (p : P x) : P 2", "have h := up p\nsubst e\nexact up h", ["subst e\nexact up (up p)"],
    ),
    "custom brackets need no parentheses": (inline_have, "(p : P 0) : P 0", "have h := ⟪p, p⟫\nexact And.left h", ["exact And.left ⟪p, p⟫"]),
    "a last argument": (
        defer_have, ": (1 = 1 ∨ P 0) ∨ P 1", "have h : 1 = 1 ∨ P 0 := by\n  left\n  rfl\nexact Or.inl h", ["apply Or.inl\nleft\nrfl"],
    ),
    "an inner argument": (
        defer_have, "(k : P 0) : (1 = 1 ∧ P 0) ∨ P 1", "have h : 1 = 1 := by\n  rfl\nleft\nexact ⟨h, k⟩", ["left\nrefine ⟨?_, k⟩\nrfl"],
    ),
    "the whole closing term": (defer_have, ": (1 = 1 ∨ P 0) ∨ P 1", "have h : 1 = 1 ∨ P 0 := by\n  left\n  rfl\nleft\nexact h", ["left\nleft\nrfl"]),
    "an argument after a block": (
        defer_have, ": 0 < 1 ∧ 1 = 1", "have h : 1 = 1 := by\n  rfl\nexact And.intro (by omega) h", ["apply And.intro (by omega)\nrfl"],
    ),
    "a fact that an earlier step needs": (
        defer_have, ": f 0 = f 0 ∧ 1 = f 0", "have h : f 0 = 1 := by\n  exact f0\nrw (occs := [1, 2]) [h]\nexact ⟨rfl, h.symm⟩", [],
    ),
    "a fact for grind": (pass_have, "(x : Nat) : f x ≠ 0 ∨ P 0", "have h := f_pos x\nleft\ngrind [f0]", ["left\ngrind [f_pos x, f0]"]),
    "a fact that is named too": (pass_have, "(x : Nat) : f x ≠ 0", "have h := f_pos x\nrw [Nat.pos_iff_ne_zero] at h\ngrind", []),
    "a fact that is rewritten into the goal": (
        rewrite_have, "(p : ∀ n, P (f n)) : P 1", "have h := p 0\nrwa [f0] at h", ["simpa only [f0] using p 0"],
    ),
    "a fact that only repeats lemmas": (
        splice_have, "(l : f (f 0) = 3) : P 0 ∨ P 1", "have h : f (f 0) = 2 := by\n  rw [f0, f1]\nleft\nsimp [h] at l", ["left\nsimp [f0, f1] at l"],
    ),
    "a fact outside the list before it": (splice_have, ": f (f 0) = 2", "have h : 2 = 2 := rfl\nrw [f0]\nexact f1.trans h", []),
    "a have that starts with intro": (
        bind_in_have, ": True", "have h : ∀ i j : Nat,\n    i < j → 0 < j := by\n  intro i j lt\n  omega\ntrivial",
        ["have h (i j : Nat) (lt : i < j) : 0 < j := by\n  omega\ntrivial"],
    ),
    "a premise with custom brackets": (
        bind_in_have, ": True", "have h : ⟬1, 2⟭ = 4 → 0 < 1 := by\n  intro e\n  omega\ntrivial", ["have h (e : ⟬1, 2⟭ = 4) : 0 < 1 := by\n  omega\ntrivial"],
    ),
    "a premise without a name": (
        bind_in_have, ": True", "have h : ∀ (i : Nat) (_ : 1 < i), 0 < i := by\n  intro i _\n  omega\ntrivial",
        ["have h (i : Nat) (_ : 1 < i) : 0 < i := by\n  omega\ntrivial"],
    ),
    "an intro under other names": (bind_in_have, ": True", "have h : ∀ i, i < i + 1 := by\n  intro j\n  omega\ntrivial", []),
    "a type that the term gives": (drop_have_type, ": f 3 ≠ 0", "have h : 0 < f 3 :=\n  f_pos 3\nomega", ["have h := f_pos 3\nomega"]),
    "a type that a tactic needs": (drop_have_type, ": True", "have h : 0 < 1 := by omega\ntrivial", []),
    "two rewrites": (merge_rewrites, ": f (f 0) = 2", "rw [f0]\nrw [f1]", ["rw [f0, f1]"]),
    "rewrites in two places": (merge_rewrites, "(h : P (f 0)) : f 1 = 2", "rw [f0] at h\nrw [f1]", []),
    "an unfold before a simp": (merge_rewrites, ": plus (f 0) 0 = 1", "unfold plus\nsimp [f0]", ["simp [plus, f0]"]),
    "commas within custom brackets": (
        merge_rewrites, "(x : Nat) (e : ∀ n, f n = n) : f ⟬x, 1⟭ + f ⟬x, 2⟭ = ⟬x, 1⟭ + ⟬x, 2⟭",
        "simp only [e ⟬x, 1⟭]\nsimp only [e ⟬x, 2⟭]", ["simp only [e ⟬x, 1⟭, e ⟬x, 2⟭]"],
    ),
    "commas within a quantifier": (
        merge_rewrites, ": P 9 ∧ f 0 = 1 ↔ ∃ n, P n", "simp only [show ∀ p : Prop, p ∧ True ↔ p by simp, P_iff]\nsimp [P_iff, show ∀ p : Prop, f 0 = 1 from fun _ => f0, f0]",
        ["simp [show ∀ p : Prop, p ∧ True ↔ p by simp, P_iff, show ∀ p : Prop, f 0 = 1 from fun _ => f0, f0]"],
    ),
    "a rewrite and a hypothesis": (
        finish_rewrite, "(h : P 1) : P (f 0)", "rw [f0]\nexact h", ["rwa [f0]", "rw [f0, h]", "simpa only [f0] using h"],
    ),
    "two links of a chain": (
        shorten_calc, ": f (f 0) + 0 = 2", "calc f (f 0) + 0 = f (f 0) := rfl\n  _ = f 1 := by rw [f0]\n  _ = 2 := by rw [f1]",
        ["calc f (f 0) + 0 = f (f 0) := rfl\n  _ = 2 := by rw [f0, f1]"],
    ),
    "two intros": (merge_intros, ": P 0 → P 1 ∧ P 2 → P 1", "intro _\nrintro ⟨a, -⟩\nexact a", ["rintro _ ⟨a, -⟩\nexact a"]),
    "a function that is only applied": (
        intro_to_fun, ": P 1 → P 2 → P 3", "intro a b\nexact @both 1 2 a b", ["exact @both 1 2", "exact fun a b => @both 1 2 a b"],
    ),
    "an argument that is used twice": (intro_to_fun, ": P 1 → P 2", "intro a\nexact both a a", ["exact fun a => both a a"]),
    "a pattern that `fun` lacks": (intro_to_fun, ": P 0 ∨ False → P 1", "rintro (a | ⟨⟨⟩⟩)\nexact up a", []),
    "an intro that is substituted": (merge_patterns, ": ∀ a, a = 1 → P 0 → f a = f 1", "intro a h b\nsubst h\nrfl", ["rintro a rfl b\nrfl", "rintro a h rfl\nrfl", "rintro rfl h b\nrfl"]),
    "a component that is substituted": (
        merge_patterns, "(x : Nat) (p : P 0 ∧ x = 1) : f x = f 1", "obtain ⟨a, h⟩ := p\nsubst h\nrfl", ["obtain ⟨a, rfl⟩ := p\nrfl", "obtain ⟨rfl, h⟩ := p\nrfl"],
    ),
    "a have that is taken apart": (
        merge_patterns, "(p : P 9) : 1 = 1", "have h := P_iff.mpr p\nrcases h with ⟨a, b⟩\nrfl", ["obtain ⟨a, b⟩ := P_iff.mpr p\nrfl"],
    ),
    "two components that are substituted": (
        merge_patterns, "(x y : Nat) (p : x = 1 ∧ y = 1) : x = y", "have ⟨a, b⟩ := p\nsubst a b; rfl", ["obtain ⟨rfl, rfl⟩ := p; rfl"],
    ),
    "a component that is taken apart later": (
        merge_patterns, "(p : ∃ m n, P (m + n)) : 1 = 1 ∨ P 0", "rcases p with ⟨a, h⟩\nleft\nreplace ⟨b, h⟩ := h\nrfl",
        ["rcases p with ⟨a, ⟨b, h⟩⟩\nleft\nrfl"],
    ),
    "a component that is used first": (merge_patterns, "(x : Nat) : x + 0 = 1 → f x = f 1", "intro h\nsimp at h\nsubst h\nrfl", []),
    "another hypothesis of that name is taken apart": (
        merge_patterns, "(p : P 0 ∧ P 1) : P 2 → P 0", "intro h\nhave h := p\nobtain ⟨a, b⟩ := h\nexact a", [],
    ),
    "a rewrite before a pattern": (
        merge_patterns, "(h : P 9) : ∃ n, P n", "rw [← P_iff] at h\nrcases h with ⟨a, b⟩\nexact ⟨a, b⟩",
        ["obtain ⟨a, b⟩ := P_iff.mpr h\nexact ⟨a, b⟩"],
    ),
    "a witness": (fill_holes, "(h : P 0) : ∃ n, P (n + 1)", "exists 0\nexact up h", ["exact ⟨0, up h⟩"]),
    "a hole in custom brackets": (fill_holes, "(h : P 0) : P 1 ∧ P 0", "refine ⟪?_, h⟫\nexact up h", ["exact ⟪up h, h⟫"]),
    "one goal is left": (
        fill_some_holes, "(h : P 0) : P 0 ∧ (0 < 1 ∨ P 1)", "constructor\n· exact h\n· left\n  omega", ["refine ⟨h, ?_⟩\nleft\nomega"],
    ),
    "two goals are left": (
        fill_some_holes, "(h : P 1) (k : P 3) : P 5", "refine three ?_ ?_ ?_\n· right; exact h\n· exact up h\n· left; exact k",
        ["refine three ?_ (up h) ?_\n· right; exact h\n· left; exact k"],
    ),
    "nested pairs": (merge_refines, ": ∃ a b, a + b = 3", "refine ⟨1, ?_⟩\nrefine ⟨2, ?_⟩\nrfl", ["refine ⟨1, 2, ?_⟩\nrfl"]),
    "an intro in a hole": (merge_refines, ": (P 0 → P 1) ∨ P 2", "left\nintro h\nexact up h", ["refine Or.inl (fun h => ?_)\nexact up h"]),
}  # fmt: skip


@pytest.fixture(scope="module")
def lean(tmp_path_factory):
    folder = tmp_path_factory.mktemp("moves")
    setup = {"name": "Lib", "isModule": False, "importArts": {}, "dynlibs": [], "plugins": [], "options": {}}  # fmt: skip
    (folder / "setup.json").write_text(json.dumps(setup))
    (folder / "Lib.lean").write_text("")
    probe = Probe(compiled_probe(toolchain()), folder, toolchain().environment())
    with contextlib.closing(probe):
        session = Session(probe, folder / "Lib.lean", folder / "setup.json")
        for command in PRELUDE:
            session.move_past(accepted(session, command))
        yield session


def theorem(statement, proof):
    return f"theorem t {statement} := by\n{indent(proof, '  ')}"


def accepted(lean, text):
    command = lean.elaborate(text)
    assert not command.errors
    return command


def tail_of(lean, statement, proof):
    command = accepted(lean, theorem(statement, proof))
    block = lean.resolve(command).tree.find(BLOCK)[0]
    return Tail.of(block, in_scope=command.outline.blocks[0].steps[0].locals)


@pytest.fixture(scope="module")
def parse(lean):
    """Tactics, which need not make sense."""
    command = accepted(lean, theorem(": True", "trivial"))
    return lambda text: lean.parse_tactics(command, command.outline.blocks[0].steps[0], text)


@pytest.mark.parametrize(("move", "statement", "proof", "expected"), CASES.values(), ids=CASES)
def test_a_move_proposes_a_proof(lean, move, statement, proof, expected):
    proposals = [text.replace("\n  ", "\n") for text in move(tail_of(lean, statement, proof))]

    assert proposals == expected
    if proposals:
        assert [] in [lean.elaborate(theorem(statement, text)).errors for text in proposals]


def bindings(tree):
    """Each local name, with the number of its binder."""
    names = [name for name in identifiers(tree) if name.local]
    binders = [name.local for name in names if name.is_binder]
    return " ".join(f"{name.local.name}{binders.index(name.local)}" for name in names)


@pytest.mark.parametrize(
    ("statement", "proof", "expected"),
    [
        ("(h : P 0) : P 1 ∧ (P 2 → P 2) ∧ P 0", "exact ⟨up (h := h), fun h => h, h⟩", "t0 h1 h1 h2 h2 h1"),
        ("(h : P (f 0)) : P 1", "rw [f0] at h\nexact h", "t0 h1 h1 h1"),
        ("(h : P 0 ∨ P 0) : P 0", "cases h with\n| inl h => exact h\n| inr h => exact h", "t0 h1 h1 h2 h2 h3 h3"),
        ("(h : P 0) : ∀ x, P x ∧ x = 1 → P 1", "rintro x ⟨h, rfl⟩\nexact h", "t0 h1 x2 x2 x2 x3 h4 h4"),
        ("(p : Prop) (h : p) : p", "suffices p from this\nexact h", "t0 p1 h2 p1 p1 this3 p1 this3 h2"),
        ("(h : P 0) : P 0 ∧ (P 1 → P 1)", "refine ⟨?a, ?b⟩\ncase b => intro h; exact h\nexact h", "t0 h1 h2 h2 h1"),
    ],
)  # fmt: skip
def test_each_use_knows_its_binder(lean, statement, proof, expected):
    assert bindings(lean.resolve(accepted(lean, theorem(statement, proof))).tree) == expected


@pytest.mark.parametrize(
    ("proof", "term"),
    [
        (
            "have h := up p\nhave k := up (h := h)\nhave h := up k\nexact ⟨h, fun k => up (h := k)⟩",
            "⟨up (up (h := up p)), fun k => up (h := k)⟩",
        ),
        (
            "have h := up p\nhave k := @up 5\nexact ⟨by apply up (up h), k⟩",
            "⟨by apply up (up (up p)), up⟩",
        ),
    ],
    ids=["names that are spelled alike", "a block within a term"],
)
def test_binders_are_known_in_what_a_sweep_has_already_edited(lean, proof, term):
    """Each inlining reads the result of the one before, which was never elaborated as a whole."""
    statement = "(p : P 0) : P 3 ∧ (P 5 → P 6)"
    trials = Trials(lean, accepted(lean, theorem(statement, proof)), Notes(unit=32), lambda _: True)

    result = Sweep(trials, "again", 0).run()[-1].text

    assert result == f"theorem t {statement} := {term}"
    accepted(lean, result)


@pytest.mark.parametrize("new", ["exact ⟨up p, p⟩", "-- Both.\n    constructor\n    · exact up p\n    · exact p"])  # fmt: skip
def test_a_grafted_block_gives_the_tree_that_lean_reads(lean, parse, new):
    old = "have h := up p\n    exact ⟨h, p⟩"
    text = f"theorem t (p : P 0) : (P 1 ∧ P 0) ∧ P 0 := by\n  constructor\n  · {old}\n  · exact p"
    tree = lean.resolve(accepted(lean, text)).tree
    edited = text.replace(old, new)

    result = copied(tree)
    graft(result.find(BLOCK)[1].children, parse(f"    {new}"), edited)

    def layout(root):
        return [(node.kind, node.start, node.text, node.parent is None) for node in root.walk()]

    assert layout(result) == layout(lean.parse_command(edited))
    assert bindings(result) == "t0 p1 p1"
    assert layout(tree) == layout(lean.parse_command(text))


def test_a_closer_gets_whole_items_that_are_in_scope(lean):
    statement = "(x : Nat) (e : ∀ n, f n = n) (h : P 0) : x = 1 → f ⟬x, 1⟭ = 2"
    tail = tail_of(lean, statement, "intro h\nrw [e ⟬x, 1⟭, h]\nunfold plus\nrfl")

    assert Arguments.of(tail, []).items == ("e ⟬x, 1⟭", "plus")
    tail = tail_of(lean, "(a b : Nat) (e : T.a a = .a b) : f b = f a", "injection e with h\nrw [h]")
    assert Arguments.of(tail, []).items == ()


@pytest.mark.parametrize(
    ("statement", "proof", "expected"),
    [
        (": f (f 0) = 2", "rw [f0]\nrw [f1]", "rw [f0, f1]"),
        ("(p : P 1) : P (f 0)", "rw [f0]\nexact p", "simpa [f0] using p"),
        (": f 0 + 0 = 1", "rw [Nat.add_zero]\nrw [f0]", "simp [f0]"),
        (": 2 = f 1 + 0", "rw [<- f1]\nrfl", "simp [← f1]"),
        ("(b : Bool) : (b && b) = b", "cases b with\n| false => rfl\n| true => rfl", "cases b <;> rfl"),
        ("(t) : count t = t.length", "induction t with\n| nil => rfl\n| cons a t ih => simp [count, ih]", "induction t <;> grind [count]"),
        ("(t) : count t = t.length", "induction t with\n| nil => rfl\n| cons a t ih => exact congrArg (· + 1) ih", "fun_induction count <;> grind [count, List.length]"),
        ("(x : Nat) : plus x 1 = plus 1 x", "apply Eq.symm\nexact Nat.add_comm 1 x", "grind [plus]"),
        (": 12 % 5 ∈ [1, 2]", "right\nleft", "decide"),
    ],
)  # fmt: skip
def test_a_closer_is_made_from_what_the_tail_used(lean, statement, proof, expected):
    tail = tail_of(lean, statement, proof)
    arguments = Arguments.of(tail, accepted(lean, theorem(statement, proof)).outline.mentions)

    closers = [*light_closers(tail, arguments), *heavy_closers(tail, arguments, lambda _: True)]

    assert expected in [closer.text for closer in closers]
    accepted(lean, theorem(statement, expected))


@pytest.mark.parametrize(
    ("new", "is_brittle"),
    [("simp [a]\nexact h", True), ("simp only [a]\nexact h", False), ("simp [a] at h\nexact h", False), ("simp [a]\nomega", False)],
)  # fmt: skip
def test_no_rigid_step_is_put_after_a_bare_simp(parse, new, is_brittle):
    old = Tail.of(parse("rw [a]\nrw [b]\nexact h"))
    assert is_more_brittle(old, parse(new).parts) == is_brittle


@pytest.mark.parametrize(
    ("unused", "after"),
    [("a", "simp [b,\n  c] at h"), ("c", "simp [a, b] at h"), ("bc", "simp [a] at h"), ("abc", "simp at h")],
)  # fmt: skip
def test_unused_arguments_go_with_their_punctuation(parse, unused, after):
    text = "simp [a, b,\n  c] at h"
    spans = [(text.index(name), text.index(name) + 1) for name in unused]
    assert without_items(parse(text), spans) == after


@pytest.mark.parametrize(
    ("text", "flat"),
    [
        ("exact g ⟪by simp,\n  b⟫", "exact g ⟪by simp, b⟫"),
        ("exact g (by\n  left\n  rfl)", None),
        ("exact g -- Why.\n  b", None),
        ('exact g "a\n  b"', None),
        ("exact { a := 1\n        b := 2 }", None),
        ("exact { a := 1,\n        b := 2 }", "exact { a := 1, b := 2 }"),
        ("exact by { left\n           rfl }", None),
    ],
)
def test_lines_are_joined_only_if_the_meaning_stays(parse, text, flat):
    assert one_line(parse(text)) == flat


@pytest.mark.parametrize(
    ("proof", "tight"),
    [
        ("exact g a\n  b", ":=\n  g a\n    b"),
        ("exact g a", ":= g a"),
        ("exact g (by\n  omega)", ":=\n  g (by\n    omega)"),
        ("omega", ":= by omega"),
        ("-- Why.\nomega", ":= by\n  -- Why.\n  omega"),
    ],
)
def test_a_short_block_moves_up(lean, proof, tight):
    tree = lean.parse_command(theorem(": p", proof))
    assert tightened(tree.find(BLOCK)[0]) == f"theorem t : p {tight}"


COMMENTED = {
    "into a bullet": ("have h := f\nleft\n· exact h", "left\n· exact f", "left\n· -- Why.\n  exact f"),
    "used at once": ("have h := f\nexact g h", "exact g f", "-- Why.\nexact g f"),
    "used by a step with a comment": ("have h := f\n-- Mine.\nexact h", "-- Mine.\nexact f", "-- Why.\n-- Mine.\nexact f"),
    "used later by a step with a comment": (
        "have h := f\nleft\n-- Mine.\nexact h", "left\n-- Mine.\nexact f", "left\n-- Why.\n-- Mine.\nexact f",
    ),
    "two are deleted": ("have h := f\n-- Too.\nhave k := f\n-- Mine.\nrfl", "rfl", "-- Mine.\nrfl"),
    "merged steps": ("rw [a]\n-- Too.\nrw [b]", "rw [a, b]", "-- Why.\n-- Too.\nrw [a, b]"),
    "a restated goal": ("show p\nomega", "omega", "-- Why.\nomega"),
    "a step is put before it": (
        "split\n· left; rfl\n· left; simp", "left\nsplit\n· rfl\n· simp", "left\n-- Why.\nsplit\n· rfl\n· simp",
    ),
    "too long to lose": ("have h := f /- A\n  long\n  one. -/\nrfl", "rfl", "-- Why.\n/- A\n  long\n  one. -/\nrfl"),
}  # fmt: skip


@pytest.mark.parametrize(("old", "new", "placed"), COMMENTED.values(), ids=COMMENTED)
def test_a_comment_stays_with_its_step(parse, old, new, placed):
    assert with_comments_placed("-- Why.\n", Tail.of(parse(old)), parse(new)) == placed
