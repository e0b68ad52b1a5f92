"""The wip branch's pull request, and the rules of its base."""

import contextlib
import json
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

from loops.publishing.gh import Gh
from loops.repository.branch import Branch
from loops.repository.remote import Refused

TITLE = "Changes from leanloop"
FIELDS = (
    "number,url,body,state,headRefOid,isCrossRepository,isDraft,mergeStateStatus,reviewDecision"
)


@dataclass(frozen=True)
class PullRequest:
    """A pull request, as `gh` lists it."""

    number: str
    url: str
    body: str
    head: str
    state: str
    """`OPEN`, `CLOSED` or `MERGED`."""
    is_draft: bool
    merge_state: str
    """`DIRTY` after a conflict, `UNKNOWN` until GitHub has looked, and so on."""
    needs_review: bool

    @property
    def is_open(self) -> bool:
        return self.state == "OPEN"


@dataclass(frozen=True)
class GitHub:
    """Finds, opens and merges the pull request of one branch."""

    gh: Gh
    branch: Branch

    @property
    def _branches(self) -> list[str]:
        return ["--head", self.branch.name, "--base", self.branch.base]

    def pull_request(self) -> PullRequest | None:
        """The open one, or else the newest."""
        listed = self.gh.pr("list", *self._branches, "--state", "all", "--json", FIELDS)
        requests = [
            PullRequest(
                str(found["number"]),
                found["url"],
                found["body"],
                found["headRefOid"],
                found["state"],
                found["isDraft"],
                found["mergeStateStatus"],
                found["reviewDecision"] in ("REVIEW_REQUIRED", "CHANGES_REQUESTED"),
            )
            for found in json.loads(listed)
            # Anyone can open one from a fork's branch of the same name.
            if not found["isCrossRepository"]
        ]
        return max(requests, key=lambda one: (one.is_open, int(one.number)), default=None)

    def create(self, body: str) -> None:
        text = ["--title", TITLE, "--body", body]
        self.gh.pr("create", *self._branches, *text, tolerated="already exists")

    def describe(self, request: PullRequest, body: str) -> None:
        self.gh.api(f"/pulls/{request.number}", "--method", "PATCH", "--raw-field", f"body={body}")

    def required_checks(self, request: PullRequest) -> list[tuple[str, str]]:
        """The name of each that has reported, with `pass`, `fail`, `pending` or `skipping`."""
        # `--json` needs gh 2.50. Without it, the exit status is 0 only if all have passed.
        answers = r"checks reported|\t(fail|pending)\t"
        table = self.gh.pr("checks", request.number, "--required", tolerated=answers)
        rows = [line.split("\t") for line in table.splitlines()]
        return [(row[0], row[1]) for row in rows if len(row) > 1]

    def base(self) -> Any:
        return self.gh.api(f"/branches/{quote(self.branch.base)}")

    def base_rules(self) -> list[Any]:
        """From rulesets, which older servers and some plans do not have."""
        with contextlib.suppress(Refused):
            return list(self.gh.api(f"/rules/branches/{quote(self.branch.base)}?per_page=100"))
        return []

    def base_requires_checks(self) -> bool:
        """Known before any check has reported."""
        with contextlib.suppress(KeyError):
            if self.base()["protection"]["required_status_checks"]["contexts"]:
                return True
        return any(rule["type"] == "required_status_checks" for rule in self.base_rules())

    def merge_when_green(self, request: PullRequest, method: str) -> None:
        options = ["--auto", f"--{method}", "--match-head-commit", request.head]
        # "Clean status" is a race that the next look at the pull request resolves.
        self.gh.pr("merge", request.number, *options, tolerated="clean status")
