"""One bad edit costs one edit: batches that the gates reject, through the command line."""

import json
import subprocess
import sys

import pytest

from plumbing.files import digest

WEIGHT = "def weight (a b : Nat) : Nat :=\n  match compare a b with\n  | .lt => 1\n  | _ => 2\n"
# Lean derives a lemma about `weight` for `grind`, under the same name in each module.
CLASHING = """\
theorem {name} (a b : Nat) : {claim} := by
  have _one : a = a := rfl
  unfold weight
  split
  · omega
  · omega
"""


def padded(name, number=0):
    return f"theorem {name} : {number} ≤ {number + 1} := by\n  have _unused : True := trivial\n  decide\n"


def pin(path, text):
    """A guard that fails unless a source still has some text. It names no declaration."""
    return f"""\
#eval show IO Unit from do
  let source ← IO.FS.readFile "{path}"
  if (source.splitOn {json.dumps(text, ensure_ascii=False)}).length != 2 then
    throw (.userError s!"changed to {{source.hash}}")
"""


def bans(project, loop="compress"):
    file = project.state(loop) / "search" / "rejected.json"
    return json.loads(file.read_text()) if file.exists() else []


def ban_as_earlier_versions_did(project, replaced, text):
    entry = digest(replaced, text)
    project.write({".compress-state/.gitignore": "*", ".compress-state/search/rejected.json": json.dumps([entry])})  # fmt: skip
    return entry


def banned(project, loop="compress"):
    entries = (ban for ban in bans(project, loop) if isinstance(ban, dict))
    return sorted(name for ban in entries for name in ban["declarations"])


def builds(done):
    return done.stderr.count("event=Building")


def compress_by_decide(project, *arguments, edits="edits", then="pass", expect=0):
    """In place of the search, offers `by decide` for each padded proof, and runs `then`."""
    program = f"""
from dataclasses import replace
from lean_engine.passes.change_sets import ChangeSet, replacing
from lean_engine.passes.interface import Pass, Proposal
from loops.cli import app
from loops.workers.golf import Golf

class Decide(Pass):
    def propose(self, module, resources):
        edits = [
            replacing(module, c.command, self.snapshot.text_of(c, with_body=False) + " := by decide")
            for c in module.constants
            if c.written and "_unused" in self.snapshot.text_of(c)
        ]
        return Proposal([ChangeSet("decide", (edit,)) for edit in {edits}])

def propose(self):
    self.run_pass(Decide(self.context), self.job.tasks)
    {then}

Golf.propose = propose
app.main()
"""
    command = [sys.executable, "-c", program, *project.command("compress", *arguments)[3:]]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == expect, done.stderr
    return done


def test_a_clash_and_a_distant_guard_cost_two_of_two_hundred_edits(make_project):
    fillers = [padded(f"t{number}", number) for number in range(198)]
    low = CLASHING.format(name="low", claim="0 < weight a b")
    high = CLASHING.format(name="high", claim="weight a b < 3")
    project = make_project({
        "Lib/Weight.lean": WEIGHT,
        "Lib/A.lean": "\n".join(["import Lib.Weight", *fillers[:40], low, *fillers[40:99]]),
        "Lib/B.lean": "\n".join(["import Lib.Weight", *fillers[99:150], high, *fillers[150:]]),
        "Lib.lean": "import Lib.A\nimport Lib.B\n" + pin("Lib/A.lean", "57 ≤ 58 := by\n  have"),
    })  # fmt: skip

    done = project.leanloop("compress")

    landed = project.on_wip("Lib/A.lean") + project.on_wip("Lib/B.lean")
    assert landed.count("have _unused") == 1 and fillers[57] in landed
    assert (low in landed) != (high in landed)
    (row,) = project.rows()
    assert builds(done) <= 20, done.stderr
    assert {(e["tree"], e["passed"]) for e in row["evidence"]} == {
        (project.git("rev-parse", "wip/main^{tree}"), True)
    }
    reasons = {ban["declarations"][0]: ban["reason"] for ban in bans(project)}
    assert reasons.pop("t57").startswith("[compile] Lib.lean:3")
    assert ["already contains" in reason for reason in reasons.values()] == [True]
    assert done.stderr.count('event="Dropping an edit"') == 2 and "already contains" in done.stderr


def test_a_ban_holds_in_its_own_place_and_so_does_an_earlier_versions(make_project):
    twin = padded("twin")
    project = make_project({
        "Lib/A.lean": f"namespace A\n{twin}end A\nnamespace B\n{twin}end B\n{padded('old', 1)}",
        "Lib.lean": "import Lib.A\n" + pin("Lib/A.lean", f"namespace A\n{twin}"),
    })  # fmt: skip
    earlier = ban_as_earlier_versions_did(project, padded("old", 1).strip(), "theorem old : 1 ≤ 2 := by decide")  # fmt: skip

    compress_by_decide(project)
    source = (project.folder / "Lib/A.lean").read_text()
    project.commit({"Lib/A.lean": f"namespace C\n{twin}end C\n{source}"})
    compress_by_decide(project)

    short = "theorem twin : 0 ≤ 1 := by decide\n"
    assert project.on_wip("Lib/A.lean") == f"namespace C\n{short}end C\nnamespace A\n{twin}end A\nnamespace B\n{short}end B\n{padded('old', 1)}"  # fmt: skip
    assert [row["gate_repair_attempted"] for row in project.rows()] == [True, False]
    kept, new = bans(project)
    assert (kept, new["declarations"]) == (earlier, ["A.twin"])


def test_a_deletion_is_blamed_by_trial_and_keeps_only_what_it_uses(make_project):
    """The guard needs `Bar.mul_add`, in a way that neither Lean nor a search of the text shows."""
    spared = "theorem spared : True := trivial\n"
    kept = spared + "theorem base : True := trivial\ntheorem Bar.mul_add : True := base\n"
    project = make_project({
        "leanloop.toml": 'roots = ["main_result"]',
        "Lib/A.lean": f"theorem Foo.add : True := trivial\n{kept}theorem lower : True := trivial\ntheorem upper : True := lower\n",
        "Lib.lean": "import Lib.A\ntheorem main_result : True := by\n  have _unused : True := trivial\n  trivial\n" + pin("Lib/A.lean", "Bar.mul"),
    })  # fmt: skip

    ban_as_earlier_versions_did(project, spared, "")

    done = project.leanloop("compress")

    assert project.on_wip("Lib/A.lean") == kept
    assert "_unused" not in project.on_wip("Lib.lean")
    assert banned(project) == ["Bar.mul_add"]
    assert 'event="Leaving an edit out" of=base' in done.stderr


def test_a_fault_that_no_edit_causes_bans_nothing(make_project, tmp_path):
    switch = tmp_path / "broken"
    guard = f'#eval show IO Unit from do if ← System.FilePath.pathExists "{switch}" then throw (.userError "outside")\n'
    project = make_project({"Lib.lean": padded("one") + padded("two", 1) + guard})

    done = compress_by_decide(project, then=f"open('{switch}', 'w').close()", expect=2)

    assert "no edit is the cause" in done.stderr and "outside" in done.stderr
    assert not bans(project) and set(project.tasks().values()) == {"open"}


def test_text_that_is_purged_during_the_search_does_not_come_back(make_project):
    source = "".join(padded(name, number) + "\n\n" for number, name in enumerate("abcd"))
    project = make_project(
        {"Lib.lean": "import Lib.A\n" + pin("Lib/A.lean", padded("d", 3)), "Lib/A.lean": source}
    )
    project.commit({"Lib/A.lean": "-- An unpublished remark.\n\n\n" + source})
    purge = f"__import__('os').system('git -C {project.folder} reset -q --hard {project.git('rev-parse', 'HEAD^')}')"
    then = f"learn = self.learn; self.learn = lambda *given: (learn(*given), {purge})[0]"

    compress_by_decide(project, then=then)

    assert "unpublished" not in project.git("log", "--patch", "wip/main")
    assert project.on_wip("Lib/A.lean").count("by decide") == 3


def test_the_time_limit_ends_the_search_and_bans_nothing_on_suspicion(make_project):
    theorems = [padded(f"t{number}", number) for number in range(8)]
    project = make_project({"Lib.lean": "".join(theorems) + pin("Lib.lean", "8 := by\n  have")})

    done = compress_by_decide(project, "--once", then="self.job = replace(self.job, deadline=0)")

    landed = project.on_wip("Lib.lean")
    assert "by decide" in landed and theorems[7] in landed and builds(done) == 3
    assert not bans(project) and set(project.tasks().values()) == {"open"}


@pytest.mark.parametrize(("size", "at_fault"), [(18, []), (30, ["dear"])])
def test_a_slowdown_costs_one_more_build_and_bans_only_what_is_too_slow_alone(
    make_project, size, at_fault
):
    claim = "theorem {} : ∀ a < {}, ∀ b < 17, a + b = b + a := by\n  have _unused : True := trivial\n  exact fun a _ b _ => Nat.add_comm a b\n"
    dear = claim.format("dear", size)
    project = make_project({"Lib.lean": dear + claim.format("cheap", 16)})

    done = compress_by_decide(project)

    assert project.on_wip("Lib.lean").count("have") == 1 and dear in project.on_wip("Lib.lean")
    assert 'of=dear file=Lib.lean why="[heartbeats]' in done.stderr
    assert builds(done) == 3 and banned(project) == at_fault


def test_a_proof_goes_with_the_lemma_that_it_uses_and_is_not_banned(make_project):
    lemma = "theorem double_eq (n : Nat) : double n = 2 * n := by\n  sorry\n"
    project = make_project({
        "Lib.lean": f"def double (n : Nat) : Nat := n + n\n@[simp] {lemma}"
        "attribute [irreducible] double\n"
        "theorem user (n : Nat) : double n = 2 * n ∧ True := by\n  sorry\n"
        "theorem apart (n : Nat) : n ≤ n + 1 := by\n  sorry\n" + pin("Lib.lean", lemma),
    })  # fmt: skip

    done = project.leanloop("prove", "--once")

    assert project.rows("prove")[0]["closed"] == ["apart"], done.stderr
    assert banned(project, "prove") == ["double_eq"]
    assert 'event="Leaving an edit out" of=user' in done.stderr


def test_a_stale_or_overlapping_edit_costs_only_itself(make_project):
    project = make_project({"Lib.lean": padded("one")})
    misfits = (
        "edits + [replace(e, start=at, text='garbled') for e in edits for at in (e.start, e.end)]"
    )

    done = compress_by_decide(project, edits=misfits)

    assert project.on_wip("Lib.lean") == "theorem one : 0 ≤ 1 := by decide\n"
    assert done.stderr.count('event="Skipping an edit"') == 2 and builds(done) == 2
