"""What Lean says of scopes and references, and what is found unused by that. One project serves all."""

import pytest

from lean_engine.passes.unused import find_unused
from lean_engine.snapshot.references import references_to
from lean_engine.snapshot.scopes import sections_of
from loops.engine.gate_runner import GateRunner
from loops.repository.project import find_project
from tests.projects import Repository, toolchain

SCOPES = """\
namespace Outer.«end»
def inner := 1
end Outer.«end»
macro "enter" name:ident : command => `(namespace $name)
enter Outer
universe u v
variable {α : Type u} /- 𝓝 -/ {{x y : α}} [inst : Inhabited α] [BEq α] (n : Nat := 1)
theorem first : 1 = 1 := rfl
variable (β : Sort v) in
theorem second : 1 = 1 := rfl
section
variable (α)
open «end»
set_option autoImplicit false
local notation "one" => 1
theorem third : 1 = 1 := rfl
end
theorem fourth : 1 = 1 := rfl
section
open scoped Nat
theorem fifth : 1 = 1 := rfl
end
section
attribute [-simp] Nat.add_zero
theorem sixth : 1 = 1 := rfl
end
@[local simp] theorem simple : 1 = 1 := rfl
theorem seventh : 1 = 1 := rfl
end Outer
theorem Outer.opening : 1 = 1 := by open «end» in exact Eq.refl inner
namespace Last
namespace Nested
end Last.Nested
"""
DEFINITIONS = """\
def Box.𝓝 (n : Nat) := n
private def hidden := 2
structure Pair where
  left : Nat
def Pair.size (p : Pair) := p.left
theorem uses_hidden : /- 𝓝𝓝 \u2028 -/ hidden = 2 := rfl
"""
USES = """\
import Lib.Definitions
open Box
def total (p : Pair) := /- 𝓝 -/ 𝓝 p.size + (Box.𝓝 : Nat → Nat) 1 + @Box.𝓝 2
"""
UNUSED = """\
def double (n : Nat) := n + n
def Used.twin := 1
def Unused.twin := 2
theorem Unused.add_comm : 1 = 1 := rfl
theorem by_rfl (n : Nat) : double n = n + n := rfl
theorem in_a_failed_branch : 1 = 1 := rfl
theorem in_a_skipped_branch : 1 = 1 := rfl
theorem in_a_quotation : 1 = 1 := rfl
theorem in_a_default : 1 = 1 := rfl
theorem in_a_comment : 1 = 1 := rfl
def has_a_matcher : Option Nat → Nat
  | none => 0
  | some _ => 1
def has_an_equation (n : Nat) := n
macro "quoting" : tactic => `(tactic| exact in_a_quotation)
def defaulted (_h : 1 = 1 := by exact in_a_default) := 0
example : True := by simp only [has_an_equation.eq_1]
/-- See `in_a_comment`. -/
theorem root (n : Nat) : double n + Used.twin = Used.twin + (n + n) + defaulted rfl := by
  have _h : 2 = 2 := by first | exact in_a_failed_branch | rfl | exact in_a_skipped_branch
  have _k : True := by simp only [has_a_matcher.match_1]
  dsimp only [by_rfl]
  exact Nat.add_comm _ _
"""


@pytest.fixture(scope="module")
def snapshot(tmp_path_factory):
    files = {
        "Lib/Scopes.lean": SCOPES,
        "Lib/Definitions.lean": DEFINITIONS,
        "Lib/Uses.lean": USES.replace("\n", "\r\n"),
        "Lib/Unused.lean": UNUSED,
        "Lib.lean": "import Lib.Scopes\nimport Lib.Uses\nimport Lib.Unused\n",
    }
    repository = Repository.create(tmp_path_factory.mktemp("scopes"), files)
    project = find_project(repository.folder).with_settings({"scratch": repository.scratch}, "HEAD")
    commit = project.require_commit("HEAD")
    runner = GateRunner(project, toolchain(), commit, project.scratch, project.objects)
    return runner.snapshot(commit, "HEAD")


def command_of(snapshot, name):
    (declaration,) = snapshot.named(name)
    return snapshot.command_of(declaration)


def headlines(module, indexes):
    return [" ".join(module.headline(index).split()[:2]) for index in indexes]


def test_a_scope_lists_what_is_in_force(snapshot):
    module = snapshot.modules["Lib.Scopes"]
    inside, after = (command_of(snapshot, name).scope for name in ("third", "fourth"))

    assert command_of(snapshot, "inner").scope.namespace == "Outer.end"
    assert inside.namespace == "Outer"
    assert headlines(module, inside.sections) == ["enter Outer", "section"]
    assert headlines(module, after.commands) == ["enter Outer", "universe u", "variable {α"]
    assert headlines(module, inside.settings[2:]) == ["variable (α)", "open «end»", "set_option autoImplicit", "local notation"]  # fmt: skip


def test_the_digest_of_a_scope_changes_only_with_what_is_in_force(snapshot):
    def digests(*names):
        return {command_of(snapshot, name).scope.digest for name in names}

    assert len(digests("first", "second", "fourth", "simple")) == 1
    assert len(digests("inner", "first", "third", "fifth", "sixth", "seventh", "opening")) == 7


def test_variables_and_universes_have_their_ranges(snapshot):
    module = snapshot.modules["Lib.Scopes"]
    found = [
        (module.source[v.start : v.end], v.kind, [module.source[a:b] for a, b in v.names])
        for command in module.commands
        for v in command.variables
    ]

    assert found == [
        ("u", "universe", ["u"]),
        ("v", "universe", ["v"]),
        ("{α : Type u}", "type", ["α"]),
        ("{{x y : α}}", "value", ["x", "y"]),
        ("[inst : Inhabited α]", "instance", ["inst"]),
        ("[BEq α]", "instance", []),
        ("(n : Nat := 1)", "value", ["n"]),
        ("(α)", "value", []),
    ]


def test_an_open_is_resolved_to_full_names(snapshot):
    opens = [command.opens for command in snapshot.modules["Lib.Scopes"].commands if command.opens]

    assert opens == [["Outer.end"], ["Nat"], ["Outer.end"]]


def test_sections_reach_to_their_end(snapshot):
    module = snapshot.modules["Lib.Scopes"]
    found = [
        (*headlines(module, [s.last]), s.namespaces, s.shares_its_end) for s in sections_of(module)
    ]

    assert found == [
        ("end Outer.«end»", ("Outer", "Outer.end"), False),
        *[("end", (), False)] * 3,
        ("end Outer", ("Outer",), False),
        ("end Last.Nested", ("Last.Nested",), True),
        ("end Last.Nested", ("Last",), False),
    ]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("Box.𝓝", [("def Box.𝓝", "Box.𝓝", True), ("-/ 𝓝", "𝓝", False), ("+ (Box.𝓝", "Box.𝓝", False), ("+ @Box.𝓝", "Box.𝓝", False)]),
        ("hidden", [("def hidden", "hidden", True), ("-/ hidden", "hidden", False)]),
        ("Pair.size", [("def Pair.size", "Pair.size", True), ("p.size", "size", False)]),
    ],
)  # fmt: skip
def test_references_point_at_the_names_in_each_file(snapshot, name, expected):
    (constant,) = snapshot.named(name)
    found = sorted(references_to(snapshot, constant), key=lambda r: (r.module.name, r.start))

    assert [(r.module.source[r.start : r.end], r.is_declaration) for r in found] == [
        (text, is_declaration) for _, text, is_declaration in expected
    ]
    for reference, (context, _, _) in zip(found, expected, strict=True):
        assert reference.module.source[: reference.end].endswith(context)


def test_a_namesake_is_unused_but_nothing_that_the_text_may_name(snapshot):
    found = find_unused(snapshot, [root.id for root in snapshot.named("root")])
    labels = [d.label for u in found if u.module.name == "Lib.Unused" for d in u.declarations]

    assert labels == ["Unused.twin", "Unused.add_comm"]
