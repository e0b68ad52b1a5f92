"""The format of `run.json`, which says what a run is doing now."""

from datetime import datetime
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

ClaimStatus = Literal["open", "conditional", "closed", "refuted"]


class Publication(BaseModel):
    """How far pushing the wip branch, and its pull request, have got."""

    pushed_commit: str | None = None
    pushed_at: datetime | None = None
    push_error: str | None = None
    pull_request: str | None = None
    note: str | None = None
    """Why a push is held, or the pull request is left open."""


class Claim(BaseModel):
    """How far one theorem is proved. It is `conditional` if its proof rests on something open."""

    declaration: str
    status: ClaimStatus
    given: list[str] = []
    """The sorries and axioms that its proof rests on."""
    dead: str | None = None
    """Why its present proof can never be completed."""
    refutation: str | None = None
    """A proof of its negation."""

    def __str__(self) -> str:
        given = f", given {', '.join(self.given)}" if self.given else ""
        dead = f"; dead: {self.dead}" if self.dead else ""
        return f"{self.declaration}: {self.status}{given}{dead}"


class RunStatus(BaseModel):
    """The process of the latest run, what it is doing, and the figures of its branch."""

    host: str
    pid: int
    branch: str
    lock: Path
    stage: str = "starting"
    raw_loc: int | None = None
    target_loc: int | None = None
    violations: dict[str, int] = {}
    claims: list[Claim] = []
    publication: Publication | None = None
    stopped: str | None = None
    """Why the run ended. None while it runs, and after a kill."""
