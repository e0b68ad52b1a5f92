"""Keeps the checklist in step with the audit and the history, and ranks the open tasks."""

from dataclasses import dataclass, replace

import structlog

from loops.planning.analysis import Analysis
from loops.planning.anchors import obstacle, task_from
from loops.planning.task import Task, TaskKind
from loops.state.checklist import Checklist
from loops.state.checklist_syntax import AUDIT_TAG, Item, State
from loops.state.folder import TaskNotes
from loops.state.history import History
from loops.state.reasons import why_given_up, why_parked
from state_schemas.history import Row

MOST_OPEN_AGENT_TASKS = 30
NO_LONGER_FOUND = "the audit no longer finds it"
WORDINGS = {
    "Delete the unused": TaskKind.UNUSED,
    "Search for": TaskKind.SEARCH,
    "Try the": TaskKind.CASCADE,
    "Ask for": TaskKind.HINTS,
}


@dataclass(frozen=True)
class AuditNote:
    """What is remembered of a task that the audit found. The checklist has only its text."""

    kind: TaskKind
    fingerprints: tuple[str, ...]


@dataclass(frozen=True)
class Agenda:
    """Adds, ticks, parks and reopens the tasks of one loop's checklist."""

    checklist: Checklist
    history: History
    max_attempts: int

    @property
    def _audit_notes(self) -> TaskNotes[AuditNote]:
        return TaskNotes(self.history.folder / "audit_tasks.json", dict[str, AuditNote])

    def as_listed(self, found: list[Task]) -> list[Task]:
        """The audit's tasks, each under the text that it already has in the checklist.

        A text names a declaration and a file. If the code is moved or renamed, the audit words
        the task differently, but it is still the same task and is not done.
        """
        if not any(task.fingerprints for task in found):
            return found
        notes, items = self._audit_notes.read(), self.checklist.items()
        known_texts = notes.keys() | {item.text for item in items}
        found_texts = {task.text for task in found}
        missing = {
            item.text: set(notes[item.text].fingerprints)
            for item in items
            if item.state != "done" and item.text in notes and item.text not in found_texts
        }
        tasks = []
        for task in found:
            shared = {text: len(old & set(task.fingerprints)) for text, old in missing.items()}
            if task.text not in known_texts and any(shared.values()):
                task = replace(task, text=max(shared, key=shared.__getitem__))
                del missing[task.text]
            tasks.append(task)
        return tasks

    def refresh(
        self, found: list[Task], analysis: Analysis, busy: set[str], skipped: set[TaskKind]
    ) -> list[Task]:
        """Updates the checklist from the audit's tasks, and returns the tasks to work on.

        A person's tasks come first, in their order. The audit's follow, by expected saving.
        `busy` has the texts of the tasks that running cycles have taken. The audit did not look
        for tasks of the `skipped` kinds, so it says nothing about those.
        """
        audited = {task.text: task for task in sorted(found, key=self._rank)}
        self._tick_and_reopen(audited, busy, skipped)
        self._tick_parents()
        self._add_new_tasks(audited)
        position = {text: number for number, text in enumerate(audited)}
        candidates = [
            (item, task_from(item, analysis.snapshot, audited.get(item.text)))
            for item in sorted(self.checklist.items(), key=lambda item: position.get(item.text, -1))
            if item.state != "done" and item.text not in busy and _is_workable(item, audited)
        ]
        return self._set_aside_impossible(candidates, analysis)

    def _rank(self, task: Task) -> float:
        """Lowest first. Tasks of equal rank stay in the audit's order."""
        return -task.expected_lines * self.history.saving_discount(task.text)

    def _update_audit_notes(self, audited: dict[str, Task]) -> dict[str, AuditNote]:
        listed = {item.text for item in self.checklist.items()}
        notes = {text: note for text, note in self._audit_notes.read().items() if text in listed}
        notes |= {text: AuditNote(task.kind, task.fingerprints) for text, task in audited.items()}
        self._audit_notes.write(notes)
        return notes

    def _tick_and_reopen(
        self, audited: dict[str, Task], busy: set[str], skipped: set[TaskKind]
    ) -> None:
        """Ticks the tasks that the audit no longer finds, and reopens those that it finds again."""
        notes, examined = self._update_audit_notes(audited), self.history.examined()
        retired_file = self.history.state.retired
        retired, is_rebuilding = retired_file.read(), retired_file.is_damaged()
        still_retired = {text: why for text, why in retired.items() if text not in audited}
        states: dict[str, State] = {}
        for item in self.checklist.items():
            if item.text in busy:
                continue
            task = audited.get(item.text)
            kind = notes[item.text].kind if item.text in notes else _kind_by_wording(item.text)
            is_gone = item.tag == "audit" and not task and kind not in skipped
            if is_gone and (item.state != "done" or is_rebuilding):
                states[item.text] = "done"
                still_retired[item.text] = NO_LONGER_FOUND
            elif item.state == "wip":
                states[item.text] = "open"  # The cycle that took it was killed.
            elif task and item.state == "done":
                has_changed = examined.get(item.text, task.examined) != task.examined
                # A task that a person ticked is neither retired nor examined, and stays done.
                if item.text in retired or has_changed:
                    states[item.text] = "open"
        self._mark_with_notes(states, retired_file, still_retired)

    def _add_new_tasks(self, audited: dict[str, Task]) -> None:
        """Adds all that cost no money, and as many others as keep the checklist short."""
        listed = {item.text: item.state for item in self.checklist.items()}
        examined = self.history.examined()
        new = [
            task
            for task in audited.values()
            if task.text not in listed and examined.get(task.text) != task.examined
        ]
        paid_and_open = [
            task
            for task in audited.values()
            if not task.is_free and listed.get(task.text) == "open"
        ]
        room = max(0, MOST_OPEN_AGENT_TASKS - len(paid_and_open))
        free = [task for task in new if task.is_free]
        paid = [task for task in new if not task.is_free]
        self.checklist.append([f"{task.text} {AUDIT_TAG}" for task in free + paid[:room]])

    def _tick_parents(self) -> None:
        """Ticks each task whose children are all done, unless it has a check of its own."""

        def is_done(item: Item) -> bool:
            if item.state == "done":
                return True
            return bool(item.children) and not item.checks and all(map(is_done, item.children))

        unticked = [item for item in self.checklist.items() if item.state != "done"]
        self.checklist.mark({item.text: "done" for item in unticked if is_done(item)})

    def _mark_with_notes(
        self, states: dict[str, State], file: TaskNotes[str], notes: dict[str, str]
    ) -> None:
        """New notes are written before the markers, and old ones removed after them.

        So a kill leaves no marker without its note, which would make it look like a person's.
        """
        file.write(file.read() | notes)
        self.checklist.mark(states)
        file.write(notes)

    def _set_aside_impossible(
        self, candidates: list[tuple[Item, Task]], analysis: Analysis
    ) -> list[Task]:
        """Parks the tasks that no worker could do, until one could. Returns the others."""
        file = self.history.state.set_aside
        earlier, is_rebuilding = file.read(), file.is_damaged()
        locked = {constant.label for constant in analysis.locked}
        reasons, tasks = {}, []
        for item, task in candidates:
            # A person, or its failed attempts, parked this one. It is not ours to reopen.
            stays_parked = item.state == "parked" and task.text not in earlier
            if stays_parked and not is_rebuilding:
                continue
            if reason := obstacle(task, analysis.snapshot, analysis.policy, locked):
                reasons[task.text] = reason
                if item.state != "parked":
                    structlog.get_logger().warning(
                        "Setting a task aside", task=task.text, why=reason
                    )
            elif not stays_parked:
                tasks.append(task)
        reopened: dict[str, State] = {task.text: "open" for task in tasks if task.text in earlier}
        self._mark_with_notes(reopened | dict.fromkeys(reasons, "parked"), file, reasons)
        return tasks

    def parked(self) -> list[str]:
        return [item.text for item in self.checklist.items() if item.state == "parked"]

    def reasons(self) -> dict[str, str]:
        """Why each parked task is parked."""
        return why_parked(self.history, self.checklist.items())

    def mark_after_cycle(self, row: Row) -> None:
        """Ticks, parks or reopens the tasks of a cycle that is about to enter the history."""
        states: dict[str, State] = dict.fromkeys(row.completed_task_lines, "done")
        for item in self.checklist.items():
            if item.state != "wip" or item.text not in row.tasks or item.text in states:
                continue
            failed = [*self.history.failed_attempts(item.text), row]
            # A task that a person reopens gets as many attempts again.
            if row.is_failed_attempt and len(failed) % self.max_attempts == 0:
                states[item.text] = "parked"
                structlog.get_logger().warning(
                    "Parking a task", task=item.text, why=why_given_up(failed)
                )
            else:
                states[item.text] = "open"
        self.checklist.mark(states)
        self._tick_parents()


def _kind_by_wording(text: str) -> TaskKind:
    """For a checklist without notes: the first release wrote none, and they may have been lost."""
    return next((kind for start, kind in WORDINGS.items() if text.startswith(start)), TaskKind.EDIT)


def _is_workable(item: Item, audited: dict[str, Task]) -> bool:
    waits_for_children = any(child.state != "done" for child in item.children)
    has_finished_parent = item.parent is not None and item.parent.state == "done"
    is_stale = item.tag == "audit" and item.text not in audited
    return bool(item.text) and not (waits_for_children or has_finished_parent or is_stale)
