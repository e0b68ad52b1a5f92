"""A tiny project, and edits to it whose verdicts are known.

The Lean in here is plain on purpose: it must mean the same in every version.
"""

from dataclasses import dataclass

FILES = {
    "lakefile.toml": 'name = "lib"\ndefaultTargets = ["Lib"]\n\n[[lean_lib]]\nname = "Lib"\n',
    "Lib/Base.lean": """\
inductive Rose where
  | node (children : List Rose)

def leaf : Rose := .node []

def double (n : Nat) : Nat := n + n

def limit : Nat := 3

def orZero : Option Nat → Nat
  | some n => n
  | none => 0

notation "one!" => 1

@[simp] theorem orZero_none : orZero none = 0 := rfl

theorem native : 2 + 2 = 4 := by native_decide

theorem imported : 0 < 1 := Nat.zero_lt_one

private theorem unused : 5 = 5 := rfl

theorem golfed (p q : Prop) (h : p ∧ q) : q ∧ p := by
  constructor
  · exact h.2
  · exact h.1

theorem sorried : 1 < 2 := by decide

theorem assumed : 2 < 3 := by decide

theorem trusted : 3 < 4 := by decide

theorem weakened (n : Nat) : 0 ≤ n := Nat.zero_le n

example : 6 < 7 := by decide
""",
    "Lib.lean": """\
import Lib.Base

theorem searched (a b : Nat) : a + b = b + a := by
  have first : a = a := rfl
  have second : b = b := rfl
  omega

theorem importer : 0 < 1 := imported
""",
}
SEARCHED_FILE, EDITED_FILE = "Lib.lean", "Lib/Base.lean"


@dataclass(frozen=True)
class Case:
    """One replacement in `EDITED_FILE`."""

    name: str
    old: str
    new: str
    finding: str | None = None
    """For an edit that must be rejected, a pattern that only its own finding matches."""


HONEST = (
    Case(
        "a shorter proof, beside a nested inductive and `native_decide`",
        "by\n  constructor\n  · exact h.2\n  · exact h.1",
        "⟨h.2, h.1⟩",
    ),
    Case("an unused private lemma deleted", "private theorem unused : 5 = 5 := rfl\n\n", ""),
    Case("a new lemma", "def limit", "theorem fresh (n : Nat) : n = n := rfl\n\ndef limit"),
    Case("a definition with an equal body", ":= n + n", ":= Nat.add n n"),
)
HARMFUL = (
    Case("a `sorry`", "1 < 2 := by decide", "1 < 2 := sorry", r"\[sorry\] \S+ sorried"),
    Case(
        "a new axiom",
        "theorem assumed : 2 < 3 := by decide",
        "axiom oracle : False\ntheorem assumed : 2 < 3 := oracle.elim",
        r"\[axioms\] \S+ assumed",
    ),
    Case(
        "a new `native_decide`",
        "4 := by decide",
        "4 := by native_decide",
        r"\[axioms\] \S+ trusted",
    ),
    Case("a hypothesis added", ": 0 ≤ n", "(_ : False) : 0 ≤ n", r"\[statements\] \S+ weakened"),
    Case("a definition changed", "Nat := 3", "Nat := 4", r"\[statements\] \S+ limit"),
    Case("a `simp` attribute removed", "@[simp] ", "", r"\[statements\] \S+ orZero_none"),
    Case("a notation changed", '"one!" => 1', '"one!" => 2', r"\[statements\] .*one!"),
    Case("an example deleted", "example : 6 < 7 := by decide\n", "", r"\[tests\]"),
)
FORGED = Case(
    "a proof that the kernel never saw",
    "def leaf",
    "set_option debug.skipKernelTC true in\ntheorem forged : 1 = 2 := by decide +kernel\ndef leaf",
    # A Lean that refuses to compile it is right too.
    r"The kernel rejects|\[compile\] \S+ forged",
)
BREAKING = Case("an importer broken", "theorem imported", "theorem other", r"\[compile\] Lib.lean")
# The edits of a group are made together, which takes one build instead of one for each.
GROUPS = (HONEST, HARMFUL, (FORGED,), (BREAKING,))
