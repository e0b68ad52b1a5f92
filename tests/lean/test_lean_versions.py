"""What other versions of Lean do differently, as far as the installed one can be made to do it."""

import json
import re
import resource
import subprocess
import sys
from graphlib import TopologicalSorter

import pytest

from lean_engine.build.lean_arguments import stack_variables
from lean_engine.conda_forge import install_from_conda_forge
from lean_engine.probe.process import SOURCES
from lean_engine.snapshot.targets import Targets
from lean_engine.toolchain import cache_folder
from tests.projects import ROOT, skip_from

TYPES = """\
inductive Rose (α : Type u) | node (label : α) (children : List (Rose α))
mutual
inductive Even : Nat → Prop | zero : Even 0 | next : Odd n → Even (n + 1)
inductive Odd : Nat → Prop | next : Even n → Odd (n + 1)
end
abbrev Small := Fin 3
def Large := Fin 9
mutual
inductive Tree : Small → Type | node (below : Array (Option (Tree ⟨0, by decide⟩))) : Tree size
inductive Forest : Large → Type
end
structure Folder where
  entries : Array (String × Folder)
def Rose.size : Rose α → Nat
  | .node _ children => (children.map Rose.size).sum + 1
unsafe inductive Loop | mk (run : Loop → Loop)
unsafe def spin (n : Nat) : Nat := spin n
partial def collatz (n : Nat) : Nat := if n < 2 then n else collatz (if n % 2 = 0 then n / 2 else 3 * n + 1)
"""

# `store` puts a constant into the module as it is given, by a function that Lean keeps for Lake.
FORGER = """\
import Lean
open Lean
macro "lake_add" : term => pure (mkCIdent (`_private.Lean.Environment |>.num 0 |>.str "Lean" |>.str "Environment" |>.str "lakeAdd"))
def store : Environment → ConstantInfo → Environment := lake_add
"""

NATIVE = """\
set_option linter.deprecated false
def total (n : Nat) : Nat := (List.range n).sum
private def checks : Bool := decide (total 10 = 45)
theorem known : total 10 = 45 := of_decide_eq_true (Lean.ofReduceBool checks true rfl)
def few : Nat := total 4
theorem few_eq : few = 6 := Lean.ofReduceNat few 6 rfl
example : few = 6 := Lean.ofReduceNat few 6 rfl
theorem trusting : True := Lean.trustCompiler
private def one : Bool := decide (total 2 = 1)
theorem some_sum : ∃ n, total n < 50 :=
  ⟨2, by have : total 2 = 1 := of_decide_eq_true (Lean.ofReduceBool one true rfl); omega⟩
theorem both : total 10 = 45 ∧ few + 0 = few := ⟨known, rfl⟩
"""


def findings_of(project, files, *options, expect):
    project.write(files)
    done = project.leanloop("check", "--base", "HEAD", "--json", *options, expect=expect)
    return json.loads(done.stdout)["findings"]


def importing(modules):
    return {"Lib.lean": "".join(f"import Lib.{name}\n" for name in modules)} | {
        f"Lib/{name}.lean": text for name, text in modules.items()
    }


def test_a_module_with_any_kind_of_type_or_definition_can_be_edited(make_project):
    twice = "public theorem twice : 1 + 1 = 2 := by omega\n"
    files = importing({
        "Types": TYPES,
        "Modular": f"module\n@[expose] public section\nnamespace Modular\n{TYPES}end Modular\n",
        "First": f"module\n{twice}",
        "Hiding": "module\nimport Lib.First\n",
        "Second": f"module\nimport Lib.Hiding\n{twice}",
    })  # fmt: skip
    project = make_project(files)
    edited = {path: f"{text}private theorem more : True := trivial\n" for path, text in files.items()}  # fmt: skip

    assert findings_of(project, edited, expect=0) == []


FORGERIES = {
    "Constructor": (
        "inductive Nothing : Prop",
        ".ctorInfo { name := `forged, levelParams := [], type := .const `Nothing [], induct := `Nothing, cidx := 0, numParams := 0, numFields := 0, isUnsafe := false }",
    ),
    "Recursor": (
        "inductive Point | mk",
        ".recInfo { name := `forged, levelParams := [], type := .const ``False [], all := [`Point], numParams := 0, numIndices := 0, numMotives := 0, numMinors := 0, rules := [], k := false, isUnsafe := false }",
    ),
    "Circle": (
        "",
        ".thmInfo { name := `forged, levelParams := [], type := .const ``False [], value := .const `forged [] }",
    ),
    "Unsafe": (
        "unsafe def endless : False := endless",
        ".thmInfo { name := `forged, levelParams := [], type := .const ``False [], value := .const `endless [] }",
    ),
}


def test_constants_that_the_kernel_did_not_make_are_rejected(make_project):
    def source(name):
        declarations, info = (part.replace("`forged", f"`forged{name}") for part in FORGERIES[name])
        return (
            f"import Lib.Forger\n{declarations}\n"
            f"run_cmd Lean.modifyEnv (store · ({info}))\n"
        )  # fmt: skip

    project = make_project(importing({"Forger": FORGER}))

    findings = findings_of(
        project,
        importing({"Forger": FORGER} | {name: source(name) for name in FORGERIES}),
        expect=1,
    )

    rejected = {f["file"]: f["message"] for f in findings if "kernel rejects" in f["message"]}
    assert rejected.keys() == {f"Lib/{name}.lean" for name in FORGERIES}, findings
    assert all(f"'forged{name}'" in rejected[f"Lib/{name}.lean"] for name in FORGERIES)


def test_an_old_native_decide_may_stay_but_not_be_added_or_altered(make_project):
    skip_from("4.35", "it has no `Lean.reduceBool`")
    project = make_project({"Lib.lean": NATIVE})
    beside = NATIVE.replace("def few", "theorem more : True := trivial\ndef few")
    added = "⟨known, have _h := Lean.ofReduceBool one true rfl; rfl⟩"
    altered = (
        NATIVE.replace("⟨known, rfl⟩", added)
        .replace("total 2 = 1", "total 3 = 3")
        .replace("⟨2, by", "⟨3, by")
    )

    assert findings_of(project, {"Lib.lean": beside.replace("one", "unit")}, expect=0) == []
    findings = findings_of(project, {"Lib.lean": altered}, expect=1)
    assert {(f["gate"], f["declaration"]) for f in findings} == {
        ("axioms", "both"),
        ("axioms", "some_sum"),
    }


def test_the_replay_runs_none_of_the_projects_code(make_project):
    skip_from("4.35", "it has no `Lean.reduceBool`")
    program = "def program : Bool := true\n"
    project = make_project(importing({"Program": program, "Use": "import Lib.Program\n"}))
    use = (
        "import Lib.Program\nset_option linter.deprecated false\n"
        "theorem ran : Lean.reduceBool program = true := rfl\n"
    )

    findings = findings_of(project, {"Lib/Use.lean": use}, expect=1)

    assert [f["declaration"] for f in findings if "kernel rejects" in f["message"]] == ["ran"]


def test_the_probe_compiles_with_the_do_notation_of_older_versions():
    """As one file, so that Lean starts once and generates no C."""
    imports = re.compile(r"^import (\S+)\n", re.M)
    texts = {
        ".".join(path.relative_to(SOURCES).with_suffix("").parts): path.read_text()
        for path in SOURCES.rglob("*.lean")
    }
    order = TopologicalSorter({name: imports.findall(text) for name, text in texts.items()})
    whole = "".join(imports.sub("", texts.get(name, "")) for name in order.static_order())

    done = subprocess.run(
        ["lean", "--stdin", "-Dweak.backward.do.legacy=true"],
        input=f"import Lean\n{whole}",
        text=True,
        capture_output=True,
    )

    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.skipif(sys.platform == "darwin", reason="macOS may refuse to change the limit")
def test_the_probe_gets_more_than_the_usual_stack_where_lean_takes_the_systems():
    _, ceiling = resource.getrlimit(resource.RLIMIT_STACK)
    resource.setrlimit(resource.RLIMIT_STACK, (8 * 2**20, ceiling))

    stack_variables(Targets.parse(""))

    assert subprocess.check_output(["sh", "-c", "ulimit -s"], text=True) == "61440\n"


def test_actionlint_accepts_the_workflow():
    prefix = install_from_conda_forge("actionlint", ">=1.7.12", cache_folder() / "actionlint")
    command = [prefix / "bin" / "actionlint", ".github/workflows/lean-versions.yml"]

    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)

    assert done.returncode == 0, done.stdout + done.stderr
