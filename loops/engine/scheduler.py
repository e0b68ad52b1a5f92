"""Starts cycles, several at a time where their tasks allow, until there is a reason to stop."""

import time
from concurrent.futures import ALL_COMPLETED, FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from typing import NoReturn

import structlog

from loops.engine.cycle import Cycle
from loops.engine.run import Run
from loops.engine.stopping import Finished, Stalled, stall_reason
from loops.planning import planner
from loops.planning.planner import Plan
from loops.planning.saved_plan import save_plan, saved_plan
from plumbing.processes import raise_if_stopped, sleep
from state_schemas.history import BUILT_IN_WORKERS, Backoff, Row

REMOTE_JOBS = 4


class Scheduler:
    def __init__(self, run: Run) -> None:
        self._run, self._config = run, run.project.config
        # A job at a service takes none of this machine's cores.
        is_remote = self._config.worker == "aristotle" and not self._config.jobs
        self._most_cycles = max(run.project.jobs, REMOTE_JOBS * is_remote)
        self._started = 0
        self._slots: dict[Future[Row], int] = {}

    def run_until_stopped(self) -> NoReturn:
        """The caller has the turn. Cycles under way are always seen to their end."""
        self._forgive_or_stall()
        with ThreadPoolExecutor(self._most_cycles) as pool:
            try:
                while True:
                    raise_if_stopped()
                    if not self._start_cycle(pool):
                        self._collect_cycles()
            finally:
                self._collect_cycles(ALL_COMPLETED)

    def _is_unchanged(self) -> bool:
        rows = self._run.history.rows
        return bool(rows) and rows[-1].situation == self._run.situation() and not self._is_retry

    @property
    def _is_retry(self) -> bool:
        return self._config.retry and not self._started

    def _forgive_or_stall(self) -> None:
        run = self._run
        reason = stall_reason(run.backoff, self._config)
        if reason and self._is_unchanged():
            raise Stalled(
                f"the last run stalled ({reason}), and nothing has changed; --retry goes on"
            )
        if self._config.retry:
            run.agenda.checklist.mark(dict.fromkeys(run.agenda.parked(), "open"))
        if reason or self._config.retry:
            run.backoff = Backoff()

    def _check_limits(self) -> None:
        run, config = self._run, self._config
        if (
            config.target_loc is not None
            and run.tip.analysis.snapshot.size.raw_loc <= config.target_loc
        ):
            raise Finished(f"the target of {config.target_loc} lines is reached (--target-loc)")
        if reason := stall_reason(run.backoff, config):
            raise Stalled(reason)
        if config.dry_run and self._started:
            raise _dry_run(saved_plan(run.history.folder, run.open_tasks()))
        cycles = 1 if config.once else config.cycles
        if cycles is not None and self._started >= cycles:
            raise Finished(f"the limit of {cycles} cycles is reached (--cycles, --once)")

    def _next(self) -> tuple[Plan, Row | None] | None:
        run, config = self._run, self._config
        tasks = run.open_tasks()
        held = None
        if not (self._slots or config.dry_run):
            held = run.history.unsettled(run.branch.name, run.project.git.commit_of)
        # A run of the search alone leaves an agent's edit to the evaluator that was meant for it.
        if held and (config.worker != "golf" or held.worker in BUILT_IN_WORKERS):
            return Plan([task for task in tasks if task.text in held.tasks]), held
        running = [task for tasks in run.running.values() for task in tasks]
        reused = (
            saved_plan(run.history.folder, tasks)
            if config.worker_only and not self._slots
            else None
        )
        if plan := reused or planner.plan(
            tasks, run.tip.analysis.snapshot, run.history.examined(), running
        ):
            return (Plan(plan.tasks, plan.strategy) if config.worker_only else plan), None
        if self._slots:
            return None
        if run.objective.proves and (
            left := [c for c in run.claims() if c.status in ("open", "refuted")]
        ):
            raise Stalled(
                f"{len(left)} declarations still have a sorry:"
                + "".join(f"\n  {claim}" for claim in left)
            )
        if config.worker != "golf" and (parked := run.agenda.parked()):
            reasons = [f"\n  {text}: {why}." for text, why in run.agenda.reasons().items()]
            raise Stalled(
                f"only parked tasks are left ({len(parked)}); --retry reopens them"
                + "".join(reasons)
            )
        last = run.history.rows[-1:]
        was_audited = (
            self._is_unchanged() and last[0].outcome == "noop" and "plan" in last[0].stages
        )
        if (
            config.provider_of("planner")
            and config.worker != "golf"
            and not run.objective.proves
            and not (was_audited or config.worker_only)
        ):
            return Plan([]), None
        raise Finished("nothing is left to do")

    def _start_cycle(self, pool: ThreadPoolExecutor) -> bool:
        run, config = self._run, self._config
        pause = run.backoff.sleep_seconds if self._started else 0
        # After a failure, agents go one at a time. A model planner sees only settled tasks.
        is_serial = pause or run.backoff.consecutive_noops or config.provider_of("planner")
        if len(self._slots) >= (1 if is_serial else self._most_cycles):
            return False
        self._check_limits()
        run.take_in_outside_work()
        chosen = self._next()
        if chosen is None:
            return False
        plan, resumed = chosen
        if time.time() + pause >= run.deadline:
            raise Finished("the time limit is reached (--time-limit)")
        asks_planner = config.provider_of("planner") and not plan.built_in_worker
        if config.dry_run and not asks_planner:
            save_plan(run.history.folder, plan)
            raise _dry_run(plan)
        if not plan.is_free or (config.worker == "golf" and config.provider_of("evaluator")):
            run.budget_left()
        if pause:
            run.status.update(stage=f"sleeping for {pause:.0f} s")
            sleep(pause)
            # People may have edited the checklist or the branch meanwhile.
            run.follow_rewrites()
            plan, resumed = self._next() or chosen
        slot = min(set(range(len(self._slots) + 1)) - set(self._slots.values()))
        self._slots[pool.submit(self._complete, Cycle(run, plan, slot, resumed))] = slot
        self._started += 1
        return True

    def _complete(self, cycle: Cycle) -> Row:
        with self._run.turn.taken():
            row = cycle.complete()
            structlog.get_logger().info(
                f"Cycle {row.cycle}: {row.outcome}", lines=row.loc_after, change=row.loc_delta
            )
            self._run.tip.gate_runner.require_untampered()
            return row

    def _collect_cycles(self, until: str = FIRST_COMPLETED) -> None:
        with self._run.turn.yielded():
            finished, _ = wait(self._slots, return_when=until)
        for future in finished:
            del self._slots[future]
        for future in finished:
            future.result()


def _dry_run(plan: Plan | None) -> Finished:
    lines = [task.text for task in plan.tasks] + [plan.strategy] if plan else ["nothing"]
    return Finished("a dry run; the plan is:" + "".join(f"\n  {line}" for line in lines if line))
