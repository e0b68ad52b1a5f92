"""The wip branch's pull request, through `gh`."""

import contextlib
import json
import os
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

from loops.repository.branch import Branch
from loops.repository.remote import NETWORK_TIMEOUT, Unreachable
from plumbing.processes import run
from plumbing.secrets import redacted

TITLE = "Changes from leanloop"


@dataclass(frozen=True)
class PullRequest:
    """An open pull request, as `gh` lists it."""

    number: str
    url: str
    body: str
    head: str
    is_queued: bool
    """Auto-merge is on."""


@dataclass(frozen=True)
class GitHub:
    """Finds, opens and merges the pull request of one branch."""

    branch: Branch

    def _gh(self, *arguments: str, tolerated: str | None = None) -> str:
        environment = os.environ | {
            "GH_PROMPT_DISABLED": "1",
            "GH_NO_UPDATE_NOTIFIER": "1",
            "NO_COLOR": "1",
        }
        finished = run(
            ["gh", *arguments], self.branch.git.folder, environment, timeout=NETWORK_TIMEOUT
        )
        if finished.exit_code and not (tolerated and tolerated in finished.stderr):
            raise Unreachable(
                redacted(f"`gh {' '.join(arguments[:2])}` failed: {finished.output[-500:]}")
            )
        return finished.stdout

    def open_pull_request(self) -> PullRequest | None:
        fields = "number,url,body,headRefOid,autoMergeRequest,isCrossRepository"
        listed = self._gh(
            "pr", "list", "--head", self.branch.name, "--base", self.branch.base, "--json", fields
        )
        # Anyone can open one from a fork's branch of the same name.
        found = next(
            (entry for entry in json.loads(listed) if not entry["isCrossRepository"]), None
        )
        return found and PullRequest(
            str(found["number"]),
            found["url"],
            found["body"],
            found["headRefOid"],
            bool(found["autoMergeRequest"]),
        )

    def create(self, body: str) -> None:
        branches = ["--head", self.branch.name, "--base", self.branch.base]
        self._gh(
            "pr", "create", *branches, "--title", TITLE, "--body", body, tolerated="already exists"
        )

    def describe(self, request: PullRequest, body: str) -> None:
        self._gh(
            "api",
            "--method",
            "PATCH",
            f"repos/{{owner}}/{{repo}}/pulls/{request.number}",
            "--raw-field",
            f"body={body}",
        )

    def required_check_states(self, request: PullRequest) -> list[str]:
        """`pass`, `fail`, `pending` and so on, for those that have reported."""
        listed = self._gh(
            "pr",
            "checks",
            request.number,
            "--required",
            "--json",
            "bucket",
            tolerated="checks reported",
        )
        return [check["bucket"] for check in json.loads(listed or "[]")]

    def base_requires_checks(self) -> bool:
        """Known before any check has reported. What cannot be read counts as no."""

        def read(path: str) -> Any:
            return json.loads(
                self._gh("api", f"repos/{{owner}}/{{repo}}/{path}/{quote(self.branch.base)}")
            )

        with contextlib.suppress(Unreachable, KeyError):
            if read("branches")["protection"]["required_status_checks"]["contexts"]:
                return True
        with contextlib.suppress(Unreachable):
            return any(rule["type"] == "required_status_checks" for rule in read("rules/branches"))
        return False

    def merge_when_green(self, request: PullRequest, method: str) -> None:
        # "Clean status" is a race that the next look at the pull request resolves.
        pinned = ["--match-head-commit", request.head]
        self._gh(
            "pr",
            "merge",
            request.number,
            "--auto",
            f"--{method}",
            *pinned,
            tolerated="clean status",
        )
