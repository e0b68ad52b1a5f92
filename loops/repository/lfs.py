"""Finds the content of a Git LFS file on this machine, without git-lfs and without its server."""

import re
from collections.abc import Mapping
from pathlib import Path

from loops.repository.git import Entry, Git
from loops.repository.project import Project

FILTER = "lfs"
LONGEST_POINTER = 1024
POINTER = re.compile(rb"version \S+\r?\noid sha256:([0-9a-f]{64})\r?\nsize (\d+)\s*")


def private_store(project: Project) -> Path:
    """For content that is not meant to land, and so is kept out of the user's own store."""
    return project.scratch / "lfs"


def stored_contents(project: Project, git: Git, entries: Mapping[str, Entry]) -> dict[str, Path]:
    """By path, the file that an entry points to, if a store has it."""
    if not entries:
        return {}
    # A file that was committed before LFS tracked it is no pointer, and may be large.
    listed = "".join(f"{entry.id}\n" for entry in entries.values())
    sizes = git("cat-file", "--batch-check=%(objectname) %(objectsize)", stdin=listed)
    small = [blob for blob, size in map(str.split, sizes.split("\n")) if _fits_a_pointer(size)]
    blobs = git.blobs(small)
    own_store = project.git_folder / (git.optional("config", "lfs.storage") or "lfs")
    found = {}
    for path, entry in entries.items():
        if pointer := POINTER.fullmatch(blobs.get(entry.id, b"")):
            name, size = pointer[1].decode(), int(pointer[2])
            for store in (private_store(project), own_store):
                file = store / "objects" / name[:2] / name[2:4] / name
                if file.is_file() and file.stat().st_size == size:
                    found[path] = file
    return found


def _fits_a_pointer(size: str) -> bool:
    return size.isdecimal() and int(size) < LONGEST_POINTER
