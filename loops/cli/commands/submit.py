"""`submit`: a loop as a Slurm job."""

import time
from collections.abc import Iterator, Mapping
from pathlib import Path

from loops.cli import preflight
from loops.cli.commands import Output
from loops.cluster import slurm
from loops.cluster.allocation import choose_allocation
from loops.engine.endings import Endings
from loops.engine.toolchains import pinned_at, toolchain_of
from loops.objective import objective_named
from loops.repository.branch import choose_branch
from loops.repository.project import find_project
from loops.state.folder import StateFolder


def _as_arguments(flags: Mapping[str, object]) -> Iterator[str]:
    for name, value in flags.items():
        option = f"--{name.replace('_', '-')}"
        if isinstance(value, bool):
            yield option if value else "--loop"
        elif value is not None:
            yield f"{option}={value}"


def run(project: Path, objective: str, review: Path | None = None, **flags: object) -> Output:
    """What can be checked on the login node is, so that no job waits in a queue only to fail."""
    opened = find_project(project).with_settings(flags)
    slurm.require_slurm()
    preflight.require_workable(opened, objective_named(objective), reads_review=review is not None)
    branch = choose_branch(opened)
    start = opened.require_commit(branch.starting_point())
    # If the two name different versions, only their merge will show which one counts.
    if pinned_at(opened, start) == pinned_at(opened, branch.base_commit or start):
        toolchain_of(opened, start)
    # The user may check out another branch while the job waits.
    fixed = {"review": review, "branch": branch.name, "base": branch.base_commit and branch.base}
    limit = opened.config.time_limit
    endings = Endings(opened, objective)
    endings.forget()
    job = slurm.DriverJob(
        [objective, str(opened.folder), *_as_arguments(flags | fixed)],
        Path.cwd(),
        ends_at=None if limit is None else time.time() + limit,
        report_failure=endings.report_unless_told,
    )
    state = StateFolder(opened.folder, objective)
    state.create()
    allocation = choose_allocation(opened.config.slurm, opened.config.jobs)
    identifier, log = slurm.submit_driver(job, allocation, state.path / "slurm")
    lines = [
        f"Submitted job {identifier}. Its log is {log}.",
        f"It asks for {allocation}. To change that, set `cpus` and `memory` under [slurm].",
        f"Follow it with `leanloop status`, and end it with `scancel {identifier}`.",
    ]
    if allocation.obstacle:
        lines.append(f"Slurm could not start it at present: {allocation.obstacle}")
    return 0, "\n".join(lines)
