"""Writes down each cycle that has ended, and tells the user."""

from loops.engine.head import BranchHead
from loops.engine.stopping import backoff_after
from loops.objective import Objective
from loops.planning.agenda import Agenda
from loops.reporting.notifications import Notifier
from loops.state.history import summary_of
from loops.state.run_status import StatusFile
from plumbing.files import digest
from state_schemas.history import Outcome, Row

# Changing one of these gives a stalled run no new chance of success.
SETTINGS_OF_ONE_RUN = {
    *("once", "cycles", "time_limit", "target_loc", "max_cost", "interval", "backoff"),
    *("jobs", "scratch", "executor", "push", "auto_merge", "dry_run", "worker_only", "retry"),
}


class Recorder:
    """Appends to the history, and keeps the backoff counters and the status file up to date."""

    def __init__(
        self, objective: Objective, head: BranchHead, agenda: Agenda, status: StatusFile
    ) -> None:
        self._objective, self._head, self._status = objective, head, status
        self._project = head.analysis.project
        self._checklist, self._history = agenda.checklist, agenda.history
        self.backoff = self._history.backoff

    def inputs_digest(self) -> str:
        """Of all that could make a failed task succeed: commit, checklist, settings and rules."""
        settings = self._project.config.model_dump(exclude=SETTINGS_OF_ONE_RUN)
        principles = self._project.principles.text
        return digest(self._head.commit, self._checklist.text(), settings, principles)

    def record(self, row: Row, *, retry_after: float = 0, is_wasted: bool = False) -> None:
        """`is_wasted` says that money went on answers that could not be used."""
        config, history = self._project.config, self._history
        is_progress = self._objective.is_progress(row)
        row.backoff = self.backoff = backoff_after(
            row, self.backoff, config, is_progress=is_progress, is_wasted=is_wasted
        )
        row.backoff.sleep_seconds = max(row.backoff.sleep_seconds, retry_after)
        row.inputs_digest = self.inputs_digest()
        was_unanswered = bool(history.rows) and history.rows[-1].outcome in (
            Outcome.HELD,
            Outcome.OUTAGE,
        )
        history.append(row)
        is_new_outage = row.outcome in (Outcome.HELD, Outcome.OUTAGE) and not was_unanswered
        if is_new_outage or (row.outcome == Outcome.LANDED and config.notify_on_landing):
            self.notify(f"{summary_of(row)} Normalized lines: {row.loc_after}.")
        if row.completed_task_lines and self._objective.reads_reviews:
            self._head.lock_new_results()
        self.announce_head()

    def announce_head(self) -> None:
        analysis = self._head.analysis
        self._status.update(
            stage="planning",
            raw_loc=analysis.snapshot.size.raw_loc,
            violations=analysis.violations_by_rule,
            claims=self._objective.claims(analysis, self._history.standing),
        )

    def notify(self, text: str) -> None:
        Notifier(self._history.state, self._project.config.notify).send(text)
