"""The row of a cycle in progress. Whatever is paid for goes into the journal at once."""

import contextlib
import time
from collections.abc import Iterator
from pathlib import Path

import structlog

from agent_clients.caller import Caller
from loops.engine.measuring import measure_from
from loops.engine.run import Run
from loops.planning.planner import Plan
from state_schemas.config import Role
from state_schemas.history import Row, Stage, Usage


class Ledger:
    def __init__(self, run: Run, worker: str, resumed: Row | None = None) -> None:
        self.run = run
        self.row = Row(
            cycle=run.history.next_cycle(),
            branch=run.branch.name,
            worker=worker,
            resumes=resumed.cycle if resumed else None,
        )
        measure_from(self.row, run.tip.analysis)
        self.records = run.history.cycle_folder(self.row.cycle)
        self.spool_folder = run.spool_folder(self.row.cycle)
        self.deadline = run.deadline
        self.records.mkdir(parents=True, exist_ok=True)
        self.save()

    def take(self, plan: Plan) -> Plan:
        checklist = self.run.agenda.checklist
        checklist.mark(dict.fromkeys(self.row.tasks, "open"))
        self.row.tasks = [task.text for task in plan.tasks]
        self.run.running[self.row.cycle] = plan.tasks
        self.save()
        checklist.mark(dict.fromkeys(self.row.tasks, "wip"))
        return plan

    def save(self) -> None:
        self.run.history.journal(self.row)

    def caller(self, role: str, folder: Path | None = None) -> Caller:
        config, provider = self.run.project.config, self.run.project.config.provider_of(role)
        assert provider
        return self.caller_for(role, provider, config.settings_of(role), folder)

    def caller_for(
        self, role: str, provider: str, settings: Role, folder: Path | None = None
    ) -> Caller:
        return Caller(role, provider, settings, self, folder or self.run.reading_room())

    def budget_left(self) -> float | None:
        return self.run.budget_left()

    def charge(self, usage: list[Usage]) -> None:
        self.row.usage += usage
        self.run.spent += sum(entry.cost_usd or 0 for entry in usage)
        self.save()

    def waiting(self) -> contextlib.AbstractContextManager[None]:
        return self.run.turn.yielded()

    @contextlib.contextmanager
    def stage(self, name: str) -> Iterator[None]:
        if name not in self.row.stages:
            self.row.stages.append(Stage(name))
        structlog.get_logger().debug(name.capitalize(), cycle=self.row.cycle)
        self.run.status.update(stage=f"cycle {self.row.cycle}: {name}")
        started, earlier = time.monotonic(), self.row.seconds.setdefault(name, 0)
        try:
            yield
        finally:
            self.row.seconds[name] = round(earlier + time.monotonic() - started, 3)
