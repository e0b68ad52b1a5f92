"""`leanloop edit`, and its operations that reach across files."""

import re
import subprocess
import sys
from datetime import date

import pytest

from lean_engine.passes.drafts.pieces import Refused
from lean_engine.passes.editing import Folder
from lean_engine.passes.operations.trial import Trial
from loops.cli.inspection import working_tree
from loops.engine.editor import Editor
from loops.repository.project import find_project
from plumbing.errors import SetupError
from tests.projects import Repository

LAKEFILE = """\
name = "lib"
defaultTargets = ["Lib"]

[[lean_lib]]
name = "Lib"

[[lean_lib]]
name = "Tests"
globs = ["Tests.+"]
"""
LICENCE = "/-\nCopyright (c) 2026 A. Person. Released under the MIT licence.\n-/\n"
SHAPES = """\
/-! About `Tree.size`, and what `Lib.Lists` lacks. -/

namespace Geo

structure Box where
  low : Nat
  high : Nat := low + 1

structure Crate extends Box where
  depth : Nat := low

inductive Tree | nil | node (left : Tree)

def Tree.size : Tree → Nat
  | .nil => 0
  | node left => left.size + 1

def box (low : Nat) : Box := { low }

def width (c : Crate) : Nat := match c.toBox with
  | { low := l, .. } => (Box.mk (low := l) 9).low

namespace Tree

def plus (k : Nat) (t : Tree) : Nat := t.size + k

theorem size_pos (t : Tree) : 0 < t.size.succ := by
  cases t
  case nil => first | omega | simp [size]
  case node => simp [size.eq_2]

theorem plus_zero (t : Tree) : t.plus 0 = size t := by
  induction t with
  | nil => unfold plus; rfl
  | node => rfl

end Tree

def step (n : Nat) : Nat := n + 1

def spare : Nat := 1

def flat : Box := { low := 0
                    high := 0 }

theorem flat_le (first second : Nat) (_ : first ≤ second) : flat.high ≤ first + second + 10 :=
  Nat.zero_le (first + second + 10)

end Geo

open Geo (step spare)

macro "unstep" : tactic => `(tactic| simp [step])

/-- Calls `step`. -/
def shadowed (next : Nat) : Nat × String := (step next, "step")

def own (step : Nat) : Nat := step

def fixed (n : Nat) (_h : step n = 1 := by simp [step]) := n

theorem free : loose + 0 = loose := Nat.add_zero _

#check spare

class Ruler where
  unit : Nat

variable [Ruler] (k : Nat) (h : 0 < k)
include h

theorem Ruler.pos : 0 < k + unit := by omega
"""
LISTS = f"""\
{LICENCE}
/-! # Lists -/

open List
open Nat

namespace Seq

universe u v
variable {{α : Type u}} {{β : Type v}} (xs : List α) (k : Nat)

local notation "⟪" n "⟫" => n + n

private def shared (n : Nat) : Nat := n + 1

private theorem helper (n : Nat) : ⟪n⟫ = 2 * n := by omega

-- A remark.
/-- Twice the length. -/
def twice : Nat := ⟪length xs⟫

theorem twice_eq : twice xs = 2 * xs.length := helper _
attribute [simp] twice_eq

def bump : Nat := shared k

def pair (b : β) := (b, shared 0)

theorem pair_pos : 0 < (pair k).2 + bump k := succ_pos _

section Unused
private theorem for_dead : 1 = 1 := rfl
theorem dead : 1 = 1 := for_dead
end Unused

theorem weaken (a b : Nat) (h : a < b) : a ≤ b := by omega

example : 1 ≤ 2 := weaken 1 2 (by decide)

theorem alive : 2 = 2 := rfl

attribute [simp] dead alive

end Seq

noncomputable section
open Classical

def choice (p : Prop) : Nat := if p then 1 else 0

def other_choice : Nat := choice True

end
"""
FILES = {
    "lakefile.toml": LAKEFILE,
    "Lib.lean": "import Lib.Lists\nimport Lib.Modular\nimport Lib.Shapes\n",
    "Lib/Shapes.lean": SHAPES,
    "Lib/Lists.lean": LISTS,
    "Lib/Modular.lean": "module\r\n\r\n@[expose] public section\r\n\r\ndef one := 1\r\n\r\ndef two := 2\r\n",
    "Tests/Steps.lean": "import Lib.Shapes\n\nopen Geo hiding step\n\n#guard Geo.step 0 == 1\n",
    "Tests/Boxes.lean": "import Lib.Shapes\n\n#check Geo.box 1\n",
    "blueprint/lean_decls": "Geo.step\nGeo.Tree.size_pos\n",
    "blueprint/src/content.tex": "Geo.step \\lean{Geo.step, Geo.Tree.size\\_pos}\n",
}


class Edits:
    def __init__(self, editor, monkeypatch):
        self._editor, self._monkeypatch = editor, monkeypatch

    def checked(self, words, shown=r"[-+]|rename|deleted"):
        """The diff, by default without its context lines."""
        lines = self._editor.edit(words.split()).diff.replace(str(date.today()), "…").split("\n")
        return "".join(f"{line}\n" for line in lines if re.match(shown, line))

    def unchecked(self, words, **options):
        """Leaves out the final compilation, which takes most of an operation's time."""
        self._monkeypatch.setattr(
            Trial,
            "require_sound",
            lambda trial, change: Folder(trial._fresh_copy().lake.folder).write(change.edits),
        )
        return self.checked(words, **options)


@pytest.fixture(scope="module")
def editor(tmp_path_factory):
    repository = Repository.create(tmp_path_factory.mktemp("edit"), FILES)
    project = find_project(repository.folder).with_settings({"scratch": repository.scratch})
    with working_tree(project, project.require_commit("HEAD"), "edit") as (gates, tree):
        yield Editor(project, gates, tree)


@pytest.fixture
def edits(editor, monkeypatch):
    return Edits(editor, monkeypatch)


def added(diff):
    return "".join(f"{line[1:]}\n" for line in diff.split("\n") if re.match(r"\+(?!\+\+)", line))


def test_rename_follows_meaning_and_not_text(edits):
    assert added(edits.checked("rename Geo.step Geo.next")) == (
        """\
def next (n : Nat) : Nat := n + 1

@[deprecated next (since := "…")]
abbrev step := @next
open Geo (next spare)
macro "unstep" : tactic => `(tactic| simp [next])
/-- Calls `next`. -/
def shadowed (next : Nat) : Nat × String := (Geo.next next, "step")
def fixed (n : Nat) (_h : next n = 1 := by simp [next]) := n
open Geo hiding next step
#guard Geo.next 0 == 1
Geo.next
Geo.step \\lean{Geo.next, Geo.Tree.size\\_pos}
"""
    )


RENAMES = {
    "Geo.Box.low Geo.Box.min": [
        "  high : Nat := min + 1",
        "  depth : Nat := min",
        "def box (low : Nat) : Box := { min := low }",
        "  | { min := l, .. } => (Box.mk (min := l) 9).min",
    ],
    "Geo.Box Geo.Range": ["match c.toRange with", "abbrev Box.low := @Geo.Range.low"],
    "Geo.Tree.nil Geo.Tree.leaf": ["| .leaf => 0", "case leaf =>", "| leaf => unfold plus"],
    "Geo.Tree Geo.Path": [
        "About `Path.size`",
        "namespace Path\n",
        "end Path\n",
        "theorem _root_.Geo.Tree.size_pos : type_of% @Geo.Path.size_pos := @Geo.Path.size_pos",
        "Geo.Path.size\\_pos",
    ],
    "Geo.Tree.size Geo.height": [
        "  | Tree.node left => height left + 1",
        "0 < (height t).succ",
        "first | omega | simp [height]",
        "simp [height.eq_2]",
    ],
    "Geo.Tree.plus Other.plus": ["def _root_.Other.plus", ": Other.plus (t := t) 0 = size t"],
    "Geo.box Geo.boxed": ["#check Geo.boxed 1"],
    "Geo.flat Geo.degenerate": ["Box := { low := 0\n                          high := 0 }"],
    "Geo.flat_le Geo.flat_high_le_add": [" :\n    flat.high ≤ first + second + 10 :="],
    "Ruler Scale": ["omit h [Scale] in\n@[deprecated Scale.pos"],
    "Geo.spare Other.spare": ["open Geo (step)\nopen Other (spare)\n"],
}


@pytest.mark.parametrize("names", RENAMES)
def test_rename_of_each_kind_of_declaration(edits, names):
    new = added(edits.unchecked(f"rename {names}"))
    assert [line for line in RENAMES[names] if line not in new] == []


def test_a_private_name_leaves_no_alias(edits):
    new = added(edits.unchecked("rename Seq.shared Seq.common"))
    assert new.count("common") == 3
    assert "shared" not in new


def test_a_name_that_would_capture_a_variable_is_refused(edits):
    with pytest.raises(Refused, match="meaning of `theorem free"):
        edits.checked("rename Geo.spare loose")


def test_move_takes_its_scope_comments_attributes_and_helpers(edits):
    diff = edits.checked("move Seq.twice Seq.twice_eq Lib.Twice")
    assert diff.partition("+++ b/Lib/Twice.lean\n")[2] == "".join(
        f"+{line}\n"
        for line in f"""\
{LICENCE}
open List

namespace Seq

universe u
variable {{α : Type u}} (xs : List α)

local notation "⟪" n "⟫" => n + n

private theorem helper (n : Nat) : ⟪n⟫ = 2 * n := by omega

-- A remark.
/-- Twice the length. -/
def twice : Nat := ⟪length xs⟫

theorem twice_eq : twice xs = 2 * xs.length := helper _
attribute [simp] twice_eq

end Seq""".split("\n")
    )
    assert "+import Lib.Twice\n" in diff
    assert "-local notation" in diff
    assert "-open List\n" in diff
    assert "-open Nat\n" not in diff


def test_move_keeps_what_no_name_shows_and_a_complete_list_of_modules(edits):
    diff = edits.unchecked("move choice Lib.Choice")
    assert "+noncomputable section\n+open Classical\n" in diff
    assert "-open Classical\n" in diff
    assert diff.count("+import Lib.Choice\n") == 2


def test_move_makes_a_shared_helper_public(edits):
    diff = edits.unchecked("move Seq.bump Lib.Shapes")
    assert "+import Lib.Shapes\n" in diff
    assert "+variable (k : Nat)\n+\n+def shared (n : Nat)" in diff


def test_move_keeps_a_module_a_module_with_its_line_ends(edits):
    new = added(edits.unchecked("move two Lib.Two"))
    assert "module\r\n\r\n@[expose] public section\r\n\r\ndef two := 2\r\n\r\nend\r\n" in new


def test_moving_all_declarations_merges_two_files(edits):
    diff = edits.unchecked("move one two Lib.Lists")
    assert "deleted file mode 100644\n--- a/Lib/Modular.lean" in diff
    assert "-import Lib.Modular\n" in diff
    assert "+def one := 1\n" in diff


def test_delete_leaves_nothing_behind(edits):
    assert edits.unchecked("delete Seq.dead Geo.spare") == (
        """\
--- a/Lib/Lists.lean
+++ b/Lib/Lists.lean
-section Unused
-private theorem for_dead : 1 = 1 := rfl
-theorem dead : 1 = 1 := for_dead
-end Unused
-
-attribute [simp] dead alive
+attribute [simp] alive
--- a/Lib/Shapes.lean
+++ b/Lib/Shapes.lean
-def spare : Nat := 1
-
-open Geo (step spare)
+open Geo (step)
-#check spare
-
"""
    )


@pytest.mark.parametrize(("name", "is_compared"), [("Geo.flat_le", False), ("Seq.pair_pos", True)])
def test_delete_compares_meanings_only_if_one_could_change(edits, monkeypatch, name, is_compared):
    compared = []
    monkeypatch.setattr(Trial, "_require_same_meanings", lambda *_: compared.append(name))
    edits.checked(f"delete {name}")
    assert bool(compared) == is_compared


def test_delete_takes_an_open_that_nothing_else_needs(edits):
    assert "-open Nat\n" in edits.unchecked("delete Seq.pair_pos")


def test_merge_into_a_lemma_of_a_library(edits):
    diff = edits.unchecked("merge Seq.weaken Nat.le_of_lt")
    assert "-theorem weaken" in diff
    assert added(diff) == "example : 1 ≤ 2 := Nat.le_of_lt (by decide)\n"


def test_rename_module_keeps_imports_sorted(edits):
    diff = edits.unchecked("rename-module Lib.Lists Lib.Vectors", shown="")
    assert "-import Lib.Lists\n import Lib.Modular\n import Lib.Shapes\n+import Lib.Vectors" in diff


def test_rename_module_fixes_imports_and_comments(edits):
    diff = edits.unchecked("rename-module Lib.Lists Lib.Data.Seq")
    assert "rename to Lib/Data/Seq.lean" in diff
    assert added(diff) == "import Lib.Data.Seq\n/-! About `Tree.size`, and what `Lib.Data.Seq` lacks. -/\n"  # fmt: skip


@pytest.mark.parametrize(
    ("words", "error", "reason"),
    [
        ("delete Seq.twice", Refused, "needed by `Seq.twice_eq`"),
        ("delete Geo.step", Refused, "blueprint/lean_decls names `Geo.step`"),
        ("delete Geo.Box.low", Refused, "part of `Geo.Box`"),
        ("move Geo.Tree.size Lib.Size", Refused, "import cycle.* needs `Geo.Tree`. Move"),
        ("move one Elsewhere.One", Refused, "No library of the lakefile"),
        ("rename Geo.step Geo.spare", Refused, "already declares `Geo.spare`"),
        ("rename Geo.Tree.nil Geo.nil", Refused, "has to start with that"),
        ("rename-module Lib Library", Refused, "root of a target"),
        ("rename-module Lib.Lists Lib.Shapes", Refused, "exists already"),
        ("merge Seq.dead Seq.aliv", SetupError, "Did you mean `Seq.alive`"),
        ("rename step x", SetupError, "Did you mean `Geo.step`"),
        ("rename-module Lib.List Lib.X", SetupError, "Did you mean `Lib.Lists`"),
        ("renam a b", SetupError, "Did you mean `rename`"),
        ("move one", SetupError, r"Write `move NAME\.\.\. MODULE`"),
        ("move one Lib/One.lean", SetupError, "not a Lean name"),
    ],
)
def test_what_cannot_be_done_has_a_reason(edits, words, error, reason):
    with pytest.raises(error, match=reason):
        edits.checked(words)


def test_the_command_writes_only_with_apply_and_only_what_lean_accepts(make_project):
    project = make_project({"Lib.lean": "private theorem old : 1 = 1 := rfl\n", "docs/a.md": ""})
    text = "private theorem old : 1 = 1 := rfl\r\nexample : 1 = 1 := old\r\n"
    project.write({"Lib.lean": text})
    project.lake("build")

    def files():
        return {p: p.read_bytes() for p in project.folder.rglob("*") if p.is_file()}

    def edit(*words):
        command = [sys.executable, "-m", "loops", "edit", *words, "--scratch", project.scratch]
        return subprocess.run(command, cwd=project.folder / "docs", capture_output=True)

    before = files()
    refused, preview = edit("rename", "old", "rfl", "--apply"), edit("rename", "old", "new")
    assert (refused.returncode, refused.stdout, preview.returncode) == (1, b"", 0)
    assert b"Lean would reject" in refused.stderr
    assert files() == before
    subprocess.run(
        ["git", "apply", "--check"], cwd=project.folder, input=preview.stdout, check=True
    )
    assert edit("rename", "old", "new", "--apply").stdout == preview.stdout
    assert files() == before | {project.folder / "Lib.lean": text.replace("old", "new").encode()}
