"""`doctor`: everything that a run needs, checked before anything is spent."""

import shutil
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

from loops.cli.commands import Output
from loops.cli.preflight import model_faults, models_of
from loops.engine.toolchains import tested_toolchain
from loops.repository.branch import choose_branch
from loops.repository.project import Project, find_project
from plumbing.errors import SetupError

LEAST_FREE_BYTES = 2**30


def _git(project: Project) -> None:
    project.require_commit(choose_branch(project).starting_point())


def _lean(project: Project) -> None:
    tested_toolchain(project, "HEAD")


def _scratch(project: Project) -> None:
    project.scratch.mkdir(parents=True, exist_ok=True)
    if shutil.disk_usage(project.scratch).free < LEAST_FREE_BYTES:
        raise SetupError(f"{project.scratch} has under 1 GiB free. Name another with --scratch.")


def _examine(folder: Path, flags: Mapping[str, object]) -> Iterator[tuple[str, str | None]]:
    """Each check, and its fault if it has one."""
    project = find_project(folder).with_settings(flags)
    yield "settings and principles", None
    checks: dict[str, Callable[[Project], None]] = {
        "git": _git,
        "Lean and its probe": _lean,
        "scratch folder": _scratch,
    }
    for name, check in checks.items():
        try:
            check(project)
            yield name, None
        except (SetupError, OSError) as error:
            yield name, str(error)
    for role, provider, settings in models_of(project.config, with_hints=True):
        yield (
            f"{role} ({provider})",
            " ".join(model_faults(project.config, role, provider, settings)) or None,
        )


def run(project: Path, **flags: object) -> Output:
    results = list(_examine(project, flags))
    lines = [f"FAIL {name}: {fault}" if fault else f"ok   {name}" for name, fault in results]
    return 2 if any(fault for _, fault in results) else 0, "\n".join(lines)
