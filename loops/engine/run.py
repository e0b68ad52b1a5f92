"""What the cycles of one run share."""

import math
import shutil
import time
from pathlib import Path

from loops.engine.completion import Completion
from loops.engine.rewrites.replacements import record_replacements
from loops.engine.stopping import Finished, backoff_after
from loops.engine.tip import Tip
from loops.engine.turn import Turn
from loops.objective import REFACTOR, Objective
from loops.planning.agenda import Agenda
from loops.planning.analysis import Analysis
from loops.planning.task import Task
from loops.proving.claims import Claims
from loops.publishing.publisher import Publisher
from loops.reporting.notifications import notify
from loops.repository.branch import Branch
from loops.repository.project import Project
from loops.repository.remote import Remote
from loops.state.checklist import Checklist
from loops.state.folder import StateFolder
from loops.state.history import History, summary_of
from loops.state.run_status import StatusFile
from plumbing.files import digest
from prompts import render
from state_schemas.history import Row
from state_schemas.status import Claim

# Changing one of these gives a stalled run no new chance of success.
SETTINGS_OF_ONE_RUN = {
    *("once", "cycles", "time_limit", "target_loc", "max_cost", "interval", "backoff"),
    *("jobs", "scratch", "executor", "push", "auto_merge", "dry_run", "worker_only", "retry"),
}


class Run:
    def __init__(
        self, project: Project, objective: Objective, branch: Branch, status: StatusFile
    ) -> None:
        limit = project.config.time_limit
        self.deadline = math.inf if limit is None else time.time() + limit
        self.project, self.objective, self.branch, self.status = project, objective, branch, status
        self.history = History(StateFolder(project.folder, objective.name))
        checklist = Checklist(self.history.state.checklist)
        checklist.items()  # An unreadable checklist is reported before a long build.
        self.agenda = Agenda(checklist, self.history, project.config.max_attempts)
        config = project.config
        remote = Remote(branch, config.remote)
        self.tip = Tip(project, objective, branch, remote)
        self.publisher = None
        if self.tip.sources.uses_remote:
            self.publisher = Publisher(self.tip, remote, self.history, status, self._catch_up)
        self.completion = Completion(self.tip, checklist)
        self.backoff = self.history.backoff
        self.spent = sum(usage.cost_usd or 0 for row in self.history.rows for usage in row.usage)
        self.turn = Turn()
        self.running: dict[int, list[Task]] = {}
        """The tasks of each cycle in progress."""
        self._audited: tuple[Analysis | None, int, list[Task]] = (None, 0, [])

    def audit(self, analysis: Analysis | None = None) -> list[Task]:
        """By default of the tip."""
        analysis, rows = analysis or self.tip.analysis, self.history.rows
        # Only the prove loop's audit reads the history.
        known = len(rows) * self.objective.proves
        if self._audited[0] is not analysis or self._audited[1] != known:
            self._audited = (analysis, known, self.objective.audit(analysis, self.history.standing))
        return self._audited[2]

    def claims(self) -> list[Claim]:
        proves = self.objective.proves
        return Claims(self.tip.analysis, self.history.standing).all() if proves else []

    def open_tasks(self) -> list[Task]:
        busy = {task.text for tasks in self.running.values() for task in tasks}
        tasks = self.agenda.refresh(self.audit(), self.tip.analysis, busy)
        return [task for task in tasks if task.is_built_in or self.project.config.worker != "golf"]

    def budget_left(self) -> float | None:
        limit = self.project.config.max_cost
        if limit is not None and self.spent >= limit:
            raise Finished(
                f"${self.spent:.2f} is spent, and the limit is ${limit:.2f} (--max-cost)"
            )
        return None if limit is None else limit - self.spent

    def prompt(self, name: str, /, **values: object) -> tuple[str, str]:
        project = self.project
        shared = {
            "goal": self.objective.goal,
            "roots": project.config.roots,
            "principles": project.principles.text
            + project.earlier_principles(self.history.folder.name),
            "recent": self.history.recent(),
        }
        return render(project.folder, name, **shared | values)

    def reading_room(self) -> Path:
        """A checkout of the tip for read-only calls, apart from the user's own files."""
        worktree = self.tip.worktree("read")
        worktree.check_out(self.tip.commit)
        return worktree.folder

    def spool_folder(self, cycle: int) -> Path:
        return self.tip.scratch / "calls" / f"{self.objective.name}-{cycle}"

    def announce_tip(self) -> None:
        analysis = self.tip.analysis
        self.status.update(
            stage="planning",
            raw_loc=analysis.snapshot.size.raw_loc,
            violations=analysis.violations_by_rule,
            claims=self.claims(),
        )

    def notify(self, text: str) -> None:
        notify(self.project, self.objective.name, text)

    def take_in_outside_work(self) -> None:
        if self.publisher:
            self.publisher.sync()
        self._catch_up()

    def _catch_up(self) -> None:
        self.tip.catch_up()
        self.record_replacements()

    def follow_rewrites(self) -> None:
        """New commits can wait for the next cycle, but nothing is built on lost ones."""
        if self.tip.is_rewritten():
            self.take_in_outside_work()

    def record_replacements(self) -> None:
        if not self.project.config.dry_run and record_replacements(self.tip, self.agenda):
            self.announce_tip()

    def situation(self) -> str:
        settings = self.project.config.model_dump(exclude=SETTINGS_OF_ONE_RUN)
        checklist = self.agenda.checklist.text()
        return digest(self.tip.commit, checklist, settings, self.project.principles.text)

    def record(self, row: Row, *, retry_after: float = 0, is_wasted: bool = False) -> None:
        """`is_wasted` says that money went on answers that could not be used."""
        row.backoff = self.backoff = backoff_after(
            row, self.backoff, self.project.config, self.objective.must_shrink, is_wasted
        )
        row.backoff.sleep_seconds = max(row.backoff.sleep_seconds, retry_after)
        self.running.pop(row.cycle, None)
        self.agenda.settle(row)
        row.situation = self.situation()
        previous = self.history.rows[-1].outcome if self.history.rows else None
        self.history.append(row)
        is_new_outage = row.outcome in ("held", "outage") and previous not in ("held", "outage")
        if is_new_outage or (row.outcome == "landed" and self.project.config.notify_on_landing):
            self.notify(f"{summary_of(row)} Normalized lines: {row.loc_after}.")
        for cycle in filter(None, [row.resumes, None if row.candidate else row.cycle]):
            self.branch.unpin(f"{self.objective.name}-{cycle}")
        if row.completed_task_lines and self.objective is REFACTOR:
            self.tip.relock()
        self.announce_tip()
        shutil.rmtree(self.spool_folder(row.cycle), ignore_errors=True)
