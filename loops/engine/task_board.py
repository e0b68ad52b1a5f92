"""The tasks of a run: those that are open, and those that a cycle is working on."""

from collections.abc import Mapping

from loops.engine.head import BranchHead
from loops.objective import Objective
from loops.planning.agenda import Agenda
from loops.planning.analysis import Analysis
from loops.planning.task import Task
from loops.state.reasons import in_one_line
from state_schemas.history import Row


class TaskBoard:
    """Runs the objective's audit, and hands each task to one cycle at a time."""

    def __init__(self, objective: Objective, head: BranchHead, agenda: Agenda) -> None:
        self._objective, self._head, self._agenda = objective, head, agenda
        self._by_cycle: dict[int, list[Task]] = {}
        self._failed: dict[tuple[str, str | None], str] = {}
        self.postponed: dict[str, str] = {}
        """The open tasks that wait for the next run, and why. As of the last `open_tasks`."""
        self._last_audit: tuple[Analysis | None, int, list[Task]] = (None, 0, [])

    @property
    def running(self) -> list[Task]:
        return [task for tasks in self._by_cycle.values() for task in tasks]

    def audit(self, analysis: Analysis) -> list[Task]:
        evidence = self._objective.evidence_in(self._agenda.history.standing)
        audited, rows_seen, tasks = self._last_audit
        rows = len(self._agenda.history.rows) if evidence else 0
        if audited is not analysis or rows_seen != rows:
            tasks = self._objective.audit(analysis, evidence)
            self._last_audit = (analysis, rows, tasks)
        return self._agenda.as_listed(tasks)

    def open_tasks(self) -> list[Task]:
        """Those that a worker of this run can take, the most promising first."""
        analysis = self._head.analysis
        busy = {task.text for task in self.running}
        skipped = self._objective.kinds_switched_off(analysis.project.config)
        tasks = self._agenda.refresh(self.audit(analysis), analysis, busy, skipped)
        keys = ((task.text, task.examined) for task in tasks)
        self.postponed = {key[0]: self._failed[key] for key in keys if key in self._failed}
        has_agent = analysis.project.config.has_agent
        return [t for t in tasks if (has_agent or t.is_built_in) and t.text not in self.postponed]

    def postpone(self, reasons: Mapping[str, str]) -> None:
        """Something broke during these tasks. This run only repeats one if its inputs change."""
        for task in self.audit(self._head.analysis) if reasons else ():
            if task.text in reasons:
                self._failed[task.text, task.examined] = in_one_line(reasons[task.text])

    def assign(self, row: Row, tasks: list[Task]) -> None:
        """Gives a cycle these tasks in place of those that it had."""
        self._agenda.checklist.mark(dict.fromkeys(row.tasks, "open"))
        row.tasks = [task.text for task in tasks]
        self._by_cycle[row.cycle] = tasks
        self._agenda.history.journal(row)
        self._agenda.checklist.mark(dict.fromkeys(row.tasks, "wip"))

    def release(self, row: Row) -> None:
        """Ticks, parks or reopens the tasks of a cycle that has ended."""
        self._by_cycle.pop(row.cycle, None)
        self._agenda.mark_after_cycle(row)
