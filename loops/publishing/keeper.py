"""Keeps a pull request open and queued for what is pushed, and says what is in its way."""

from datetime import UTC, datetime
from functools import cached_property

from loops.publishing.gh import Gh
from loops.publishing.github import GitHub, PullRequest
from loops.publishing.obstacles import (
    LONGEST_HOLD,
    SECONDS_FOR_CHECKS_TO_APPEAR,
    are_green,
    obstacles,
)
from loops.publishing.summary import summary
from loops.reporting.notifications import Notifier
from loops.repository.remote import Remote, Unreachable
from loops.state.history import History
from state_schemas.status import Publication


class Keeper:
    """It writes the pull request's address, and any obstacle, to `state`."""

    def __init__(
        self, remote: Remote, method: str, history: History, state: Publication, notifier: Notifier
    ) -> None:
        self._remote, self._branch, self._method = remote, remote.branch, method
        self._history, self._state, self._notifier = history, state, notifier
        self._began = datetime.now(UTC)
        self._queued: tuple[str, str] | None = None
        """Older `gh` cannot say if auto-merge is on. Turning it on again does no harm."""

    @cached_property
    def _github(self) -> GitHub:
        return GitHub(Gh.for_remote(self._remote), self._branch)

    @property
    def _age(self) -> float:
        """The seconds since the last push."""
        return (datetime.now(UTC) - (self._state.pushed_at or self._began)).total_seconds()

    def _open_request(self) -> PullRequest | None:
        request = self._github.pull_request()
        return request if request and request.is_open else None

    def holds_push(self) -> bool:
        """A push would restart the checks, perhaps just before they pay off."""
        request = self._open_request()
        return request is not None and self._attend(request)

    def keep(self, pushed: str) -> bool:
        """Opens or updates the pull request. True if it may soon merge."""
        git, base = self._branch.git, self._remote.base
        if base is None:
            raise Unreachable(f"There is no `{self._remote.base_name}` to merge into. Push it.")
        # After a squash the old commits may still not be on the base, but their changes are.
        unmerged = git.walk([pushed], [base, git.commit_of(self._branch.ref("merged"))])
        request = self._github.pull_request()
        if request and request.state == "CLOSED" and request.head in unmerged:
            # A new pull request would merge what a person has turned down.
            remedy = f"Reopen it, or delete `{self._remote.wip_name}` to drop its edits"
            self._report(request, "closed", f"closed without being merged. {remedy}")
            return False
        if request and request.state == "MERGED" and request.head == pushed:
            return False
        body = summary([row for row in self._history.rows if row.commit in unmerged])
        if request is None or not request.is_open:
            self.forget()
            self._github.create(body)
            request = self._open_request()
        elif request.body.strip() != body:
            self._github.describe(request, body)
        return request is not None and self._attend(request)

    def forget(self) -> None:
        """The last pull request is over, and its obstacles with it."""
        self._state.pull_request = None
        self._notifier.cured("request-*")

    def _attend(self, request: PullRequest) -> bool:
        """Queues an open pull request, and reports its obstacles. True if it may soon merge."""
        github = self._github
        self._state.pull_request, self._state.note = request.url, None
        checks = github.required_checks(request)
        is_guarded = bool(checks) or github.base_requires_checks()
        found = obstacles(request, checks, self._age, is_guarded=is_guarded)
        for cause, text in (found | {"closed": None}).items():
            self._report(request, cause, text)
        if not is_guarded or request.is_draft or found.get("conflict"):
            return False
        is_queued = self._queued == (request.number, request.head)
        if (are_green(checks) or not is_queued) and self._open_request():
            github.merge_when_green(request, self._method)
            self._queued = request.number, request.head
        if are_green(checks):
            return self._open_request() is None
        if not checks:
            return self._age < SECONDS_FOR_CHECKS_TO_APPEAR
        return any(state == "pending" for _, state in checks) and self._age < LONGEST_HOLD

    def _report(self, request: PullRequest, cause: str, text: str | None) -> None:
        if text is None:
            self._notifier.cured(f"request-{cause}")
            return
        self._state.pull_request, self._state.note = request.url, text
        self._notifier.send_once(f"request-{cause}", f"{request.url} is {text}.")
