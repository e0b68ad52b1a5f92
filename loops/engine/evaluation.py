"""The verdict on a candidate that passed the gates."""

import asyncio
from functools import partial

from evaluator import mechanical, model
from loops.engine.candidate import Candidate
from loops.engine.cycle_log import CycleLog
from loops.planning.task import Task
from loops.reporting.cycle_records import facts_of, statement_changes
from prompts import Prompts
from state_schemas.config import Config
from state_schemas.history import Evidence, Verdict


def is_judged_by_model(config: Config, worker: str) -> bool:
    """In a run with an agent, no model is paid to judge what the built-in workers found."""
    is_chosen_worker = worker == config.worker or not config.has_agent
    return is_chosen_worker and config.provider_of("evaluator") is not None


async def ask_for_verdict(
    log: CycleLog, candidate: Candidate, tasks: list[Task], prompts: Prompts
) -> Verdict:
    candidate.keep()
    prompt = partial(
        prompts.render,
        "evaluator",
        tasks=tasks,
        facts=facts_of(candidate.change),
        statement_changes=statement_changes(candidate.change),
    )
    caller = log.models(candidate.show_to_evaluator()).caller("evaluator")
    return await asyncio.to_thread(model.evaluate, caller, candidate.diff(), prompt)


def compute_verdict(candidate: Candidate) -> Verdict:
    return mechanical.evaluate(facts_of(candidate.change))


def evidence_of(verdict: Verdict, candidate: Candidate, *, is_by_model: bool) -> Evidence:
    return Evidence(
        check="evaluator",
        tier="judgement" if is_by_model else "mechanical",
        tree=candidate.tree,
        passed=verdict.progress_score >= 1,
    )
