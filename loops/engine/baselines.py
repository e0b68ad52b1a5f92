"""The branch's heartbeat baseline: how it follows an edit, and how it outlives a run or a reset."""

from dataclasses import replace
from pathlib import Path

from pydantic import BaseModel

from gates.baseline import Baseline
from lean_engine.snapshot.snapshot import Snapshot
from loops.objective import Objective
from loops.planning.analysis import Analysis
from loops.repository.project import Project
from plumbing.files import read_record, write_atomically


class Spending(BaseModel):
    """By how many heartbeats each module is above its baseline, or below it."""

    by_module: dict[str, int] = {}


def analysis_of(
    project: Project, objective: Objective, snapshot: Snapshot, baseline: Baseline
) -> Analysis:
    policy = replace(objective.policy(project, snapshot), baseline=baseline)
    return Analysis(project, replace(snapshot, equal_bodies=frozenset()), policy)


def analysis_after(before: Analysis, objective: Objective, edited: Snapshot) -> Analysis:
    baseline = before.policy.baseline.following(edited, admit_new=not objective.must_shrink)
    return analysis_of(before.project, objective, edited, baseline)


class Baselines:
    """The whole baseline of the tip, and for each earlier tip how far its modules were from it."""

    def __init__(self, folder: Path) -> None:
        self._latest, self._spent = folder / "baseline.json", folder / "spent"

    def latest(self) -> Baseline | None:
        return read_record(self._latest, Baseline)

    def save(self, commit: str, analysis: Analysis) -> None:
        self.save_spending(commit, analysis)
        write_atomically(self._latest, analysis.policy.baseline.model_dump_json())

    def save_spending(self, commit: str, analysis: Analysis) -> None:
        allowed = analysis.policy.baseline.by_module()
        spent = {
            name: module.heartbeats - allowed[name]
            for name, module in analysis.snapshot.modules.items()
            if module.heartbeats != allowed[name]
        }
        path = self._spent / f"{commit}.json"
        write_atomically(path, Spending(by_module=spent).model_dump_json())

    def restored(self, snapshot: Snapshot, commits: list[str]) -> Baseline:
        """The baseline for a branch that was reset or cloned, whose `commits` come newest first.

        The slowdown of the edits that are still on it goes on counting against `max_slowdown`.
        """
        records = (read_record(self._spent / f"{commit}.json", Spending) for commit in commits)
        spent = next(filter(None, records), Spending()).by_module
        baseline = Baseline.of(snapshot)
        for entry in baseline.entries:
            if not entry.label:
                entry.heartbeats -= spent.get(entry.module, 0)
        return baseline
