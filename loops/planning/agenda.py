"""Keeps the checklist in step with the audit and the history, and ranks what is open."""

import json
from dataclasses import dataclass

import structlog

from loops.planning.analysis import Analysis
from loops.planning.anchors import obstacle, task_from
from loops.planning.task import BUILT_IN_WORKER, Task
from loops.state.checklist import Checklist
from loops.state.checklist_syntax import AUDIT_TAG, Item, State
from loops.state.history import History
from plumbing.files import write_atomically
from state_schemas.history import Row

MOST_OPEN_AGENT_TASKS = 30


@dataclass(frozen=True)
class Agenda:
    checklist: Checklist
    history: History
    max_attempts: int

    def refresh(self, found: list[Task], analysis: Analysis, busy: set[str]) -> list[Task]:
        """The open tasks: a person's first and in their order, then by expected yield."""
        live = {task.text: task for task in sorted(found, key=self._rank)}
        self._follow_audit(live, busy, analysis)
        items = self.checklist.items()
        position = {text: number for number, text in enumerate(live)}
        candidates = [
            (item, task_from(item, analysis.snapshot, live.get(item.text)))
            for item in sorted(items, key=lambda item: position.get(item.text, -1))
            if item.state != "done" and item.text not in busy and _is_workable(item, live)
        ]
        return self._set_aside(candidates, analysis)

    def _rank(self, task: Task) -> float:
        """Tasks of equal rank stay in the audit's order."""
        return -task.expected_lines * self.history.promise_of(task.text)

    def _follow_audit(self, live: dict[str, Task], busy: set[str], analysis: Analysis) -> None:
        examined, kinds = self.history.examined(), self._record_kinds(live)
        states: dict[str, State] = {}
        retired = self.history.state.notes("retired")
        still_retired = {text: why for text, why in retired.items() if text not in live}
        for item in self.checklist.items():
            task = live.get(item.text)
            was_sought = _was_sought(kinds.get(item.text), analysis)
            if item.text in busy:
                continue
            if item.tag == "audit" and not task and was_sought and item.state != "done":
                states[item.text] = "done"
                still_retired[item.text] = "the audit no longer finds it"
            # A task that a person ticked is in neither record, and stays done.
            elif item.state == "wip" or (
                task
                and item.state == "done"
                and (
                    item.text in retired or examined.get(item.text, task.examined) != task.examined
                )
            ):
                states[item.text] = "open"
        self._mark_with_notes(states, "retired", still_retired)
        self._tick_parents()
        listed = {item.text: item.state for item in self.checklist.items()}
        room = MOST_OPEN_AGENT_TASKS - sum(
            listed.get(t.text) == "open" and not t.is_free for t in live.values()
        )
        new = [
            t for t in live.values() if t.text not in listed and examined.get(t.text) != t.examined
        ]
        new = [t for t in new if t.is_free] + [t for t in new if not t.is_free][: max(0, room)]
        self.checklist.append([f"{task.text} {AUDIT_TAG}" for task in new])

    def _record_kinds(self, live: dict[str, Task]) -> dict[str, str]:
        """The kind of each task that an audit has found, for when it is no longer found."""
        old = self.history.state.notes("kinds")
        kinds = old | {text: task.kind for text, task in live.items()}
        if kinds != old:
            write_atomically(self.history.folder / "kinds.json", json.dumps(kinds))
        return kinds

    def _tick_parents(self) -> None:
        """A parent with a check of its own is ticked by that check."""

        def is_done(item: Item) -> bool:
            by_children = (
                bool(item.children) and not item.checks and all(map(is_done, item.children))
            )
            return item.state == "done" or by_children

        self.checklist.mark(
            {i.text: "done" for i in self.checklist.items() if i.state != "done" and is_done(i)}
        )

    def _mark_with_notes(self, states: dict[str, State], name: str, notes: dict[str, str]) -> None:
        """In an order that, cut short, leaves no marker of leanloop's without its note."""
        old, path = self.history.state.notes(name), self.history.folder / f"{name}.json"
        if notes.keys() - old.keys():
            write_atomically(path, json.dumps(old | notes))
        self.checklist.mark(states)
        if notes != old:
            write_atomically(path, json.dumps(notes))

    def reasons(self) -> dict[str, str]:
        """Why tasks were set aside."""
        return self.history.state.notes("set_aside")

    def _set_aside(self, candidates: list[tuple[Item, Task]], analysis: Analysis) -> list[Task]:
        known, reasons, tasks = self.reasons(), {}, []
        locked = {constant.label for constant in analysis.locked}
        for item, task in candidates:
            if item.state == "parked" and task.text not in known:
                continue
            if reason := obstacle(task, analysis.snapshot, analysis.policy, locked):
                reasons[task.text] = reason
                if item.state != "parked":
                    structlog.get_logger().warning(
                        "Setting a task aside", task=task.text, why=reason
                    )
            else:
                tasks.append(task)
        reopened: dict[str, State] = {task.text: "open" for task in tasks if task.text in known}
        self._mark_with_notes(reopened | dict.fromkeys(reasons, "parked"), "set_aside", reasons)
        return tasks

    def parked(self) -> list[str]:
        return [item.text for item in self.checklist.items() if item.state == "parked"]

    def settle(self, row: Row) -> None:
        """Marks the tasks of a cycle that is about to be recorded."""
        states: dict[str, State] = {}
        for item in self.checklist.items():
            if item.text in row.tasks and item.state == "wip":
                failures = len(self.history.failed_attempts(item.text)) + 1
                # A task that a person reopens gets as many attempts again.
                is_spent = row.is_failed_attempt and failures % self.max_attempts == 0
                states[item.text] = "parked" if is_spent else "open"
        self.checklist.mark(states | dict.fromkeys(row.completed_task_lines, "done"))
        self._tick_parents()


def _was_sought(kind: str | None, analysis: Analysis) -> bool:
    """An audit that did not look for a kind of task says nothing about tasks of that kind."""
    config = analysis.project.config
    seeks_built_in = not config.no_golf
    seeks_others = config.worker != "golf" or analysis.policy.proves
    if kind is None:
        return seeks_built_in and seeks_others
    return seeks_built_in if kind in BUILT_IN_WORKER else seeks_others


def _is_workable(item: Item, live: dict[str, Task]) -> bool:
    waits_for_children = any(child.state != "done" for child in item.children)
    is_closed_above = item.parent is not None and item.parent.state == "done"
    is_stale = item.tag == "audit" and item.text not in live
    return bool(item.text) and not (waits_for_children or is_closed_above or is_stale)
