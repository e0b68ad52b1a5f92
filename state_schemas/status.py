"""`run.json`."""

from datetime import datetime
from pathlib import Path

from pydantic import BaseModel


class Publication(BaseModel):
    pushed_commit: str | None = None
    pushed_at: datetime | None = None
    push_error: str | None = None
    pull_request: str | None = None
    note: str | None = None
    """Why a push is held, or the pull request is left open."""


class RunStatus(BaseModel):
    host: str
    pid: int
    branch: str
    lock: Path
    stage: str = "starting"
    raw_loc: int | None = None
    target_loc: int | None = None
    violations: dict[str, int] = {}
    publication: Publication | None = None
    stopped: str | None = None
