"""What a person takes off the base or the wip branch stays off, here and on the remote."""

import json
import re
import shutil
import signal
import subprocess
import sys

import pytest

from tests.projects import Repository

SECRET = "theorem unpublished : 6 * 7 = 42 := rfl\n"
TASKS = ".compress-state/compress_tasks.md"
KILLED_AFTER = """
import os, signal, sys
from loops.cli import app
from loops.{module} import {owner} as owner
step = owner.{step}
owner.{step} = lambda *given: (step(*given), os.kill(os.getpid(), signal.SIGKILL))
app.main()
"""


def theorem(name):
    return f"theorem {name} : True := by\n  have _{name} : True := trivial\n  trivial\n\n"


SOURCE = "".join(map(theorem, "abcd"))


def shorten(name):
    return f"sed -i.bak /_{name}/d Lib.lean"


class Case(Repository):
    """A project with a task for each theorem, and a bare repository as its remote."""

    @property
    def origin(self):
        return Repository(self.folder.parent / "origin.git", self.scratch)

    def land(self, name, *arguments, before="true", **options):
        return self.with_worker(f"{before}; {shorten(name)}", "--once", *arguments, **options)

    def catch_up(self, *arguments, **options):
        return self.with_worker("false", "--cycles", "0", *arguments, **options)

    def shortened(self, revision="wip/main"):
        source = self.git("show", f"{revision}:Lib.lean")
        return "".join(name for name in "abcd" if f"_{name}" not in source)

    def leaks(self, revision="wip/main"):
        return "unpublished" in self.git("log", "--patch", "-m", revision)

    def pushed_leaks(self):
        return Case.leaks(self.origin)

    def add_secret(self):
        return self.commit({"private.txt": SECRET, "README.md": "Hello\n"})

    def purge(self, files=None):
        self.write({"private.txt": None} if files is None else files)
        self.git("commit", "--quiet", "--all", "--amend", "--allow-empty", "--no-edit")

    def in_shell(self, command):
        """For a worker that stands in for a person who acts while it works."""
        return f"(cd {self.folder} && {command})"

    def follow_advice(self, text):
        subprocess.run(
            re.findall(r"`(git [^`]+)`", text)[0], shell=True, check=True, cwd=self.folder
        )

    def done(self):
        return "".join(re.findall(r"\[x\] Do (.)", (self.folder / TASKS).read_text()))

    def assert_history_matches_branch(self):
        rows = self.rows()
        replaced = {cycle for row in rows for cycle in row["replaces"]}
        standing = [row for row in rows if row["commit"] and row["cycle"] not in replaced]
        assert sorted(row["commit"] for row in standing) == sorted(self.commits_on_wip())
        for row in standing:
            tree = self.git("rev-parse", f"{row['commit']}^{{tree}}")
            assert {"compile", "statements"} <= {e["check"] for e in row["evidence"] if e["tree"] == tree}  # fmt: skip

    def killed_after(self, module, owner, step, *arguments):
        program = KILLED_AFTER.format(module=module, owner=owner, step=step)
        done = subprocess.run([sys.executable, "-c", program, *self.command("compress", *arguments)[3:]], capture_output=True)  # fmt: skip
        assert done.returncode == -signal.SIGKILL, done.stderr.decode()


@pytest.fixture(scope="module")
def place(tmp_path_factory):
    """One place for all tests, so that they share the snapshots of their common trees."""
    return tmp_path_factory.mktemp("rewritten")


@pytest.fixture
def project(place):
    for folder in ("project", "origin.git"):
        shutil.rmtree(place / folder, ignore_errors=True)
    project = Case.create(place, {"Lib.lean": SOURCE})
    project.write({TASKS: "".join(f"- [ ] Do {name}\n  DONE_WHEN: shorter {name} 2\n" for name in "abcd"), ".compress-state/.gitignore": "*\n"})  # fmt: skip
    project.git("clone", "--quiet", "--bare", ".", str(project.origin.folder))
    project.git("remote", "add", "origin", str(project.origin.folder))
    return project


def test_a_purged_commit_is_not_pushed_and_the_edits_are_carried_over(project):
    project.land("a", "--push")
    pushed = project.git("rev-parse", "wip/main")
    project.add_secret()
    project.git("push", "--quiet", "origin", "main")
    project.land("b")
    project.purge()
    refs, rows = project.git("for-each-ref"), project.rows()
    watched = (project.folder / ".git/leanloop/wip%2Fmain/watched.json").read_text()

    project.with_worker("false", "--dry-run", "--push")
    assert (project.git("for-each-ref"), project.rows()) == (refs, rows)
    assert (project.folder / ".git/leanloop/wip%2Fmain/watched.json").read_text() == watched
    said = project.catch_up("--push").stderr

    assert "`origin/main` still has commits that `main` lost" in said
    assert (project.pushed_leaks(), project.shortened(), project.done()) == (False, "ab", "ab")
    assert project.origin.git("rev-parse", "wip/main") == project.git("rev-parse", "wip/main")
    assert pushed in project.commits_on_wip()
    project.assert_history_matches_branch()
    assert json.loads(project.leanloop("status", "--json").stdout)["outcomes"] == {"landed": 2, "replaced": 1}  # fmt: skip
    project.leanloop("report")
    assert "<b>-2 (" in (project.state() / "report.html").read_text()


def test_lost_commits_on_the_remotes_wip_branch_stop_the_run_until_it_is_deleted(project):
    project.add_secret()
    project.land("a", "--push")
    project.git("reset", "--quiet", "--hard", "HEAD~1")
    pushed = project.origin.git("for-each-ref")

    project.catch_up(expect=2)
    said = project.catch_up("--push", expect=2).stderr

    assert project.origin.git("for-each-ref") == pushed
    project.follow_advice(said)
    project.catch_up("--push")
    assert (project.pushed_leaks(), project.shortened()) == (False, "a")


def test_a_fresh_clone_does_not_build_on_what_the_base_lost(project, tmp_path):
    project.add_secret()
    project.git("push", "--quiet", "origin", "main")
    project.land("a", "--push")
    project.purge()
    project.git("push", "--quiet", "--force", "origin", "main")
    project.git(
        "clone", "--quiet", "--no-local", str(project.origin.folder), str(tmp_path / "clone")
    )
    clone, pushed = Case(tmp_path / "clone", project.scratch), project.origin.git("for-each-ref")

    assert "still has commits" in clone.catch_up("--push", expect=2).stderr

    assert project.origin.git("for-each-ref") == pushed
    assert clone.git("branch", "--list", "wip/*") == ""


def test_a_stale_local_base_brings_back_nothing_that_the_remotes_lost(project):
    clean = project.git("rev-parse", "main")
    project.add_secret()
    project.git("push", "--quiet", "origin", "main")
    project.land("a")
    project.origin.git("update-ref", "refs/heads/main", clean)

    project.catch_up("--push")
    project.land("b")

    assert (project.leaks(), project.pushed_leaks(), project.shortened()) == (False, False, "ab")


def test_a_purge_while_a_worker_works_or_just_before_the_landing(project):
    amend = project.in_shell("git rm -q --ignore-unmatch private.txt && git commit -q --amend --allow-empty --no-edit")  # fmt: skip
    project.add_secret()
    project.land("a", before=amend)
    assert (project.leaks(), project.shortened(), project.outcomes()) == (False, "a", ["landed"])

    # A task's check runs after the gates. This one purges only on the edited tree.
    project.add_secret()
    project.write({TASKS: f"- [ ] Do b\n  COMPLETE_IF: ! grep -q _b Lib.lean && {amend}\n"})
    project.land("b")
    assert (project.leaks(), project.shortened(), project.done()) == (False, "ab", "b")
    project.assert_history_matches_branch()


def test_a_purge_during_the_build_before_a_push(project, tmp_path):
    project.land("a", "--push")
    purge = project.in_shell("git reset -q --hard HEAD~1")
    script = json.dumps(f"mkdir {tmp_path}/once && {purge}")
    building = f'#eval discard <| IO.Process.output {{ cmd := "sh", args := #["-c", {script}] }}\n'
    (tmp_path / "Lib.lean").write_text(building + SOURCE)
    commit = f"echo unpublished > private.txt && cp {tmp_path}/Lib.lean . && git add . && git commit -qm Private"  # fmt: skip

    project.land("b", "--push", before=project.in_shell(commit))

    assert (tmp_path / "once").exists()
    assert (project.pushed_leaks(), Case.shortened(project.origin)) == (False, "ab")


def test_a_reset_of_the_wip_branch_drops_those_edits_and_reopens_their_tasks(project):
    reset = project.in_shell("git branch -f wip/main main")
    project.land("a")
    project.land("b", before=reset)
    assert (project.shortened(), project.done()) == ("b", "b")
    project.land("a", "--push")
    project.git("branch", "--force", "wip/main", "wip/main~1")

    project.follow_advice(project.catch_up("--push", expect=2).stderr)
    project.catch_up("--push")

    assert (Case.shortened(project.origin), project.done()) == ("b", "b")
    project.assert_history_matches_branch()

    # Between the gates and the landing.
    project.write({TASKS: f"- [ ] Do c\n  COMPLETE_IF: ! grep -q _c Lib.lean && {reset}\n"})
    project.land("c")
    assert (project.commits_on_wip(), project.done()) == ([], "")


def test_what_the_remotes_wip_branch_lost_is_dropped_here_too(project):
    project.with_worker("sed -i.bak '1,/have/{/have/d;}' Lib.lean", "--cycles", "2", "--push")
    project.land("c")
    project.origin.git("update-ref", "refs/heads/wip/main", "wip/main~1")

    project.catch_up("--push")
    assert (project.shortened(), Case.shortened(project.origin), project.done()) == ("ac",) * 3

    project.origin.git("branch", "--delete", "--force", "wip/main")
    project.catch_up("--push")
    assert (project.commits_on_wip(), project.done()) == ([], "")
    assert project.origin.git("branch", "--list", "wip/*") == ""


def test_a_checked_out_wip_branch_is_told_how_to_follow_and_can_drop_what_it_lags(project):
    project.add_secret()
    project.land("a")
    project.purge()
    project.git("checkout", "--quiet", "wip/main")

    output = project.land("b").stdout

    assert project.leaks()
    subprocess.run(output.rpartition("To update it: ")[2], shell=True, check=True)
    project.land("c")
    assert (project.leaks(), project.shortened("refs/leanloop/wip/main/tip")) == (False, "abc")
    project.git("reset", "--quiet", "--hard", "HEAD~1")
    project.catch_up()
    assert (project.shortened("refs/leanloop/wip/main/tip"), project.done()) == ("a", "a")


def test_peoples_commits_above_lost_ones_are_left_to_them(project):
    project.add_secret()
    project.land("a")
    project.git("checkout", "--quiet", "wip/main")
    own = project.commit({"NOTES.md": "Mine\n"})
    project.git("checkout", "--quiet", "main")
    project.purge()

    said = project.catch_up("--push", expect=2).stderr

    assert (own[:8] in said, project.git("rev-parse", "wip/main")) == (True, own)
    project.follow_advice(said)
    project.catch_up("--push")
    assert (project.pushed_leaks(), project.shortened(), project.done()) == (False, "a", "a")
    assert project.origin.git("show", "wip/main:NOTES.md") == "Mine"


def test_carried_edits_are_gated_as_they_were_and_dropped_if_they_fail(project):
    helper = "private theorem helper : True := trivial\n\n"
    project.commit({"Lib.lean": helper + SOURCE + SECRET})
    project.write({".refactor-state/.gitignore": "*\n", ".refactor-state/review_tasks.md": "- [ ] Restate\n  MAY_CHANGE: d\n"})  # fmt: skip
    project.with_worker("sed -i.bak 's/^theorem d : True/theorem d\\n    (_ : 1 = 1) : True/' Lib.lean", "--once", loop="refactor")  # fmt: skip
    project.write({".refactor-state/review_tasks.md": ""})
    uses_helper = "sed -i.bak -e '/_a/d' -e '1,/^  trivial/s//  exact helper/' Lib.lean"
    moves_secret = f"sed -i.bak -e '/_b/d' -e '$d' -e 's/^theorem c/{SECRET.strip()}\\n&/' Lib.lean"
    project.with_worker(uses_helper, "--once")
    project.with_worker(moves_secret, "--once")
    assert project.done() == "ab"
    project.purge({"Lib.lean": SOURCE})

    said = project.catch_up().stderr

    assert ("[compile]" in said, "would bring back text" in said) == (True, True)
    assert (project.leaks(), project.shortened(), project.done()) == (False, "", "")
    assert "(_ : 1 = 1)" in project.on_wip("Lib.lean")
    project.with_worker("false", "--cycles", "0", loop="refactor")
    assert [project.rows("refactor")[-1]["commit"]] == project.commits_on_wip()


def test_kills_around_a_rewrite_lose_no_edit_and_double_none(project):
    worker = ["--worker", "command", "--no-golf", "--once", "--worker-command"]
    project.add_secret()
    project.killed_after("repository.branch", "Branch", "pin", *worker, shorten("a"))
    project.purge()
    project.with_worker("false", "--once")
    assert (project.leaks(), project.shortened()) == (False, "a")

    project.add_secret()
    project.killed_after("engine.head", "BranchHead", "advance", *worker, shorten("b"))
    project.purge()
    project.killed_after("repository.fates", "Fates", "save")
    project.killed_after("repository.branch", "Branch", "move")
    project.catch_up()

    assert (project.leaks(), project.shortened(), project.done()) == (False, "ab", "ab")
    project.assert_history_matches_branch()


def test_a_branch_with_no_record_of_its_base_is_protected_by_reflogs_or_stopped(project):
    def forget():
        (project.folder / ".git/leanloop/wip%2Fmain/watched.json").unlink()

    project.add_secret()
    project.land("a")
    project.purge()
    forget()
    project.catch_up()
    assert (project.leaks(), project.shortened()) == (False, "a")

    project.git("reset", "--quiet", "--hard", "HEAD~1")
    # The first release wrote no trailer for the base.
    message = re.sub(r"Leanloop-Base: .*", "", project.git("log", "-1", "--format=%B", "wip/main"))
    older = project.git("commit-tree", "wip/main^{tree}", "-p", "wip/main^", "-m", message)
    for ref in ("heads/wip/main", "leanloop/wip/main/tip", "leanloop/wip/main/followed"):
        project.git("update-ref", f"refs/{ref}", older)
    project.git("reflog", "expire", "--expire=now", "--all")
    forget()
    project.follow_advice(project.catch_up("--push", expect=2).stderr)
    project.catch_up("--push")
    assert project.origin.git("diff", "--name-only", "main", "wip/main") == "Lib.lean"


def test_a_reset_returns_the_heartbeats_of_the_dropped_edits_only(project):
    def slow(name):
        return f"sed -i.bak -e /_{name}/d -e '1,/^  trivial/s//  decide/' Lib.lean"

    def baseline():
        entries = json.loads((project.folder / ".git/leanloop/wip%2Fmain/baseline.json").read_text())["entries"]  # fmt: skip
        return sum(entry["heartbeats"] for entry in entries)

    project.with_worker(slow("a"), "--once")
    at_first = baseline()
    project.with_worker(slow("b"), "--once")
    project.git("branch", "--force", "wip/main", "wip/main~1")
    project.commit({"README.md": "Moved on\n"})

    project.catch_up()

    assert (project.shortened(), baseline()) == ("a", at_first)
