"""Where a loop keeps its state. docs/state.md describes each file."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from pydantic_core import to_jsonable_python

from plumbing.errors import SetupError
from plumbing.files import read_replaceable, write_atomically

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


@dataclass(frozen=True)
class TaskNotes[Note]:
    """A JSON file with one note per task, by the task's text. Lost notes can be made again."""

    path: Path
    form: type[dict[str, Note]]

    def read(self) -> dict[str, Note]:
        return read_replaceable(self.path, self.form) or {}

    def is_damaged(self) -> bool:
        return self.path.exists() and read_replaceable(self.path, self.form) is None

    def write(self, notes: Mapping[str, Note]) -> None:
        if notes != self.read() or self.is_damaged():
            write_atomically(self.path, json.dumps(notes, default=to_jsonable_python))


@dataclass(frozen=True)
class StateFolder:
    """The folder in which one loop keeps its state for one project."""

    project: Path
    objective: str

    @classmethod
    def choose(cls, project: Path, objective: str | None) -> Self:
        """The folder of the named loop. With no name, that of the loop which ran last."""
        project = require_lake_project(project)
        if objective:
            return cls(project, known_objective(objective))
        return max((cls(project, name) for name in CHECKLISTS), key=cls._last_change)

    def _last_change(self) -> float:
        files = [self.run_status, self.checklist, self.history, self.earlier_history]
        return max((path.stat().st_mtime for path in files if path.exists()), default=0)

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
        """The history of the scripts that came before leanloop. It is never written to."""
        return self.path / "codex_history.jsonl"

    @property
    def journal(self) -> Path:
        return self.path / "journal"

    @property
    def run_status(self) -> Path:
        return self.path / "run.json"

    @property
    def set_aside(self) -> TaskNotes[str]:
        """Why leanloop parked a task without trying it."""
        return TaskNotes(self.path / "set_aside.json", dict[str, str])

    @property
    def retired(self) -> TaskNotes[str]:
        """Why leanloop ticked a task without working on it."""
        return TaskNotes(self.path / "retired.json", dict[str, str])

    def create(self) -> None:
        if not (self.path / ".gitignore").exists():
            write_atomically(self.path / ".gitignore", "*\n")
