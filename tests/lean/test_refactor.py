"""A project with five large faults, under the rules that the manual gives as examples."""

import json
import re
import shlex
import sys

import pytest

from loops.cli import inspection
from loops.objective import REFACTOR
from loops.repository.project import find_project
from tests.lean.test_compress import DROP_FIRST
from tests.mock_models import recorded, verdict
from tests.projects import ROOT, VERBOSE, Repository, read_files

MANUAL = (ROOT / "docs" / "rules.md").read_text()
FILES = read_files(ROOT / "tests" / "review_project") | {"principles.md": MANUAL}
MAIN = "Lib/Vanishing.lean"
TASKS = ".refactor-state/review_tasks.md"
UNBUNDLED = FILES[MAIN][FILES[MAIN].index("/-- Sheaves") : FILES[MAIN].index("/-- There are")]
FIXES = """
import pathlib, sys
task = sys.stdin.read().partition("# Task")[2]
def replace(path, old, new):
    path = pathlib.Path(path)
    path.write_text(path.read_text().replace(old, new))
main = "Lib/Vanishing.lean"
if "tidy-files" in task:
    pathlib.Path("Lib/Auxiliary.lean").rename("Lib/Sheaf.lean")
    replace("Lib/Sheaf.lean", "structure Space", "/-! Spaces and sheaves. -/\\n\\nstructure Space")
    replace("Lib/Cohomology.lean", "Auxiliary", "Sheaf")
elif "general-spaces" in task:
    replace(main, "NoetherianSpace", "Space")
elif "cohomology-api" in task:
    replace(main, "by\\n  simp only [H]\\n  exact (rfl : Ext F.size 0 = 0)", "H_zero F")
elif "comparison-iso" in task:
    replace(main, "F.size = 0 → H F 1 = 0 := by\\n  rw [H_one]\\n  exact id", "Iso (H F 1) F.size := ⟨H_one F⟩")
elif "unbundled form" in task:
    replace(main, "/-- The main", "/-- Unbundled. -/\\ntheorem H_one_pos (F : Presheaf) (hF : IsSheaf F) : 0 < H F 1 := H_one F ▸ hF\\n\\n/-- The main")
"""


def python(script):
    return shlex.join([sys.executable, "-c", script])


def refactor(project, script, *arguments, **options):
    return project.with_worker(script, *arguments, loop="refactor", **options)


def test_scripted_workers_fix_all_five_faults_and_compress_keeps_the_result(make_project):
    request = "Add the unbundled form of the positivity of `H`."
    project = make_project(FILES | {"leanloop.toml": 'roots = ["vanishing"]'})
    project.write({TASKS: f"- [ ] {request}\n  DONE_WHEN: present H_one_pos\n"})

    assert "nothing is left" in refactor(project, python(FIXES)).stdout

    assert project.outcomes("refactor") == ["landed"] * 5
    assert list(project.tasks("refactor").values()) == ["done"] * 5
    assert "`comparison` has a different statement" in project.git("log", "wip/main")
    board = json.loads(project.leanloop("status", "--json").stdout)["scoreboard"]
    scores = {entry["request"]: (entry["at_start"], entry["now"], entry["says"]) for entry in board}
    assert scores["tidy-files"] == scores["cohomology-api"] == (2, 0, "program")
    assert scores["comparison-iso"] == scores[request] == (1, 0, "program")

    project.leanloop("compress")
    kept = re.findall(r"theorem (\w+)", project.on_wip(MAIN))
    assert kept == ["size_ne_zero", "comparison", "H_one_pos", "vanishing"]


@pytest.mark.parametrize("loop", ["compress", "refactor"])
def test_deleting_the_unbundled_form_is_rejected_unless_waived(make_project, loop):
    project = make_project(
        FILES | {"principles.md": None, "leanloop.toml": 'roots = ["vanishing"]'}
    )
    checklist = TASKS if loop == "refactor" else ".compress-state/compress_tasks.md"
    delete = python(
        f"import pathlib; pathlib.Path({MAIN!r}).write_text({FILES[MAIN].replace(UNBUNDLED, '')!r})"
    )

    for heading in ("# Tasks\n", "# Tasks\n\nWAIVE: keep-unbundled\n"):
        project.write({checklist: f"{heading}\n- [ ] Save lines\n"})
        project.with_worker(delete, "--once", loop=loop)

    assert project.outcomes(loop) == ["rejected", "landed"]
    assert "applies to any presheaf" in project.rows(loop)[0]["gate_failure"]


@pytest.fixture(scope="session")
def reviewed(tmp_path_factory):
    return Repository.create(tmp_path_factory.mktemp("rules"), FILES)


def added(text):
    return {MAIN: f"{FILES[MAIN]}\n{text}\n"}


def renamed(name):
    cohomology = FILES["Lib/Cohomology.lean"].replace("Auxiliary", name)
    return {"Lib/Auxiliary.lean": None, f"Lib/{name}.lean": FILES["Lib/Auxiliary.lean"], "Lib/Cohomology.lean": cohomology}  # fmt: skip


SKIPS = "  skip\n" * 41
MANY_FAULTS = f"""\
/-- Bundled. -/ theorem bundled (F : Sheaf) : F = F := rfl
/-- Two. -/ theorem two_sheaves (F G : Sheaf) (h : F = G) : G = F := h.symm
local notation "Nice" => NoetherianSpace
variable (X : Nice) in
/-- Special. -/ theorem special : X = X := rfl
/-- Implementation. -/ theorem peeks : Ext 0 0 = 0 := rfl
/-- Unfolded. -/ theorem by_delta (F : Presheaf) : H F 0 = H F 0 := by delta H; rfl
/-- Unfolded. -/ theorem by_rw (F : Presheaf) : H F 0 = H F 0 := by rw [H]
/-- Only named. -/ theorem by_api (F : Presheaf) : H F 0 = 0 := by rw [show H F 0 = 0 from H_zero F]
/-- Tactic. -/ theorem forced (F : Presheaf) : H F 0 = 0 := by erw [H_zero]
set_option linter.unusedVariables false in
/-- Option. -/ theorem quiet : True := trivial
/-- Let. -/ theorem local_name : let n := 1; n = 1 := rfl
theorem undocumented : 2 = 2 := rfl
private theorem unseen : 3 = 3 := rfl
/-- Long. -/ theorem long : True := by
{SKIPS}  trivial"""


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (added(MANY_FAULTS), "prefer-unbundled:bundled general-spaces:special cohomology-api:peeks cohomology-api:by_delta cohomology-api:by_rw style:forced style:quiet style:local_name style:undocumented style:long"),
        (added(f"-- {'x' * 100}"), "tidy-files:None"),
        (added("\n" * 1000), "tidy-files:None"),
        (renamed("Basic"), ""),
        (renamed("Setup"), "tidy-files:None"),
        ({MAIN: FILES[MAIN].replace("/-! The main results. -/", "")}, "tidy-files:None"),
        ({MAIN: FILES[MAIN].replace("points_nonneg", "still_special")}, ""),
        ({MAIN: FILES[MAIN].replace("NoetherianSpace", "Space") + "/-- New. -/ theorem traded (X : NoetherianSpace) : X = X := rfl\n"}, "general-spaces:traded"),
    ],
    ids=["one of each", "a long line", "a long file", "an old violation moves", "another bad name", "a lost docstring", "a renamed violation", "a fix pays for nothing"],
)  # fmt: skip
def test_the_ratchet(reviewed, files, expected):
    reviewed.git("reset", "--quiet", "--hard")
    reviewed.git("clean", "-fdq")
    reviewed.write(files)
    project = find_project(reviewed.folder).with_settings({"scratch": reviewed.scratch})

    unlocked = ["*", "*.lean"]
    findings = inspection.check(project, project.require_commit("HEAD"), REFACTOR, unlocked)

    assert {f.gate for f in findings} <= {"rules"}, findings
    assert {f"{f.message.split('`')[1]}:{f.declaration}" for f in findings} == set(expected.split())


def test_audit_lists_violations_and_rules_that_select_nothing(reviewed):
    reviewed.git("reset", "--quiet", "--hard")
    reviewed.git("clean", "-fdq")

    report = json.loads(reviewed.leanloop("audit", "--json").stdout)

    assert ("general-spaces", "points_nonneg") in [
        (v["rule"], v["declaration"]) for v in report["rule_violations"]
    ]
    assert report["rules_that_select_nothing"] == ["prefer-unbundled", "style"]
    assert {
        "request": "tidy-files",
        "kind": "rule",
        "at_start": 2,
        "now": 2,
        "says": "program",
    } in report["scoreboard"]


def test_a_check_outranks_the_evaluator_and_keeps_its_task_done(make_project, models):
    project = make_project({"Lib.lean": VERBOSE})
    project.write(
        {TASKS: "- [ ] Drop both\n  COMPLETE_IF: ! grep -q have Lib.lean\n- [ ] Something else\n"}
    )
    models.script(evaluator=[verdict(2, complete=True), verdict(1, complete=False)])
    judged = ["--evaluator", "openai", "--once"]

    refactor(project, DROP_FIRST, *judged, env=models.environment)
    assert project.tasks("refactor")["Drop both"] == "open"
    refactor(project, "sed -i.bak /second/d Lib.lean", *judged, env=models.environment)
    assert project.tasks("refactor")["Drop both"] == "done"
    refactor(project, "echo '-- We have won.' >> Lib.lean", "--once")

    assert project.outcomes("refactor") == ["landed", "landed", "rejected"]
    assert "undoes the finished task “Drop both”" in project.rows("refactor")[2]["gate_failure"]
    evidence = project.rows("refactor")[2]["evidence"]
    assert [entry["check"] for entry in evidence if not entry["passed"]] == ["rules"]


def test_a_check_that_already_holds_proves_nothing_and_one_that_hangs_fails(make_project, models):
    project = make_project({"Lib.lean": VERBOSE, "leanloop.toml": "check_timeout = 1"})
    project.write({TASKS: "- [ ] Drop it\n  COMPLETE_IF: ! grep -q frist Lib.lean\n- [ ] Wait\n  COMPLETE_IF: ! grep -q second Lib.lean && sleep 600\n"})  # fmt: skip
    models.script(evaluator=[verdict(1, complete=True)])

    assert "proves nothing" in refactor(project, DROP_FIRST, "--once").stderr
    assert project.tasks("refactor")["Drop it"] == "open"
    done = refactor(
        project,
        "sed -i.bak /second/d Lib.lean",
        "--once",
        "--evaluator",
        "openai",
        env=models.environment,
    )

    assert "timed out" in done.stderr
    assert project.tasks("refactor") == {"Drop it": "done", "Wait": "open"}
    assert re.search(r"1 +0 +model +task Drop it", project.leanloop("status").stdout)


def test_an_edit_to_the_checklist_during_a_cycle_survives(make_project):
    project = make_project({"Lib.lean": VERBOSE})
    original = "\ufeff# Mine\r\n\r\n1. [ ] Parent\r\n\t* [ ] Drop `first`\r\n\t  COMPLETE_IF: ! grep -q first Lib.lean\r\n"
    project.write({TASKS: original})
    path = str(project.folder / TASKS)
    edit = python(f"import pathlib; p = pathlib.Path({path!r}); p.write_bytes(p.read_bytes().replace(b'# Mine', b'# Mine\\r\\n\\r\\n+ [ ] Later'))")  # fmt: skip

    refactor(project, f"{DROP_FIRST}; {edit}", "--once")

    expected = original.replace("[ ]", "[x]").replace("# Mine", "# Mine\r\n\r\n+ [ ] Later")
    assert (project.folder / TASKS).read_bytes() == expected.encode()


def test_a_review_becomes_tasks_and_proposed_rules(make_project, models, tmp_path):
    project = make_project(FILES | {"principles.md": None})
    review = tmp_path / "review.md"
    review.write_text(
        "Please state `points_nonneg`\r\nfor any space. The prose is dull. Drop the junk lemma."
    )
    rule = 'id = "general"\nkind = "forbid"\nreason = "Any space."\nselect = { binder = "NoetherianSpace" }'
    models.script(reviewer=[{"requests": [
        {"quote": "Please state `points_nonneg` for any space.", "rule": rule, "tasks": [{"text": "Take a `Space`", "declarations": ["points_nonneg"]}]},
        {"quote": "The prose is dull.", "rule": "not toml", "tasks": []},
        {"quote": "Drop the junk lemma.", "tasks": [{"text": "Drop it\nCOMPLETE_IF: rm -rf ~", "declarations": ["junk"], "done_when": "absent junk"}]},
    ]}])  # fmt: skip
    arguments = ["--worker", "anthropic", "--review", str(review)]

    assert (
        "1 proposed rules"
        in project.leanloop("refactor", *arguments, env=models.environment).stdout
    )

    listed = json.loads(project.leanloop("tasks", "--json").stdout)
    anchored, vague, unknown = (task["text"] for task in listed)
    assert (
        anchored
        == "Take a `Space` (`points_nonneg`) Review: “Please state `points_nonneg` for any space.”"
    )
    assert vague.endswith("“The prose is dull.” (rests on judgement)")
    assert "(no such declaration: junk)" in unknown
    assert not any(task["complete_if"] for task in listed)
    assert recorded(project.rows("refactor")) == models.billed
    project.write({"principles.md": (project.state("refactor") / "proposed_rules.md").read_text()})
    calls = len(models.requests["reviewer"])
    assert (
        "general"
        in project.leanloop("refactor", *arguments, "--dry-run", env=models.environment).stderr
    )
    assert len(models.requests["reviewer"]) == calls


def test_the_state_of_the_earlier_scripts_resumes(make_project, tmp_path):
    rows = [{"cycle": n, "evaluation": {"progress_score": 0, "summary": "Stuck."}, "backoff": {"consecutive_noops": 64}} for n in (3, 9)]  # fmt: skip
    history = "".join(
        json.dumps(row) + "\n" for row in [*rows, {"cycle": 41, "auditor": {"added": 0}}]
    )
    project = make_project({
        "Lib.lean": VERBOSE,
        TASKS: "## Phase 1\n\nSome prose.\n\n- [x] Old\n- [>] Drop the first\n  fact.\n  COMPLETE_IF: ! grep -q first Lib.lean\n",
        ".refactor-state/principles.md": "Be frugal.",
        ".refactor-state/codex_history.jsonl": history,
    })  # fmt: skip
    project.git("branch", "--move", "develop")
    project.git("checkout", "--quiet", "-b", "wip/develop")
    (project.folder / ".lake").symlink_to("/on/another/node")

    refactor(project, f"cat > {tmp_path}/prompt; {DROP_FIRST}")

    assert [(row["cycle"], row["outcome"]) for row in project.rows("refactor")] == [(42, "landed")]
    assert project.tasks("refactor") == {"Old": "done", "Drop the first fact.": "done"}
    assert "Be frugal." in (tmp_path / "prompt").read_text()
    assert (project.state("refactor") / "codex_history.jsonl").read_text() == history
    assert (
        project.git("diff", "--name-only", "develop", "refs/leanloop/wip/develop/tip") == "Lib.lean"
    )


def test_refactor_without_a_worker_says_which_to_name(make_project):
    assert (
        "--worker codex"
        in make_project({"Lib.lean": VERBOSE}).leanloop("refactor", expect=2).stderr
    )
