"""Explains a full or damaged scratch folder. Git and Lake report those in many ways, or not."""

import contextlib
import errno
import tempfile
from collections.abc import Iterator
from pathlib import Path

from plumbing.errors import SetupError
from plumbing.files import Damaged

LEAST_ROOM_IN_BYTES = 2**20


def require_room(folder: Path) -> None:
    """Tries to write there, since a disk can have free space while the user's quota has none."""
    try:
        with tempfile.TemporaryFile(dir=folder) as file:
            file.write(bytes(LEAST_ROOM_IN_BYTES))
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise SetupError(
                f"The disk that holds {folder} is full. Free some space, or name a folder on "
                "another disk with --scratch. Then run the same command again."
            ) from None


@contextlib.contextmanager
def explaining_scratch_faults(folder: Path) -> Iterator[None]:
    """Reports a failure as a full disk if it is one, and adds a remedy if it names the folder."""
    try:
        yield
    except Exception as error:
        require_room(next(path for path in (folder, *folder.parents) if path.exists()))
        is_unexplained = isinstance(error, SetupError) and not isinstance(error, Damaged)
        if is_unexplained and str(folder) in str(error):
            raise SetupError(
                f"{error}\nIf a file in {folder} is damaged, delete that folder. "
                "leanloop builds it again."
            ) from None
        raise
