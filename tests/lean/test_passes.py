"""Passes on real Lean: change sets over several files, and what a run remembers for the next."""

import json
import re

import pytest

from tests.lean.test_blame import bans, pin
from tests.lean.test_prove import HARD, OPAQUE, PROOF
from tests.projects import VERBOSE
from tests.unit.test_manual import blocks

SHORT = "/-- Addition commutes. -/\ntheorem swap (a b : Nat) : a + b = b + a := by omega\n"

# Each change set moves a helper to a new file with a shorter proof, and deletes the old file.
MOVING_PASS = """
from lean_engine.passes import registry
from lean_engine.passes.change_sets import ChangeSet, TextEdit, creating_file, deleting_file
from lean_engine.passes.interface import FilePass, Proposal

class Move(FilePass):
    def inputs(self, module):
        return [module.source] if module.name.startswith("Lib.Old") else []

    def propose(self, module, resources):
        top, name = self.snapshot.modules["Lib"], module.name.replace("Old", "New")
        text = module.source.replace("by\\n  skip\\n  trivial", "trivial")
        edits = (
            deleting_file(module),
            creating_file(module.path.replace("Old", "New"), text),
            TextEdit(top.path, top.source.index(module.name), module.name, name),
        )
        return Proposal([ChangeSet("move", edits)])

registry.FILE_PASSES[:] = [Move]
"""
LIST_SEARCHES = """
from lean_engine.passes.search import shortening
search = shortening._shorter_versions
def listed(session, original, *more):
    print("searched", original.text.partition("theorem ")[2].split()[0])
    return search(session, original, *more)
shortening._shorter_versions = listed
"""
NO_MEMORY_FOR_PASSES = """
from lean_engine.passes import walk
start = walk.Session
def starved(probe, *more):
    probe._child.kill()
    return start(probe, *more)
walk.Session = starved
"""
A_STAGE_THAT_RAISES = """
from lean_engine.passes.proving import cascade
evaluation = cascade.STAGES["evaluation"]
cascade.STAGES["evaluation"] = lambda goal: goal.absent if "n" in goal.variables else evaluation(goal)
"""
A_CRASH_AFTER_THE_HINTS = """
from loops.workers import hints
hints.with_hints = lambda goal, names: goal.absent
"""
A_BUILD_THAT_TIMES_OUT = """
from lean_engine.build.workspace import Workspace
from lean_engine.snapshot.module import Message
build = Workspace.build
def slow(self, files):
    if ":= by omega" in (self.lake.folder / "Lib.lean").read_text():
        return [], [Message(text="The build did not end within 5 s.")]
    return build(self, files)
Workspace.build = slow
"""


def searched(project):
    return sorted(re.findall(r"searched (\w+)", project.after(LIST_SEARCHES).stdout))


def test_a_change_set_over_several_files_lands_or_is_dropped_as_one(make_project):
    """The guard objects to only one of the three edits that move `b`."""
    old = {name: f"theorem {name} : True := by\n  skip\n  trivial\n" for name in "ab"}
    top = "import Lib.Olda\nimport Lib.Oldb\n" + pin("Lib.lean", "import Lib.Oldb\n")
    project = make_project({"Lib.lean": top, "Lib/Olda.lean": old["a"], "Lib/Oldb.lean": old["b"]})

    project.after(MOVING_PASS)

    changed = project.git("diff", "--name-status", "--no-renames", "main", "wip/main")
    assert changed.split() == ["M", "Lib.lean", "A", "Lib/Newa.lean", "D", "Lib/Olda.lean"]
    assert project.on_wip("Lib.lean") == top.replace("Olda", "Newa")
    assert project.on_wip("Lib/Newa.lean") == "theorem a : True := trivial\n"
    (ban,) = bans(project)
    assert [ban["file"], *ban["other_files"]] == ["Lib/Oldb.lean", "Lib/Newb.lean", "Lib.lean"]
    assert "Banned: an edit of b: [compile] Lib.lean" in project.leanloop("status").stdout
    assert json.loads((project.state() / "cycles/0001/moves.json").read_text()) == {"move": 4}


def test_the_pass_in_the_manual_works_as_it_says(make_project):
    ((_, example),) = blocks("python")
    listing = "from lean_engine.passes import registry\nregistry.FILE_PASSES[:] = [DropExact]"
    kept = "theorem two : True := by\n  skip\n  exact trivial\n"
    project = make_project({"Lib.lean": f"theorem one : True := by\n  exact trivial\n{kept}"})

    project.after(example + listing)

    assert project.on_wip("Lib.lean") == f"theorem one : True := trivial\n{kept}"


def test_equal_text_in_two_namespaces_gets_a_proof_for_each(make_project):
    """`rfl` proves the claim about `A.size`, and only the hypothesis proves that about `B.size`."""
    claim = "theorem claim (n : Nat) (h : size n = n) : n = size n := by\n  have _a : n = n := rfl\n  have _b : n = n := rfl\n  first | rfl | exact h.symm\n"
    sizes = {"A": "def size (n : Nat) := n", "B": "opaque size (n : Nat) : Nat"}
    source = "".join(f"namespace {n}\n{size}\n{claim}end {n}\n" for n, size in sizes.items())
    project = make_project({"Lib.lean": source})

    project.leanloop("compress")

    in_a, in_b = project.on_wip("Lib.lean").split("end A")
    assert "have" not in in_a + in_b and not project.rows()[0]["gate_repair_attempted"]
    assert in_a.partition("theorem")[2].strip() != in_b.partition("theorem")[2].removesuffix("end B\n").strip()  # fmt: skip


def test_a_proof_is_searched_again_exactly_if_one_of_its_inputs_has_changed(make_project):
    def proof(name, claim):
        """The assertion stays, so that the shortened proof still has lines to search."""
        return f"theorem {name} (n : Nat) : {claim} := by\n  guard_hyp n : Nat\n  have _spare : True := trivial\n  exact Nat.le_refl _\n"  # fmt: skip

    base = "def same (n : Nat) := n\ntheorem fact : 0 < 1 := by decide\n" + proof("low", "n ≤ n")
    top = "import Lib.A\n" + proof("high", "same n ≤ n") + proof("apart", "n + 0 ≤ n")
    project = make_project({"Lib/A.lean": base, "Lib.lean": top})

    def searched_after(old, new):
        """The comment reopens both files, so that only the memory keeps proofs from a search."""
        project.git("merge", "--quiet", "wip/main")
        texts = {path: project.on_wip(path) for path in ("Lib/A.lean", "Lib.lean")}
        project.commit({p: text.replace(old, new) + "-- Edited.\n" for p, text in texts.items()})
        return searched(project)

    assert searched(project) == ["apart", "high", "low"]
    assert "_spare" not in project.on_wip("Lib.lean") + project.on_wip("Lib/A.lean")
    assert searched_after(": n ≤ n := by\n", ": n ≤ n := by\n  skip\n") == ["low"]
    assert searched_after("Nat) := n\n", "Nat) := n + 0\n") == ["high"]
    assert searched_after("theorem fact", "@[simp] theorem fact") == ["apart", "high", "low"]


def test_a_file_is_searched_again_when_a_rule_limit_or_pin_changes(make_project):
    rule = '```toml\nid = "plain"\nkind = "forbid"\nreason = "Taste."\nselect = { tactic = ["omega", "grind", "simp", "simp_all", "simpa"] }\n```\n'  # fmt: skip
    source = "theorem far (a b : Nat) (h : a < b ∨ a + 1 < b) : a ≤ b := by\n  guard_hyp a : Nat\n  cases h with\n  | inl near => exact Nat.le_of_lt near\n  | inr far =>\n    exact Nat.le_of_lt (Nat.lt_trans (Nat.lt_succ_self a) far)\n"  # fmt: skip
    project = make_project({"Lib.lean": source, "principles.md": rule})

    def is_reopened():
        rows = len(project.rows())
        project.leanloop("compress")
        return len(project.rows()) > rows

    assert is_reopened() and not is_reopened()
    project.commit({"leanloop.toml": "max_slowdown = 3"})
    assert is_reopened()
    project.commit({"README.md": "`far` is axiom-free.\n"})
    assert is_reopened()
    project.commit({"principles.md": None})
    assert is_reopened() and "omega" not in project.on_wip("Lib.lean")
    project.commit({"README.md": None})
    assert is_reopened() and project.on_wip("Lib.lean").endswith("\n  omega\n")


@pytest.mark.parametrize(
    ("prelude", "why"),
    [
        (NO_MEMORY_FOR_PASSES, 'event="Could not search" file=Lib.lean why="Lean stopped'),
        (
            A_BUILD_THAT_TIMES_OUT,
            'event="Leaving an edit out" of=swap file=Lib.lean why="[compile]',
        ),
    ],
    ids=["Lean is killed at the import", "the build times out"],
)
def test_a_search_that_failed_is_not_done_and_the_next_run_repeats_it(make_project, prelude, why):
    project = make_project({"Lib.lean": VERBOSE})

    done = project.after(prelude)

    assert why in done.stderr and "the next run tries again" in done.stdout
    assert why.partition('why="')[2] in project.leanloop("status").stdout
    assert len(project.rows()) == 1 and set(project.tasks().values()) == {"open"}
    assert not bans(project)
    project.leanloop("compress")
    assert project.on_wip("Lib.lean") == SHORT and set(project.tasks().values()) == {"done"}


def test_the_cascade_tries_again_after_a_failure_and_after_a_new_lemma(make_project):
    easy = "theorem easy (n : Nat) : n ≤ n + 1 := sorry\n"
    project = make_project({"Lib.lean": easy + OPAQUE + HARD})

    def tried():
        return [[a["declaration"] for a in row["proof_attempts"]] for row in project.rows("prove")]

    done = project.after(A_STAGE_THAT_RAISES, loop="prove", expect=3)
    assert 'event="Skipping a proof" file=Lib.lean line=1 why="AttributeError' in done.stderr
    assert re.search(r"tries again:\s+Try the tactic cascade.*AttributeError", done.stdout)
    assert tried() == [["hard"]]
    project.leanloop("prove", expect=3)
    assert tried() == [["hard"], ["easy"]]

    project.git("merge", "--quiet", "wip/main")
    lemma = f"theorem known : f 2 = 5 := {PROOF}\n"
    project.commit({"Lib.lean": project.on_wip("Lib.lean").replace(HARD, lemma + HARD)})
    project.leanloop("prove")
    assert "theorem hard : f 2 = 5 := known" in project.on_wip("Lib.lean")


def test_a_search_that_keeps_failing_does_not_pay_the_auditor_again(make_project, models):
    project = make_project({"Lib.lean": VERBOSE})
    models.script(planner=[{"task": 1, "strategy": ""}], auditor=[{"tasks": []}])
    worker = "sed -i.bak -e /first/d -e /second/d Lib.lean"
    options = ("--planner", "openai", "--worker", "command", "--worker-command", worker)

    for _ in range(2):
        done = project.after(NO_MEMORY_FOR_PASSES, *options, env=models.environment)
        assert "the next run tries again" in done.stdout

    assert len(models.requests["auditor"]) == 1


def test_hints_that_are_paid_for_in_vain_get_their_task_parked(make_project, models):
    config = 'max_attempts = 1\nbackoff = 0\n[[hints]]\nprovider = "openai"\nmodel = "retriever"\n'
    project = make_project({"Lib.lean": OPAQUE + HARD, "leanloop.toml": config})
    models.script(hinter=[{"lemmas": ["start"]}])

    for _ in range(2):
        project.after(A_CRASH_AFTER_THE_HINTS, loop="prove", expect=3, env=models.environment)

    assert len(models.requests["hinter"]) == 1
    assert project.tasks("prove")["Ask for hints for `hard` in `Lib.lean`"] == "parked"


def test_the_task_of_an_example_is_not_done_just_because_its_line_moved(make_project):
    example = HARD.replace("theorem hard", "example")
    project = make_project({"Lib.lean": OPAQUE + example})
    project.leanloop("prove", expect=3)
    tasks = project.tasks("prove")

    project.commit({"Lib.lean": f"{OPAQUE}\n\n{example}"})
    project.leanloop("prove", expect=3)

    assert "open" in tasks.values() and project.tasks("prove") == tasks


SHORT_PARTS = """
from lean_engine.passes.search import module_search
module_search.FEWEST_LINES_IN_A_PART = 4
"""


def test_a_long_module_is_searched_in_parts_and_each_proof_once(make_project):
    text = "\n".join(VERBOSE.replace("swap", f"swap{n}").replace("a + b = b + a", f"a + b + {n} = b + a + {n}") for n in range(3))  # fmt: skip
    project = make_project({"Lib.lean": text})
    done = project.after(SHORT_PARTS + LIST_SEARCHES, "--jobs", "2")
    assert sorted(re.findall(r"searched (swap\d)", done.stdout)) == ["swap0", "swap1", "swap2"]
    assert done.stderr.count("Searching") == 3
    assert "have" not in project.on_wip("Lib.lean")
    assert not list(project.state().glob("search/*.parts"))
