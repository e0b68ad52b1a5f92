"""A scratch checkout. It shares the user's objects, and none of their refs, hooks or remotes.

Its git converts nothing and runs no filter, so a file that nobody edits keeps its blob.
"""

import os
import re
import shutil
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from loops.repository import partial_clones
from loops.repository.conversions import AS_IT_IS, Conversions
from loops.repository.converted_files import ConvertedFiles
from loops.repository.git import STATE_FOLDERS, Git, is_regular_file, nul_terminated
from loops.repository.line_ends import merged_across_line_ends, with_line_ends_of
from loops.repository.project import Project
from plumbing.files import digest

NEVER_CHECKED_OUT = ["!.lake", *(f"!{name}" for name in STATE_FOLDERS)]
WITHOUT_USER_SETTINGS = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
# A worker's own git does read the user's global settings, so these also have to overrule those.
SETTINGS = f"""
[core]
bare = false
autocrlf = false
eol = lf
fsmonitor = false
fsync = objects
hooksPath = {os.devnull}
sparseCheckout = true
sparseCheckoutCone = false
[gc]
auto = 0
[color]
ui = auto
[commit]
gpgSign = false
[status]
showUntrackedFiles = normal
[user]
name = leanloop
email = leanloop@localhost
"""
# With this git accepts that objects are missing. There is no address to fetch them from.
PARTIAL_CLONE = '[remote "nowhere"]\npromisor = true\n'
ATTRIBUTES = "* -text !eol -filter -ident !working-tree-encoding\n*.lean diff\n"


class Worktree:
    """A copy of the repository's files in the scratch folder, for a worker or for the gates."""

    def __init__(
        self, project: Project, root: Path, objects: Path, git_folder: Path | None = None
    ) -> None:
        """Its git folder lies outside it, so that a worker cannot change git's settings."""
        self._project, self._objects = project, objects
        self.root = root
        self.folder = root / project.prefix
        self._git_folder = git_folder or root.with_name(f"{root.name}.git")
        self.git = Git(root, WITHOUT_USER_SETTINGS).with_environment(
            GIT_DIR=self._git_folder, GIT_WORK_TREE=root, GIT_OBJECT_DIRECTORY=objects
        )
        root.mkdir(parents=True, exist_ok=True)
        for stale_lock in self._git_folder.glob("*.lock"):
            stale_lock.unlink()
        self._initialize(self._git_folder)
        self.conversions = Conversions(project, objects)
        self._converted = ConvertedFiles(root, self._git_folder)
        self._submodules: dict[str, Worktree] = {}

    def sibling(self, name: str) -> Worktree:
        """Another worktree beside this one, with the same objects."""
        return Worktree(self._project, self.root.with_name(name), self._objects)

    def _initialize(self, git_folder: Path) -> None:
        project, info = self._project, git_folder / "info"
        (git_folder / "config").unlink(missing_ok=True)
        hashing = project.git("rev-parse", "--show-object-format")
        # With no template, none of the user's hooks or settings are copied in.
        git = Git(self.root, WITHOUT_USER_SETTINGS).with_environment(
            GIT_TEMPLATE_DIR="", GIT_DEFAULT_REF_FORMAT="files"
        )
        git("init", "--quiet", "--bare", f"--object-format={hashing}", git_folder)
        with (git_folder / "config").open("a") as config:
            config.write(SETTINGS + (PARTIAL_CLONE if partial_clones.is_partial(project) else ""))
        info.mkdir(exist_ok=True)
        (info / "attributes").write_text(ATTRIBUTES)
        patterns = partial_clones.sparse_patterns(project) + NEVER_CHECKED_OUT
        (info / "sparse-checkout").write_bytes(os.fsencode("\n".join(patterns)))
        (git_folder / "shallow").unlink(missing_ok=True)
        if (shallow := project.git_folder / "shallow").exists():
            shutil.copy(shallow, git_folder)

    def check_out(self, tree: str) -> None:
        """Build output stays; everything else becomes what a checkout of the user's would have."""
        self._converted.set_aside()
        self._check_out_as_stored(tree)
        entries = self.git.index()
        present = entries.keys() - self.git.absent_from_checkout()
        self._converted.put_in(self.conversions.checked_out(tree, among=present))
        self._check_out_submodules({p: entries[p].id for p in present if entries[p].is_submodule})

    def _check_out_as_stored(self, tree: str) -> None:
        partial_clones.download_missing(self._project, tree)
        self.git.attempt("update-index", "-q", "--refresh")
        self.git("read-tree", "--reset", "-u", tree)
        self.git("clean", "-ffdxq", "--exclude=.lake", "--exclude=lake-manifest.json")

    def _check_out_submodules(self, commits: dict[str, str]) -> None:
        """One stays empty unless the user's own copy of it has the commit."""
        earlier, self._submodules = self._submodules, {}
        for path, commit in commits.items():
            if git := self._copy_with(path, commit):
                inner = replace(self._project, git=git, prefix="")
                git_folder = self._git_folder / "submodules" / digest(path)
                self._submodules[path] = earlier.get(path) or Worktree(
                    inner, self.root / path, inner.objects, git_folder
                )
                self._submodules[path].check_out(commit)
            else:
                shutil.rmtree(self.root / path, ignore_errors=True)
                (self.root / path).mkdir(parents=True, exist_ok=True)

    def fingerprint(self, tree: str) -> str:
        """Changes when content for the tree's files or submodules arrives here, or goes."""
        entries = (line.split("\t", 1) for line in self.git.paths("ls-tree", "-r", "-d", tree))
        commits = {path: entry.split()[-1] for entry, path in entries if " commit " in entry}
        at_hand = sorted(path for path in commits if self._copy_with(path, commits[path]))
        return digest(self.conversions.fingerprint(tree), at_hand)

    def _copy_with(self, path: str, commit: str) -> Git | None:
        """The user's copy of a submodule, if it has the commit."""
        git = Git(self._project.git.folder / path)
        return git if (git.folder / ".git").exists() and git.commit_of(commit) else None

    def add_own_repository(self, commit: str) -> None:
        """Adds a `.git` in which a worker can run `git diff`. leanloop never reads it."""
        own, git = self.root / ".git", Git(self.root, WITHOUT_USER_SETTINGS)
        if own.is_dir() and not own.is_symlink():
            shutil.rmtree(own)
        own.unlink(missing_ok=True)
        self._initialize(own)
        (own / "objects" / "info" / "alternates").write_text(f"{self._objects}\n")
        (own / "info" / "exclude").write_text(".lake\nlake-manifest.json\n")
        shutil.copy2(self._git_folder / "index", own)
        git("update-ref", "HEAD", commit)
        if converted := self._converted.intact():
            git(
                "update-index",
                "--assume-unchanged",
                "-z",
                "--stdin",
                stdin=nul_terminated(converted),
            )
            # This makes `leanloop check` take these files as they are here.
            patterns = (re.sub(r"[\s\\*\[]", "?", path, flags=re.ASCII) for path in converted)
            lines = "".join(f"/{pattern} filter={AS_IT_IS}\n" for pattern in patterns)
            (own / "info" / "attributes").write_bytes(os.fsencode(ATTRIBUTES + lines))

    def modified(self) -> list[str]:
        """The tracked files that are not as they were checked out, or last staged."""
        self.git.attempt("update-index", "-q", "--refresh")
        differing = self.git.paths("diff-files", "--name-only", "--ignore-submodules")
        inside = [f"{top}/{p}" for top, inner in self._submodules.items() for p in inner.modified()]
        return sorted(set(differing) - self._converted.intact()) + inside

    def stage(
        self, start: str, paths: list[str], may_land: Callable[[str], bool]
    ) -> tuple[str, dict[str, str]]:
        """The tree that was checked out, with these files as `git add` would store them.

        `start` is the commit that the work began at. The second result says why, for each file that
        cannot be stored.
        """
        folders = tuple(f"{path}/" for path in self._submodules)
        failures = {
            path: "It belongs to a submodule." for path in paths if path.startswith(folders)
        }
        paths = [path for path in paths if path not in failures]
        files = [path for path in paths if is_regular_file(self.root / path)]
        self._restore_line_ends(start, [path for path in files if path.endswith(".lean")])
        self.git.stage(sorted(set(paths).difference(files)))
        for is_landing in (True, False):
            chosen = [path for path in files if may_land(path) == is_landing]
            entries, refused = self.conversions.stored(start, self.git, chosen, may_land=is_landing)
            self.git.put_in_index(entries)
            failures |= refused
        self._converted.forget(set(paths))
        return self.git("write-tree"), failures

    def _restore_line_ends(self, start: str, paths: list[str]) -> None:
        stored = self.git.files(start, "") if paths else {}
        ids = {p: stored[p].split()[-1] for p in paths if p in stored and p not in self._converted}
        originals = self.git.blobs(ids.values())
        for path, blob in ids.items():
            content = (self.root / path).read_bytes()
            if (kept := with_line_ends_of(originals[blob], content)) != content:
                (self.root / path).write_bytes(kept)

    def merge(self, ours: str, theirs: str) -> tuple[str | None, list[str]]:
        """The merged tree, or the files in conflict. The worktree is of no other use afterwards."""
        fork = self._project.git.optional("merge-base", ours, theirs)
        for commit in filter(None, (fork, theirs)):
            partial_clones.download_missing(self._project, commit)
        self._check_out_as_stored(ours)
        self.git("update-ref", "--no-deref", "HEAD", ours)
        self.git("reset", "--quiet", "--hard")
        status, _, complaint = self.git.attempt("merge", "--no-commit", "--no-ff", theirs)
        unmerged = self.git.paths("diff", "--name-only", "--diff-filter=U") if status else []
        conflicts = [path for path in unmerged if not self._resolve(path)]
        if status and not unmerged:
            conflicts = [complaint]
        tree = None if conflicts else self.git("write-tree")
        self.git("reset", "--quiet", "--hard")
        return tree, conflicts

    def _resolve(self, path: str) -> bool:
        """Settles a conflict that is only about line ends."""
        stages = [self.git.attempt("cat-file", "blob", f":{n}:{path}") for n in (1, 2, 3)]
        if any(status for status, _, _ in stages) or not is_regular_file(self.root / path):
            return False
        merged = merged_across_line_ends(self.git, *(content for _, content, _ in stages))
        if merged is not None:
            (self.root / path).write_bytes(merged)
            self.git.stage([path])
        return merged is not None
