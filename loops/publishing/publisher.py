"""Pushes the wip branch and keeps its pull request going. No failure here stops the work."""

import contextlib
import time
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Protocol

import structlog

from loops.publishing.copies import rebasable_part, spent_commits
from loops.publishing.keeper import Keeper
from loops.reporting.notifications import Notifier
from loops.repository.remote import Remote, Unreachable
from loops.repository.squashes import squashed_heads
from loops.state.history import History
from loops.state.run_status import StatusFile
from plumbing.processes import sleep
from state_schemas.config import Config
from state_schemas.status import Publication

LONGEST_POLL = 60
HELD = "the push is held while required checks run"
GH_FAILED = "The pull request cannot be kept going"


class WipBranch(Protocol):
    """The local side of what is published."""

    @property
    def commit(self) -> str: ...

    def fetch(self) -> None:
        """Reads the remote's branches."""

    def is_rewritten(self) -> bool:
        """Whether a person has taken away commits that `commit` is built on."""

    def catch_up(self) -> None:
        """Moves `commit` to include what people have committed, and to drop what they removed."""

    def leave_behind(self, commits: set[str]) -> None:
        """Rebuilds the branch without these commits, whose changes the base has."""


class Publisher:
    """Pushes what has landed and, with `--auto-merge`, keeps a pull request open for it."""

    def __init__(
        self, wip: WipBranch, remote: Remote, config: Config, history: History, status: StatusFile
    ) -> None:
        self._wip, self._remote, self._status = wip, remote, status
        self._config, self._branch, self._git = config, remote.branch, remote.branch.git
        self._notifier = Notifier(history.state, config.notify)
        self._state = status.now.publication or Publication()
        self._keeper = Keeper(remote, config.merge_method, history, self._state, self._notifier)

    def sync(self) -> bool:
        """Takes in the remote's commits and pushes ours. False while a push is held back."""
        earlier = self._state.model_copy()
        self._state.push_error = self._state.note = None
        try:
            with self._step("fetch", f"`{self._remote.name}` cannot be reached"):
                self._wip.fetch()
                self._wip.catch_up()
                return self._publish()
            return True
        finally:
            self._status.update(publication=self._state)
            for key in ("push_error", "note"):
                if (text := getattr(self._state, key)) and text != getattr(earlier, key):
                    structlog.get_logger().warning(f"Publishing: {text}")

    def finish(self, deadline: float) -> None:
        """The last push waits for running checks too."""
        pause = 1.0
        while not self.sync() and time.time() + pause < deadline:
            self._status.update(stage="waiting for checks, to push")
            sleep(pause)
            pause = min(2 * pause, LONGEST_POLL)

    @contextlib.contextmanager
    def _step(self, cause: str, headline: str, *, is_whole: bool = True) -> Iterator[None]:
        """A failure ends the step, and the user is told. Only a whole step can show a cure."""
        try:
            yield
        except Unreachable as error:
            self._state.push_error = str(error)
            self._notifier.send_once(cause, f"{headline}. The work goes on.\n{error}")
        else:
            if is_whole:
                self._notifier.cured(cause)

    def _publish(self) -> bool:
        self._start_anew_after_copying()
        config, remote = self._config, self._remote
        tip, base = self._wip.commit, remote.base
        if base and self._git.tree_of(base) == self._git.tree_of(tip):
            self._keeper.forget()
            self._notifier.cured("push")
            self._notifier.cured("gh")
            return True
        if config.auto_merge and remote.wip not in (None, tip) and self._is_held():
            return False
        is_limited = config.auto_merge and config.merge_method == "rebase"
        commit = rebasable_part(self._git, tip, base, remote.wip) if is_limited and base else tip
        if commit != remote.wip and self._is_overtaken(base):
            self._wip.catch_up()
            return self._publish()
        with self._step("push", f"The push to `{remote.wip_name}` failed"):
            if commit != remote.wip:
                remote.push(commit)
                self._state.pushed_commit, self._state.pushed_at = commit, datetime.now(UTC)
        if config.auto_merge and remote.wip == commit:
            with self._step("gh", GH_FAILED):
                may_merge_soon = self._keeper.keep(commit)
                return commit == tip or not may_merge_soon
        return True

    def _is_held(self) -> bool:
        with self._step("gh", GH_FAILED, is_whole=False):
            if self._keeper.holds_push():
                self._state.note = self._state.note or HELD
                self._notifier.cured("gh")
                return True
        return False

    def _is_overtaken(self, base: str | None) -> bool:
        """Looks again, since catching up can take a long build and a push cannot be taken back."""
        self._wip.fetch()
        now = self._remote.base
        is_merged_since = now != base and self._is_copied(now) and not self._is_copied(base)
        return is_merged_since or self._wip.is_rewritten()

    def _is_copied(self, base: str | None) -> bool:
        """Whether this commit of the base has all that was pushed, by a squash or a rebase."""
        pushed = self._remote.wip
        return bool(pushed and pushed in squashed_heads(self._git, pushed, [base]))

    def _start_anew_after_copying(self) -> None:
        """Without force, the pushed branch can only lose its old commits by being deleted."""
        remote, config = self._remote, self._config
        if config.merge_method == "merge" or not remote.base:
            return
        spent = spent_commits(self._git, self._wip.commit, [remote.base, self._branch.base_commit])
        if config.auto_merge and (pushed := remote.wip) and pushed in spent:
            with self._step("delete", f"`{remote.wip_name}` is merged, but cannot be deleted"):
                remote.delete_wip(pushed)
            self._wip.fetch()
        if spent and remote.wip is None:
            self._wip.leave_behind(spent)
