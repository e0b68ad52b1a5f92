"""What the cycles of one run share."""

import math
import time
from dataclasses import dataclass, field

from loops.landing.branch import Branch
from loops.landing.history import History
from loops.landing.tip import Tip
from loops.objective import Objective
from loops.planning.agenda import Agenda
from loops.project import Project
from loops.stopping import backoff_after
from state_schemas.files import digest
from state_schemas.history import Backoff, Row

# Changing one of these gives a stalled run no new chance of success.
SETTINGS_OF_ONE_RUN = {
    *("once", "cycles", "time_limit", "target_loc", "interval", "backoff", "jobs", "scratch"),
    *("dry_run", "worker_only", "retry"),
}


@dataclass
class Run:
    project: Project
    objective: Objective
    branch: Branch
    history: History
    agenda: Agenda
    tip: Tip
    started: float
    backoff: Backoff = field(default_factory=Backoff)

    @property
    def deadline(self) -> float:
        limit = self.project.config.time_limit
        return math.inf if limit is None else self.started + limit

    def situation(self) -> str:
        settings = self.project.config.model_dump(exclude=SETTINGS_OF_ONE_RUN)
        checklist = self.agenda.checklist.text()
        return digest(self.tip.commit, checklist, settings, self.project.principles.text)

    def record(self, row: Row) -> None:
        has_progress = row.sorry_after < row.sorry_before or (
            self.objective.must_shrink and row.loc_delta < 0
        )
        row.backoff = self.backoff = backoff_after(
            row, self.backoff, self.project.config, has_progress=has_progress
        )
        self.agenda.settle(row)
        row.situation = self.situation()
        self.history.append(row)
        for cycle in filter(None, [row.resumes, None if row.candidate else row.cycle]):
            self.branch.unpin(f"{self.objective.name}-{cycle}")

    def is_out_of_time(self, after: float = 0) -> bool:
        return time.time() + after >= self.deadline
