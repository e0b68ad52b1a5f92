"""What `compress` sheds across declarations, with and without `roots`."""

import pytest

from lean_engine.passes.search.shortening import ShortenProofs
from lean_engine.passes.structure.restructure import Restructure
from tests.benches import Built

HELPERS = """\
private theorem left_unused (a b : Nat) : a + b = b + a := Nat.add_comm a b

theorem shortened (a b c : Nat) : a + b + c = c + (b + a) := by
  have first := left_unused a b
  have second : a + b + c = c + (a + b) := by omega
  rw [second]
  omega

private theorem alias {a b : Nat} (h : a < b) : a ≤ b := Nat.le_of_lt h

theorem alias_one (n : Nat) (h : 3 < n) : 3 ≤ n := alias h

theorem alias_two (n : Nat) (h : n < 7) : n ≤ 7 ∧ True := ⟨alias h, trivial⟩

/-- The heart of `public_face`. -/
private theorem heart (xs : List Nat) (start : Nat) :
    start ≤ xs.foldl (· + ·) start := by
  induction xs generalizing start with
  | nil => exact Nat.le_refl _
  | cons x _ ih => exact Nat.le_trans (Nat.le_add_right start x) (ih _)

theorem public_face (ys : List Nat) (n : Nat) : n ≤ ys.foldl (· + ·) n := heart ys n

private def forwarded (n : Nat) : Nat := Nat.succ n

def next_twice (n : Nat) : Nat := forwarded (forwarded n)

private theorem quoted (n : Nat) : n ≤ n * n := Nat.le_mul_self n

/-- See `quoted`. -/
theorem square : 5 ≤ 5 * 5 := quoted 5

private theorem tested (n : Nat) : 0 ≤ n := Nat.zero_le n

example : 0 ≤ 3 := tested 3

@[simp] private theorem unnamed (n : Nat) : next_twice n = n + 2 := rfl

theorem by_simp : next_twice 1 = 3 := by simp

private theorem two_callers (xs : List Nat) (n : Nat) (_pos : 0 < n) :
    (xs.map (· + n)).length = xs.length := by
  induction xs with
  | nil => rfl
  | cons _ _ ih => exact congrArg Nat.succ ih

theorem caller_one (xs : List Nat) : (xs.map (· + 1)).length = xs.length :=
  two_callers xs 1 Nat.one_pos

theorem caller_two (xs : List Nat) : (xs.map (· + 2)).length = xs.length :=
  two_callers xs 2 (by decide)
"""

ROOTED = {
    "leanloop.toml": 'roots = ["goal", "other_goal"]',
    "Lib.lean": "import Lib.Dead\nimport Lib.Main\n",
    "Lib/Base.lean": """\
def size (n : Nat) : Nat := n + 1

structure Shared where
  value : Nat

def inner (n : Nat) : Nat := n * 2

@[simp] theorem size_eq (n : Nat) : size n = n + 1 := rfl

@[simp] theorem inner_eq (n : Nat) : inner n = n * 2 := rfl

@[simp] theorem inner_pos (n : Nat) : 0 < inner (n + 1) := by simp

theorem wrapper {a b : Nat} (h : a < b) : a ≤ b := Nat.le_of_lt h

theorem folded (xs : List Nat) (n k : Nat) (_pos : 0 < k) :
    n ≤ xs.foldl (fun sum x => sum + k * x) n := by
  induction xs generalizing n with
  | nil => exact Nat.le_refl n
  | cons _ _ ih => exact Nat.le_trans (Nat.le_add_right n _) (ih _)

structure Unreached where
  value : Nat
  deriving Repr, DecidableEq, Inhabited

instance : Add Unreached := ⟨fun a b => ⟨a.value + b.value⟩⟩

@[simp] theorem Unreached.value_add (a b : Unreached) : (a + b).value = a.value + b.value := rfl

def Unreached.twice (a : Unreached) : Unreached := a + a

postfix:max "††" => Unreached.twice

theorem twice_value (a : Unreached) : a††.value = a.value + a.value := rfl

attribute [simp] twice_value

macro "by_arithmetic" : tactic => `(tactic| omega)
""",
    "Lib/Dead.lean": """\
import Lib.Base

/-! # Boxes -/

namespace Box

class Boxed (α : Type) where
  box : α → Unreached

instance : Boxed Nat := ⟨fun n => ⟨n⟩⟩

end Box
""",
    "Lib/Main.lean": """\
import Lib.Dead

theorem goal (n : Nat) (h : 3 < n) : 3 ≤ n ∧ 0 < size n ∧ ∃ k, k = n * 2 :=
  ⟨wrapper h, by unfold size; by_arithmetic, inner (Shared.mk n).1, by dsimp⟩

theorem other_goal (xs : List Nat) :
    4 ≤ xs.foldl (fun sum x => sum + 3 * x) 4 ∧ 5 ≤ xs.foldl (fun sum x => sum + 2 * x) 5 :=
  ⟨folded xs 4 3 (by decide), folded xs 5 2 (by decide)⟩
""",
}


@pytest.fixture(scope="module")
def shed(tmp_path_factory):
    built = Built.create(tmp_path_factory.mktemp("shed"), {"Lib.lean": HELPERS})
    built.run(ShortenProofs, Restructure)
    built.repository.lake("build", "--wfail")
    return built.text("Lib.lean")


@pytest.mark.parametrize("name", ["left_unused", "alias", "heart", "forwarded"])
def test_a_helper_goes(shed, name):
    assert f" {name} " not in shed


@pytest.mark.parametrize("name", ["quoted", "tested", "unnamed", "two_callers"])
def test_a_helper_stays(shed, name):
    assert f"private theorem {name} " in shed


def test_the_callers_read_as_if_it_had_never_been_there(shed):
    assert "3 ≤ n := Nat.le_of_lt h\n" in shed
    assert "n ≤ ys.foldl (· + ·) n := by\n  induction ys generalizing n" in shed
    assert "Nat.succ (Nat.succ n)" in shed
    assert "_pos" not in shed
    assert "two_callers xs 2\n" in shed


def test_with_roots_all_that_is_unreachable_goes(make_project):
    project = make_project(ROOTED)
    project.leanloop("compress")
    first = project.git("rev-parse", "wip/main")
    project.leanloop("compress")

    assert set(project.outcomes()) <= {"landed", "noop"}
    assert project.git("rev-parse", "wip/main") == first
    assert "Lib/Dead.lean" not in project.git("ls-tree", "-r", "wip/main")
    assert project.on_wip("Lib.lean") == "import Lib.Main\n"
    assert project.on_wip("Lib/Main.lean").startswith("import Lib.Base\n\n")
    base = project.on_wip("Lib/Base.lean")
    assert [word for word in ("Unreached", "††", "twice", "_pos", "wrapper") if word in base] == []
    assert all(word in base for word in ("size_eq", "inner_eq", "theorem folded"))
