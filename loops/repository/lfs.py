"""Finds the content of a Git LFS file on this machine, without git-lfs and without its server."""

import re
from collections.abc import Collection, Mapping
from pathlib import Path

from loops.repository.git import Commits, Entry, Git
from loops.repository.project import Project

FILTER = "lfs"
LONGEST_POINTER = 1024
POINTER = re.compile(rb"version \S+\r?\noid sha256:([0-9a-f]{64})\r?\nsize (\d+)\s*")


def private_store(project: Project) -> Path:
    """For content that is not meant to land, and so is kept out of the user's own store."""
    return project.scratch / "lfs"


def _users_store(git: Git) -> Path:
    git_folder = git.folder / git("rev-parse", "--git-common-dir")
    return git_folder / (git.optional("config", "lfs.storage") or "lfs")


def stored_contents(project: Project, git: Git, entries: Mapping[str, Entry]) -> dict[str, Path]:
    """By path, the file that an entry points to, if a store has it."""
    if not entries:
        return {}
    stores = [_users_store(git), private_store(project)]
    found = _contents(git, {entry.id for entry in entries.values()}, stores)
    return {path: found[entry.id] for path, entry in entries.items() if entry.id in found}


def contents_added(git: Git, commit: str, without: Commits) -> list[str]:
    """The LFS ids of what the user's store has for a commit's history, less that of `without`."""
    store = _users_store(git)
    if not (store / "objects").is_dir():
        return []
    objects = git.walk([commit], without, "--objects", "--no-object-names", "--missing=allow-any")
    return sorted({file.name for file in _contents(git, objects, [store]).values()})


def _contents(git: Git, objects: Collection[str], stores: list[Path]) -> dict[str, Path]:
    """For each of git's objects that is a pointer, its content in the first store that has it."""
    # Only small ones are read. A file that was committed before LFS tracked it may be large.
    listed = "".join(f"{name}\n" for name in objects)
    sizes = git("cat-file", "--batch-check=%(objectname) %(objectsize)", stdin=listed)
    small = [name for name, size in map(str.split, sizes.splitlines()) if _fits_a_pointer(size)]
    found: dict[str, Path] = {}
    for blob, text in git.blobs(small).items():
        if pointer := POINTER.fullmatch(text):
            name, size = pointer[1].decode(), int(pointer[2])
            for store in stores:
                file = store / "objects" / name[:2] / name[2:4] / name
                if file.is_file() and file.stat().st_size == size:
                    found.setdefault(blob, file)
    return found


def _fits_a_pointer(size: str) -> bool:
    return size.isdecimal() and int(size) < LONGEST_POINTER
