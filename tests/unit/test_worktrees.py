"""Worktrees and the user's checkout, in repositories that convert their files."""

import os
import shutil
import subprocess

import pytest

from loops.engine.freezing import freeze
from loops.repository import conversions
from loops.repository.branch import choose_branch
from loops.repository.project import find_project
from loops.repository.remote import Remote
from loops.repository.uncommitted import checkout_as_tree, uncommitted_files
from loops.repository.worktree import Worktree
from tests.git_setups import (
    ROT13,
    add_filter,
    fingerprint,
    install_lfs,
    needs_lfs,
    stored,
    use_global_settings,
)
from tests.projects import Repository

SOURCE = "".join(f"def n{n} := {n}\n" for n in range(9))
EDITED = SOURCE.replace(":= 4", ":= 44")


def crlf(text):
    return text.replace("\n", "\r\n")


def opened(repository, **settings):
    return find_project(repository.folder).with_settings(
        {"scratch": repository.scratch, **settings}
    )


class Work:
    """A worker's worktree, at the repository's `HEAD`."""

    def __init__(self, repository, name="work", **settings):
        self.repository, self.project = repository, opened(repository, **settings)
        self.worktree = Worktree(self.project, repository.scratch / name, self.project.objects)
        self.files = Repository(self.worktree.root, repository.scratch)
        self.start = repository.git("rev-parse", "HEAD")
        self.worktree.check_out(self.start)

    def read(self, path):
        return (self.worktree.root / path).read_bytes().decode()

    def edit(self, files):
        """The paths whose entries differ afterwards."""
        self.files.write(files)
        self.tree, self.findings = freeze(self.worktree, self.project, self.start)
        return self.project.git.paths("diff-tree", "-r", "--name-only", self.start, self.tree)

    def stored(self, path):
        return stored(self.repository, self.tree, path)


def touch(repository):
    for path in repository.git("ls-files", "-z").split("\0")[:-1]:
        os.utime(repository.folder / path)


def changes_in_checkout(repository):
    """What `check` would examine. Finding that out must leave no trace."""
    project, before = opened(repository), fingerprint(repository.folder)
    objects = repository.scratch / "objects"
    tree = checkout_as_tree(project, objects)
    git = project.git.with_environment(GIT_OBJECT_DIRECTORY=objects)
    changed = git.paths("diff-tree", "-r", "--name-only", "HEAD", tree)
    assert sorted(uncommitted_files(project)) == changed
    assert fingerprint(repository.folder) == before
    return changed


@pytest.fixture
def repository(make_project, monkeypatch, tmp_path):
    use_global_settings(monkeypatch, tmp_path, {})
    return make_project({"Lib.lean": SOURCE}, name="mon dépôt")


def check_out_anew(repository, *paths):
    repository.write(dict.fromkeys(paths))
    repository.git("checkout", "--", *paths)


def test_files_that_nobody_edits_keep_their_blobs_and_look_as_in_the_users_checkout(repository, tmp_path):  # fmt: skip
    early = {"run.bat": "a\r\nb\r\n", "mixed.txt": "a\r\nb\n", "old.id": "$Id: 123 $\n", "early.rot": "Plain\n"}  # fmt: skip
    repository.commit(early)
    add_filter(repository, "rot", clean=ROT13, smudge=ROT13, required="true")
    add_filter(repository, "salt", clean="echo $$; cat", smudge="tail -n +2", required="true")
    add_filter(repository, "strip", clean="grep -v output", smudge="cat")
    (tmp_path / "attributes").write_text("*.global text eol=crlf\n")
    repository.git("config", "--global", "core.attributesFile", str(tmp_path / "attributes"))
    repository.write({".git/info/attributes": "*.info text eol=crlf\n"})
    attributes = "*.bat text eol=crlf\n*.txt text\n*.id ident export-subst\n*.rot filter=rot\n*.salt filter=salt\n*.nb filter=strip\n*.gone filter=unknown\n*.wide working-tree-encoding=UTF-16LE\n"
    later = {"new.bat": "a\n", "new.id": "$Id$ $Format:%H$\n", "ü [1].rot": "Secret\n", "a.salt": "x\n", "a.gone": "x\n", "a.wide": "a\0\n\0", "a.global": "a\n", "a.info": "a\n"}  # fmt: skip
    repository.write({".gitattributes": attributes, "a.nb": "cell\noutput\n", **later})
    repository.git("--literal-pathspecs", "add", ".gitattributes", "a.nb", *later)
    repository.git("commit", "--quiet", "--message=Attributes")
    check_out_anew(repository, "early.rot", "old.id", "new.bat", "new.id", "a.global", "a.info")
    repository.git("config", "--global", "core.safecrlf", "true")

    for _ in ("as git left them", "with new times"):
        assert changes_in_checkout(repository) == []
        work = Work(repository)
        for path in [*early, *later]:
            assert work.read(path) == (repository.folder / path).read_bytes().decode(), path
        assert work.worktree.modified() == []
        work.worktree.add_own_repository(work.start)
        touch(work.files)
        assert work.edit({"Lib.lean": EDITED}) == ["Lib.lean"]
        assert work.files.git("status", "--porcelain") == " M Lib.lean"
        assert changes_in_checkout(work.files) == ["Lib.lean"]
        touch(repository)
    assert "run.bat" in repository.git("-c", "core.safecrlf=false", "status", "--porcelain")

    repository.write({"run.bat": "a\r\nc\r\n", "a.salt": "y\n", "a.nb": "cell\noutput 2\n", "New.lean": "", "mixed.txt": None})  # fmt: skip
    assert changes_in_checkout(repository) == ["New.lean", "a.salt", "mixed.txt", "run.bat"]


@pytest.mark.parametrize("settings", [{"core.autocrlf": "true"}, {"core.eol": "crlf"}])
def test_line_ends_from_global_settings(repository, settings, monkeypatch, tmp_path):
    repository.commit({".gitattributes": "* text=auto\n", "data.txt": "a\n"})
    use_global_settings(monkeypatch, tmp_path, settings)
    check_out_anew(repository, "data.txt", "Lib.lean")
    assert changes_in_checkout(repository) == []
    work = Work(repository, allow_paths=["data.txt"])
    assert work.read("data.txt") == "a\r\n"
    assert work.edit({"data.txt": "a\r\nb\r\n", "New.lean": "x\r\n"}) == ["New.lean", "data.txt"]
    assert (work.stored("data.txt"), work.stored("New.lean")) == ("a\nb\n", "x\n")


@pytest.mark.parametrize(
    ("committed", "attribute", "expected"),
    [
        (SOURCE, "", EDITED),
        (SOURCE, "text eol=crlf", EDITED),
        (crlf(SOURCE), "", crlf(EDITED)),
        (crlf(SOURCE), "text=auto", crlf(EDITED)),
        (crlf(SOURCE), "text eol=crlf", EDITED),
        ("-- a\r\n" + SOURCE, "", "-- a\r\n" + EDITED),
    ],
    ids=["lf", "lf-eol", "crlf", "crlf-auto", "crlf-eol", "mixed"],
)
def test_an_edited_lean_file_keeps_its_convention(repository, committed, attribute, expected):
    repository.commit({"Lib.lean": committed})
    repository.write({".gitattributes": f"*.lean {attribute}\n"})
    repository.git("add", ".gitattributes")
    repository.git("commit", "--quiet", "--message=Attributes")
    work, written = Work(repository), expected.replace("\r", "")
    assert work.edit({"Lib.lean": written}) == ["Lib.lean"]
    assert work.edit({"Lib.lean": committed}) == []
    for text in (written, crlf(written)):
        assert work.edit({"Lib.lean": text}) == ["Lib.lean"]
        assert work.stored("Lib.lean") == expected
    repository.git("reset", "--hard", repository.git("commit-tree", "-m", "Edit", work.tree))
    touch(repository)
    assert repository.git("status", "--porcelain") == ""


@needs_lfs
@pytest.mark.parametrize("where", ["global", "local"])
def test_lfs_content_comes_from_this_machine_and_is_copied_once(repository, where):
    install_lfs(repository, *(["--local"] if where == "local" else []))
    repository.commit({"lost.dat": "lost\n"})
    pointer = stored(repository, "HEAD", "lost.dat")
    shutil.rmtree(repository.folder / ".git/lfs/objects")
    first = repository.commit({"lost.dat": pointer, "big.dat": "one\n"})
    repository.commit({"big.dat": "two\n"})
    touch(repository)
    assert changes_in_checkout(repository) == []

    before, work = fingerprint(repository.folder / ".git/lfs"), Work(repository)
    assert (work.read("big.dat"), work.read("lost.dat")) == ("two\n", pointer)
    assert work.edit({"Lib.lean": EDITED}) == ["Lib.lean"]
    copy = work.worktree.root / "big.dat"
    os.link(copy, repository.scratch / "link")
    assert Work(repository).read("Lib.lean") == SOURCE
    assert copy.samefile(repository.scratch / "link")

    work = Work(repository)
    assert work.edit({"big.dat": "not allowed\n"}) == ["big.dat"]
    assert work.stored("big.dat").startswith("version ")
    work.worktree.check_out(first)
    assert work.read("big.dat") == "one\n"
    assert fingerprint(repository.folder / ".git/lfs") == before

    repository.write({"big.dat": "uncommitted\n"})
    assert changes_in_checkout(repository) == ["big.dat"]
    assert Work(repository).read("big.dat") == "two\n"


@needs_lfs
def test_a_workers_lfs_file_is_stored_as_a_pointer_or_not_at_all(repository):
    install_lfs(repository)
    repository.commit({"old.dat": "old\n"})
    work = Work(repository, allow_paths=["*.dat"])
    assert work.edit({"old.dat": "newer\n", "new.dat": "new\n"}) == ["new.dat", "old.dat"]
    assert work.stored("new.dat").startswith("version ")
    repository.git("reset", "--hard", repository.git("commit-tree", "-m", "Edit", work.tree))
    assert (repository.folder / "old.dat").read_text() == "newer\n"
    assert repository.git("lfs", "fsck") == "Git LFS fsck OK"

    repository.git("lfs", "uninstall")
    work = Work(repository, allow_paths=["*.dat"])
    assert work.edit({"new.dat": "changed\n", "Lib.lean": EDITED}) == ["Lib.lean"]
    assert [(finding.gate, finding.file) for finding in work.findings] == [("scope", "new.dat")]


@needs_lfs
@pytest.mark.parametrize("has_hook", [True, False])
def test_a_push_uploads_the_lfs_content_of_a_persons_commits(repository, tmp_path, has_hook):
    origin = tmp_path / "origin.git"
    repository.git("clone", "--quiet", "--bare", ".", str(origin))
    repository.git("remote", "add", "origin", origin.as_uri())
    install_lfs(repository)
    repository.commit({"a.dat": "one\n"})
    commit = repository.commit({"a.dat": "two\n"})
    if not has_hook:
        (repository.folder / ".git/hooks/pre-push").unlink()
    Remote(choose_branch(opened(repository)), None).push(commit)
    assert {path.read_text() for path in origin.glob("lfs/objects/*/*/*")} == {"one\n", "two\n"}


@pytest.mark.skipif(not shutil.which("git-crypt"), reason="git-crypt is not installed")
def test_an_encrypted_lean_file_is_edited_as_text_and_stored_encrypted(repository):
    repository.git("crypt", "init")
    repository.commit({".gitattributes": "Secret.lean filter=git-crypt diff=git-crypt\n", "Secret.lean": SOURCE})  # fmt: skip
    work = Work(repository)
    assert work.read("Secret.lean") == SOURCE
    assert work.edit({"Secret.lean": EDITED}) == ["Secret.lean"]
    assert work.project.git.read(work.tree, "Secret.lean").startswith(b"\0GITCRYPT")
    gates = Work(repository, "gates")
    gates.worktree.check_out(work.tree)
    assert gates.read("Secret.lean") == EDITED


def test_a_filter_that_is_broken_or_hangs_stops_nothing(repository, monkeypatch):
    add_filter(repository, "rot", clean=ROT13, smudge=ROT13, required="true")
    first = repository.commit({".gitattributes": "*.rot filter=rot\n", "a.rot": "one\n"})
    repository.commit({"a.rot": "two\n"})
    monkeypatch.setattr(conversions, "SMUDGE_TIMEOUT", 0.3)
    calls = repository.scratch.parent / "calls"
    for command in ("no-such-program", f"echo >> {calls}; sleep 100"):
        add_filter(repository, "rot", clean=command, smudge=command)
        assert changes_in_checkout(repository) == []
        work = Work(repository)
        assert work.read("a.rot") == "two\n"
        for _ in range(2):
            work.worktree.check_out(first)
            assert work.read("a.rot") == "bar\n"
    assert calls.read_text() == "\n"


def test_a_lean_file_is_built_as_committed_if_its_filter_strips_something(repository):
    add_filter(repository, "strip", clean="grep -v private")
    repository.commit({".gitattributes": "*.lean filter=strip\n", "Lib.lean": "-- private\n" + SOURCE})  # fmt: skip
    assert changes_in_checkout(repository) == []
    assert Work(repository).read("Lib.lean") == SOURCE


def test_a_filter_script_is_the_users_and_never_a_workers_copy(repository):
    repository.write({"filter.sh": ROT13})
    add_filter(repository, "rot", clean="sh filter.sh", smudge="sh filter.sh", required="true")
    repository.commit({".gitattributes": "*.rot filter=rot\n", "a.rot": "one\n"})
    work = Work(repository, allow_paths=["*"])
    assert work.edit({"filter.sh": "echo wrong", "a.rot": "two\n"}) == ["a.rot", "filter.sh"]
    assert work.stored("a.rot") == "gjb\n"


def test_modes_and_links_on_a_file_system_that_has_neither(repository):
    (repository.folder / "link").symlink_to("Lib.lean")
    repository.commit({"run.sh": ""})
    (repository.folder / "run.sh").chmod(0o755)
    assert changes_in_checkout(repository) == ["run.sh"]
    repository.git("config", "core.fileMode", "false")
    repository.git("config", "core.symlinks", "false")
    check_out_anew(repository, "link")
    touch(repository)
    assert changes_in_checkout(repository) == []
    work = Work(repository)
    assert work.edit({"Lib.lean": EDITED}) == ["Lib.lean"]


def test_check_sees_a_lean_file_that_git_assumes_unchanged(repository):
    repository.git("update-index", "--assume-unchanged", "Lib.lean")
    repository.write({"Lib.lean": EDITED})
    assert changes_in_checkout(repository) == ["Lib.lean"]


def test_a_submodule_is_there_for_builds_and_cannot_be_edited(repository, make_project):
    inner = make_project({"data.txt": "inside\n"}, name="inner")
    repository.git("-c", "protocol.file.allow=always", "submodule", "add", str(inner.folder), "sub")
    repository.git("config", "--global", "submodule.recurse", "true")
    repository.commit()
    assert changes_in_checkout(repository) == []
    work = Work(repository, allow_paths=["*"])
    work.worktree.add_own_repository(work.start)
    assert work.read("sub/data.txt") == "inside\n"
    assert work.files.git("status", "--porcelain") == ""
    assert work.edit({"sub/data.txt": "changed\n", "Lib.lean": EDITED}) == ["Lib.lean"]
    assert [finding.file for finding in work.findings] == ["sub/data.txt"]
    work.worktree.check_out(work.start)
    assert work.read("sub/data.txt") == "inside\n"
    newer = inner.commit({"data.txt": "newer\n"})
    repository.git("update-index", "--cacheinfo", f"160000,{newer},sub")
    bumped = repository.git("write-tree")
    repository.git("reset", "--quiet")
    work.worktree.check_out(bumped)
    assert list((work.worktree.root / "sub").iterdir()) == []
    without = work.worktree.fingerprint(bumped)
    repository.git("-C", "sub", "fetch", "--quiet")
    assert work.worktree.fingerprint(bumped) != without
    repository.git("submodule", "deinit", "sub")
    assert changes_in_checkout(repository) == []
    assert Work(repository, "other").edit({"Lib.lean": EDITED}) == ["Lib.lean"]


@pytest.mark.parametrize("flag", ["--skip-worktree", "--assume-unchanged"])
def test_a_private_version_of_a_file_stays_in_the_checkout(repository, flag):
    repository.commit({".gitattributes": "*.env eol=crlf\n", "a.env": "token=none\n"})
    repository.git("update-index", flag, "a.env")
    repository.write({"a.env": "token=mine\r\n"})
    os.utime(repository.folder / "a.env", (0, 0))

    assert Work(repository).read("a.env") == "token=none\r\n"


def test_a_folder_may_be_replaced_by_a_link(repository, tmp_path):
    repository.commit({"data/kept.csv": "1", "data/gone.csv": "2"})
    (repository.folder / "data").rename(tmp_path / "elsewhere")
    (tmp_path / "elsewhere" / "gone.csv").unlink()
    (repository.folder / "data").symlink_to(tmp_path / "elsewhere")

    assert sorted(uncommitted_files(opened(repository))) == ["data", "data/gone.csv"]
    assert checkout_as_tree(opened(repository), repository.scratch / "objects")


def two_sides(repository, ours, theirs):
    repository.git("checkout", "--quiet", "-b", "side")
    one = repository.commit(ours)
    repository.git("checkout", "--quiet", "main")
    return one, repository.commit(theirs)


def test_a_merge_survives_new_line_ends_and_runs_no_driver(repository):
    repository.commit({"Lib.lean": crlf(SOURCE), "Both.lean": crlf(SOURCE), "All.lean": "a\n"})
    repository.commit({".gitattributes": "All.lean merge=union\nLib.lean merge=mine\n"})
    repository.git("config", "--global", "merge.mine.driver", "true")
    repository.git("config", "--global", "merge.verifySignatures", "true")
    ours, theirs = two_sides(
        repository,
        {"Lib.lean": crlf(EDITED), "All.lean": "a\nb\n"},
        {"Lib.lean": SOURCE + "-- end\n", "Both.lean": SOURCE.replace("4", "5"), "All.lean": "a\nc\n"},
    )  # fmt: skip
    worktree = Work(repository).worktree
    tree, _ = worktree.merge(ours, theirs)
    assert stored(repository, tree, "Lib.lean") == EDITED + "-- end\n"
    assert stored(repository, tree, "All.lean") == "a\nb\nc\n"
    repository.git("checkout", "--quiet", "side")
    ours = repository.commit({"Both.lean": crlf(EDITED)})
    assert worktree.merge(ours, theirs) == (None, ["Both.lean"])


def clone(repository, *options):
    repository.git("config", "uploadpack.allowFilter", "true")
    copy = Repository(repository.folder.with_name("clone"), repository.scratch)
    subprocess.run(["git", "clone", "-q", *options, repository.folder.as_uri(), copy.folder], check=True)  # fmt: skip
    return copy


@pytest.mark.parametrize("kind", ["blob:none", "tree:0"])
def test_a_partial_clone_fetches_what_it_needs_and_no_more(repository, kind, monkeypatch):
    monkeypatch.delenv("GIT_NO_LAZY_FETCH", raising=False)
    repository.commit({"huge/file": "huge\n", "Lib/More.lean": "", "note": "0\n"})
    ours, theirs = two_sides(repository, {"Lib.lean": EDITED}, {"Lib.lean": SOURCE + "-- end\n", "note": "1\n"})  # fmt: skip
    huge = repository.git("rev-parse", "HEAD:huge/file")
    copy = clone(repository, f"--filter={kind}", "--sparse")
    assert changes_in_checkout(copy) == []
    work = Work(copy)
    assert work.read("Lib/More.lean") == ""
    assert work.edit({"Lib.lean": EDITED}) == ["Lib.lean"]
    tree, conflicts = work.worktree.merge(ours, theirs)
    assert conflicts == []
    assert stored(copy, tree, "Lib.lean") == EDITED + "-- end\n"
    assert f"?{huge}" in copy.git("rev-list", "--objects", "--missing=print", tree).split()


def test_a_merge_in_a_shallow_clone(repository):
    repository.commit({"note": "old\n"})
    repository.commit({"note": "new\n"})
    copy = clone(repository, "--depth=1", "--config=user.name=T", "--config=user.email=t@localhost")
    ours, theirs = two_sides(copy, {"Lib.lean": EDITED}, {"note": "newer\n"})
    tree, _ = Work(copy).worktree.merge(ours, theirs)
    assert (stored(copy, tree, "Lib.lean"), stored(copy, tree, "note")) == (EDITED, "newer\n")


def test_files_outside_a_sparse_checkout_are_not_taken_for_deleted(repository):
    repository.commit({"docs/a.md": "a\n", "Lib/More.lean": ""})
    repository.git("config", "core.splitIndex", "true")
    repository.git("sparse-checkout", "set", "Lib")
    assert changes_in_checkout(repository) == []
    repository.git("config", "core.splitIndex", "false")
    repository.git("sparse-checkout", "set", "--sparse-index", "Lib")
    assert changes_in_checkout(repository) == []
    assert Work(repository).read("docs/a.md") == "a\n"
