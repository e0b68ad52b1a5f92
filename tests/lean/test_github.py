"""The real `gh` against a mock: forks, the checks before a run, and what the user is told.

These start no Lean. Commits stand in for landed edits.
"""

import os
from datetime import UTC, datetime, timedelta
from unittest import mock

import pytest

from loops.cli.preflight import require_workable
from loops.objective import COMPRESS
from loops.publishing import copies
from loops.publishing.backlog import backlog
from loops.publishing.gh import Gh
from loops.publishing.publisher import Publisher
from loops.publishing.readiness import publishing_checks
from loops.repository.branch import choose_branch
from loops.repository.merger import Merger
from loops.repository.project import find_project
from loops.repository.remote import Refused, Remote
from loops.state.folder import StateFolder
from loops.state.history import History
from loops.state.run_status import StatusFile
from plumbing.errors import SetupError
from tests.mock_github import HOST, MockGitHub


@pytest.fixture
def project(make_project):
    return make_project({"Lib.lean": ""})


@pytest.fixture
def github(tmp_path, gh_on_path):
    server = MockGitHub(tmp_path)
    with mock.patch.dict(os.environ, server.environment | {"PATH": gh_on_path}, clear=True):
        yield server
    server.close()


@pytest.fixture
def fork(project, github, tmp_path):
    hosted = github.host("me/lib", project, tmp_path / "fork.git")
    hosted.settings["parent"] = {"full_name": "them/lib"}
    project.git("remote", "add", "origin", hosted.url)
    return hosted


@pytest.fixture
def original(project, github, tmp_path):
    return github.host("them/lib", project, tmp_path / "original.git")


def opened(project, **settings):
    return find_project(project.folder).with_settings({"push": True, "auto_merge": True} | settings)


def remote_of(project):
    return Remote(choose_branch(project), project.config.remote)


class Run:
    """A publisher whose wip branch only grows. Each `sync` is that of a new run."""

    def __init__(self, project, **settings):
        self.project = opened(project, **settings)
        self.remote, self.state = remote_of(self.project), StateFolder(project.folder, "compress")
        self.commit = project.git("rev-parse", "main")
        self.fetch, self.catch_up, self.is_rewritten = self.remote.fetch, lambda: None, lambda: False  # fmt: skip

    def land(self):
        git, branch = self.project.git, self.remote.branch
        blob = git("hash-object", "-w", "--stdin", stdin=self.commit)
        entries = f"{git('ls-tree', self.commit)}\n100644 blob {blob}\t{self.commit}\n"
        self.commit = branch.commit(git("mktree", stdin=entries), [self.commit], "Edit\n\nLeanloop-Cycle: 1\n")  # fmt: skip
        git("update-ref", branch.ref("tip"), self.commit)
        return self

    def sync(self, hours_later=0):
        status = StatusFile(self.state, "wip/main", self.state.path / "lock", None)
        if hours_later:
            status.now.publication.pushed_at = datetime.now(UTC) - timedelta(hours=hours_later)
        return Publisher(self, self.remote, self.project.config, History(self.state), status).sync()


ORIGINAL_AS_ORIGIN = ["remote rename origin mine", "remote add origin {original}"]
LAYOUTS = {
    "gh prefers upstream": ["remote add upstream {original}", "config remote.upstream.gh-resolved base"],
    "main follows the original": ["remote add github {original}", "config branch.main.remote github"],
    "pushDefault": [*ORIGINAL_AS_ORIGIN, "config remote.pushDefault mine"],
    "pushRemote": [*ORIGINAL_AS_ORIGIN, "config remote.pushDefault origin", "config branch.main.pushRemote mine"],
    "main is guarded": ["config branch.main.pushRemote no_push"],
    "push URL": ["remote set-url origin {original}", "remote set-url --push origin {fork}"],
}  # fmt: skip


@pytest.mark.parametrize("layout", LAYOUTS)
def test_all_goes_to_the_fork(project, fork, original, layout):
    for command in LAYOUTS[layout]:
        project.git(*command.format(original=original.url, fork=fork.url).split())
    os.environ["GH_REPO"] = f"{HOST}/them/lib"
    run = Run(project).land()

    run.sync()

    assert (original.head(), original.pulls) == ("", [])
    assert fork.head() == run.commit
    assert [bool(pull["autoMergeRequest"]) for pull in fork.pulls] == [True]
    run.fetch()
    assert run.remote.wip == run.commit


def test_with_a_push_url_the_originals_commits_are_not_taken_for_the_forks(project, fork, original):
    assert remote_of(opened(project)).tracking_ref("main") == "refs/remotes/origin/main"
    project.git("remote", "set-url", "origin", f"https://{HOST}/them/lib")
    project.git("remote", "set-url", "--push", "origin", f"git@{HOST}:me/lib.git")
    assert remote_of(opened(project)).tracking_ref("main") != "refs/remotes/origin/main"


def test_the_repository_is_read_from_any_form_of_address(project, fork, tmp_path):
    """No address is contacted: `ssh -G` and `gh auth token` only read settings."""
    (tmp_path / "ssh").write_text(f"Host work\n  HostName {HOST}\n")
    project.git("config", "core.sshCommand", f"ssh -F {tmp_path}/ssh")
    project.git("config", f"url.https://{HOST}/.insteadOf", "short:")

    def repository(url):
        project.git("remote", "set-url", "origin", url)
        return str(Gh.for_remote(remote_of(opened(project))))

    for url in [f"https://u:p@{HOST}/me/a.b/", f"git@{HOST}:me/a.b.git", f"ssh://git@{HOST}:22/me/a.b.git", "work:me/a.b", "short:me/a.b"]:  # fmt: skip
        assert repository(url) == f"{HOST}/me/a.b"
    with pytest.raises(Refused, match="not a repository on GitHub"):
        repository(str(fork.bare))
    os.environ["GH_REPO"] = "them/lib"
    assert repository(str(fork.bare)) == f"{HOST}/them/lib"
    os.environ["GH_ENTERPRISE_TOKEN"] = "dummy-token"
    with pytest.raises(Refused, match=r"gh auth login --hostname firm\.invalid"):
        repository("https://firm.invalid/me/lib")
    os.environ["GH_HOST"] = "firm.invalid"
    assert repository("https://firm.invalid/me/lib") == "firm.invalid/me/lib"


def faults(project, **settings):
    checks = publishing_checks(opened(project, **settings))
    return [(fault.text, fault.is_certain) for _, found in checks for fault in found]


def assert_fault(project, words, is_certain=True, **settings):
    found = faults(project, **settings)
    assert [(words in text, certain) for text, certain in found] == [(True, is_certain)], found


def test_the_repositorys_settings_are_checked(project, github, fork):
    assert faults(project) == []
    assert (fork.git("branch"), fork.pulls) == ("* main", [])
    for changes, words in [
        ({"allow_auto_merge": False}, "Allow auto-merge"),
        ({"allow_merge_commit": False}, "squash, rebase"),
        ({"permissions": {"pull": True, "push": False}}, "without write permission"),
        ({"archived": True}, "archived"),
    ]:
        with mock.patch.dict(fork.settings, changes):
            assert_fault(project, words)
    with mock.patch.object(fork, "rules", [{"type": "required_linear_history"}]):
        assert_fault(project, "squash, rebase")
    project.git("branch", "topic")
    assert_fault(project, "no branch `topic`", base="topic")
    fork.requires_check = False
    assert_fault(project, "no required check", is_certain=False)
    fork.rules = [{"type": "required_status_checks"}]
    assert faults(project) == []


def test_a_refusal_stops_a_run_and_an_outage_does_not(project, github, fork):
    assert_fault(project, "needs the remote `absent`", remote="absent")
    github.error = 401
    with pytest.raises(SetupError, match="gh auth status"):
        require_workable(opened(project), COMPRESS, reads_review=False)
    github.error = 503
    assert_fault(project, "not checked", is_certain=False)
    require_workable(opened(project), COMPRESS, reads_review=False)
    for answer, words, is_certain in [("Permission to me/lib denied", "refuses", True), ("Connection timed out", "cannot be reached", False)]:  # fmt: skip
        project.git("config", "remote.origin.receivepack", f"echo {answer} >&2; false")
        assert_fault(project, words, is_certain, auto_merge=False)


def test_gh_must_be_recent_and_logged_in(project, fork):
    with mock.patch("loops.publishing.gh.OLDEST_VERSION", (99, 0)):
        assert_fault(project, "too old")
    del os.environ["GH_TOKEN"]
    assert_fault(project, "gh auth login")


def test_if_the_base_follows_a_fork_of_origin_the_user_must_choose(project, fork, original):
    for command in [*ORIGINAL_AS_ORIGIN, "config branch.main.remote mine"]:
        project.git(*command.format(original=original.url).split())

    assert_fault(project, "`mine`, which is a fork of `origin`")
    assert faults(project, remote="origin") == []


def assert_told_once(run, inbox, words, **when):
    run.sync(**when)
    run.sync(**when)
    told = inbox.take()
    assert [words in text for text in told] == [True], told


def test_failures_of_git_and_gh_are_told_once_and_again_after_a_cure(project, github, fork, inbox):
    run, hook = Run(project, notify=[inbox.address]), fork.bare / "hooks" / "pre-receive"
    fork.looks_until_done, fork.conclusion = 0, "FAILURE"
    hook.write_text("#!/bin/sh\necho closed to dummy-token; exit 1\n")
    hook.chmod(0o755)
    assert_told_once(run.land(), inbox, "closed to [secret]")
    assert "1 edit is not pushed" in backlog(run.project, run.state)
    hook.chmod(0o644)
    github.error = 502
    assert_told_once(run, inbox, "`gh pr list` failed")
    github.error = None
    assert_told_once(run, inbox, "required check that failed: ci")
    assert fork.pulls[0]["url"] in backlog(run.project, run.state)

    fork.looks_until_done = 1
    run.land().sync()
    run.sync()
    assert (fork.head(), inbox.take()) == (run.commit, [])
    hook.chmod(0o755)
    run.land().sync()
    assert ["closed to" in text for text in inbox.take()] == [True]


def test_what_keeps_a_pull_request_from_merging_is_told_once(project, fork, inbox):
    run = Run(project, notify=[inbox.address]).land()
    fork.requires_check = False
    assert_told_once(run, inbox, "no required check")
    fork.requires_check, fork.conclusion = True, None
    assert_told_once(run, inbox, "have not started", hours_later=1)
    (pull,) = fork.pulls
    fork.conclusion = "SUCCESS"
    assert_told_once(run, inbox, "after 6 hours", hours_later=7)
    pull["mergeStateStatus"] = "DIRTY"
    assert_told_once(run, inbox, "in conflict")
    pull["state"] = "CLOSED"
    assert_told_once(run.land(), inbox, "closed without being merged")
    assert fork.pulls == [pull]


def test_no_more_is_pushed_than_github_can_rebase(project, fork, monkeypatch):
    monkeypatch.setattr(copies, "MOST_REBASED_COMMITS", 2)
    run = Run(project, merge_method="rebase")
    second = run.land().land().commit

    assert run.land().sync() is False
    assert fork.head() == second

    fork.merge(fork.pulls[0], "REBASE")
    run.fetch()
    monkeypatch.setattr("loops.repository.squashes.MOST_COMMITS", 1)
    worktree = mock.Mock(merge=lambda ours, _: (run.project.git.tree_of(ours), []))
    tip = Merger(run.remote.branch, lambda: worktree, is_dry_run=False).merged(run.commit, {"main": run.remote.base})  # fmt: skip
    assert second in copies.spent_commits(run.project.git, tip, [run.remote.base])
