"""Special cases are proved from the general theorem, and repeated binders become variables."""

from dataclasses import dataclass

import pytest

from gates import run_gates
from lean_engine.passes.delete_unused import DeleteUnused
from lean_engine.passes.search.proofs import survey
from lean_engine.passes.search.special_cases import CiteSpecialCases
from lean_engine.passes.structure import restructure
from lean_engine.passes.structure.later_lemmas import CITE_LATER
from lean_engine.passes.walk import Lean
from lean_engine.snapshot.comparison import Comparison
from tests.benches import Built

GENERAL = """\
module
public section
namespace Stack
@[expose] def push (n : Nat) (xs : List Nat) : List Nat := n :: xs
@[expose] def Tall (xs : List Nat) : Prop := 2 < xs.length
theorem length_push (n : Nat) (xs : List Nat) : (push n xs).length = xs.length + 1 := rfl
theorem tall_push_iff (n : Nat) (xs : List Nat) : Tall (push n xs) ↔ 1 < xs.length := by simp [Tall, push]; omega
theorem tall_replicate (k n : Nat) (h : 2 < k) : Tall (List.replicate k n) := by simpa [Tall]
theorem Tall.append {xs : List Nat} (ys : List Nat) (h : Tall xs) : Tall (xs ++ ys) := by simp [Tall] at *; omega
theorem push_facts (n : Nat) (xs : List Nat) : push n xs ≠ xs ∧ n ∈ push n xs := by simp [push]
private theorem hidden (n : Nat) : (push n []).sum = n := by simp [push]
example : (push 1 []).sum = 1 := hidden 1
@[deprecated "Gone." (since := "2026")] theorem old (n : Nat) : (push n []).tail = [] := rfl
theorem unproved (n : Nat) : (push n []).reverse = [n] := sorry
theorem classically (n : Nat) : Tall (push n []) ∨ ¬Tall (push n []) := Classical.em _
end Stack
"""
LONG = " := by\n  have _one : 1 + 1 + 1 = 3 := rfl\n  have _two : 2 + 2 + 2 = 6 := rfl\n  "
CITED = {
    "theorem at_two (ys : List Nat) : (push 2 ys).length = ys.length + 1": "length_push 2 ys",
    "theorem turned (m : Nat) : [m].length + 1 = (push m [m]).length": "(length_push m [m]).symm",
    "theorem from_iff (s : List Nat) (h : s.length > 1) : Tall (push 0 s)": "(tall_push_iff 0 s).mpr h",
    "theorem from_and (ys : List Nat) : 7 ∈ push 7 ys": "(push_facts 7 ys).2",
    "theorem closed (m : Nat) : Tall (List.replicate 5 m)": "tall_replicate 5 m (by decide)",
    "theorem open_ (m : Nat) : Tall (List.replicate (m + 3) 0)": "tall_replicate (m + 3) 0 (by omega)",
    "theorem arrow (ys : List Nat) : Tall ys → Tall (ys ++ [1])": "Tall.append [1]",
    "theorem bound : ∀ ys, Tall ys → Tall (ys ++ ys)": "fun ys h => Tall.append ys h",
    "theorem core (a b : List Bool) : (a ++ b).reverse = b.reverse ++ a.reverse": "List.reverse_append",
    "theorem shaped (m : Nat) : (push 0 [m, m]).length = 3": "length_push 0 [m, m]",
    "theorem simplified (s : List Nat) : (push 0 (s ++ s)).length = s.length + s.length + 1": "by simpa using length_push 0 (s ++ s)",
    "theorem in_this_file : (push 1 [1]).head? = some 1": "head_push 1 [1]",
}
NOT_CITED = {
    "theorem of_private : (push 3 []).sum = 3": f"{LONG}simp [push]",
    "theorem of_deprecated : (push 3 []).tail = []": f"{LONG}simp [push]",
    "theorem of_sorry : (push 3 []).reverse = [3]": f"{LONG}simp [push]",
    "theorem of_deleted : (push 3 []).getLast? = some 3": f"{LONG}simp [push]",
    "theorem of_later : (push 3 []).isEmpty = false": f"{LONG}simp [push]",
    "/-- Needs no axiom. -/ theorem pinned : Tall (push 3 []) ∨ ¬Tall (push 3 [])": f"{LONG}exact .inr (nomatch ·)",
    "theorem by_rfl (ys : List Nat) : (push 9 ys).length = ys.length + 1": " :=\n  rfl",
    "theorem padded (a b : Nat) : a + b = b + a": f"{LONG}omega",
    "theorem detour (a : Int) : a + 3 < a + 5": f"{LONG}refine id ?_\n  exact Int.add_lt_add_left (Int.lt_of_lt_of_le (by decide) (Int.le_refl 5)) a",
    "theorem explained : (push 4 []).length = ([] : List Nat).length + 1": LONG + "-- Why.\n  " * 4 + "rfl",
}  # fmt: skip
SOLVE = "simp [push, Tall] at * <;> (intros; omega)"
SPECIAL = "\n".join(
    [
        "module\npublic import Lib.General\npublic section\nopen Stack",
        "theorem head_push (n : Nat) (xs : List Nat) : (push n xs).head? = some n := rfl",
        "private theorem unused (n : Nat) : (push n []).getLast? = some n := rfl",
        *(statement + proof for statement, proof in NOT_CITED.items()),
        *(statement + LONG + SOLVE for statement in CITED),
        "theorem later (n : Nat) : (push n []).isEmpty = false := (fun _ => rfl) (of_later)\n",
    ]
)


def family(binders, statement="xs ++ [] = xs", proof="by simp", names="abcde"):
    return "".join(f"theorem {n}\n    {binders} :\n    {statement} := {proof}\n\n" for n in names)


def hoisted(statement="xs ++ [] = xs", proof="by simp", names="abcde"):
    return "".join(f"theorem {n} : {statement} := {proof}\n\n" for n in names)


LIST = "{α : Type u} (xs : List α)"
FAMILY, SHORT, VARIABLE = family(LIST), hoisted(), f"variable {LIST}\n\n"
RECURSIVE = f"theorem r {LIST} : xs.length = xs.length :=\n  match xs with\n  | [] => rfl\n  | _ :: t => congrArg (· + 1) (r t)\n\n"
SHADOWING = "theorem other (xs : Nat) : xs ≤ xs := Nat.le.refl\n\n"
CAPTURED = "theorem auto : xs * 0 = (0 : Nat) := rfl\n\n"
IDLE = "{α : Type} [Inhabited α] (xs : List α)"
SWAPPED = "theorem swapped.{v, u} {α : Type u} (xs : List α) (β : Type v) (b : β) : (xs, b) = (xs, b) := rfl\n\n"
HOISTS = {
    "ToTheEnd": (FAMILY, VARIABLE + SHORT),
    "BeforeAHeading": (
        f"-- About `a`.\n{FAMILY.rstrip()} -- Last.\n\n-- ## Numbers\n\n{CAPTURED}",
        f"section\n\n{VARIABLE}-- About `a`.\n{SHORT.rstrip()} -- Last.\n\nend\n\n-- ## Numbers\n\n{CAPTURED}",
    ),
    "BeforeAnOpen": (f"{FAMILY}open List\n\n", f"section\n\n{VARIABLE}{SHORT}end\n\nopen List\n\n"),
    "Bystander": (FAMILY + SHADOWING, VARIABLE + SHORT + SHADOWING),
    "Recursive": (FAMILY + RECURSIVE, VARIABLE + SHORT + RECURSIVE.replace(" {α : Type u}", "")),
    "Hypothesis": (
        family("(n : Nat) (h : 0 < n)", "n ≠ 0", "by\n  omega"),
        "variable (n : Nat) (h : 0 < n)\n\ninclude h\n\n" + hoisted("n ≠ 0", "by\n  omega"),
    ),
    "OuterVariable": (
        "variable {α : Type}\n\n" + family("[BEq α] (x : α)", "[].contains x = false"),
        "variable {α : Type}\n\nvariable [BEq α] (x : α)\n\n" + hoisted("[].contains x = false"),
    ),
    "UniverseOrder": (FAMILY + SWAPPED, f"section\n\n{VARIABLE}{SHORT}end\n\n{SWAPPED}"),
    "IdleInstance": (family(IDLE), family(IDLE)),
    "AutoBound": (family("(xs : List α)", "(xs, (y : β)).1 = xs"),) * 2,
    "TooFew": (family(LIST, names="ab"),) * 2,
}  # fmt: skip
GROW = "def grow (n : Nat) (xs : List Nat) := xs ++ [n]\n\n"
SECTION = "section\nvariable (n : Nat)\ntheorem any : grow n [] ≠ [] := by simp [grow]\nend\n\n"
ORDERS = {
    "Down": (
        f"{GROW}/-- One. -/\ntheorem one : grow 1 [] ≠ []{LONG}simp [grow]\n\ntheorem any (n : Nat) : grow n [] ≠ [] := by simp [grow]\n\n",
        f"{GROW}theorem any (n : Nat) : grow n [] ≠ [] := by simp [grow]\n\n/-- One. -/\ntheorem one : grow 1 [] ≠ [] := any 1\n\n",
    ),
    "PastASection": (
        f"{GROW}theorem one : grow 1 [] ≠ []{LONG}simp [grow]\n\n{SECTION}",
        f"{GROW}{SECTION}theorem one : grow 1 [] ≠ [] := any 1\n\n",
    ),
    "Up": (
        f"{GROW}theorem one : grow 1 [] ≠ []{LONG}simp [grow]\n\ntheorem user : [] ≠ grow 1 [] := one.symm\n\ntheorem any (n : Nat) : grow n [] ≠ [] := by simp [grow]\n\n",
        f"{GROW}theorem any (n : Nat) : grow n [] ≠ [] := by simp [grow]\n\ntheorem one : grow 1 [] ≠ [] := any 1\n\ntheorem user : [] ≠ grow 1 [] := one.symm\n\n",
    ),
}  # fmt: skip
PIN = """\
theorem first : True := by trivial
/-- info: 'first' does not depend on any axioms -/
#guard_msgs in
#print axioms first
"""


def in_namespace(name, text):
    return f"namespace {name}\n\n{text}end {name}\n"


@dataclass
class Outcome:
    before: Built
    after: Built
    texts: dict[str, str]

    def namespace(self, name):
        rest = self.texts["Lib.lean"].partition(f"namespace {name}\n\n")[2]
        return rest.partition(f"end {name}\n")[0]


@pytest.fixture(scope="module")
def outcome(tmp_path_factory):
    cases = "".join(in_namespace(name, old) for name, (old, _) in (HOISTS | ORDERS).items())
    files = {
        "Lib/General.lean": GENERAL,
        "Lib/Special.lean": SPECIAL,
        "Lib.lean": f"import Lib.Special\n{PIN}{cases}",
    }
    before = Built.create(tmp_path_factory.mktemp("citing"), files)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(restructure, "REFACTORINGS", [CITE_LATER])
        before.run(DeleteUnused, CiteSpecialCases, restructure.Restructure)
    texts = {path: before.text(path) for path in files}
    before.repository.commit()
    return Outcome(before, Built.of(before.repository), texts)


@pytest.mark.parametrize("statement", CITED)
def test_a_special_case_cites_the_general_theorem(outcome, statement):
    text = outcome.texts["Lib/Special.lean"].replace("\n  ", " ")
    assert f"{statement} := {CITED[statement]}\n" in text


@pytest.mark.parametrize("statement", NOT_CITED)
def test_what_may_not_be_cited_or_replaced(outcome, statement):
    assert statement + NOT_CITED[statement] in outcome.texts["Lib/Special.lean"]


@pytest.mark.parametrize("name", HOISTS)
def test_binders_are_hoisted_where_the_signatures_stay(outcome, name):
    assert outcome.namespace(name) == HOISTS[name][1]


@pytest.mark.parametrize("name", ORDERS)
def test_a_special_case_comes_to_stand_below_the_general_theorem(outcome, name):
    assert outcome.namespace(name) == ORDERS[name][1]


def test_the_gates_accept_it(outcome):
    before, after = outcome.before.analysis, outcome.after.analysis
    findings = run_gates(Comparison(before.snapshot, after.snapshot), before.policy)
    assert findings["statements"] == []
    assert [found for found in findings.values() if found != []] == []


def test_a_hoisted_proof_is_not_searched_again(outcome):
    def keys(built):
        proofs = survey(built.analysis.context).proofs_in("Lib").values()
        return [proof.key(proof.text) for proof in proofs if "n ≠ 0" in proof.text]

    assert keys(outcome.before) == keys(outcome.after) != []


def test_a_second_run_finds_nothing_and_remembers_what_it_could_not_cite(outcome, monkeypatch):
    monkeypatch.setattr(restructure, "REFACTORINGS", [CITE_LATER])
    assert outcome.after.run(CiteSpecialCases, restructure.Restructure) == []
    monkeypatch.setattr(Lean, "session", lambda _: pytest.fail("Lean was started."))
    assert outcome.after.run(CiteSpecialCases) == []
