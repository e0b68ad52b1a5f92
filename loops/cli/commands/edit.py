"""`edit`: one refactoring of the working tree."""

import sys
from pathlib import Path

import structlog

from lean_engine.passes.drafts.pieces import Refused
from lean_engine.passes.editing import Folder, source_of
from lean_engine.passes.operations.table import operation_for
from lean_engine.probe.process import ProbeFailed
from lean_engine.snapshot.targets import LAKEFILES
from loops.cli import commands, inspection
from loops.engine.editor import Edit, Editor
from loops.repository.project import find_project
from plumbing.errors import SetupError
from plumbing.files import read_if_present
from plumbing.secrets import redacted


def run(operation: list[str], apply: bool, **flags: object) -> commands.Output:
    operation_for(operation)
    project = find_project(_project_folder()).with_settings(flags)
    with inspection.working_tree(project, project.require_commit("HEAD"), "edit") as (gates, tree):
        editor = Editor(project, gates, tree)
        try:
            edit = editor.edit(operation)
        except (Refused, ProbeFailed) as refusal:
            print(f"leanloop: {redacted(str(refusal))}\nNothing was changed.", file=sys.stderr)
            return 1, ""
        if apply:
            _write(edit, editor.folder, project.folder)
    structlog.get_logger().info("Written" if apply else "Add --apply to write this")
    return 0, edit.diff


def _project_folder() -> Path:
    here = Path.cwd()
    for folder in (here, *here.parents):
        if any((folder / name).is_file() for name in LAKEFILES):
            return folder
    raise SetupError(f"There is no lakefile in {here} or above it. Run this in a Lake project.")


def _write(edit: Edit, checked: Path, checkout: Path) -> None:
    for path in edit.change.paths:
        was, now = (read_if_present(folder / path) for folder in (checked, checkout))
        if (was and source_of(was)) != (now and source_of(now)):
            raise SetupError(
                f"{path} changed during the check, or git ignores it. Nothing was written. "
                "Run the same command again, or move that file away."
            )
    Folder(checkout).write(edit.change.edits)
    for deleted in (e.path for e in edit.change.edits if e.action == "delete file"):
        for folder in ((checkout / parent) for parent in Path(deleted).parents[:-1]):
            if folder.is_dir() and not any(folder.iterdir()) and folder != Path.cwd():
                folder.rmdir()
