"""The branch's heartbeat baseline: how it follows an edit, and how it outlives a run or a reset."""

from dataclasses import replace
from pathlib import Path

from pydantic import BaseModel

from gates.baseline import Baseline
from lean_engine.snapshot import Snapshot
from loops.inspection import policy_for
from loops.objective import Objective
from loops.planning.subject import Subject
from loops.project import Project
from state_schemas.files import read_record, write_atomically


class Spending(BaseModel):
    """Heartbeats above the baseline, or below it."""

    by_module: dict[str, int] = {}


def subject_of(
    project: Project, objective: Objective, snapshot: Snapshot, baseline: Baseline
) -> Subject:
    policy = replace(policy_for(project, objective, snapshot), baseline=baseline)
    return Subject(project, replace(snapshot, equal_bodies=frozenset()), policy)


def subject_after(before: Subject, objective: Objective, edited: Snapshot) -> Subject:
    baseline = before.policy.baseline.following(edited, admit_new=not objective.must_shrink)
    return subject_of(before.project, objective, edited, baseline)


class Baselines:
    """The whole baseline of the tip, and for each earlier tip how far its modules were from it."""

    def __init__(self, folder: Path) -> None:
        self._latest, self._spent = folder / "baseline.json", folder / "spent"

    def latest(self) -> Baseline | None:
        return read_record(self._latest, Baseline)

    def save(self, commit: str, subject: Subject) -> None:
        self.save_spending(commit, subject)
        write_atomically(self._latest, subject.policy.baseline.model_dump_json())

    def save_spending(self, commit: str, subject: Subject) -> None:
        allowed = subject.policy.baseline.by_module()
        spent = {
            name: module.heartbeats - allowed[name]
            for name, module in subject.snapshot.modules.items()
            if module.heartbeats != allowed[name]
        }
        path = self._spent / f"{commit}.json"
        write_atomically(path, Spending(by_module=spent).model_dump_json())

    def restored(self, snapshot: Snapshot, commits: list[str]) -> Baseline:
        """What the edits among `commits`, newest first, have spent stays spent, and no more."""
        records = (read_record(self._spent / f"{commit}.json", Spending) for commit in commits)
        spent = next(filter(None, records), Spending()).by_module
        baseline = Baseline.of(snapshot)
        for entry in baseline.entries:
            if not entry.label:
                entry.heartbeats -= spent.get(entry.module, 0)
        return baseline
