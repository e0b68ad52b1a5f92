"""Parts of proofs that become lemmas: by `extract`, and where `compress` finds them repeated."""

import pytest

from lean_engine.passes.drafts.pieces import Refused
from lean_engine.passes.editing import edited
from lean_engine.passes.operations.extract import extract
from lean_engine.passes.structure import restructure
from lean_engine.passes.structure.lifted_haves import LIFT_HAVES
from lean_engine.passes.structure.share import SHARE
from tests.benches import Built

BASE = """\
opaque P : Nat → Prop
opaque Q : Nat → Prop
opaque Good : Nat → Prop
axiom up {n} : P n → P (n + 1)
axiom cross {n} : P n → Q n
axiom good {n} : Q n → Good n
"""
CLIMB = "refine good ?_\n{0}refine cross ?_\n{0}refine up ?_\n{0}refine up ?_\n{0}exact up {1}"
REPEATS = f"""\
import Lib.Base

namespace Hill

-- The first.
theorem one (a b : Nat) (ha : P a) (hb : b = 2) : Good (a + 3) ∧ b = 2 := by
  constructor
  · {CLIMB.format("    ", "ha")}
  · exact hb

theorem two (x : Nat) (start : P x) : x = x → Good (x + 3) := by
  intro _
  {CLIMB.format("  ", "start")}

end Hill

theorem three (k : Nat) (h : P k) : Good (k + 3) ∧ Good (k + 3) := by
  have top : Good (k + 3) := by
    {CLIMB.format("    ", "h")}
  exact ⟨top, top⟩
"""
BRANCHES = """\
import Lib.Base

theorem branches (n : Nat) (c : Bool) (h : P n) : (c = true → Q (n + 2) ∧ Q (n + 2)) ∧ (Q (n + 2) ∧ Q (n + 2) ∨ False) := by
  constructor
  · intro _
    have far : Q (n + 2) := by
      apply cross
      apply up
      exact up h
    exact ⟨far, far⟩
  · have far : Q (n + 2) := by
      apply cross
      apply up
      exact up h
    exact .inl ⟨far, far⟩
"""
UNLIKE = """\
import Lib.Base

theorem left (a b : Nat) (h : a < b) : a + 1 ≤ b ∧ True := by
  refine ⟨?_, trivial⟩
  apply Nat.le_of_lt_succ
  apply Nat.lt_succ_of_le
  apply Nat.le_of_lt_succ
  apply Nat.lt_succ_of_le
  omega

theorem right (a b : Nat) (h : a = b) : a * 2 ≤ b + b := by
  apply Nat.le_of_lt_succ
  apply Nat.lt_succ_of_le
  apply Nat.le_of_lt_succ
  apply Nat.lt_succ_of_le
  omega
"""
HAVES = """\
namespace Shelf
variable {α : Type} [DecidableEq α]

theorem long (xs ys : List α) (n : Nat) (hn : 0 < n) (hxs : ∀ x ∈ xs, x ∈ ys) (hlen : n ≤ xs.length) :
    xs ≠ [] ∧ (∀ x, x ∈ xs → x ∈ ys ++ ys) ∧ xs.count = xs.count := by
  have nonempty : 0 < xs.length := by
    -- Both bounds matter.
    omega
  have within (x : α) (hx : x ∈ xs) : x ∈ ys ++ ys := List.mem_append_left _ (hxs x hx)
  exact ⟨List.ne_nil_of_length_pos nonempty, within, rfl⟩

theorem counted : ∀ n : Nat, 0 + n = n
  | 0 => rfl
  | n + 1 => by
    have smaller : 0 + n = n := counted n
    omega

omit [DecidableEq α] in
theorem doubled (xs : List α) (k : Nat) : xs.length ≤ (xs ++ xs).length := by
  let ys := xs ++ xs
  have sum : ys.length = xs.length + xs.length := List.length_append
  have le : xs.length ≤ ys.length := by simp [ys]
  have untyped := Nat.le_succ k
  have hiding_k : ∀ j : Nat, 0 ≤ j := fun k => Nat.zero_le k
  have by_arms : ∀ n : Nat, n = 0 ∨ 0 < n
    | 0 => .inl rfl
    | _ + 1 => .inr (Nat.succ_pos _)
  exact le

open Nat in
theorem lifted.{v} {β : Type v} (b : β) : 0 < succ 0 := by
  have : b = b := rfl
  have pos : 0 < succ 0 := Nat.succ_pos 0
  exact pos

end Shelf
"""
FILES = {"Base": BASE, "Repeats": REPEATS, "Branches": BRANCHES, "Unlike": UNLIKE, "Haves": HAVES}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    files = {f"Lib/{name}.lean": text for name, text in FILES.items()}
    files["Lib.lean"] = "".join(f"import Lib.{name}\n" for name in FILES)
    return Built.create(tmp_path_factory.mktemp("sharing"), files)


def shared(built, monkeypatch, name):
    monkeypatch.setattr(restructure, "REFACTORINGS", [LIFT_HAVES, SHARE])
    monkeypatch.setattr(restructure, "LAST_REFACTORINGS", [])
    built.run(restructure.Restructure, only=[f"Lib/{name}.lean"])
    return built.text(f"Lib/{name}.lean")


def test_a_block_in_three_proofs_becomes_one_private_lemma_before_its_first_user(
    built, monkeypatch
):
    text = shared(built, monkeypatch, "Repeats")
    assert text.count("cross") == 1
    lemma = text.index(
        "private theorem good_add_three_of_p {x : Nat} (start : P x) : Good (x + 3) :="
    )
    assert text.index("namespace Hill") < lemma < text.index("-- The first.")
    assert "good_add_three_of_p ha" in text
    assert "Hill.good_add_three_of_p h" in text


def test_a_have_in_two_branches_moves_above_them(built, monkeypatch):
    text = shared(built, monkeypatch, "Branches")
    assert text.count("have far") == 1
    assert "private" not in text


def test_the_same_text_for_different_goals_stays(built, monkeypatch):
    assert shared(built, monkeypatch, "Unlike") == UNLIKE


def extracted(built, *arguments):
    name, *rest = arguments
    with built.bench() as bench:
        change = extract(bench, bench.snapshot.by_label[name][0], *rest)
    return edited(HAVES.encode(), change.edits).decode()


def test_extract_keeps_only_the_hypotheses_that_are_used(built):
    text = " ".join(extracted(built, "Shelf.long", "nonempty", "Shelf.length_pos").split())
    assert (
        "theorem length_pos {α : Type} {xs : List α} {n : Nat} (hn : 0 < n) (hlen : n ≤ xs.length) : "
        "0 < xs.length := by -- Both bounds matter. omega theorem long"
    ) in text
    assert "have nonempty := length_pos hn hlen have" in text


def test_extract_keeps_the_authors_spelling_and_a_term_proof(built):
    text = " ".join(extracted(built, "Shelf.long", "within", "mem_twice").split())
    assert (
        "(hxs : ∀ x ∈ xs, x ∈ ys) {x : α} (hx : x ∈ xs) : x ∈ ys ++ ys := List.mem_append_left _ (hxs x hx) theorem long"
    ) in text
    assert "theorem _root_.mem_twice" in text


EXTRACTED = {
    "doubled sum": "omit [DecidableEq α] in theorem new (xs : List α) : "
    "(xs ++ xs).length = xs.length + xs.length := List.length_append omit",
    "doubled le": "(xs ++ xs).length := by let ys := xs ++ xs show xs.length ≤ ys.length simp [ys]",
    "doubled untyped": "omega theorem new (k : Nat) : k ≤ k.succ := Nat.le_succ k omit",
    "doubled hiding_k": "theorem new : ∀ j : Nat, 0 ≤ j := fun k",
    "doubled by_arms": "theorem new : ∀ n : Nat, n = 0 ∨ 0 < n | 0 => .inl rfl",
    "lifted this": "exact le theorem new.{v} {β : Type v} (b : β) : b = b := rfl open",
    "lifted pos": "open Nat in theorem new : 0 < succ 0 := Nat.succ_pos 0 open",
}


@pytest.mark.parametrize("names", EXTRACTED)
def test_extract_of_each_kind_of_have(built, names):
    text = extracted(built, *f"Shelf.{names} Shelf.new".split())
    assert EXTRACTED[names] in " ".join(text.split())


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        (("Shelf.long", "absent", "Shelf.new"), "It has `nonempty`, `within`"),
        (("Shelf.long", "nonempty", "Shelf.long"), "already been declared"),
        (("Shelf.long", "nonempty", "Shelf.at"), "reject the name `at`"),
        (("Shelf.long", "nonempty", "List.length_append"), "already been declared"),
        (("Shelf.counted", "smaller", "Shelf.new"), "calls the declaration"),
    ],
)
def test_extract_says_why_it_cannot(built, arguments, reason):
    with pytest.raises(Refused, match=reason):
        extracted(built, *arguments)
