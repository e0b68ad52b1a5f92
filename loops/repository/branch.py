"""The wip branch, on which edits land.

Edits are committed to a ref of leanloop's own, the tip, and the branch is then moved to it. With
two refs, leanloop can go on while the branch is checked out, and can tell when a person has moved
it.
"""

import contextlib
import shlex
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from urllib.parse import quote

from loops.repository import branch_names
from loops.repository.git import Git
from loops.repository.project import Project
from plumbing.errors import SetupError

NO_COMMIT = ""


@dataclass(frozen=True)
class Branch:
    """A wip branch, its base, and leanloop's own refs for it under `refs/leanloop/`."""

    git: Git
    name: str
    base: str
    folder: Path
    """Holds what all loops on this branch share, such as the lock and the baseline."""

    def ref(self, role: str) -> str:
        return f"refs/leanloop/{self.name}/{role}"

    @property
    def head(self) -> str | None:
        """Where the branch itself is."""
        return self.git.commit_of(f"refs/heads/{self.name}")

    @property
    def owned_tip(self) -> str | None:
        """Where leanloop's own ref is. The branch may lag behind it."""
        return self.git.commit_of(self.ref("tip"))

    @property
    def followed(self) -> str | None:
        """Where the loop last left the branch. If it is elsewhere, a person moved it."""
        return self.git.commit_of(self.ref("followed"))

    @property
    def base_ref(self) -> str | None:
        """The base as a local branch, or else as a branch of `origin`, or else as any revision."""
        names = (f"refs/heads/{self.base}", f"refs/remotes/origin/{self.base}", self.base)
        name = next(filter(self.git.commit_of, names), None)
        if name == self.base:
            return self.git.optional("rev-parse", "--symbolic-full-name", name) or name
        return name

    @property
    def base_commit(self) -> str | None:
        return self.git.commit_of(ref) if (ref := self.base_ref) else None

    def starting_point(self) -> str:
        """The commit that a run goes on from. In a fresh clone that is `origin`'s wip branch."""
        cloned = f"refs/remotes/origin/{self.name}"
        start = self.owned_tip or self.head or self.git.commit_of(cloned) or self.base_commit
        if start is None:
            raise SetupError(
                f"The base `{self.base}` has no commit. Commit, or name another --base."
            )
        return start

    def moves_by_hand(self) -> list[tuple[str, str]]:
        """The entries of the branch's reflog that a person made. leanloop's own have no note."""
        return [entry for entry in self.git.reflog(f"refs/heads/{self.name}") if entry[1]]

    def remove_stale_locks(self) -> None:
        """Removes git's lock files for these refs, which a killed run may have left.

        The caller holds the branch's lock, so no other run can be writing the refs.
        """
        refs = self.folder.parents[1] / "refs"
        for lock in [
            *(refs / "leanloop" / self.name).rglob("*.lock"),
            refs / "heads" / f"{self.name}.lock",
        ]:
            # With reftable, `refs/heads` is a file.
            with contextlib.suppress(FileNotFoundError, NotADirectoryError):
                lock.unlink()

    @cached_property
    def _author(self) -> Git:
        """Git with the user's identity, or with leanloop's if the user has set none."""
        if self.git.optional("var", "GIT_COMMITTER_IDENT") and self.git.optional(
            "var", "GIT_AUTHOR_IDENT"
        ):
            return self.git
        identity = {"NAME": "leanloop", "EMAIL": "leanloop@localhost"}
        return self.git.with_environment(
            **{
                f"GIT_{who}_{key}": value
                for who in ("AUTHOR", "COMMITTER")
                for key, value in identity.items()
            }
        )

    def commit(self, tree: str, parents: list[str], message: str) -> str:
        options = [word for parent in parents for word in ("-p", parent)]
        return self._author("commit-tree", tree, *options, stdin=message.replace("\0", ""))

    def commit_edit(self, tree: str, parent: str, message: str) -> str:
        """Commits an edit with a trailer that names its base.

        From that trailer even a fresh clone can tell when the base has been rewritten since.
        """
        below = self.base_commit and self.git.optional("merge-base", parent, self.base_commit)
        trailer = f"Leanloop-Base: {self.base} {below}\n" if below else ""
        return self.commit(tree, [parent], message + trailer)

    def pin(self, cycle: str, commit: str) -> None:
        """Keeps git from pruning a candidate that has not landed yet."""
        self.git("update-ref", self.ref(f"candidates/{cycle}"), commit)

    def unpin(self, cycle: str) -> None:
        """This fails while another git holds `packed-refs.lock`. A leftover ref does no harm."""
        self.git.attempt("update-ref", "-d", self.ref(f"candidates/{cycle}"))

    def move(self, old: str | None, new: str) -> None:
        """Moves the tip, but only if it is still at `old`. Its reflog keeps earlier tips."""
        self._author("update-ref", "--create-reflog", self.ref("tip"), new, old or NO_COMMIT)

    def accept(self, head: str | None) -> None:
        """Notes that the tip now accounts for where a person put the branch, and moves that on."""
        if head != self.followed:
            followed = self.ref("followed")
            self.git("update-ref", *([followed, head] if head else ["-d", followed]))
        self.follow()

    def follow(self) -> None:
        """Moves the branch to the tip, unless it is checked out or a person has moved it."""
        tip, head, followed = self.owned_tip, self.head, self.followed
        assert tip
        if head != followed and not self._is_on_the_way(head, followed, tip):
            return  # A person has committed or reset meanwhile. The next catch-up deals with it.
        if head != tip and not self._checkout():
            self._author("update-ref", f"refs/heads/{self.name}", tip, head or NO_COMMIT)
            head = tip
        if head and head != followed:
            self.git("update-ref", self.ref("followed"), head)

    def _is_on_the_way(self, head: str | None, followed: str | None, tip: str) -> bool:
        """Whether a person has only moved the branch forward, toward the tip."""
        is_ancestor = self.git.is_ancestor
        return bool(head and is_ancestor(followed or head, head) and is_ancestor(head, tip))

    def _checkout(self) -> str | None:
        """The folder in which the branch is checked out, if any."""
        for entry in self.git("worktree", "list", "--porcelain").split("\n\n"):
            if f"branch refs/heads/{self.name}" in entry.split("\n"):
                return entry.partition("\n")[0].removeprefix("worktree ")
        return None

    def changes(self) -> str:
        """The range for `git diff` that shows the branch's changes. Tags may share its names."""
        ends = (self.base_ref or self.base, f"refs/heads/{self.name}")
        return "...".join(
            self.git.optional("rev-parse", "--abbrev-ref=strict", e) or e for e in ends
        )

    def catch_up_command(self) -> str | None:
        """The command with which a person can move a checked-out branch to the tip."""
        tip, head = self.owned_tip, self.head
        if not (tip and head and tip != head and (checkout := self._checkout())):
            return None
        is_replaced = head == self.followed and not self.git.is_ancestor(head, tip)
        command = ["reset", "--keep"] if is_replaced else ["merge", "--ff-only"]
        return shlex.join(["git", "-C", checkout, *command, self.ref("tip")])


def choose_branch(project: Project) -> Branch:
    """The wip branch and base that the settings name, or that the current branch implies."""
    git, config = project.git, project.config
    current = (git.optional("symbolic-ref", "--quiet", "HEAD") or "").removeprefix("refs/heads/")
    base = config.base or branch_names.base_in(current) or current
    if not base:
        raise SetupError("HEAD is detached. Check out a branch, or name one with --base.")
    local = branch_names.local_branches(git)
    name = config.branch or (current if branch_names.base_in(current) else None)
    remote = config.remote or branch_names.push_remote(git, base) or "origin"
    if not name:
        known = branch_names.fetched_branches(git, remote)
        if config.push and not config.dry_run and base not in map(branch_names.base_in, local):
            known += branch_names.current_branches(git, remote)
        name = branch_names.default_name(base, local, known)
    branch_names.require_possible(name, local)
    if name.startswith("-") or git.optional("check-ref-format", f"refs/heads/{name}") is None:
        raise SetupError(f"`{name}` is not a valid branch name. Name another with --branch.")
    default = git.optional("symbolic-ref", "--quiet", "--short", "refs/remotes/origin/HEAD")
    if name in (base, *([default.removeprefix("origin/")] if default else ["main", "master"])):
        raise SetupError(
            f"`{name}` is the base or the default branch, and leanloop never commits to those. "
            "Name another with --branch."
        )
    branch = Branch(git, name, base, project.git_folder / "leanloop" / quote(name, safe=""))
    if config.base and branch.base_commit is None:
        raise SetupError(f"There is no branch `{base}`. Name another with --base.")
    return branch
