"""The lock, case by case. Each file in `lock_cases` holds whole projects and edits to them."""

import json
import tomllib

import pytest

from loops.cli import inspection
from loops.objective import OBJECTIVES
from loops.repository.project import find_project
from state_schemas.history import Finding
from tests.projects import ROOT

CASES = {
    name: case
    for path in sorted((ROOT / "tests" / "lock_cases").glob("*.toml"))
    for name, case in tomllib.loads(path.read_text()).items()
}


@pytest.mark.parametrize("name", CASES)
def test_verdict(make_project, name):
    case = CASES[name]
    project = make_project(case["before"])
    project.write({path: text or None for path, text in case["after"].items()})
    opened = find_project(project.folder).with_settings({"scratch": project.scratch}, "HEAD")
    objective = OBJECTIVES[case.get("objective", "refactor")]

    if "options" in case:
        arguments = ["--base", "HEAD", "--json", "--objective", objective.name, *case["options"]]
        done = project.leanloop("check", *arguments, expect=int(case["expect"] == "reject"))
        found = [Finding(**finding) for finding in json.loads(done.stdout)["findings"]]
    else:
        found = inspection.check(opened, opened.require_commit("HEAD"), objective)

    findings = [f"[{f.gate}] {f.file}:{f.line} {f.declaration}: {f.message}" for f in found]
    assert bool(findings) == (case["expect"] == "reject"), "\n".join(findings)
    # An edit that is rejected by accident shows nothing about the lock.
    assert not [f for f in findings if "`lake build`" in f or f.startswith(("[size]", "[scope]"))]
    missing = [text for text in case.get("findings", []) if not any(text in f for f in findings)]
    assert missing == [], "\n".join(findings)


def test_a_task_about_prose_unlocks_the_text_that_it_names(make_project):
    source = "/-! # Titel -/\n/-- Oen. -/\ndef one := 1\n/-- Tow. -/\ndef two := 2\n"
    project = make_project({"Lib.lean": source})

    def attempt(task, script):
        project.write({".refactor-state/review_tasks.md": f"- [ ] {task}\n"})
        project.with_worker(f"sed -i.bak '{script}' Lib.lean", "--once", loop="refactor")
        return project.outcomes("refactor")[-1]

    assert attempt("Golf `one`.", "s/Oen/One/") == "rejected"
    assert (
        attempt("Fix the docstring of `one` in `Lib.lean`.", "s/Oen/One/; s/Tow/Two/") == "rejected"
    )
    assert attempt("Fix the typo in the docstring of `one`.", "s/Oen/One/") == "landed"
    assert attempt("Correct the module doc of `Lib.lean`.", "s/Titel/Title/") == "landed"


def test_prove_closes_a_sorried_example_and_edits_no_generated_file(make_project):
    generated = "-- @generated\ntheorem easy : 1 = 1 := sorry\n"
    project = make_project({
        "Lib.lean": "import Lib.Table\nexample (a b : Nat) : a + b = b + a := by\n  sorry\nexample : 1 = 2 := sorry\n",
        "Lib/Table.lean": generated,
    })  # fmt: skip

    output = project.leanloop("prove", expect=3).output

    assert project.on_wip("Lib.lean").count("example") == 2
    assert project.on_wip("Lib.lean").count("sorry") == 1
    assert project.on_wip("Lib/Table.lean") == generated
    assert "2 declarations still have a sorry" in output
