"""`run.json`."""

from datetime import datetime
from pathlib import Path
from typing import Literal

from pydantic import BaseModel


class Publication(BaseModel):
    pushed_commit: str | None = None
    pushed_at: datetime | None = None
    push_error: str | None = None
    pull_request: str | None = None
    note: str | None = None
    """Why a push is held, or the pull request is left open."""


class Claim(BaseModel):
    declaration: str
    status: Literal["open", "conditional", "closed", "refuted"]
    given: list[str] = []
    """The sorries and axioms that its proof rests on."""
    dead: str | None = None
    refutation: str | None = None

    def __str__(self) -> str:
        given = f", given {', '.join(self.given)}" if self.given else ""
        return (
            f"{self.declaration}: {self.status}{given}{f'; dead: {self.dead}' if self.dead else ''}"
        )


class RunStatus(BaseModel):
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
