"""Keeps the checklist in step with the audit and the history, and ranks what is open."""

from dataclasses import dataclass

from loops.landing.history import History
from loops.planning.checklist import AUDIT_TAG, Checklist, State
from loops.planning.task import Task
from state_schemas.history import Row

MOST_OPEN_AGENT_TASKS = 30


@dataclass(frozen=True)
class Agenda:
    checklist: Checklist
    history: History
    max_attempts: int

    def refresh(self, found: list[Task]) -> list[Task]:
        """The open tasks, a person's first and in their order, then by expected yield."""
        live = {task.text: task for task in sorted(found, key=self._rank)}
        examined = self.history.examined()
        items = self.checklist.items()
        states: dict[str, State] = {}
        for item in items:
            task = live.get(item.text)
            if item.from_audit and task is None:
                states[item.text] = "done"
            elif (
                task
                and item.state == "done"
                and examined.get(item.text, task.examined) != task.examined
            ) or item.state == "wip":
                states[item.text] = "open"
        self.checklist.mark(states)
        listed = {item.text: states.get(item.text, item.state) for item in items}
        room = MOST_OPEN_AGENT_TASKS - sum(
            listed.get(t.text) == "open" and not t.is_free for t in found
        )
        new = [
            t for t in live.values() if t.text not in listed and examined.get(t.text) != t.examined
        ]
        new = [t for t in new if t.is_free] + [t for t in new if not t.is_free][: max(0, room)]
        self.checklist.append(f"- [ ] {task.text} {AUDIT_TAG}" for task in new)
        listed |= {task.text: "open" for task in new}
        personal = [Task(i.text) for i in items if i.text not in live and not i.children]
        return [task for task in [*personal, *live.values()] if listed.get(task.text) == "open"]

    def _rank(self, task: Task) -> tuple[float, str]:
        return -task.expected_lines * self.history.promise_of(task.text), task.text

    def parked(self) -> list[str]:
        return [item.text for item in self.checklist.items() if item.state == "parked"]

    def settle(self, row: Row) -> None:
        """Marks the tasks of a cycle that is about to be recorded."""
        states: dict[str, State] = {}
        for text in row.tasks:
            failures = len(self.history.failed_attempts(text)) + 1
            has_failed = row.outcome in ("rejected", "noop") and row.worker != "golf"
            # A task that a person reopens gets as many attempts again.
            states[text] = "parked" if has_failed and failures % self.max_attempts == 0 else "open"
        self.checklist.mark(states | dict.fromkeys(row.completed_task_lines, "done"))
