import contextlib
import json
import os
import pty
import shutil
import subprocess
import sys

import pytest

from tests.projects import EXAMPLE, VERBOSE, Repository, read_files

SHORT = "/-- Addition commutes. -/\ntheorem swap (a b : Nat) : a + b = b + a := by omega\n"
DROP_FIRST = "sed -i.bak '/have first/d' Lib.lean"


def test_the_example_shrinks_lands_builds_and_resumes(make_project, tmp_path):
    project = make_project(read_files(EXAMPLE))
    head = project.git("rev-parse", "HEAD")
    project.write({"Shelf/Tree.lean": "unfinished work", "notes.txt": "mine"})
    status = project.git("status", "--porcelain")

    first = project.leanloop("compress")

    assert "nothing is left" in first.stdout
    assert "git -C" in first.stdout
    assert "Uncommitted changes are left alone" in first.stderr
    assert "every public declaration is locked" in first.stderr
    assert "keep-unbundled" in first.stderr
    assert (project.git("rev-parse", "HEAD"), project.git("status", "--porcelain")) == (
        head,
        status,
    )
    assert not (project.folder / ".lake").exists()
    rows = project.rows()
    assert [row["commit"] for row in rows if row["commit"]] == project.commits_on_wip()[::-1]
    assert rows[-1]["loc_after"] < 0.8 * rows[0]["loc_before"]
    assert {evidence["tree"] for evidence in rows[0]["evidence"]} == {
        project.git("rev-parse", f"{rows[0]['commit']}^{{tree}}")
    }
    assert set(project.tasks().values()) == {"done"}
    assert "total_singleton" not in project.on_wip("Shelf/Sums.lean")
    assert "-- Both sides are the same three summands." in project.on_wip("Shelf/Sorting.lean")

    tip = project.git("rev-parse", "wip/main")
    project.leanloop("compress")
    assert (project.git("rev-parse", "wip/main"), project.rows()) == (tip, rows)

    project.git("clone", "--quiet", "--branch", "wip/main", ".", str(tmp_path / "clone"))
    Repository(tmp_path / "clone", project.scratch).lake("build", "--wfail")


def test_awkward_project(make_project):
    """A lakefile.lean, a sub-folder, spaces, CRLF, non-ASCII text, a module file, an old sorry."""
    lakefile = (
        "import Lake\nopen Lake DSL\npackage lib\n@[default_target] lean_lib Lib where\n"
        '  srcDir := "source files"\n  leanOptions := #[⟨`warningAsError, true⟩]\n'
    )
    head = "module\r\n-- Größe ∀ 𝔽\nset_option warn.sorry false in\r\npublic theorem todo : 1 = 2 := by\r\n  skip\r\n  sorry\r\n\r\n"
    verbose = VERBOSE.replace("theorem", "public theorem").replace("\n", "\r\n")
    files = {
        "lakefile.toml": None,
        "lakefile.lean": lakefile,
        "source files/Lib.lean": head + verbose + "-- Ende",
    }
    project = make_project(files, name="my répo", below="lean part")

    project.leanloop("compress")

    expected = head + SHORT.replace("theorem", "public theorem").replace("\n", "\r\n") + "-- Ende\n"
    assert project.on_wip("source files/Lib.lean") == expected
    assert project.rows()[0]["sorry_after"] == 1


def test_roots_unlock_what_they_do_not_need(make_project):
    source = (
        "def one := 1\n\ntheorem by_rfl : one = 1 := rfl\n\n"
        "/-- Gone with its lemma. -/\ntheorem dead_first : 1 = 1 := rfl\n\n"
        "theorem dead_second : 1 = 1 := dead_first\n\n@[simp] theorem for_simp : one + 0 = one := rfl\n\n"
        "theorem for_script : 2 = 2 := rfl\n\ntheorem in_blueprint : 3 = 3 := rfl\n\n"
        "theorem goal (v : Fin one) : Nonempty (Fin one) ∧ one = 1 := ⟨⟨v⟩, by dsimp only [by_rfl]⟩\n"
    )
    project = make_project({
        "Lib.lean": source,
        "Script.lean": "import Lib\n#check for_script\n",
        "blueprint/lean_decls": "in_blueprint\n",
        "leanloop.toml": 'roots = ["goal"]',
    })  # fmt: skip

    project.leanloop("compress")

    dead = source[source.index("/-- Gone") : source.index("@[simp]")]
    assert project.on_wip("Lib.lean") == source.replace(dead, "")


def test_one_bad_edit_does_not_sink_its_batch(make_project):
    """The search cannot know that a later command prints the proof."""
    printed = "theorem shown : True := by\n  have _h : 1 = 1 := rfl\n  trivial\n"
    reader = 'import Lean\nimport Lib.A\nrun_meta do\n  unless (← Lean.getConstInfo ``shown).value! (allowOpaque := true) |>.getUsedConstants.contains ``rfl do throwError "changed"\n'
    project = make_project({"Lib.lean": reader, "Lib/A.lean": f"{VERBOSE}\n{printed}"})

    project.leanloop("compress")

    assert project.on_wip("Lib/A.lean") == f"{SHORT}\n{printed}"
    assert project.rows()[0]["gate_repair_attempted"]
    assert set(project.tasks().values()) == {"done"}


def compress_after(patch, project):
    """Runs the command in a Python that has first run `patch`."""
    program = f"{patch}\nfrom loops.cli import app\napp.main()"
    command = [sys.executable, "-c", program, *project.command("compress")[3:]]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done


def test_a_move_that_trips_costs_one_proof(make_project):
    patch = (
        "from lean_engine.passes.search import closing\nclosers = closing.light_closers\n"
        "closing.light_closers = lambda tail, used: [][0] if '_odd' in tail.text else closers(tail, used)"
    )
    odd = "theorem odd : True := by\n  have _odd : 1 = 1 := rfl\n  trivial\n"
    project = make_project({"Lib.lean": odd + VERBOSE})

    done = compress_after(patch, project)

    assert 'event="Skipping a proof" file=Lib.lean line=1 why="IndexError' in done.stderr
    assert project.on_wip("Lib.lean") == odd + SHORT


def test_a_project_larger_than_a_batch_lands_in_several(make_project):
    other = VERBOSE.replace("swap", "other")
    project = make_project({"Lib.lean": f"import Lib.A\n{other}", "Lib/A.lean": VERBOSE})

    compress_after("from loops.planning import planner\nplanner.BATCH_LINES = 1", project)

    assert project.outcomes() == ["landed", "landed"]
    assert set(project.tasks().values()) == {"done"}


def test_each_limit_stops_the_run_and_says_so(make_project):
    project = make_project({"Lib.lean": VERBOSE})

    assert "--target-loc" in project.leanloop("compress", "--target-loc", "5").stdout
    assert "--time-limit" in project.leanloop("compress", "--time-limit", "0s").stdout
    assert (
        "Search for shorter proofs in `Lib.lean`"
        in project.leanloop("compress", "--dry-run").stdout
    )
    assert project.rows() == []
    assert "--cycles" in project.with_worker(DROP_FIRST, "--cycles", "1").stdout
    assert "--target-loc" in project.leanloop("compress", "--target-loc", "2").stdout
    assert project.outcomes() == ["landed", "landed"]


def test_a_command_worker_gets_the_prompt_and_only_its_sources_land(make_project, tmp_path):
    project = make_project({"Lib.lean": VERBOSE})
    project.git("remote", "add", "origin", "https://example.invalid/private.git")
    script = (
        f"cat > {tmp_path}/prompt; git remote -v > {tmp_path}/seen; git for-each-ref refs/remotes refs/leanloop >> {tmp_path}/seen;"
        f"{DROP_FIRST} && mkdir .agent && echo token > .agent/auth.json && lake build --wfail;"
        "git add -A && git commit -qm mine"
    )

    project.with_worker(script, "--once")

    assert project.git("diff", "--name-only", "main", "wip/main") == "Lib.lean"
    assert len(project.commits_on_wip()) == 1
    assert "Shorten `Lib.lean`" in (tmp_path / "prompt").read_text()
    assert (tmp_path / "seen").read_text() == ""
    assert project.rows()[0]["worker_exit_code"] == 0


def test_slowdowns_do_not_compound_across_runs(make_project):
    def source(padding, bound):
        haves = "".join(f"  have _h{i} : 1 = 1 := rfl\n" for i in range(padding))
        return f"theorem t : True := by\n{haves}  have _h : ∀ a < {bound}, ∀ b < 40, a * b = b * a := by decide\n  trivial\n"

    project = make_project({"Lib.lean": source(3, 60), "leanloop.toml": "max_slowdown = 0.5"})
    for padding, bound in ((2, 78), (1, 101)):
        project.write(
            {
                "next": source(padding, bound),
                ".refactor-state/x": "",
                ".compress-state/compress_tasks.md": "- [ ] Go on\n",
            }
        )
        project.with_worker(f"cp {project.folder}/next Lib.lean", "--once")

    assert project.outcomes() == ["landed", "rejected"]
    assert "[heartbeats]" in project.rows()[1]["gate_failure"]


def test_a_checked_out_wip_branch_is_not_moved(make_project):
    project = make_project({"Lib.lean": VERBOSE})
    project.git("checkout", "--quiet", "-b", "wip/main")

    output = project.leanloop("compress").stdout

    assert project.commits_on_wip() == []
    assert project.git("status", "--porcelain") == ""
    subprocess.run(output.rpartition("To update it: ")[2], shell=True, check=True)
    assert (project.folder / "Lib.lean").read_text() == SHORT


def test_new_commits_on_the_base_are_merged_and_a_deleted_branch_starts_over(make_project):
    project = make_project({"Lib.lean": "import Lib.A\n", "Lib/A.lean": VERBOSE})
    project.leanloop("compress")
    landed = project.git("rev-parse", "wip/main")
    project.commit({"Lib.lean": "import Lib.A\n" + VERBOSE.replace("swap", "again")})

    project.leanloop("compress")

    assert landed in project.commits_on_wip()
    assert project.on_wip("Lib.lean").endswith("again (a b : Nat) : a + b = b + a := swap a b\n")
    project.git("branch", "-D", "wip/main")
    project.leanloop("compress")
    assert landed not in project.commits_on_wip()
    assert project.on_wip("Lib/A.lean") == SHORT


@pytest.mark.parametrize(
    ("files", "arguments", "message"),
    [
        ({"Lib.lean": "theorem t : False := rfl"}, [], "does not build"),
        ({"lakefile.toml": "name = "}, [], "Lake cannot load"),
        ({"lakefile.toml": 'name = "lib"'}, [], "default target"),
        ({"leanloop.toml": 'roots = ["swop"]'}, [], "Did you mean `swap`?"),
        ({"leanloop.toml": "rots = []"}, [], "`rots`: unknown key"),
        ({"leanloop.toml": "roots = ["}, [], "not valid TOML"),
        ({"principles.md": 'Text\n\n```toml\nid = "a"\nkind = "kep"\n```'}, [], "principles.md:3"),
        ({}, ["--time-limit", "soon"], "45m"),
        ({}, ["--worker", "command"], "--worker-command"),
        ({}, ["--branch", "main"], "never commits to those"),
        ({}, ["--base", "absent"], "no branch `absent`"),
    ],
)
def test_bad_input_gets_a_clear_error(make_project, files, arguments, message):
    project = make_project({"Lib.lean": VERBOSE} | files)

    assert message in project.leanloop("compress", *arguments, expect=2).stderr
    assert project.git("branch", "--list", "wip/*") == ""


def test_a_terminal_gets_live_progress_through_the_module_entry_point(make_project):
    project = make_project({"Lib.lean": VERBOSE})
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "loops.compress", "--scratch", project.scratch]
    child = subprocess.Popen(
        command,
        cwd=project.folder,
        stderr=theirs,
        stdout=subprocess.DEVNULL,
        env=os.environ | {"TERM": "xterm"},
    )
    os.close(theirs)
    shown = b""
    with contextlib.suppress(OSError):
        while chunk := os.read(ours, 4096):
            shown += chunk

    assert child.wait() == 0
    assert b"Cycle 1: landed" in shown
    assert b"\x1b[" in shown
    assert b"level=info" not in shown
    assert json.loads((project.state() / "cycles/0001/findings.json").read_text()) == []


ILLUSTRATION = "example : True := by\n  have _h : 1 = 1 := rfl\n  trivial\n"
MOVE_CASES = {
    "an example": (ILLUSTRATION, ILLUSTRATION),
    "cite": (
        "theorem first (f : Nat → Nat) (h : ∀ n, f n = n) : f 1 = 1 := h 1\n"
        "theorem again (g : Nat → Nat) (hg : ∀ n, g n = n) : g 1 = 1 := by\n  have one := hg 1\n  exact one\n",
        "g 1 = 1 := first g hg\n",
    ),
    "a citation would draw a warning": (
        '@[deprecated "Gone." (since := "2026")]\n'
        "theorem old (f : Nat → Nat) (h : ∀ n, f n = n) : f 2 = 2 := h 2\n"
        "theorem new (g : Nat → Nat) (hg : ∀ n, g n = n) : g 2 = 2 := by\n  have two := hg 2\n  exact two\n",
        "g 2 = 2 := hg 2\n",
    ),
    "bullets and comments": (
        "theorem parts (p q : Prop) (hp : p) (f : p → q) : (p ∧ q) ∧ ∃ n, n > 9 := by\n  constructor\n"
        "  · -- Both hold.\n    have hq : q := f hp\n    exact ⟨hp, hq⟩\n"
        "  · -- One.\n    -- Two.\n    -- Three.\n    refine ⟨10, ?_⟩\n    decide\n",
        "  · -- Both hold.\n    exact ⟨hp, f hp⟩\n  · -- One.\n    -- Two.\n    -- Three.\n    exact ⟨10, by decide⟩\n",
    ),
    "branches that close alike": (
        "inductive T | leaf (n : Nat) | a (t : T) | b (t : T) | c (s t : T) | d (t : T)\n"
        "def T.add (k : Nat) : T → T\n  | leaf n => leaf (n + k) | a t => a (t.add k) | b t => b (t.add k)\n"
        "  | c s t => c (s.add k) (t.add k) | d t => d (t.add k)\n"
        "theorem add_add (j k : Nat) (t : T) : (t.add j).add k = (t.add k).add j := by\n  induction t with\n"
        "  | leaf n => exact congrArg T.leaf (Nat.add_right_comm n j k)\n"
        "  | a t ih => simp only [T.add, ih]\n  | b t h => simp only [T.add, h]\n"
        "  | c s t hs ht => simp only [T.add, hs, ht]\n  | d t ih => simp only [T.add, ih]\n",
        "(Nat.add_right_comm n j k)\n  | _ => simp only [T.add, *]\n",
    ),
    "section variables": (
        f"section\nvariable{' ' * 300}"
        "{k : Nat} (hk : Nat.add k 1 = 3)\n"
        "include hk in\ntheorem above : k + 1 = 3 := by\n  have same := hk\n  exact same\nend\n",
        "k + 1 = 3 := hk\n",
    ),
    "an unused argument": (
        "theorem tidy (p : Nat → Prop) (f : Nat → Nat) (h : f 0 = 1) (hp : p 1) : p (f 0) := by\n"
        "  skip\n  simp only [Nat.mul_comm, h]\n  /- A long\n  comment\n  keeps\n  its step. -/\n  exact hp\n",
        ":= by\n  simp only [h]\n  /- A long\n",
    ),
    "steps on one line": (
        "theorem line (p q : Prop) (f : p → q) (hp : p) : q ∨ p := by\n  left; skip\n  /- A long\n  comment\n  keeps\n  its step. -/\n  exact f hp\n",
        "q ∨ p := by\n  left\n  /- A long\n",
    ),
    "a function": (
        "theorem chain (p q r : Prop) (f : p → q) (g : q → r) : p → r := by\n  intro h\n  exact g (f h)\n",
        ": p → r := fun h => g (f h)\n",
    ),
    "a hypothesis is named, not left to omega": (
        "def Big (n : Nat) := ∃ k, n = k * k\n"
        "theorem big (f : ∀ n, n > 9 → Big n) (h : 16 > 9) : Big 16 := by\n"
        "  have found := f 16 h\n  unfold Big at found ⊢\n  assumption\n",
        ": Big 16 := f 16 h\n",
    ),
}


def test_the_search_writes_what_a_reviewer_would(make_project):
    project = make_project({"Lib.lean": "".join(before for before, _ in MOVE_CASES.values())})

    project.leanloop("compress")

    result = project.on_wip("Lib.lean")
    assert [name for name, (_, after) in MOVE_CASES.items() if after not in result] == [], result


def test_proofs_shrink_without_automation_where_it_would_be_too_slow(make_project):
    """`omega` closes each of these, but only a few times within the module's allowance."""
    proof = "theorem t{0} (a : Nat) : a + {0} = {0} + a := by\n  have h := Nat.add_comm a {0}\n  exact h\n"
    project = make_project({"Lib.lean": "".join(map(proof.format, range(1, 61)))})

    project.leanloop("compress")

    assert project.on_wip("Lib.lean").count(" := Nat.add_comm a ") == 60


def test_the_search_obeys_rules_and_gives_the_same_result_with_any_jobs(make_project):
    rule = '```toml\nid = "plain"\nkind = "forbid"\nreason = "Old Lean."\nselect = { tactic = "grind" }\n```\n'
    project = make_project(read_files(EXAMPLE) | {"principles.md": rule})
    trees = set()
    for jobs in ("1", "3"):
        project.leanloop("compress", "--jobs", jobs, "--branch", f"wip/{jobs}")
        assert not any(row["gate_repair_attempted"] for row in project.rows())
        trees.add(project.git("rev-parse", f"wip/{jobs}^{{tree}}"))
        shutil.rmtree(project.state())

    assert len(trees) == 1
    assert "grind" not in project.git("diff", "main", "wip/1") != ""
