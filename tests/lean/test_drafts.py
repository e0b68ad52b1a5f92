"""Revisions of a module in a warm Lean process, and the change sets that they become."""

import pytest

from lean_engine.passes.drafts.edits import change_sets_of, edits_of
from lean_engine.passes.drafts.pieces import Piece, Refused, Revision
from lean_engine.passes.editing import edited
from tests.benches import Built

SOURCE = """\
private theorem helper (n : Nat) (_h : 0 < n) : n + 0 = n := by
  rfl

-- About `first`.
theorem first : 2 + 0 = 2 := helper 2 (by decide)

theorem second (a b : Nat) : a + b = b + a := by
  omega

theorem third (p : Prop) : p ∨ ¬p := by
  exact Classical.em p

theorem fourth (p : Prop) : p ∨ ¬p := third p
"""


@pytest.fixture(scope="module")
def draft(tmp_path_factory):
    built = Built.create(tmp_path_factory.mktemp("drafts"), {"Lib.lean": SOURCE})
    module = built.analysis.snapshot.modules["Lib"]
    with built.bench() as bench:
        yield bench.draft(module)


def test_later_commands_see_new_and_restated_lemmas(draft):
    helper, first, second, *_ = draft.texts
    swap = Piece(("swap",))
    restated = {
        helper: "private theorem helper (n : Nat) : n + 0 = n := rfl",
        first: "theorem first : 2 + 0 = 2 := helper 2",
    }
    added = {
        swap: "private theorem swap (a b : Nat) : a + b = b + a := by omega",
        second: "theorem second (a b : Nat) : a + b = b + a := swap a b",
    }
    result = draft.revised(Revision("restate", restated, restated=[helper]))
    result = result.revised(Revision("add", added, added_before={swap: first}))
    written = edited(SOURCE.encode(), edits_of(result)).decode()
    assert written.startswith(
        f"{restated[helper]}\n\n{added[swap]}\n\n-- About `first`.\n{restated[first]}\n\n{added[second]}\n"
    )
    assert [sorted(change.declarations) for change in change_sets_of(result, {})] == [
        ["first", "helper"],
        ["second", "swap"],
    ]


def test_lean_refuses_what_breaks_or_means_something_else(draft):
    helper, first, second, *_ = draft.texts
    with pytest.raises(Refused, match=r"would reject `first`.*helper"):
        draft.revised(Revision("delete", {helper: "", first: draft.texts[first]}))
    with pytest.raises(Refused, match="change what `second` means"):
        draft.revised(Revision("cheat", {second: "theorem second : True := trivial"}))
    with pytest.raises(Refused, match="would warn about `second`"):
        draft.revised(Revision("cheat", {second: draft.texts[second].replace("omega", "sorry")}))


def test_a_skipped_proof_keeps_its_axioms(draft):
    *_, fourth = draft.texts
    assert draft.elaborated(fourth).axioms == {
        "fourth": {"propext", "Classical.choice", "Quot.sound"}
    }
