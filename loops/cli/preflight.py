"""What can be found wrong, or worth knowing, before anything is spent."""

import os
import shutil
from collections.abc import Iterator
from importlib.util import find_spec

import structlog

from agent_clients import client_for
from agent_clients.prices import price
from gates.violations import selects_nothing
from lean_engine.build.other_targets import announce
from loops.engine.run import Run
from loops.objective import REFACTOR, Objective
from loops.repository.project import Project
from plumbing.errors import SetupError
from state_schemas.config import Config, Role
from state_schemas.history import Usage


def models_of(config: Config, *, with_hints: bool) -> Iterator[tuple[str, str, Role]]:
    """The role, provider and settings of each model that a run may call."""
    for role in ("worker", "planner", "evaluator"):
        if provider := config.provider_of(role):
            yield role, provider, config.settings_of(role)
    yield from (("hinter", model.provider, model) for model in config.hints or () if with_hints)


def model_faults(config: Config, role: str, provider: str, settings: Role) -> list[str]:
    client = client_for(provider, settings)
    faults = client.faults(edits=role == "worker")
    sample = Usage(role=role, model=client.model, input_tokens=1000)
    if config.max_cost is not None and price(sample, client.provider) is None:
        faults.append(
            f"--max-cost cannot hold, since the price of `{client.model}` is unknown. "
            "Choose another model, or limit the run with --cycles or --time-limit."
        )
    return faults


def require_workable(project: Project, objective: Objective, *, reads_review: bool) -> None:
    config = project.config
    if config.worker == "command" and not config.worker_command:
        raise SetupError("`--worker command` needs a command. Give it with --worker-command.")
    if config.worker == "golf" and config.worker_command:
        raise SetupError("--worker-command has no effect alone. Add `--worker command`.")
    if config.worker == "golf" and (config.no_golf or objective is REFACTOR):
        raise SetupError(
            f"{objective.name}{' --no-golf' * config.no_golf} needs an agent or a program. "
            "Name one: --worker codex, claude, anthropic, openai or command."
        )
    if config.worker == "aristotle" and not (
        objective.proves and find_spec("aristotlelib") and os.environ.get("ARISTOTLE_API_KEY")
    ):
        raise SetupError(
            "`--worker aristotle` is for `prove`. It needs leanloop's `aristotle` extra "
            "installed, and ARISTOTLE_API_KEY set."
        )
    if config.worker == "aristotle" and config.max_cost is not None:
        raise SetupError(
            "--max-cost cannot hold, since Aristotle's price is unknown. Use --cycles."
        )
    if config.auto_merge and not config.push:
        raise SetupError("--auto-merge needs --push. Give both.")
    for is_needed, program in ((config.auto_merge, "gh"), (config.executor == "slurm", "sbatch")):
        if is_needed and not shutil.which(program):
            raise SetupError(
                f"There is no `{program}` on PATH, and these options need it. Install it."
            )
    if reads_review and not config.provider_of("reviewer"):
        raise SetupError(
            "--review needs a model. Name one: --planner codex, claude, anthropic or openai."
        )
    if faults := dict.fromkeys(
        fault
        for model in models_of(config, with_hints=objective.proves)
        for fault in model_faults(config, *model)
    ):
        raise SetupError("\n".join(faults))


def introduce(run: Run) -> None:
    project, analysis, log = run.project, run.tip.analysis, structlog.get_logger()
    log.info(
        "Starting",
        branch=run.branch.name,
        base=run.branch.base,
        lines=analysis.snapshot.size.normalized_loc,
    )
    if uncommitted := project.uncommitted_files():
        log.warning(
            "Uncommitted changes are left alone and not included", files=", ".join(uncommitted[:5])
        )
    announce(run.tip.gate_runner.other_targets(analysis.snapshot))
    log.info("Active rules", rules=", ".join(rule.id for rule in analysis.policy.rules) or "none")
    for rule in project.principles.own_rules:
        if selects_nothing(rule, analysis.snapshot):
            log.warning("This rule selects nothing. Are its names right?", rule=rule.id)
    waived = {name for item in run.agenda.checklist.items() for name in item.granted("WAIVE")}
    for name in sorted(waived - {rule.id for rule in analysis.policy.rules}):
        log.warning("WAIVE names no active rule", rule=name)
    if not project.config.roots:
        log.info(
            "No `roots` are named, so every public declaration is locked. Naming your main results "
            "in leanloop.toml lets leanloop delete, merge and restate the rest",
            unlockable_lines=analysis.helper_lines,
        )
