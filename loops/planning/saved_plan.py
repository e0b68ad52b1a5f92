"""The last plan, for `--worker-only` and for reading."""

import json
from pathlib import Path

from loops.planning.planner import Plan
from loops.planning.task import Task
from plumbing.files import write_atomically


def save_plan(state: Path, plan: Plan) -> None:
    content = {"tasks": [task.text for task in plan.tasks], "strategy": plan.strategy}
    write_atomically(state / "plan.json", json.dumps(content, indent=1, ensure_ascii=False))


def saved_plan(state: Path, open_tasks: list[Task]) -> Plan | None:
    """As far as its tasks are still open."""
    if not (state / "plan.json").exists():
        return None
    content = json.loads((state / "plan.json").read_bytes())
    tasks = [task for task in open_tasks if task.text in content["tasks"]]
    return Plan(tasks, content["strategy"]) if tasks else None
