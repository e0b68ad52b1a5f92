"""The verdict on a candidate that passed the gates."""

from functools import partial

from evaluator import mechanical, model
from loops.engine.candidate import Candidate
from loops.engine.ledger import Ledger
from loops.planning.task import Task
from loops.reporting.cycle_records import facts_of, statement_changes
from state_schemas.history import Evidence, Verdict


def is_judged_by_model(ledger: Ledger) -> bool:
    """What the search finds costs nothing, unless it is the worker that the user chose."""
    config = ledger.run.project.config
    return bool(config.provider_of("evaluator")) and config.worker in (ledger.row.worker, "golf")


def judge(
    ledger: Ledger, candidate: Candidate, tasks: list[Task], paid_for: Verdict | None
) -> Verdict:
    """`paid_for` is the verdict that a cycle got on this edit before it was cut short."""
    row, facts, by_model = ledger.row, facts_of(candidate.change), is_judged_by_model(ledger)
    row.statement_changes = statement_changes(candidate.change)
    if paid_for or not by_model:
        verdict = paid_for or mechanical.evaluate(facts)
    else:
        candidate.pin()
        shown = {"tasks": tasks, "facts": facts, "statement_changes": row.statement_changes}
        caller = ledger.caller("evaluator", candidate.show_to_evaluator())
        verdict = model.evaluate(
            caller, candidate.diff(), partial(ledger.run.prompt, "evaluator", **shown)
        )
    row.evaluation = verdict
    row.evidence.append(
        Evidence(
            check="evaluator",
            tier="judgement" if by_model else "mechanical",
            tree=candidate.tree,
            passed=verdict.progress_score >= 1,
        )
    )
    ledger.save()
    return verdict
