"""Pushing to a bare remote, the real `gh` against a mock, and notifications."""

import json
import os
from pathlib import Path

import pytest

from tests.mock_github import MockGitHub
from tests.mock_models import Error
from tests.projects import VERBOSE, Repository

FACTS = "".join(f"  have _h{number} : True := trivial\n" for number in range(4))
SOURCE = f"theorem t : True := by\n{FACTS}  trivial\n"
DROP_ONE = "sed -i.bak 2d Lib.lean"
ENDLESS = {".compress-state/compress_tasks.md": "- [ ] Go on\n"}


@pytest.fixture
def project(make_project, tmp_path):
    project = make_project({"Lib.lean": SOURCE, "README.md": "Hello\n"})
    project.write(ENDLESS)
    project.git("clone", "--quiet", "--bare", ".", str(tmp_path / "origin.git"))
    project.git("remote", "add", "origin", str(tmp_path / "origin.git"))
    return project


@pytest.fixture
def colleague(project, tmp_path):
    project.git("clone", "--quiet", "-c", "user.name=Test", "-c", "user.email=test@localhost", str(tmp_path / "origin.git"), str(tmp_path / "colleague"))  # fmt: skip
    return Repository(tmp_path / "colleague", project.scratch)


def merge_wip(colleague, method):
    colleague.git("fetch", "--quiet")
    if method == "rebase":
        colleague.commit({"README.md": "Moved on\n"})
        colleague.git(
            "cherry-pick", "--no-merges", "--right-only", "--cherry-pick", "main...origin/wip/main"
        )
    else:
        colleague.git(
            "merge",
            "--quiet",
            "--no-commit",
            "--squash" if method == "squash" else "--no-ff",
            "origin/wip/main",
        )
        colleague.commit(message="Merge the pull request")
    colleague.git("push", "--quiet", "origin", "main")


def status(project):
    return json.loads(project.leanloop("status", "--json").stdout)


def test_only_wip_is_pushed_and_only_when_asked(project, colleague):
    before = colleague.git("ls-remote", "origin")
    project.git("tag", "--annotate", "--message=Tag", "private")
    project.git("config", "push.followTags", "true")
    project.with_worker(DROP_ONE, "--once")
    assert colleague.git("ls-remote", "origin") == before

    project.with_worker(DROP_ONE, "--once", "--push")

    tip = project.git("rev-parse", "wip/main")
    assert colleague.git("ls-remote", "origin") == f"{before}\n{tip}\trefs/heads/wip/main"
    assert "Normalized lines: 5 -> 4 (-1)" in project.git("log", "-1", "wip/main")


def test_a_failed_push_is_shown_and_stops_nothing(project, tmp_path):
    hook = tmp_path / "origin.git" / "hooks" / "pre-receive"
    hook.write_text(f"#!/bin/sh\necho >> {tmp_path}/tries; echo closed today; exit 1\n")
    hook.chmod(0o755)

    project.with_worker(DROP_ONE, "--cycles", "2", "--push")

    assert project.outcomes() == ["landed"] * 2
    assert len((tmp_path / "tries").read_text()) >= 3
    assert "closed today" in project.leanloop("status").stdout
    hook.unlink()
    project.with_worker(DROP_ONE, "--cycles", "0", "--push")
    assert status(project)["publication"]["pushed_commit"] == project.git("rev-parse", "wip/main")


def test_peoples_commits_are_merged_with_a_new_baseline(project, colleague):
    project.with_worker(DROP_ONE, "--once", "--push")
    on_base = colleague.commit({"README.md": "Changed\n"})
    colleague.git("pull", "--quiet", "--no-rebase")
    colleague.git("checkout", "--quiet", "wip/main")
    slow = "theorem slow : ∀ a < 60, ∀ b < 60, a * b = b * a := by decide\n"
    on_wip = colleague.commit({"Lib.lean": project.on_wip("Lib.lean") + slow})
    colleague.git("push", "--quiet", "--all")

    project.with_worker("sed -i.bak -e 2d -e 's/^  trivial/  decide/' Lib.lean", "--once", "--push")

    assert project.outcomes() == ["landed"] * 2
    assert {on_base, on_wip, *(row["commit"] for row in project.rows())} == set(
        project.commits_on_wip()
    )


@pytest.mark.parametrize(("source", "message"), [(SOURCE.replace("_h0", "_other"), "conflict"), (f"{SOURCE}theorem f : False := rfl\n", "does not build")])  # fmt: skip
def test_a_conflict_or_a_broken_base_stops_the_run_and_loses_nothing(project, source, message):
    project.with_worker(DROP_ONE, "--once")
    tip = project.git("rev-parse", "wip/main")
    project.commit({"Lib.lean": source})

    assert message in project.with_worker(DROP_ONE, expect=2).stderr
    assert project.git("rev-parse", "wip/main") == tip
    project.git("revert", "--no-edit", "HEAD")
    project.with_worker(DROP_ONE, "--once")
    assert project.outcomes() == ["landed"] * 2


@pytest.mark.parametrize("method", ["merge", "squash", "rebase"])
def test_the_branch_stays_usable_after_any_merge(project, colleague, method):
    project.with_worker(DROP_ONE, "--once", "--push")
    project.with_worker(DROP_ONE, "--once")
    merge_wip(colleague, method)
    colleague.git("push", "--quiet", "origin", "--delete", "wip/main")

    project.with_worker(DROP_ONE, "--once", "--push")

    colleague.git("fetch", "--quiet")
    assert colleague.git("diff", "--numstat", "main...origin/wip/main") == "0\t2\tLib.lean"


def test_the_remotes_default_branch_is_refused(project, colleague, tmp_path):
    colleague.git("push", "--quiet", "origin", "main:trunk")
    colleague.git("-C", str(tmp_path / "origin.git"), "symbolic-ref", "HEAD", "refs/heads/trunk")

    assert (
        "default branch"
        in project.with_worker(DROP_ONE, "--push", "--branch", "trunk", expect=2).stderr
    )


@pytest.fixture
def github(project, tmp_path, gh_on_path):
    """The repository that `origin` stands for, with the environment that leads `gh` to it."""
    mock = MockGitHub(tmp_path)
    hosted = mock.host("owner/name", project, tmp_path / "hosted.git")
    project.git("remote", "set-url", "origin", hosted.url)
    cache = os.environ.get("XDG_CACHE_HOME") or str(Path.home() / ".cache")
    hosted.environment = mock.environment | {"PATH": gh_on_path, "XDG_CACHE_HOME": cache}
    yield hosted
    mock.close()


def test_pushes_wait_for_checks_and_each_merge_opens_the_next_pull_request(project, github):
    github.looks_until_done = 4

    project.with_worker(DROP_ONE, "--cycles", "3", "--push", "--auto-merge", env=github.environment)

    first, second = github.pulls
    commits = [row["commit"] for row in project.rows()]
    assert (first["state"], second["state"]) == ("MERGED", "OPEN")
    assert github.checked_heads[0] == commits[0]
    assert commits[1] not in github.checked_heads
    assert second["autoMergeRequest"]
    assert second["body"].startswith("2 cycles, -2 normalized lines")
    assert github.head() == project.git("rev-parse", "wip/main")


@pytest.mark.parametrize("method", ["squash", "rebase"])
def test_a_pull_request_lists_no_commit_that_an_earlier_one_merged(project, github, method):
    """Each merge comes after the next edit has landed, so that edit has to be carried over."""
    project.write({"leanloop.toml": f'merge_method = "{method}"'})
    github.git("config", "receive.denyNonFastForwards", "true")
    github.looks_until_done = 1
    baseline = project.folder / ".git/leanloop/wip%2Fmain/baseline.json"

    def allowed_heartbeats():
        return sum(entry["heartbeats"] for entry in json.loads(baseline.read_text())["entries"])

    project.with_worker(DROP_ONE, "--once", env=github.environment)
    allowed = allowed_heartbeats()
    if method == "rebase":
        project.git("checkout", "--quiet", "wip/main")
    done = project.with_worker(DROP_ONE, "--cycles", "2", "--push", "--auto-merge", env=github.environment)  # fmt: skip

    assert [pull["state"] for pull in github.pulls] == ["MERGED", "MERGED", "OPEN"]
    github.merge(github.pulls[-1], method.upper())
    assert [(len(pull["listed"]), pull["body"][:8]) for pull in github.pulls] == [(1, "1 cycles")] * 3  # fmt: skip
    assert github.git("show", "main:Lib.lean").count("have") == 1
    assert "rewritten" not in done.output
    assert status(project)["outcomes"]["landed"] == 3
    assert allowed_heartbeats() == allowed


def test_with_no_required_check_the_pull_request_stays_open_and_current(project, github, inbox):
    github.requires_check = False
    project.write({"leanloop.toml": inbox.setting})

    project.with_worker(DROP_ONE, "--cycles", "2", "--push", "--auto-merge", env=github.environment)

    (pull,) = github.pulls
    assert (pull["state"], pull["autoMergeRequest"]) == ("OPEN", None)
    assert pull["body"].startswith("2 cycles")
    assert "no required check" in project.leanloop("status").stdout
    obstacle, last = inbox.messages
    assert "no required check" in obstacle
    assert f"not merged yet. See {pull['url']}" in last


def test_notifications_are_sent_and_a_dead_address_stops_nothing(make_project, models, inbox):
    config = 'notify = ["json://127.0.0.1:${INBOX}"]\nnotify_on_landing = true\nmax_noops = 1'
    project = make_project({"Lib.lean": VERBOSE, "leanloop.toml": config})
    models.script(rewriter=[Error(500, headers={"Retry-After": "900"})])
    good, bad = (
        models.environment | {"INBOX": f"{inbox.server_port}/{path}"} for path in ("good", "bad")
    )

    project.leanloop("compress", "--worker", "openai", "--no-golf", "--once", env=good)
    project.with_worker("true", env=good, expect=3)
    assert "could not be sent" in project.leanloop("compress", env=bad).stderr

    expected = ["Cycle 1, outage", "Stopped: the limit", "Stopped: 1 cycles in a row", "Cycle 3, landed", "Stopped: nothing is left"]  # fmt: skip
    assert [text[: len(start)] for text, start in zip(inbox.messages, expected, strict=True)] == expected  # fmt: skip
