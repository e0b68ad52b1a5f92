"""Whole runs in a repository with LFS, filters, line-end attributes and opinionated settings."""

import json
import shutil

import pytest

from tests.git_setups import (
    IN_LFS,
    ROT13,
    add_filter,
    fingerprint,
    needs_lfs,
    stored,
    use_global_settings,
)
from tests.projects import VERBOSE

pytestmark = needs_lfs

READER = """\
def table : String := include_str "table.dat"
#guard table.startsWith "row"
#guard (include_str "notes.rot") == "Plain\\n"
"""
SETTINGS = {
    "color.ui": "always",
    "diff.noprefix": "true",
    "log.showSignature": "true",
    "status.showUntrackedFiles": "no",
    "core.safecrlf": "warn",
    "apply.whitespace": "error",
    "commit.gpgSign": "true",
    "gpg.program": "false",
    "user.useConfigOnly": "true",
}


@pytest.fixture
def project(make_project, monkeypatch, tmp_path):
    """Git calls `run.bat` modified, and no store or server has the content of `lost.dat`."""
    use_global_settings(monkeypatch, tmp_path, {})
    project = make_project({"Lib.lean": READER + VERBOSE}, name="mon dépôt")
    project.git("lfs", "install")
    add_filter(project, "rot", clean=ROT13, smudge=ROT13, required="true")
    attributes = f"{IN_LFS}*.rot filter=rot\n*.lean text eol=crlf\n"
    project.commit({".gitattributes": attributes, "lost.dat": "lost\n", "run.bat": "a\r\n"})
    shutil.rmtree(project.folder / ".git/lfs/objects")
    project.write({"lost.dat": stored(project, "HEAD", "lost.dat"), "Lib.lean": None})
    project.git("checkout", "Lib.lean")
    project.commit({"table.dat": "row 1\n", "notes.rot": "Plain\n"})
    project.write({".gitattributes": attributes + "*.bat text eol=crlf\n"})
    project.git("add", ".gitattributes")
    project.git("commit", "--quiet", "--message=Line ends")
    (project.folder / "run.bat").touch()
    use_global_settings(monkeypatch, tmp_path, SETTINGS)
    return project


def commit_only(project, files, *options):
    project.write(files)
    project.git("add", *files)
    project.git("commit", "--quiet", "--no-gpg-sign", "--message=Edit", *options)


def differences(project, branch):
    return project.git("diff-tree", "-r", "--name-only", "refs/heads/main", branch).split()


def test_inspection_blames_nothing_and_compress_changes_only_its_own_lines(project):
    project.git("branch", "wip")
    project.git("tag", "main", "HEAD~3")
    assert project.git("status", "--porcelain") == " M run.bat"
    before = fingerprint(project.folder)
    assert json.loads(project.leanloop("check", "--base", "main", "--json").stdout)["passed"]
    assert fingerprint(project.folder) == before

    store = fingerprint(project.folder / ".git/lfs")
    done = project.leanloop("compress")
    assert "Uncommitted" not in done.output
    assert "diff heads/main...leanloop-wip/main" in done.stdout
    assert differences(project, "leanloop-wip/main") == ["Lib.lean"]
    landed = stored(project, "leanloop-wip/main", "Lib.lean")
    assert landed.startswith(READER) and "have" not in landed and "\r" not in landed
    assert fingerprint(project.folder / ".git/lfs") == store


def test_an_agent_works_on_through_new_and_rewritten_commits_and_lfs_content_is_pushed(project, tmp_path):  # fmt: skip
    remote, seen = tmp_path / "origin.git", tmp_path / "seen"
    project.git("init", "--quiet", "--bare", "--initial-branch=main", str(remote))
    project.git("remote", "add", "origin", remote.as_uri())
    project.git("push", "--quiet", "--no-verify", "origin", "main~2:refs/heads/main")
    project.write({".compress-state/compress_tasks.md": "- [ ] Go on\n"})
    agent = f"sed -i.bak '/have first/d' Lib.lean; rm Lib.lean.bak; (git status --porcelain; sh .lake/gates.sh) > {seen}"
    project.with_worker(agent, "--cycles", "1")
    assert seen.read_text() == " M Lib.lean\nPassed every gate.\n"

    commit_only(project, {"table.dat": "row 2\n"}, "--amend")
    (project.folder / ".git/hooks/pre-push").unlink()
    project.write({".compress-state/compress_tasks.md": "- [ ] Go further\n"})
    project.with_worker(
        "sed -i.bak '/have second/d' Lib.lean; rm Lib.lean.bak", "--cycles", "1", "--push"
    )
    assert differences(project, "wip/main") == ["Lib.lean"]
    assert "have" not in stored(project, "wip/main", "Lib.lean")
    assert project.git("rev-parse", "wip/main") in project.git("ls-remote", "origin")
    uploaded = {path.read_text() for path in remote.glob("lfs/objects/*/*/*")}
    assert uploaded == {"row 1\n", "row 2\n"}


def test_a_module_is_built_again_when_the_data_that_it_reads_changes_or_arrives(project, tmp_path):
    commit_only(project, {"Lib.lean": 'def table : String := include_str "table.dat"\n' + VERBOSE})
    store, pointer = project.folder / ".git/lfs/objects", stored(project, "HEAD", "table.dat")
    store.rename(tmp_path / "objects")
    project.write({"table.dat": pointer})
    project.leanloop("check", "--base", "main")

    shutil.copytree(tmp_path / "objects", store, dirs_exist_ok=True)
    source = (project.folder / "Lib.lean").read_text()
    source = source.replace("  have first : a = a := rfl\n", "")
    project.write({"Lib.lean": source})
    project.leanloop("check", "--base", "main")

    commit_only(project, {"table.dat": "row 2\n", "Lib.lean": source})
    project.write({"Lib.lean": source.replace("  have second : b = b := rfl\n", "")})
    project.leanloop("check", "--base", "main")
