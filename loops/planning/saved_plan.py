"""`plan.json`, the last plan. People read it, and `--worker-only` carries it out."""

from pathlib import Path

from pydantic import BaseModel

from loops.planning.planner import Plan
from loops.planning.task import Task
from plumbing.files import read_replaceable, write_atomically


class SavedPlan(BaseModel):
    """A plan whose tasks are given by their texts."""

    tasks: list[str]
    strategy: str


def save_plan(state: Path, plan: Plan) -> None:
    saved = SavedPlan(tasks=[task.text for task in plan.tasks], strategy=plan.strategy)
    write_atomically(state / "plan.json", saved.model_dump_json(indent=1))


def saved_plan(state: Path, open_tasks: list[Task]) -> Plan | None:
    """The last plan, without the tasks that are no longer open. None if that leaves no task."""
    saved = read_replaceable(state / "plan.json", SavedPlan)
    if saved is None:
        return None
    tasks = [task for task in open_tasks if task.text in saved.tasks]
    return Plan(tasks, saved.strategy) if tasks else None
