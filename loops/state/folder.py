"""Where a loop keeps its state, and the cheapest way to read it."""

import json
from codecs import BOM_UTF8
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self, TypeVar

from pydantic_core import from_json

from plumbing.errors import SetupError
from plumbing.files import write_atomically

Parsed = TypeVar("Parsed")
RawRow = dict[str, Any]

CHECKLISTS = {
    "compress": "compress_tasks.md",
    "refactor": "review_tasks.md",
    "prove": "prove_tasks.md",
}


def require_lake_project(folder: Path) -> Path:
    folder = folder.resolve()
    if not any((folder / f"lakefile.{kind}").is_file() for kind in ("toml", "lean")):
        raise SetupError(f"{folder} has no lakefile.toml or lakefile.lean. Name a Lake project.")
    return folder


def known_objective(name: str) -> str:
    if name.lower() not in CHECKLISTS:
        raise SetupError(f"There is no objective `{name}`. Choose one of: {', '.join(CHECKLISTS)}.")
    return name.lower()


def _as_raw_row(line: bytes) -> RawRow:
    row = from_json(line)
    if (
        not isinstance(row, dict)
        or row.get("format") != 1
        or not {"cycle", "outcome"} <= row.keys()
    ):
        raise ValueError
    return row


@dataclass(frozen=True)
class StateFolder:
    project: Path
    objective: str

    @classmethod
    def choose(cls, project: Path, objective: str | None) -> Self:
        """By default that of the loop which ran last."""
        project = require_lake_project(project)
        if objective:
            return cls(project, known_objective(objective))
        states = [cls(project, name) for name in CHECKLISTS]
        return max(
            states,
            key=lambda state: max(
                [0.0, *(p.stat().st_mtime for p in state._records() if p.exists())]
            ),
        )

    def _records(self) -> list[Path]:
        return [self.path / "run.json", self.checklist, self.history, self.earlier_history]

    @property
    def path(self) -> Path:
        return self.project / f".{self.objective}-state"

    @property
    def checklist(self) -> Path:
        return self.path / CHECKLISTS[self.objective]

    @property
    def history(self) -> Path:
        return self.path / "history.jsonl"

    @property
    def earlier_history(self) -> Path:
        return self.path / "codex_history.jsonl"

    @property
    def journal(self) -> Path:
        return self.path / "journal"

    def create(self) -> None:
        if not (self.path / ".gitignore").exists():
            write_atomically(self.path / ".gitignore", "*\n")

    def notes(self, name: str) -> dict[str, str]:
        path = self.path / f"{name}.json"
        return dict(json.loads(path.read_bytes())) if path.exists() else {}

    def read_history(self, parse: Callable[[bytes], Parsed]) -> tuple[list[Parsed], int]:
        """The rows, and how many bytes they take."""
        lines = self.history.read_bytes().split(b"\n") if self.history.exists() else []
        rows, whole_bytes = [], 0
        for number, line in enumerate(lines, 1):
            try:
                if line and not line.isspace():
                    rows.append(parse(line.removeprefix(BOM_UTF8)))
            except ValueError:
                if number == len(lines):
                    break  # A kill cut the last write short; the journal still has that row.
                raise SetupError(
                    f"{self.history}:{number} is damaged, or from a newer leanloop. "
                    "Repair or delete that line, or upgrade."
                ) from None
            whole_bytes += len(line) + (number < len(lines))
        return rows, whole_bytes

    def raw_rows(self) -> list[RawRow]:
        """Unvalidated, which is several times faster."""
        return self.read_history(_as_raw_row)[0]
