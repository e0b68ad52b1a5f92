"""What can be found wrong before anything is spent."""

import shutil
from collections.abc import Iterator

import structlog

from agent_clients import client_for
from agent_clients.prices import price
from loops.objective import Objective
from loops.publishing.readiness import publishing_checks
from loops.repository.project import Project
from loops.workers.registry import WORKERS
from plumbing.errors import SetupError
from state_schemas.config import Config, Role
from state_schemas.history import Usage
lazy from loops.cluster.slurm import is_submitted_job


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
    if fault := WORKERS[config.worker].setup_fault(config, proves=objective.proves):
        raise SetupError(fault)
    if not config.has_agent and config.worker_command:
        raise SetupError("--worker-command has no effect alone. Add `--worker command`.")
    if not config.has_agent and (config.no_golf or not objective.has_built_in_worker):
        command = f"{objective.name} --no-golf" if config.no_golf else objective.name
        raise SetupError(
            f"{command} needs an agent or a program. "
            "Name one: --worker codex, claude, anthropic, openai or command."
        )
    if config.auto_merge and not config.push:
        raise SetupError("--auto-merge needs --push. Give both.")
    if config.executor == "slurm" and not shutil.which("sbatch"):
        raise SetupError("There is no `sbatch` on PATH, and these options need it. Install it.")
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
    # `submit` has checked this. A compute node may lack the logins, and should work all the same.
    if config.push and not config.dry_run and not is_submitted_job():
        _require_publishable(project)


def _require_publishable(project: Project) -> None:
    faults = [fault for _, found in publishing_checks(project) for fault in found]
    if certain := [fault.text for fault in faults if fault.is_certain]:
        raise SetupError("\n".join(certain))
    for fault in faults:
        structlog.get_logger().warning(fault.text)
