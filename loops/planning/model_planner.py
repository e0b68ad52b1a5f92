"""A model as planner and, when no task is left, as auditor."""

from collections.abc import Callable
from dataclasses import dataclass

from pydantic import BaseModel

from agent_clients.models import Models
from lean_engine.snapshot.snapshot import Snapshot
from loops.planning.agenda import Agenda
from loops.planning.new_tasks import NewTask, add_tasks
from loops.planning.planner import Plan
from loops.planning.task import Task
from loops.state.checklist_syntax import MODEL_TAG, part_tag
from prompts import Prompts

MOST_CHOICES = 30
MOST_NEW_TASKS = 10
DEEPEST_SPLIT = 2


class Choice(BaseModel):
    """The task to work on next, by its number."""

    task: int
    strategy: str
    subtasks: list[NewTask] = []


class Additions(BaseModel):
    """New tasks for the checklist."""

    tasks: list[NewTask]


@dataclass(frozen=True)
class ModelPlanner:
    """Lets a model choose a task, split one, or add new ones to the checklist."""

    models: Models
    prompts: Prompts
    snapshot: Snapshot
    agenda: Agenda
    open_tasks: Callable[[], list[Task]]

    def choose(self, plan: Plan) -> Plan:
        choices = plan.alternatives[:MOST_CHOICES]

        def objections(choice: Choice) -> list[str]:
            is_in_range = 1 <= choice.task <= len(choices)
            found = [] if is_in_range else [f"Choose a task from 1 to {len(choices)}."]
            return found + self._objections_to(choice.subtasks)

        shown = [(task, self.agenda.history.attempts_at(task.text)) for task in choices]
        prompt = self.prompts.render("planner", choices=shown)
        choice = self.models.caller("planner").ask(*prompt, Choice, objections)
        if not 1 <= choice.task <= len(choices):
            return plan
        task = choices[choice.task - 1]
        is_split = len(choice.subtasks) > 1 and task.depth < DEEPEST_SPLIT
        if is_split and (parts := self._add(choice.subtasks, part_tag(task.text))):
            return self._first_of(parts, choice.strategy)
        return Plan([task], choice.strategy)

    def find_more(self, audit: str) -> Plan:
        """`audit` is the text that `leanloop audit` prints."""
        prompt = self.prompts.render("auditor", audit=audit)
        answer = self.models.caller("auditor").ask(
            *prompt, Additions, lambda added: self._objections_to(added.tasks)
        )
        return self._first_of(self._add(answer.tasks, MODEL_TAG))

    def _objections_to(self, tasks: list[NewTask]) -> list[str]:
        return [text for task in tasks for text in task.objections(self.snapshot)]

    def _add(self, tasks: list[NewTask], tag: str) -> list[str]:
        return add_tasks(self.agenda.checklist, self.snapshot, tasks[:MOST_NEW_TASKS], tag)

    def _first_of(self, texts: list[str], strategy: str = "") -> Plan:
        """The first of the new tasks that can be worked on."""
        return Plan([task for task in self.open_tasks() if task.text in texts][:1], strategy)
