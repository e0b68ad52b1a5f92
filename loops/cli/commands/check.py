"""`check`: the gates alone."""

from dataclasses import replace
from pathlib import Path

from loops.cli import commands, inspection
from loops.objective import objective_named
from loops.repository.project import find_project


def run(
    project: Path,
    base: str,
    objective: str,
    may_change: list[str] | None,
    may_reword: list[str] | None,
    waive: list[str] | None,
    settings_from: Path | None,
    as_json: bool,
    **flags: object,
) -> commands.Output:
    found = find_project(project)
    commit = found.require_commit(base)
    if settings_from:
        opened = replace(
            replace(found, folder=settings_from).with_settings(flags), folder=found.folder
        )
    else:
        opened = found.with_settings(flags, commit)
    findings = inspection.check(
        opened, commit, objective_named(objective), may_change or [], waive or [], may_reword or []
    )
    if as_json:
        text = commands.as_json(
            {"passed": not findings, "findings": [f.model_dump() for f in findings]}
        )
    else:
        text = "\n".join([*map(str, findings), "Rejected." if findings else "Passed every gate."])
    return int(bool(findings)), text
