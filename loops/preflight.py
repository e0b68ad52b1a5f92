"""What can be found wrong, or worth knowing, before anything is spent."""

import shutil

import structlog

from agent_clients import client_for
from agent_clients.prices import price
from gates.violations import selects_nothing
from loops.objective import Objective
from loops.project import Project
from loops.run import Run
from state_schemas.config import Config
from state_schemas.errors import SetupError
from state_schemas.history import Usage

ROLES = ("worker", "planner", "evaluator")


def role_faults(config: Config, role: str) -> list[str]:
    provider = config.provider_of(role)
    if not provider:
        return []
    client = client_for(provider, config.settings_of(role))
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
    if config.worker == "golf" and (config.no_golf or not objective.must_shrink):
        raise SetupError(
            f"{objective.name}{' --no-golf' * config.no_golf} needs a worker that can follow a task. "
            "Name one: --worker codex, claude, anthropic, openai or command."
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
    if faults := dict.fromkeys(fault for role in ROLES for fault in role_faults(config, role)):
        raise SetupError("\n".join(faults))


def introduce(run: Run) -> None:
    project, subject, log = run.project, run.tip.subject, structlog.get_logger()
    log.info(
        "Starting",
        branch=run.branch.name,
        base=run.branch.base,
        lines=subject.snapshot.size.normalized_loc,
    )
    if uncommitted := project.uncommitted_files():
        log.warning(
            "Uncommitted changes are left alone and not included", files=", ".join(uncommitted[:5])
        )
    log.info("Active rules", rules=", ".join(rule.id for rule in subject.policy.rules) or "none")
    for rule in project.principles.own_rules:
        if selects_nothing(rule, subject.snapshot):
            log.warning("This rule selects nothing. Are its names right?", rule=rule.id)
    waived = {name for item in run.agenda.checklist.items() for name in item.granted("WAIVE")}
    for name in sorted(waived - {rule.id for rule in subject.policy.rules}):
        log.warning("WAIVE names no active rule", rule=name)
    if not project.config.roots:
        log.info(
            "No `roots` are named, so every public declaration is locked. Naming your main results "
            "in leanloop.toml lets leanloop delete, merge and restate the rest",
            unlockable_lines=subject.helper_lines,
        )
