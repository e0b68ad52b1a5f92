"""The Lean of a commit."""

import posixpath

from lean_engine.toolchain import TOOLCHAIN_FILE, Toolchain, find_toolchain, toolchain_name
from loops.engine.self_test.record import require_self_test
from loops.repository.project import Project
from plumbing.files import decode_typed


def pinned_at(project: Project, commit: str) -> str:
    """What the nearest `lean-toolchain` names, in the project's folder or above it."""
    folders = project.prefix.split("/")[:-1]
    for depth in range(len(folders), -1, -1):
        if text := project.git.read(commit, posixpath.join(*folders[:depth], TOOLCHAIN_FILE)):
            return toolchain_name(decode_typed(text, TOOLCHAIN_FILE))
    return toolchain_name(project.read_typed(TOOLCHAIN_FILE))


def toolchain_of(project: Project, commit: str) -> Toolchain:
    return find_toolchain(pinned_at(project, commit), project.folder)


def tested_toolchain(project: Project, commit: str) -> Toolchain:
    toolchain = toolchain_of(project, commit)
    require_self_test(toolchain)
    return toolchain
