"""Decides what the next cycle does, or why the run stops."""

from dataclasses import dataclass
from itertools import takewhile

from loops.engine.shared import Shared
from loops.engine.stopping import Finished, Stalled, stall_reason
from loops.planning import planner
from loops.planning.planner import Plan
from loops.planning.saved_plan import save_plan, saved_plan
from loops.planning.task import Task
from state_schemas.history import BUILT_IN_WORKERS, Backoff, Outcome, Row, Stage


@dataclass(frozen=True)
class Assignment:
    """The work of one cycle."""

    plan: Plan
    resumed: Row | None = None
    """An earlier cycle whose edit still needs its verdict."""


class Scheduler:
    """Applies the user's limits and the stall counters, and picks among the open tasks."""

    def __init__(self, shared: Shared) -> None:
        self._shared, self._config = shared, shared.project.config
        self.started = 0
        """How many cycles this run has started."""

    def resume_or_stall(self) -> None:
        """A run that stalled goes on only after a change, or with `--retry`."""
        shared = self._shared
        reason = stall_reason(shared.recorder.backoff, self._config)
        if reason and self._is_unchanged():
            raise Stalled(
                f"the last run stalled ({reason}), and nothing has changed; --retry goes on"
            )
        if self._config.retry:
            shared.agenda.checklist.mark(dict.fromkeys(shared.agenda.parked(), "open"))
        if reason or self._config.retry:
            shared.recorder.backoff = Backoff()

    def check_limits(self) -> None:
        shared, config = self._shared, self._config
        lines = shared.head.analysis.snapshot.size.raw_loc
        if config.target_loc is not None and lines <= config.target_loc:
            raise Finished(f"the target of {config.target_loc} lines is reached (--target-loc)")
        if reason := stall_reason(shared.recorder.backoff, config):
            raise Stalled(reason)
        if config.dry_run and self.started:
            raise _dry_run(saved_plan(shared.history.folder, shared.tasks.open_tasks()))
        cycles = 1 if config.once else config.cycles
        if cycles is not None and self.started >= cycles:
            raise Finished(f"the limit of {cycles} cycles is reached (--cycles, --once)")

    def next_assignment(self, *, is_idle: bool) -> Assignment | None:
        """None if all that is open must wait for a running cycle."""
        shared, config = self._shared, self._config
        tasks = shared.tasks.open_tasks()
        if held := self._held():
            # Nothing else starts first, or the task of a waiting edit would be worked on again.
            held_tasks = [task for task in tasks if task.text in held.tasks]
            return Assignment(Plan(held_tasks), held) if is_idle else None
        if plan := self._plan(tasks, may_reuse=config.worker_only and is_idle):
            return Assignment(Plan(plan.tasks, plan.strategy) if config.worker_only else plan)
        if not is_idle:
            return None
        if why := self._why_stalled():
            raise Stalled(why + self._failures())
        if self._may_ask_for_tasks():
            return Assignment(Plan([]))
        if failures := self._failures():
            raise Finished(f"only tasks that failed are left{failures}")
        raise Finished("nothing is left to do")

    def check_cost(self, plan: Plan) -> None:
        """Stops the run before a cycle that it may not pay for, or that a dry run only shows."""
        config = self._config
        asks_planner = config.provider_of("planner") and not plan.built_in_worker
        if config.dry_run and not asks_planner:
            save_plan(self._shared.history.folder, plan)
            raise _dry_run(plan)
        if not plan.is_free or (not config.has_agent and config.provider_of("evaluator")):
            self._shared.budget.dollars_left()

    def _held(self) -> Row | None:
        shared = self._shared
        if self._config.dry_run:
            return None
        held = shared.history.first_awaiting_verdict(
            shared.branch.name, shared.project.git.commit_of
        )
        # A run without an agent leaves an agent's edit to the evaluator that was meant for it.
        is_for_this_run = held and (self._config.has_agent or held.worker in BUILT_IN_WORKERS)
        return held if is_for_this_run else None

    def _plan(self, tasks: list[Task], *, may_reuse: bool) -> Plan | None:
        shared = self._shared
        if may_reuse and (saved := saved_plan(shared.history.folder, tasks)):
            return saved
        snapshot = shared.head.analysis.snapshot
        return planner.plan(tasks, snapshot, shared.history.examined(), shared.tasks.running)

    def _why_stalled(self) -> str | None:
        """With no task to work on, what is left that needs a person."""
        shared = self._shared
        if why := shared.objective.why_unfinished(shared.head.analysis, shared.history.standing):
            return why
        if self._config.has_agent and (parked := shared.agenda.parked()):
            reasons = "".join(
                f"\n  {text}: {why}." for text, why in shared.agenda.reasons().items()
            )
            return f"only parked tasks are left ({len(parked)}); --retry reopens them{reasons}"
        return None

    def _failures(self) -> str:
        """More lines for the reason to stop, if something broke during any task."""
        lines = [f"\n  {text}: {why}" for text, why in self._shared.tasks.postponed.items()]
        return "".join(["\nThese failed, and the next run tries again:", *lines]) if lines else ""

    def _may_ask_for_tasks(self) -> bool:
        """A model planner is asked once for each state of the project."""
        config, rows = self._config, self._shared.history.rows
        # A search that fails in each run adds a row, but changes nothing.
        latest = takewhile(lambda row: row.inputs_digest == rows[-1].inputs_digest, reversed(rows))
        has_asked = self._is_unchanged() and any(
            row.outcome == Outcome.NOOP and Stage.PLAN in row.stages for row in latest
        )
        can_ask = config.has_agent and config.provider_of("planner") and not config.worker_only
        return bool(can_ask) and self._shared.objective.model_may_add_tasks and not has_asked

    def _is_unchanged(self) -> bool:
        """Whether the last cycle already saw what the next one would. `--retry` denies that."""
        rows = self._shared.history.rows
        if not rows or (self._config.retry and not self.started):
            return False
        return rows[-1].inputs_digest == self._shared.recorder.inputs_digest()


def _dry_run(plan: Plan | None) -> Finished:
    lines = [task.text for task in plan.tasks] + [plan.strategy] if plan else ["nothing"]
    return Finished("a dry run; the plan is:" + "".join(f"\n  {line}" for line in lines if line))
