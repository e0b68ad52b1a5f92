"""A scratch checkout. It shares the user's objects, and none of their refs, hooks or remotes."""

import shutil
from pathlib import Path

from loops.repository.git import STATE_FOLDERS, Git
from loops.repository.project import Project

NEVER_CHECKED_OUT = "\n".join(["/*", "!.lake", *(f"!{name}" for name in STATE_FOLDERS)])
SETTINGS = """
[core]
bare = false
autocrlf = false
fsmonitor = false
fsync = objects
sparseCheckout = true
sparseCheckoutCone = false
[gc]
auto = 0
[user]
name = leanloop
email = leanloop@localhost
"""


class Worktree:
    """A copy of the repository's files in the scratch folder, for a worker or for the gates."""

    def __init__(self, project: Project, root: Path, objects: Path) -> None:
        """Its git folder lies outside it, so that a worker cannot change git's settings."""
        self._project, self._objects = project, objects
        self.root = root
        self.folder = root / project.prefix
        self._git_folder = root.with_name(f"{root.name}.git")
        self.git = Git(root).with_environment(
            GIT_DIR=self._git_folder, GIT_WORK_TREE=root, GIT_OBJECT_DIRECTORY=objects
        )
        root.mkdir(parents=True, exist_ok=True)
        for stale_lock in self._git_folder.glob("*.lock"):
            stale_lock.unlink()
        self._initialize(self._git_folder)

    def _initialize(self, git_folder: Path) -> None:
        (git_folder / "config").unlink(missing_ok=True)
        hashing = self._project.git("rev-parse", "--show-object-format")
        # With no template, none of the user's hooks or settings are copied in.
        git = Git(self.root).with_environment(GIT_TEMPLATE_DIR="")
        git("init", "--quiet", "--bare", f"--object-format={hashing}", git_folder)
        with (git_folder / "config").open("a") as config:
            config.write(SETTINGS)
        (git_folder / "info").mkdir(exist_ok=True)
        (git_folder / "info" / "sparse-checkout").write_text(NEVER_CHECKED_OUT)
        if (shallow := self._project.git_folder / "shallow").exists():
            shutil.copy(shallow, git_folder)

    def check_out(self, tree: str) -> None:
        """Build output stays; everything else becomes exactly the tree."""
        self.git.attempt("update-index", "-q", "--refresh")
        self.git("read-tree", "--reset", "-u", tree)
        self.git("clean", "-ffdxq", "--exclude=.lake", "--exclude=lake-manifest.json")

    def add_own_repository(self, commit: str) -> None:
        """Adds a `.git` in which a worker can run `git diff`. leanloop never reads it."""
        own = self.root / ".git"
        if own.is_dir() and not own.is_symlink():
            shutil.rmtree(own)
        own.unlink(missing_ok=True)
        self._initialize(own)
        (own / "objects" / "info" / "alternates").write_text(f"{self._objects}\n")
        (own / "info" / "exclude").write_text(".lake\nlake-manifest.json\n")
        shutil.copy(self._git_folder / "index", own)
        Git(self.root)("update-ref", "HEAD", commit)

    def modified(self) -> list[str]:
        self.git.attempt("update-index", "-q", "--refresh")
        return self.git.paths("diff-files", "--name-only", "--ignore-submodules")

    def stage(self, paths: list[str]) -> str:
        """The tree that was checked out, with these files as they are now."""
        self.git.stage(paths)
        return self.git("write-tree")

    def merge(self, ours: str, theirs: str) -> tuple[str | None, list[str]]:
        """The merged tree, or the files in conflict."""
        self.check_out(ours)
        self.git("update-ref", "--no-deref", "HEAD", ours)
        self.git("reset", "--quiet", "--hard")
        status, _, complaint = self.git.attempt(
            "merge", "--no-commit", "--no-ff", "--no-verify-signatures", theirs
        )
        conflicts = self.git.paths("diff", "--name-only", "--diff-filter=U") if status else []
        tree = None if status else self.git("write-tree")
        self.git("reset", "--quiet", "--hard")
        return tree, conflicts or ([complaint] if status else [])
