"""Starts cycles, several at a time where their tasks allow, until there is a reason to stop.

Cycles are coroutines on one thread, the coordinator's. So the branch, the history and the
checklist need no lock.
"""

import asyncio
import time
from concurrent.futures import ThreadPoolExecutor
from typing import NoReturn

import structlog

from loops.engine.cycle import Cycle
from loops.engine.endings import Endings
from loops.engine.scheduler import Scheduler
from loops.engine.shared import Shared
from loops.engine.stopping import Finished, Stop
from loops.state.reasons import why_not_landed
from loops.workers.registry import WORKERS
from plumbing.processes import raise_if_stopped, sleep
from state_schemas.history import Outcome, Row


class Coordinator:
    """Owns the shared state of a run, and the slots in which cycles work side by side."""

    def __init__(self, shared: Shared) -> None:
        self._shared, self._config = shared, shared.project.config
        self._scheduler = Scheduler(shared)
        self._most_cycles = self._config.jobs or max(
            shared.project.jobs, WORKERS[self._config.worker].jobs_elsewhere
        )
        self._running: dict[int, tuple[Cycle, asyncio.Task[None]]] = {}
        """By slot. Each slot has its own worktree."""
        self._ended_at: dict[int, float] = {}
        """When the last cycle in each slot ended."""

    async def run_until_stopped(self) -> Stop:
        try:
            await self._run_cycles()
        except Stop as stop:
            if self._config.has_agent and self._scheduler.started:
                # An agent that was cut off has had no run of the gates after it.
                self._shared.checkouts.gates.look_for_tampering()
                self._shared.checkouts.gates.require_untampered()
            return stop

    async def _run_cycles(self) -> NoReturn:
        """Cycles under way are always seen to their end."""
        self._scheduler.resume_or_stall()
        # One thread for the worker or evaluator of each cycle, and one for sleeping.
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(self._most_cycles + 1))
        try:
            while True:
                raise_if_stopped()
                self._collect_ended()
                if not await self._start_cycle():
                    await asyncio.wait(self._tasks, return_when=asyncio.FIRST_COMPLETED)
        finally:
            if self._running:
                await asyncio.wait(self._tasks)
            self._collect_ended()

    @property
    def _tasks(self) -> list[asyncio.Task[None]]:
        return [task for _, task in self._running.values()]

    @property
    def _is_backing_off(self) -> bool:
        """Whether the last cycle failed or got no answer."""
        backoff, rows = self._shared.recorder.backoff, self._shared.history.rows
        is_unanswered = bool(self._ended_at) and rows[-1].outcome in (Outcome.HELD, Outcome.OUTAGE)
        return is_unanswered or backoff.consecutive_noops > 0

    def _has_room(self) -> bool:
        # A built-in worker uses the gates' build, and a model planner sees only settled tasks.
        is_one_at_a_time = (
            self._is_backing_off
            or self._config.provider_of("planner")
            or any(cycle.plan.built_in_worker for cycle, _ in self._running.values())
        )
        return len(self._running) < (1 if is_one_at_a_time else self._most_cycles)

    def _pause_before(self, slot: int) -> float:
        """`--interval` counts for each slot on its own, and the backoff for all together."""
        ends = [end for used, end in self._ended_at.items() if used == slot or self._is_backing_off]
        if not ends:
            return 0
        return max(0, max(ends) + self._shared.recorder.backoff.sleep_seconds - time.time())

    async def _start_cycle(self) -> bool:
        """False if nothing can happen until a running cycle ends."""
        shared, scheduler = self._shared, self._scheduler
        if not self._has_room():
            return False
        scheduler.check_limits()
        shared.take_in_outside_work()
        assignment = scheduler.next_assignment(is_idle=not self._running)
        if assignment is None:
            return False
        slot = min(set(range(self._most_cycles)) - self._running.keys())
        pause = self._pause_before(slot)
        if time.time() + pause >= shared.budget.deadline:
            raise Finished("the time limit is reached (--time-limit)")
        scheduler.check_cost(assignment.plan)
        if pause:
            # People may edit the checklist or the branch meanwhile, so it is planned again after.
            shared.status.update(stage=f"sleeping for {pause:.0f} s")
            await asyncio.to_thread(sleep, pause)
            return True
        cycle = Cycle(shared, assignment.plan, slot, assignment.resumed)
        self._running[slot] = cycle, asyncio.create_task(self._complete(cycle, slot))
        scheduler.started += 1
        return True

    async def _complete(self, cycle: Cycle, slot: int) -> None:
        try:
            await cycle.complete()
        finally:
            self._ended_at[slot] = time.time()
        _log_outcome(cycle.row)
        if cycle.row.outcome == Outcome.LANDED:
            Endings(self._shared.project, self._shared.objective.name).forget()
        self._shared.checkouts.gates.require_untampered()

    def _collect_ended(self) -> None:
        """Frees their slots. An error in any of them ends the run."""
        ended = [slot for slot, (_, task) in self._running.items() if task.done()]
        errors = [self._running.pop(slot)[1].exception() for slot in ended]
        if error := next(filter(None, errors), None):
            raise error


def _log_outcome(row: Row) -> None:
    details: dict[str, object] = {"lines": row.loc_after, "change": row.loc_delta}
    if row.outcome != Outcome.LANDED and (row.gate_failure or row.evaluation):
        details["why"] = why_not_landed(row)
    structlog.get_logger().info(f"Cycle {row.cycle}: {row.outcome}", **details)
