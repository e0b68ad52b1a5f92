"""One thing to do."""

from dataclasses import dataclass
from typing import Literal

Kind = Literal["unused", "search", "edit"]
"""The built-in search does the first two. An `edit` takes an agent."""


@dataclass(frozen=True)
class Task:
    text: str
    """As it stands in the checklist. It holds no figures, so that it stays the same task."""
    kind: Kind = "edit"
    files: tuple[str, ...] = ()
    declarations: tuple[str, ...] = ()
    expected_lines: float = 0
    examined: str | None = None
    """For a task that the audit found, a digest of what it is about."""
    details: str = ""

    @property
    def is_free(self) -> bool:
        return self.kind != "edit"
