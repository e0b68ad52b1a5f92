"""Merges people's commits into the wip branch, and copies single edits to another history."""

from collections.abc import Callable, Mapping

from loops.repository.branch import Branch
from loops.repository.squashes import find_squash
from loops.repository.worktree import Worktree
from plumbing.errors import SetupError

# A shorter line, such as `exact h`, is too common to show that it came from a lost commit.
SHORTEST_TELLING_LINE = 12


class Conflict(Exception):
    """The tip has moved, and the edit no longer applies to it."""


class Merger:
    """Makes merge commits and trees in a scratch worktree. It moves no branch."""

    def __init__(
        self, branch: Branch, worktree: Callable[[], Worktree], *, is_dry_run: bool
    ) -> None:
        self._is_dry_run = is_dry_run
        self.branch, self._git, self._worktree = branch, branch.git, worktree

    def merged(self, ours: str, sources: Mapping[str, str], ref: str | None = None) -> str:
        """A commit that has `ours` and all of `sources`, which are commits by their branch's name.

        `ref` is the name for `ours` in the advice after a conflict. There is none while the branch
        is being rebuilt.
        """
        for name, theirs in sources.items():
            while not self._git.is_ancestor(theirs, ours):
                ours = self._joined(ours, self._bridge(ours, theirs, name) or theirs, name, ref)
        return ours

    def _bridge(self, ours: str, theirs: str, name: str) -> str | None:
        """If `theirs` has squashed some of our commits, a merge commit that records this.

        Git does not know that a squash holds those commits. Without the record, each later edit to
        the same lines would conflict with it.
        """
        squash = find_squash(self._git, ours, theirs)
        # What was pushed may lie further below the tip than that search looks.
        pushed = self._git.commit_of(self.branch.ref("remote-wip"))
        if squash is None and pushed and self._git.is_ancestor(pushed, ours):
            squash = find_squash(self._git, pushed, theirs)
            if squash and self._git.is_ancestor(squash[1], ours):
                return None
        if squash is None:
            return None
        head, taken = squash
        if not self._is_dry_run:
            self._git("update-ref", self.branch.ref("merged"), head)
        message = f"Record that {name} has {head[:8]}\n"
        return self.branch.commit(self._git.tree_of(taken), [head, taken], message)

    def _joined(self, ours: str, theirs: str, name: str, ref: str | None) -> str:
        if self._git.is_ancestor(ours, theirs):
            return theirs
        tree, conflicts = self._worktree().merge(ours, theirs)
        if tree is None:
            steps = f"merge `{ref}` and" if ref else f"reset it to {ours[:12]}, merge"
            raise SetupError(
                f"`{name}` has new commits that conflict with the loop's work in "
                f"{', '.join(conflicts)}. Nothing is lost. Check out `{self.branch.name}`, "
                f"{steps} `{name}` into it, and run leanloop again."
            )
        return self.branch.commit(tree, [ours, theirs], f"Merge {name} into {self.branch.name}\n")

    def transplanted(self, edit: str, onto: str) -> str:
        """Like a cherry-pick: the tree of `onto`, with only what the commit `edit` changes."""
        parent = self._git("rev-parse", f"{edit}^")
        # This makes the edit's parent the merge base, whatever the real histories share.
        stand_in = self.branch.commit(self._git.tree_of(onto), [parent], "Stand-in\n")
        tree, conflicts = self._worktree().merge(stand_in, edit)
        if tree is None:
            raise Conflict(f"It conflicts with newer work in {', '.join(conflicts)}.")
        if not self._git.is_ancestor(parent, onto) and self._brings_back(parent, onto, tree):
            raise Conflict("It would bring back text that went with the lost commits.")
        return tree

    def _brings_back(self, parent: str, onto: str, tree: str) -> bool:
        """Whether `tree` has a line again that went with the lost commits.

        An edit that moved or copied such a line applies without a conflict, so git would not
        notice.
        """
        return any(
            self._git.optional("grep", "--quiet", "--fixed-strings", "-e", line, onto) is None
            for line in self._added_lines(onto, parent) & self._added_lines(onto, tree)
            if len(line) >= SHORTEST_TELLING_LINE
        )

    def _added_lines(self, old: str, new: str) -> set[str]:
        patch = self._git("diff-tree", "--patch", "-U0", "--output-indicator-new=>", old, new)
        return {line[1:].strip() for line in patch.split("\n") if line.startswith(">")}
