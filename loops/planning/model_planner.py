"""A model as planner and, when no task is left, as auditor."""

from pydantic import BaseModel

from loops.engine.ledger import Ledger
from loops.planning.new_tasks import NewTask, add_tasks
from loops.planning.planner import Plan
from loops.reporting.audit_report import as_text, audit_report
from loops.state.checklist_syntax import MODEL_TAG, part_tag

MOST_CHOICES = 30
MOST_NEW_TASKS = 10
DEEPEST_SPLIT = 2


class Choice(BaseModel):
    task: int
    strategy: str
    subtasks: list[NewTask] = []


class Additions(BaseModel):
    tasks: list[NewTask]


def _first_of(ledger: Ledger, texts: list[str], strategy: str = "") -> Plan:
    """The first of the new tasks that can be worked on."""
    return Plan([task for task in ledger.run.open_tasks() if task.text in texts][:1], strategy)


def _choose(ledger: Ledger, plan: Plan) -> Plan:
    run, choices = ledger.run, plan.alternatives[:MOST_CHOICES]
    snapshot = run.tip.analysis.snapshot

    def objections(choice: Choice) -> list[str]:
        out_of_range = [f"Choose a task from 1 to {len(choices)}."] * (
            not 1 <= choice.task <= len(choices)
        )
        return out_of_range + [text for new in choice.subtasks for text in new.objections(snapshot)]

    prompt = run.prompt(
        "planner", choices=[(task, run.history.attempts_at(task.text)) for task in choices]
    )
    choice = ledger.caller("planner").ask(*prompt, Choice, objections)
    if not 1 <= choice.task <= len(choices):
        return plan
    task = choices[choice.task - 1]
    if len(choice.subtasks) > 1 and task.depth < DEEPEST_SPLIT:
        parts = add_tasks(
            run.agenda.checklist, snapshot, choice.subtasks[:MOST_NEW_TASKS], part_tag(task.text)
        )
        if parts:
            return _first_of(ledger, parts, choice.strategy)
    return Plan([task], choice.strategy)


def _audit(ledger: Ledger) -> Plan:
    run = ledger.run
    snapshot = run.tip.analysis.snapshot
    prompt = run.prompt("auditor", audit=as_text(audit_report(run.tip.analysis)))
    answer = ledger.caller("auditor").ask(
        *prompt,
        Additions,
        lambda added: [text for new in added.tasks for text in new.objections(snapshot)],
    )
    return _first_of(
        ledger, add_tasks(run.agenda.checklist, snapshot, answer.tasks[:MOST_NEW_TASKS], MODEL_TAG)
    )


def consult(ledger: Ledger, plan: Plan) -> Plan:
    return _choose(ledger, plan) if plan.tasks else _audit(ledger)
