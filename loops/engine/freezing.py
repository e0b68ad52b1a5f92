"""Turns what a worker left in its worktree into a git tree."""

import os

import structlog

from gates.scope import is_allowed
from gates.secrets import without_new_secrets
from loops.repository.git import is_regular_file, relative
from loops.repository.project import Project
from loops.repository.worktree import Worktree
from plumbing.secrets import secrets_in
from state_schemas.history import Finding


def freeze(worktree: Worktree, project: Project, start: str) -> tuple[str, list[Finding]]:
    """The tree, and a finding for each thing that was kept out of it.

    That is a credential, which is blotted out, or a file on which git's filter fails.
    Of new files it takes only Lean sources and what `allow_paths` names.
    """

    def may_land(path: str) -> bool:
        return path.endswith(".lean") or is_allowed(relative(path, project.prefix), project.config)

    new = worktree.git.untracked()
    added = list(filter(may_land, new))
    if left_out := sorted(set(new) - set(added)):
        structlog.get_logger().info("Leaving out new files", files=", ".join(left_out[:5]))
    paths, leaks = worktree.modified() + added, []
    for path in paths:
        file = worktree.root / path
        text = os.fsdecode(file.read_bytes()) if is_regular_file(file) else ""
        if secrets_in(text):
            old = os.fsdecode(project.git.read(start, path) or b"")
            text, found = without_new_secrets(relative(path, project.prefix), old, text)
            file.write_bytes(os.fsencode(text))
            leaks += found
    tree, failures = worktree.stage(start, paths, may_land)
    for path, error in failures.items():
        message = f"Git cannot store this file: {error} Undo the change, or repair git's filter."
        structlog.get_logger().warning(message, file=path)
        file_name = relative(path, project.prefix)
        leaks.append(Finding(gate="scope", file=file_name, line=1, message=message))
    return tree, leaks
