"""Which branch a run works on, among the branches and tags that a repository already has."""

import pytest

from loops.repository.branch import choose_branch
from loops.repository.project import find_project
from plumbing.errors import SetupError
from tests.projects import Repository


@pytest.fixture
def project(make_project, tmp_path):
    project = make_project({})
    project.git("clone", "--quiet", "--bare", ".", str(tmp_path / "origin.git"))
    project.git("remote", "add", "origin", str(tmp_path / "origin.git"))
    return project


def started(repository, **flags):
    branch = choose_branch(find_project(repository.folder).with_settings(flags))
    branch.remove_stale_locks()
    branch.move(branch.owned_tip, branch.starting_point())
    branch.follow()
    assert branch.head == branch.owned_tip
    return branch


@pytest.mark.parametrize("obstacle", ["wip", "wip/main/x"])
def test_another_name_is_used_and_kept_where_the_default_cannot_be_made(project, obstacle):
    project.git("branch", obstacle)
    assert started(project).name == "leanloop-wip/main"
    with pytest.raises(SetupError, match=f"a branch `{obstacle}`, .* --branch"):
        started(project, branch="wip/main")
    project.git("branch", "--delete", obstacle)
    assert started(project).name == "leanloop-wip/main"
    project.git("checkout", "--quiet", "leanloop-wip/main")
    assert (started(project).name, started(project).base) == ("leanloop-wip/main", "main")


def test_a_base_may_be_named_wip(project):
    project.git("checkout", "--quiet", "-b", "wip")
    assert (started(project).name, started(project).base) == ("leanloop-wip/wip", "wip")


def test_a_branch_on_the_remote_is_in_the_way_too(project):
    project.git("push", "--quiet", "origin", "main:wip")
    assert started(project).name == "leanloop-wip/main"


def test_with_push_the_remote_is_asked_for_its_branches(project, tmp_path):
    project.git("-C", str(tmp_path / "origin.git"), "branch", "wip/main/x", "main")
    assert started(project, push=True).name == "leanloop-wip/main"
    assert started(project).name == "leanloop-wip/main"


def test_a_tag_with_a_branchs_name_is_not_mistaken_for_it(project):
    for name in ("main", "wip/main"):
        project.git("tag", name)
    head = project.commit({"New.lean": ""})
    branch = started(project)
    assert branch.head == head == find_project(project.folder).require_commit("main")
    assert branch.changes() == "heads/main...heads/wip/main"


def test_a_linked_worktree_with_a_detached_head_needs_only_a_base(project, tmp_path):
    project.git("worktree", "add", "--quiet", "--detach", str(tmp_path / "linked"))
    linked = Repository(tmp_path / "linked", project.scratch)
    with pytest.raises(SetupError, match="--base"):
        started(linked)
    assert started(linked, base="main").folder == started(project).folder
