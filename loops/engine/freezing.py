"""Turns what a worker left in its worktree into a git tree."""

import os

import structlog

from gates.scope import is_allowed
from gates.secrets import without_new_secrets
from loops.repository.git import relative
from loops.repository.project import Project
from loops.repository.worktree import Worktree
from plumbing.secrets import secrets_in
from state_schemas.history import Finding


def freeze(worktree: Worktree, project: Project, start: str) -> tuple[str, list[Finding]]:
    """The tree, and a finding for each credential that was blotted out before git saw it.

    Of new files it takes only Lean sources and what `allow_paths` names.
    """
    new = worktree.git.untracked()
    added = [
        path
        for path in new
        if path.endswith(".lean") or is_allowed(relative(path, project.prefix), project.config)
    ]
    if left_out := sorted(set(new) - set(added)):
        structlog.get_logger().info("Leaving out new files", files=", ".join(left_out[:5]))
    paths, leaks = worktree.modified() + added, []
    for path in paths:
        file = worktree.root / path
        text = os.fsdecode(file.read_bytes()) if file.is_file() and not file.is_symlink() else ""
        if secrets_in(text):
            old = os.fsdecode(project.git.read(start, path) or b"")
            text, found = without_new_secrets(relative(path, project.prefix), old, text)
            file.write_bytes(os.fsencode(text))
            leaks += found
    return worktree.stage(paths), leaks
