"""One driver per branch, from any node of a shared file system."""

import contextlib
import socket
import threading
import time
from collections.abc import Iterator
from pathlib import Path

import psutil
from flufl.lock import Lock, NotLockedError, TimeOutError

from plumbing.errors import SetupError

LIFETIME_SECONDS = 120


def _is_alive(pid: int, since: float) -> bool:
    with contextlib.suppress(psutil.NoSuchProcess):
        process = psutil.Process(pid)
        return process.status() != psutil.STATUS_ZOMBIE and process.create_time() <= since + 2
    return False


def holder_of(lock: Lock) -> tuple[str, int] | None:
    """Host and process of a holder that may still be running."""
    with contextlib.suppress(NotLockedError, FileNotFoundError):
        host, pid, _ = lock.details
        refreshed = Path(lock.lockfile).stat().st_mtime - LIFETIME_SECONDS
        if host != lock.hostname or _is_alive(pid, refreshed):
            return host, pid
    return None


def is_held_by(path: Path, pid: int) -> bool:
    """A holder on another node is known to be alive by its refreshing the lock."""
    with contextlib.suppress(FileNotFoundError):
        holder = holder_of(Lock(str(path)))
        return holder is not None and holder[1] == pid and path.stat().st_mtime > time.time()
    return False


@contextlib.contextmanager
def locked(path: Path, what: str) -> Iterator[Lock]:
    path.parent.mkdir(parents=True, exist_ok=True)
    lock = Lock(str(path), lifetime=LIFETIME_SECONDS)
    # Two starters must not both break a dead holder's lock, or one would break the other's.
    with Lock(f"{path}.{socket.gethostname()}", lifetime=3):
        if holder_of(lock) is None:
            for leftover in [path, *path.parent.glob(f"{path.name}|*")]:
                leftover.unlink(missing_ok=True)
        try:
            lock.lock(timeout=1)
        except TimeOutError:
            host, pid = holder_of(lock) or ("another node", 0)
            raise SetupError(
                f"leanloop is already running on {what}: process {pid} on {host}. Stop it first. "
                f"If that node is dead, the lock frees itself within {LIFETIME_SECONDS} s."
            ) from None
    released = threading.Event()

    def keep_fresh() -> None:
        while not released.wait(LIFETIME_SECONDS / 8):
            with contextlib.suppress(OSError, NotLockedError):
                lock.refresh()

    threading.Thread(target=keep_fresh, daemon=True).start()
    try:
        yield lock
    finally:
        released.set()
        lock.unlock(unconditionally=True)
