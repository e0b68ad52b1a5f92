"""`doctor`: everything that a run needs, checked before anything is spent."""

import shutil
from collections.abc import Callable, Iterator
from pathlib import Path

from lean_engine.probe.process import compiled_probe
from lean_engine.snapshot.unbuilt import listing
from loops.cli.commands import Output
from loops.cli.inspection import files_without_a_target
from loops.cli.preflight import model_faults, models_of
from loops.engine.self_test.record import require_self_test
from loops.engine.toolchains import toolchain_of
from loops.publishing.readiness import publishing_checks
from loops.repository.branch import choose_branch
from loops.repository.project import Project, find_project
from plumbing.errors import SetupError

LEAST_FREE_BYTES = 2**30


def _git(project: Project) -> None:
    project.require_commit(choose_branch(project).starting_point())


def _scratch(project: Project) -> None:
    project.scratch.mkdir(parents=True, exist_ok=True)
    if shutil.disk_usage(project.scratch).free < LEAST_FREE_BYTES:
        raise SetupError(f"{project.scratch} has under 1 GiB free. Name another with --scratch.")


def _lean(project: Project) -> Iterator[str]:
    """A line for each check. Each needs the one before."""
    name = "Lean"
    try:
        toolchain = toolchain_of(project, project.config.base or "HEAD")
        yield f"ok   {name} {toolchain.version}, in {toolchain.root}"
        name = "probe"
        compiled_probe(toolchain)
        yield f"ok   {name}"
        name = "self-test"
        yield f"ok   {name}: all {require_self_test(toolchain)} verdicts are right"
        name = "lakefile"
        unbuilt = files_without_a_target(project)
        yield f"ok   {name}"
        if unbuilt:
            yield f"note leanloop leaves these files alone:{listing(unbuilt)}"
    except (SetupError, OSError) as error:
        yield f"FAIL {name}: {error}"


def _examine(project: Project) -> Iterator[tuple[str, str | None]]:
    """Each check, and its fault if it has one."""
    yield "settings and principles", None
    checks: dict[str, Callable[[Project], None]] = {
        "git": _git,
        "scratch folder": _scratch,
    }
    for name, check in checks.items():
        try:
            check(project)
            yield name, None
        except (SetupError, OSError) as error:
            yield name, str(error)
    for name, faults in publishing_checks(project):
        yield name, " ".join(fault.text for fault in faults) or None
    for role, provider, settings in models_of(project.config, with_hints=True):
        yield (
            f"{role} ({provider})",
            " ".join(model_faults(project.config, role, provider, settings)) or None,
        )


def run(project: Path, **flags: object) -> Output:
    opened = find_project(project).with_settings(flags)
    results = _examine(opened)
    lines = [f"FAIL {name}: {fault}" if fault else f"ok   {name}" for name, fault in results]
    lines += _lean(opened)
    return 2 if any(line.startswith("FAIL") for line in lines) else 0, "\n".join(lines)
