"""Reads what the user has changed in their checkout, and writes nothing there.

A file that git calls modified only because of its attributes does not count as changed.
"""

import os
import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path

from loops.repository import lfs
from loops.repository.conversions import Conversions
from loops.repository.git import PLAIN_FILE, Entry, Git, is_regular_file, is_state, nul_terminated
from loops.repository.project import Project
from loops.repository.user_index import untouched_files
from state_schemas.config import CONFIG_FILE, PRINCIPLES_FILE


def borrow_objects(project: Project, objects: Path) -> None:
    """Makes an empty folder for git's objects, through which the user's can be read."""
    shutil.rmtree(objects, ignore_errors=True)
    (objects / "info").mkdir(parents=True)
    (objects / "info" / "alternates").write_bytes(os.fsencode(project.objects) + b"\n")


def checkout_as_tree(project: Project, objects: Path) -> str:
    """`HEAD` with the user's changes and new files. What git has to store goes to `objects`."""
    shutil.rmtree(lfs.private_store(project), ignore_errors=True)
    return _as_tree(project, objects, _new_files(project))


def uncommitted_files(project: Project) -> list[str]:
    if not project.git.commit_of("HEAD"):
        return []
    with tempfile.TemporaryDirectory() as folder:
        tree = _as_tree(project, Path(folder, "objects"), [])
        git = project.git.with_environment(GIT_OBJECT_DIRECTORY=Path(folder, "objects"))
        changed = git.paths("diff-tree", "-r", "--name-only", "HEAD", tree)
    # Settings are read from the checkout, so they count whether committed or not.
    settings = [project.prefix + name for name in (CONFIG_FILE, PRINCIPLES_FILE)]
    return [
        path
        for path in changed + _new_files(project)
        if path.startswith(project.prefix) and path not in settings
    ]


def _new_files(project: Project) -> list[str]:
    with project.git.with_index_of("HEAD") as git:
        return [p for p in git.untracked() if not (git.folder / p).is_relative_to(project.scratch)]


def _as_tree(project: Project, objects: Path, new: list[str]) -> str:
    borrow_objects(project, objects)
    with project.git.with_environment(GIT_OBJECT_DIRECTORY=objects).with_index_of("HEAD") as git:
        committed = git.index()
        paths = {*_touched(project.git, committed), *new}
        # With `core.symlinks` off, a link is checked out as a plain file.
        links = {path for path in paths if path in committed and not committed[path].is_file}
        files = {path for path in paths - links if is_regular_file(git.folder / path)}
        conversions = Conversions(project, objects)
        entries, failures = conversions.stored("HEAD", git, files, may_land=False)
        # The tree is only examined, so the file itself will do where its filter fails.
        for path, blob in git.hashes(failures, "-w").items():
            entries[path] = Entry(PLAIN_FILE, blob)
        # Git refuses to look for a file in a folder that has become a link.
        gone = {path for path in paths - files if not _is_in_place(git.folder, path)}
        git("update-index", "--force-remove", "-z", "--stdin", stdin=nul_terminated(gone))
        git.stage(sorted(paths - files - gone))
        git.put_in_index(entries)
        return git("write-tree", "--missing-ok")


def _is_in_place(top: Path, path: str) -> bool:
    return not any((top / parent).is_symlink() for parent in Path(path).parents[:-1])


def _touched(git: Git, committed: Mapping[str, Entry]) -> list[str]:
    """Those that may have changed. Lean files always may, even if git is told to assume not."""
    untouched = untouched_files(git)
    sources = {
        path for path in committed if path.endswith(".lean") and (git.folder / path).exists()
    }
    return [
        path
        for path, entry in committed.items()
        if (untouched.get(path) != entry or path in sources) and not is_state(path)
    ]
