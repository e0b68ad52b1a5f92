"""Arms, patterns, inferred arguments and long proofs. All cases share one Lean process."""

from dataclasses import replace

import pytest

from lean_engine.passes.search.axiom_limits import AxiomLimit
from lean_engine.passes.search.bounds import Bounds
from lean_engine.passes.search.moves import BRANCH_MOVES, MOVES, TRIMS
from lean_engine.passes.search.moves.arms import drop_arms, merge_arms
from lean_engine.passes.search.moves.branches import merge_branches, share_proof
from lean_engine.passes.search.moves.cases import (
    cases_to_pattern,
    fold_into_pattern,
    join_only_case,
    map_disjunction,
)
from lean_engine.passes.search.moves.deferring import defer_haves
from lean_engine.passes.search.moves.deletion import delete_step
from lean_engine.passes.search.moves.inferred import (
    drop_arguments,
    drop_implicit_arguments,
    drop_types,
)
from lean_engine.passes.search.moves.patterns import merge_patterns, merge_substs, shorten_pattern
from lean_engine.passes.search.moves.restating import merge_locations, use_hypothesis
from lean_engine.passes.search.proof_search import ProofSearch
from lean_engine.passes.search.shortening import ShortenProofs
from lean_engine.passes.search.trials import Notes
from lean_engine.syntax.source import measure
from tests.benches import Built
from tests.lean import test_moves
from tests.lean.test_moves import accepted, tail_of, theorem

session = test_moves.lean

PRELUDE = [
    "inductive W | a | b | c | d | e (n : Nat)",
    "axiom up' (n : Nat) (h : P n) : P (n + 1)",
    "axiom any (a b c : Nat) : P (a * b * c)",
    "axiom down (n : Nat) : f (n + 1) = f n",
    "axiom long (a b c : Nat) (h : P (a + b + c)) : P (c + b + a)",
    "axiom forget {m n} : P m → P n → P 0",
    "axiom all5 : ∃ n, P n ∧ P 1 ∧ P 2 ∧ P 3",
]
A, B, C = (f"{letter}_number_that_has_quite_a_long_name" for letter in "abc")

# The move, a statement, its proof, and the first proposal of the move that Lean accepts.
CASES = {
    "alternatives that differ in their names": (
        merge_arms, "(t : Either (P 0)) : P 0 ∨ P 1",
        "cases t with\n| a h =>\n  left\n  exact h\n| b h => cases h\n| @c n k =>\n  left\n  exact k",
        "cases t with\n| a h | @c _ h =>\n  left\n  exact h\n| b h => cases h",
    ),
    "alternatives that use different fields": (
        merge_arms, "(t : (P 0 ∧ P 1) ∨ (P 0 ∧ P 1)) (h : P 0) : P 0",
        "match t with\n| .inl ⟨h, k⟩ => exact h\n| .inr ⟨k, j⟩ => exact h", None,
    ),
    "many alternatives": (
        merge_arms, "(w : W) (p : ∀ n, P n) : P 1",
        "cases w with\n| e n => exact p _\n" + "\n".join(f"| {case} => exact up (p 0)" for case in "abcd"),
        "cases w with\n| e n => exact p _\n| _ => exact up (p 0)",
    ),
    "cases by name": (
        merge_arms, "(t : T) (p : P 0) : P 1", "cases t\ncase a n => exact up p\ncase b => exact @up 0 p\ncase c m => exact up p",
        "cases t\ncase a | c => exact up p\ncase b => exact @up 0 p",
    ),
    "a tactic match": (
        merge_arms, "(t : T) (p : ∀ n, P n) : ∃ n, P n", "match t with\n| .a n => exact ⟨n, p n⟩\n| .b => exact ⟨0, p 0⟩\n| .c m => exact ⟨m, p m⟩",
        "match t with\n| .a n | .c n => exact ⟨n, p n⟩\n| .b => exact ⟨0, p 0⟩",
    ),
    "a function by patterns": (
        merge_arms, ": P 0 ∨ P 0 → P 1", "exact fun\n  | .inl h => up h\n  | .inr k => up k", "exact fun\n  | .inl h | .inr h => up h",
    ),
    "an arm that repeats the catch-all": (
        merge_arms, "(t : T) (p : ∀ n, P n) : ∃ n, P n", "exact match t with\n  | .b => ⟨0, p 0⟩\n  | .a n => ⟨n, p n⟩\n  | _ => ⟨0, p 0⟩",
        "exact match t with\n  | .a n => ⟨n, p n⟩\n  | _ => ⟨0, p 0⟩",
    ),
    "an arm with a comment": (merge_arms, "(t : P 0 ∨ P 0) : P 0", "cases t with\n| inl h => exact h\n-- Why.\n| inr h => exact h", None),
    "impossible patterns": (
        drop_arms, "(t : T) (h : t = .b) (p : P 0) : P 0", "match t, h with\n| .a _, h => cases h\n| .b, _ => exact p\n| .c _, h => simp at h",
        "match t, h with\n| .b, _ => exact p",
    ),
    "an arm that the catch-all covers": (
        drop_arms, "(t : T) : f 0 = 1", "cases t with\n| b => exact f0\n| _ => simp [f0]", "cases t with\n| _ => simp [f0]",
    ),
    "impossible alternatives": (
        merge_branches, "(t : T) (h : t = .b) (p : P 0) : P 0", "cases t with\n  | a x => exact nomatch h\n  | b => exact p\n  | c y => cases h",
        "cases t with\n  | a | c => contradiction\n  | b => exact p",
    ),
    "blocks in braces": (merge_branches, "(h : P 0) : P 0 ∧ P 0", "constructor\n{ exact h }\n{ exact h }", "constructor <;> exact h"),
    "next with names": (
        share_proof, "(t : P 0 ∨ P 0) : P 1 ∨ P 2", "cases t\nnext h => left; exact up h\nnext k => left; exact up k",
        "cases t\nall_goals next h => left; exact up h",
    ),
    "bullets that are apart": (
        share_proof, "(t : P 0 ∨ P 1 ∨ P 0) : P 1", "rcases t with h | k | h\n· apply up\n  exact h\n· exact k\n· apply up\n  exact h",
        "rcases t with h | k | h\nall_goals try\n  apply up\n  exact h\n· exact k",
    ),
    "one constructor": (cases_to_pattern, "(h : P 0 ∧ P 1) : P 2", "cases h with\n| intro a b =>\n  apply up\n  exact b", "obtain ⟨a, b⟩ := h\napply up\nexact b"),
    "nested disjunctions": (
        cases_to_pattern, "(h : (P 0 ∨ P 1) ∨ P 1 ∧ P 2) : P 2",
        "cases h with\n| inr k =>\n  obtain ⟨a, b⟩ := k\n  exact b\n| inl k =>\n  cases k with\n  | inl a => exact up (up a)\n  | inr b => exact up b",
        "rcases h with (a | b) | ⟨a, b⟩\n· exact up (up a)\n· exact up b\n· exact b",
    ),
    "nested lists": (
        cases_to_pattern, "(l : List Nat) (p : ∀ n, P n) : ∃ n, P n",
        "cases l with\n| nil => exact ⟨0, p 0⟩\n| cons a r =>\n  cases r with\n  | nil => exact ⟨a, p a⟩\n  | cons b u => exact ⟨b, p b⟩",
        "rcases l with _ | ⟨a, _ | ⟨b, u⟩⟩\n· exact ⟨0, p 0⟩\n· exact ⟨a, p a⟩\n· exact ⟨b, p b⟩",
    ),
    "lists that a recursion goes through": (
        cases_to_pattern, "(l : List Nat) : True",
        "cases l with\n| nil => trivial\n| cons a u =>\n  cases u with\n  | nil => trivial\n  | cons b v => exact t v", None,
    ),
    "constructors whose names tell something": (cases_to_pattern, "(l : List Nat) : True", "cases l with\n| nil => trivial\n| cons a t => trivial", None),
    "the only case": (
        join_only_case, "(h : Acc (· < ·) 0) (p : P 0) : P 1", "cases h with\n| intro _ k =>\n  apply up\n  exact p", "cases h with | intro _ k =>\napply up\nexact p",
    ),
    "a subst and a split in bullets": (
        fold_into_pattern, "(x : Nat) (h : x = 1 ∨ (P x ∨ False)) (p : P 1) : P x",
        "rcases h with e | k\n· subst x\n  exact p\n· rcases k with a | b\n  · exact a\n  · cases b", "rcases h with rfl | a | b\n· exact p\n· exact a\n· cases b",
    ),
    "both sides are mapped": (
        map_disjunction, "(h : P 0 ∨ P 5) : P 1 ∨ P 5", "rcases h with a | b\n· exact Or.inl (up' 0 a)\n· exact .inr b", "exact h.imp (up' 0) id",
    ),
    "a variable is substituted": (merge_patterns, "(x : Nat) (h : P 1 ∧ x = 1) : P x", "obtain ⟨p, e⟩ := h\nsubst x\nexact p", "obtain ⟨p, rfl⟩ := h\nexact p"),
    "cases on an equation": (merge_patterns, "(p : P 1) : ∀ x, x = 1 → P x", "intro x e\ncases e\nexact p", "rintro x rfl\nexact p"),
    "several substs": (merge_substs, "(x y : Nat) (a : x = 1) (b : y = 1) : x = y", "subst a\nsubst b\nrfl", "subst a b\nrfl"),
    "unused parts": (shorten_pattern, ": P 1", "obtain ⟨n, a, b, c, d⟩ := all5\nexact b", "obtain ⟨n, a, b, _⟩ := all5\nexact b"),
    "parts that are put together again": (
        shorten_pattern, ": ∃ n, P (n + 1) ∧ P 1 ∧ P 2 ∧ P 3", "obtain ⟨n, a, b, c, d⟩ := all5\nexact ⟨n, up a, b, c, d⟩",
        "obtain ⟨n, a, hrest⟩ := all5\nexact ⟨n, up a, hrest⟩",
    ),
    "a tuple that is only rebuilt": (shorten_pattern, "(h : P 0 ∧ P 1) : P 0 ∧ P 1", "rcases h with ⟨a, b⟩\nexact ⟨a, b⟩", "exact h"),
    "arguments that take a line": (
        drop_arguments, f"({A} {B} {C} : Nat) (h : P ({A} + {B} + {C})) : P ({C} + {B} + {A})", f"exact long {A} {B}\n  {C} h", "exact long _ _ _ h",
    ),
    "last arguments": (drop_arguments, f"({A} {B} {C} : Nat) : P ({A} * {B} * {C})", f"exact any {A} {B}\n  {C}", "exact any .."),
    "a long argument": (drop_arguments, "(x : Nat) (h : P (f x + f 2)) : P (f x + f 2 + 1)", "exact up' (f x + f 2) h", "exact up' _ h"),
    "a short argument": (drop_arguments, "(h : P 0) : P 1", "exact up' 0 h", None),
    "the arguments of a rewrite": (drop_arguments, "(x : Nat) : f (f x + 1) = f (f x)", "rw [down (f x)]", "rw [down]"),
    "the arguments of a function": (drop_arguments, "(p : ∀ n, P n) : ∃ n, P n", "exact ⟨plus (f 1 + f 2) 3, p _⟩", None),
    "a named argument": (drop_implicit_arguments, "(h : P 0) : P 1", "exact up (n := 0) h", "exact up h"),
    "implicit arguments": (drop_implicit_arguments, "(h : P 1) : P 2", "exact @both 1 1 h h", "exact both h h"),
    "an ascription and a show": (drop_types, "(h : P 0) : P 2", "exact up (show P 1 from up (h : P 0))", "exact up (up (h : P 0))"),
    "the type of a binder": (drop_types, ": ∀ n, P n → P (n + 1)", "exact fun (n : Nat) (h : P n) => up h", "exact fun n h => up h"),
    "the type of a have": (drop_types, ": f 3 ≠ 0", "have h : 0 < f 3 := f_pos (by exact 3)\nomega", "have h := f_pos (by exact 3)\nomega"),
    "the type of a pattern": (drop_types, "(h : P 0 ∧ P 1) : P 0", "obtain ⟨a, b⟩ : P 0 ∧ P 1 := h\nexact a", "obtain ⟨a, b⟩ := h\nexact a"),
    "the type of a number": (drop_types, ": ∃ n : Nat, n = n", "exact ⟨(0 : Nat), rfl⟩", None),
    "facts that one term needs": (
        defer_haves, "(p : P 0) : P 1 ∧ 0 < 1", "have a : 0 < 1 := by omega\nhave b : P 1 := by\n  apply up\n  exact p\nexact ⟨b, a⟩",
        "refine ⟨?_, ?_⟩\n· apply up\n  exact p\n· omega",
    ),
    "a hypothesis in other words": (use_hypothesis, "(h : P (0 + 1)) : P 2", "have k : P 1 := by simpa using h\nexact both k k", "exact both h h"),
    "a negation in other words": (
        use_hypothesis, "(b : Bool) (h : ¬b = true) : (if b then 1 else 2) = 2", "have k : b = false := by grind\nsimp [k]", "simp [h]",
    ),
    "one rewrite at two places": (merge_locations, "(h : P (f 0 + 1)) : P (1 + f 0)", "rw [f0]\nrw [f0] at h\nexact h", "rw [f0] at h ⊢\nexact h"),
}  # fmt: skip


@pytest.fixture(scope="module")
def lean(session):
    for command in PRELUDE:
        session.move_past(accepted(session, command))
    return session


@pytest.mark.parametrize(("move", "statement", "proof", "expected"), CASES.values(), ids=CASES)
def test_a_move_finds_a_proof(lean, move, statement, proof, expected):
    outline = accepted(lean, theorem(statement, proof)).outline
    tail = replace(tail_of(lean, statement, proof), data_arguments=outline.data_arguments)

    proposals = [text.replace("\n  ", "\n") for text in move(tail)]

    if expected is None:
        assert proposals == []
    else:
        proofs = (text for text in proposals if not lean.elaborate(theorem(statement, text)).errors)
        assert next(proofs, proposals) == expected


def test_every_move_has_a_case_that_lean_accepts():
    cases = [*CASES.values(), *test_moves.CASES.values()]
    tested = {move for move, _, _, expected in cases if expected}
    assert tested == {*MOVES, *BRANCH_MOVES, *TRIMS, delete_step}


def searched(lean, text, *, is_theorem=True):
    bounds = Bounds(AxiomLimit(("*",)))
    search = ProofSearch(lean, accepted(lean, text), (), bounds, Notes(unit=32))
    result = next((version.text for version in search.versions(is_theorem=is_theorem)), text)
    lean.keep_only([lean.state])
    return result


WHOLE = {
    "equations": (
        "theorem t (p : ∀ n, P n) : ∀ w : T, w ≠ .b → ∃ n, P (n + 1)\n  | .a n, _ => by\n    exact ⟨n, up (p n)⟩\n  | .b, h => absurd rfl h\n  | .c k, _ => by\n    exact ⟨k, up (p k)⟩",
        "theorem t (p : ∀ n, P n) : ∀ w : T, w ≠ .b → ∃ n, P (n + 1)\n  | .a n, _ | .c n, _ => ⟨n, up (p n)⟩",
    ),
    "mutual recursion": (
        "mutual\ntheorem t (p : P 0) : ∀ n, P n\n  | 0 => p\n  | n + 1 => by\n    have h := u p n\n    exact up h\ntheorem u (p : P 0) : ∀ n, P n\n  | 0 => p\n  | 1 => up (t p 0)\n  | n + 2 => by\n    have h := t p (n + 1)\n    have k := p\n    exact up h\nend",
        "mutual\ntheorem t (p : P 0) : ∀ n, P n\n  | 0 => p\n  | n + 1 => up (u p n)\ntheorem u (p : P 0) : ∀ n, P n\n  | 0 => p\n  | 1 => up (t p 0)\n  | n + 2 => up (t p (n + 1))\nend",
    ),
    "a term with steps": (
        "theorem t : P 0 → P 2 :=\n  fun p =>\n    have h : P 1 := up p\n    have k : f 0 = 1 := f0\n    up h",
        "theorem t : P 0 → P 2 := fun p => up (up p)",
    ),
    "a term that cannot be shorter": ("theorem t (p : P 0) : P 2 :=\n  up\n    (up p)",) * 2,
    "a step that only restates the goal": (
        theorem("(p : P 0) : P (0 + 1) ∧ P 0", "change P 1 ∧ P 0\nshow P 1 ∧ P 0\nsuffices h : P 1 ∧ P 0 from h\nexact ⟨up p, p⟩"),
        "theorem t (p : P 0) : P (0 + 1) ∧ P 0 := ⟨up p, p⟩",
    ),
    "a docstring and an attribute": (
        "/-- Short. -/\n@[simp]\n" + theorem("(p : P 0) : P 1", "have h := up p\nexact h"), "/-- Short. -/\n@[simp]\ntheorem t (p : P 0) : P 1 := up p",
    ),
    "steps in braces": (
        theorem("(p : P 0) : P 1 ∧ P 1", "constructor\n{ have h := up p\n  exact h }\n{ have k := f0\n  exact up p }"),
        "theorem t (p : P 0) : P 1 ∧ P 1 := by constructor <;> exact up p",
    ),
    "a long comment": (
        theorem("(p : P 0) : P 1", "-- A\n-- long\n-- long\n-- comment.\nhave h := f0\nexact up p"),
        theorem("(p : P 0) : P 1", "-- A\n-- long\n-- long\n-- comment.\nexact up p"),
    ),
    "tokens alone": ("theorem t (x : Nat) (h : P (f x + f 2)) : P (f x + f 2 + 1) := by exact up' (f x + f 2) h",) * 2,
}  # fmt: skip


@pytest.mark.parametrize(("before", "after"), WHOLE.values(), ids=WHOLE)
def test_the_search_shortens_a_whole_command(lean, before, after):
    assert searched(lean, before) == after


def unused_facts(count):
    """Each tenth is needed, though nothing names it."""
    needed = range(0, count, 10)
    steps = [f"have h{i} := f_pos {i}" for i in range(count)]
    total = " + ".join(f"f {i}" for i in needed)
    return theorem(f": {len(needed)} ≤ {total}", "\n".join([*steps, "omega"]))


def pairs_of_steps(count):
    steps = [f"have a{i} := up h{i}\nhave h{i + 1} := forget a{i} h{i}" for i in range(count // 2)]
    return theorem("(h0 : P 0) : ∃ n, P n", "classical\n" + "\n".join([*steps, f"exact ⟨_, h{count // 2}⟩"]))  # fmt: skip


@pytest.mark.parametrize("proof_of", [unused_facts, pairs_of_steps])
def test_a_longer_proof_loses_as_large_a_share_for_a_cost_in_proportion(lean, proof_of):
    shares, runs = [], []
    for text in map(proof_of, (25, 100)):
        spent = lean.heartbeats_spent
        result = searched(lean, text, is_theorem=False)
        shares.append(1 - measure(result).normalized_loc / measure(text).normalized_loc)
        runs.append((lean.heartbeats_spent - spent) / accepted(lean, text).heartbeats)

    assert shares[1] >= shares[0] - 0.05 > 0.4
    assert runs[1] <= 1.2 * runs[0]


def test_deep_nesting_gives_way_to_a_hypothesis(lean):
    opening = [f"{'  ' * depth}have h{depth} : P 0 := by" for depth in range(25)]
    closing = [f"{'  ' * depth}exact h{depth}" for depth in reversed(range(25))]
    proof = "\n".join([*opening, f"{'  ' * 25}exact h", *closing])

    assert searched(lean, theorem("(h : P 0) : P 0", proof)) == "theorem t (h : P 0) : P 0 := h"


DETOURS = """\
opaque P : Nat → Prop
opaque f : Nat → Nat
axiom f0 : f 0 = 1
axiom f1 : f 1 = 2
axiom up : P (f 0) → P (f 1)
axiom small {x : Nat} : P 2 → x < 5
axiom lift {x : Nat} : x < 5 → P x
theorem earlier (x : Nat) (_h : x < 3) (_p : P 1) : P x := by
  apply lift
  apply small
  rw [← f1]
  apply up
  rwa [f0]
theorem later (y : Nat) (_k : y < 4) (_q : P 1) : y < 5 := by
  apply small
  rw [← f1]
  apply up
  rwa [f0]
"""


def test_an_earlier_proof_gets_the_closer_that_a_later_one_found(tmp_path):
    """On its own, the search gives up on `earlier` before it gets to `apply small`."""
    built = Built.create(tmp_path, {"Lib.lean": DETOURS})

    built.run(ShortenProofs)

    earlier, later = built.text("Lib.lean").split("theorem")[1:]
    assert "omega" in later
    assert earlier.endswith("  apply lift\n  omega\n")
