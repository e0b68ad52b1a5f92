"""Pushes the wip branch and keeps its pull request going. No failure here stops the work."""

import time
from datetime import UTC, datetime
from typing import Protocol

import structlog

from loops.publishing.github import GitHub, PullRequest
from loops.repository.remote import Remote, Unreachable
from loops.state.history import History
from loops.state.run_status import StatusFile
from plumbing.processes import sleep
from state_schemas.config import Config
from state_schemas.status import Publication

SECONDS_FOR_CHECKS_TO_APPEAR = 600
LONGEST_HOLD = 6 * 3600
LONGEST_POLL = 60
MOST_CYCLES_LISTED = 100
NO_REQUIRED_CHECK = (
    "left open: the base branch has no required check, so auto-merge would merge it at once. "
    "Require a check in the repository's settings, or merge it yourself"
)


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


class Publisher:
    """Pushes what has landed and, with `--auto-merge`, keeps a pull request open for it."""

    def __init__(
        self, wip: WipBranch, remote: Remote, config: Config, history: History, status: StatusFile
    ) -> None:
        self._wip, self._remote, self._history, self._status = wip, remote, history, status
        self._config, self._git = config, remote.branch.git
        self._github = GitHub(remote.branch) if config.auto_merge else None
        self._state = status.now.publication or Publication()

    def sync(self) -> bool:
        """Takes in the remote's commits and pushes ours. False while a push is held back."""
        earlier = self._state.model_copy()
        self._state.push_error = self._state.note = None
        try:
            self._wip.fetch()
            self._wip.catch_up()
            return self._publish()
        except Unreachable as error:
            self._state.push_error = str(error)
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

    def _publish(self) -> bool:
        commit, base = self._wip.commit, self._remote.base
        if base and self._git.tree_of(base) == self._git.tree_of(commit):
            self._state.pull_request = None
            return True
        request, unanswered = None, None
        try:
            request = self._github.open_pull_request() if self._github else None
            if request and commit != self._remote.wip and self._is_being_checked(request):
                self._state.note = "the push is held while required checks run"
                self._queue(request)
                return False
        except Unreachable as error:
            unanswered = error
        if commit != self._remote.wip:
            # Catching up can take a long build, and a push cannot be taken back.
            self._wip.fetch()
            if self._wip.is_rewritten():
                self._wip.catch_up()
                return self._publish()
            self._remote.push(commit)
            self._state.pushed_commit, self._state.pushed_at = commit, datetime.now(UTC)
        if unanswered:
            raise unanswered
        if self._github and base:
            if request is None:
                self._github.create(self._summary(base))
            elif request.body.strip() != self._summary(base):
                self._github.describe(request, self._summary(base))
            if request := self._github.open_pull_request():
                self._queue(request)
        return True

    def _is_being_checked(self, request: PullRequest) -> bool:
        assert self._github
        pushed = self._state.pushed_at
        age = (
            (datetime.now(UTC) - pushed).total_seconds() if pushed else SECONDS_FOR_CHECKS_TO_APPEAR
        )
        states = self._github.required_check_states(request)
        if not states:
            return age < SECONDS_FOR_CHECKS_TO_APPEAR and self._github.base_requires_checks()
        if set(states) <= {"pass", "skipping"}:
            # A push now would restart the checks just before they pay off.
            self._github.merge_when_green(request, self._config.merge_method)
            return self._github.open_pull_request() is None
        return "pending" in states and age < LONGEST_HOLD

    def _queue(self, request: PullRequest) -> None:
        assert self._github
        self._state.pull_request = request.url
        if request.is_queued or not self._github.open_pull_request():
            return
        if self._github.required_check_states(request) or self._github.base_requires_checks():
            self._github.merge_when_green(request, self._config.merge_method)
        else:
            self._state.note = NO_REQUIRED_CHECK

    def _summary(self, base: str) -> str:
        """Figures and task names only, in a code block, where no text can mention or link."""
        # After a squash the old commits are still not on the base, but their changes are.
        newest_merged = self._git.commit_of(self._remote.branch.ref("merged")) or base
        unmerged = set(
            self._git("rev-list", self._wip.commit, f"^{base}", f"^{newest_merged}").split()
        )
        rows = [row for row in self._history.rows if row.commit in unmerged]
        lines = [
            f"{row.loc_delta:+6}  cycle {row.cycle}: {row.tasks[0][:100] if row.tasks else ''}"
            for row in rows
        ]
        changes = [change[:200] for row in rows for change in row.statement_changes]
        listed = lines[-MOST_CYCLES_LISTED:] + changes[:MOST_CYCLES_LISTED]
        return (
            f"{len(rows)} cycles, {sum(row.loc_delta for row in rows):+} normalized lines, and "
            f"{len(changes)} public statements changed, renamed or deleted. Each cycle passed "
            "leanloop's gates.\n\n" + "\n".join(f"    {line}" for line in listed)
        ).strip()
