"""Chooses the branches whose new commits are merged into the tip: those with no lost commit."""

import contextlib
import shlex

import structlog

from loops.repository.commits import abbreviated
from loops.repository.losses import Losses
from loops.repository.remote import Unreachable
from loops.repository.squashes import squashed_heads
from plumbing.errors import SetupError


def describe(lost: dict[str, set[str]]) -> str:
    """Which branch lost which commits, for a message."""
    return " and ".join(f"`{name}` lost ({abbreviated(ids)})" for name, ids in lost.items())


class Sources:
    """The branches that people commit to: the wip branch and the base.

    With `uses_remote`, the remote's copies of both are included.
    """

    def __init__(self, losses: Losses, *, uses_remote: bool) -> None:
        self.losses, self.uses_remote = losses, uses_remote
        self._remote, self._branch, self._git = losses.remote, losses.branch, losses.branch.git
        self._warned: set[str] = set()

    def need_restart(self, tip: str) -> bool:
        """Whether the wip branch must be rebuilt: it was deleted, or it has lost commits in it."""
        head, followed = self.losses.head, self._branch.followed
        is_moved_badly = head != followed and (head is None or self.losses.within(head))
        return bool(is_moved_badly or self.losses.within(tip))

    def usable(self) -> dict[str, str]:
        """The commits to merge, by the name of their branch and in the order to merge them."""
        losses, remote = self.losses, self._remote
        found = {self._branch.name: None if losses.within(losses.head) else losses.head}
        if self.uses_remote:
            self._require_clean(remote.wip)
            found[remote.wip_name] = remote.wip
        return {name: commit for name, commit in found.items() if commit} | self._bases()

    def for_restart(self, tip: str) -> dict[str, str]:
        """The commits from which the wip branch is rebuilt.

        They include what was pushed, even in a run without --push. Otherwise a later run could push
        only by force.
        """
        if self.uses_remote:
            return self.usable()
        losses, remote = self.losses, self._remote
        known = [remote.wip, self._git.commit_of(remote.tracking_ref(self._branch.name))]
        pushed = next(filter(None, known), None) if remote.url else None
        if losses.by_branch(pushed, only_bases=True):
            if not losses.is_dry_run:
                with contextlib.suppress(Unreachable):
                    losses.fetch()  # A person may have dealt with it since.
                    pushed = remote.wip
            if losses.by_branch(pushed, only_bases=True):
                self._require_clean(pushed)
        taken_in = {
            name: commit
            for name, commit in {remote.wip_name: pushed, remote.base_name: remote.base}.items()
            if commit and self._git.is_ancestor(commit, tip) and not losses.within(commit)
        }
        return taken_in | self.usable()

    def _require_clean(self, pushed: str | None) -> None:
        """Stops the run if the remote's wip branch has lost commits in it.

        Only a force-push could take them off, and leanloop never makes one.
        """
        branch, lost = self._branch, self.losses.by_branch(pushed)
        if not (pushed and lost):
            return
        only_here = lost.keys() == {branch.name}
        if only_here and pushed in squashed_heads(self._git, pushed, self.losses.bases):
            # The base has all of their changes, so a person only cleaned up after a squash merge.
            self.losses.forgive(lost[branch.name])
            return
        command = shlex.join(["git", "push", self._remote.name, "--delete", branch.name])
        raise SetupError(
            f"`{self._remote.wip_name}` still has commits that {describe(lost)}, and leanloop "
            "never pushes by force. Nothing was merged or pushed. Save any commits by people "
            f"that only that branch has, delete it with `{command}`, and run leanloop again. "
            "Or put the commits back, if they were not meant to go."
        )

    def _bases(self) -> dict[str, str]:
        """The local and the remote base, without one that still has commits that the other lost."""
        losses, remote = self.losses, self._remote
        copies = {self._branch.base: losses.base}
        if self.uses_remote or losses.by_branch(losses.base, only_bases=True):
            copies[remote.base_name] = remote.base
        usable, stale = {}, []
        for name, commit in copies.items():
            if lost := losses.by_branch(commit, only_bases=True):
                stale.append(f"`{name}` still has commits that {describe(lost)}")
            elif commit:
                usable[name] = commit
        if stale and not usable:
            raise SetupError(
                f"{', and '.join(stale)}. Make the two agree, by a reset or a push of your own, "
                "and run leanloop again with --push."
            )
        for text in set(stale) - self._warned:
            structlog.get_logger().warning(
                f"{text}, so it is not merged until a run with --push finds that the two agree"
            )
        self._warned.update(stale)
        return usable
