"""The `scope` gate: only the project's Lean sources and `allow_paths` may change."""

import posixpath
from collections.abc import Iterator

from gates.policy import Policy
from lean_engine.snapshot.comparison import Comparison
from lean_engine.snapshot.snapshot import Snapshot
from lean_engine.snapshot.targets import LAKEFILES
from lean_engine.snapshot.trust import matches
from state_schemas.config import CONFIG_FILE, PRINCIPLES_FILE, Config
from state_schemas.history import Finding

BUILD_FILES = (*LAKEFILES, "lean-toolchain", "lake-manifest.json")
# How git's mode starts for a file that is neither a symbolic link nor a submodule.
REGULAR_FILE = "100"


def is_allowed(path: str, config: Config) -> bool:
    """Whether `allow_paths` covers the path. It never covers the gates' own settings."""
    patterns = [posixpath.normpath(pattern) for pattern in config.allow_paths]
    globs = patterns + [f"{p}/*" for p in patterns] + [p.replace("**/", "") for p in patterns]
    return path not in (CONFIG_FILE, PRINCIPLES_FILE) and matches(path, globs)


def changed_paths(before: Snapshot, after: Snapshot) -> list[str]:
    return sorted({path for path, _ in before.files.items() ^ after.files.items()})


def controls_the_build(path: str, before: Snapshot) -> bool:
    """Whether the path is a lakefile or the like, build output, or a file of a dependency."""
    in_dependency = any(path.startswith(f"{folder}/") for folder in before.dependency_folders)
    is_build_output = ".lake" in path.split("/")
    is_build_file = posixpath.basename(path) in BUILD_FILES
    return path not in before.by_path and (in_dependency or is_build_output or is_build_file)


def is_safe_to_build(before: Snapshot, after: Snapshot, config: Config) -> bool:
    """A lakefile is a program, so one that a worker wrote is never run."""
    return not after.tampered and not any(
        controls_the_build(path, before) and not is_allowed(path, config)
        for path in changed_paths(before, after)
    )


def _is_source(path: str, before: Snapshot, after: Snapshot) -> bool:
    if not after.files.get(path, REGULAR_FILE).startswith(REGULAR_FILE):
        return False
    # A new file that no target builds is for the compile gate to report.
    is_new = path.endswith(".lean") and path not in before.files and not path.startswith("../")
    is_built = path in before.by_path or path in after.by_path or path in after.only_imports_changed
    return (is_new or is_built) and not controls_the_build(path, before)


def check(change: Comparison, policy: Policy) -> Iterator[Finding]:
    before, after = change.before, change.after
    for path in changed_paths(before, after):
        if not _is_source(path, before, after) and not is_allowed(path, policy.config):
            message = (
                "This is not one of the project's Lean sources. Undo the change; "
                "only a maintainer can permit it, in `allow_paths`."
            )
            if path in (CONFIG_FILE, PRINCIPLES_FILE):
                message = (
                    "This file sets up the gates, so a change that they check may not edit it. "
                    "Commit the edit to the base branch first."
                )
            yield Finding(gate="scope", file=path, line=1, message=message)
    yield from tampering_findings(after.tampered)


def tampering_findings(paths: list[str]) -> Iterator[Finding]:
    """For files that something wrote to behind git's back, such as code that ran in the build."""
    for path in paths[:20]:
        message = (
            "This file was modified, though it belongs to a dependency or to the copy of the "
            "project that the gates build. Restore it, and remove any code that writes to it."
        )
        yield Finding(gate="scope", file=path, line=1, message=message)
