"""A lock that lets only one run work on a branch, across all nodes of a shared file system."""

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
    """A process that started after `since` is another one, which has reused the id."""
    with contextlib.suppress(psutil.NoSuchProcess):
        process = psutil.Process(pid)
        return process.status() != psutil.STATUS_ZOMBIE and process.create_time() <= since + 2
    return False


def holder_of(lock: Lock) -> tuple[str, int] | None:
    """Host and process of a holder that may still be running."""
    # A lock file that cannot be decoded (ValueError) was not written by a running leanloop.
    with contextlib.suppress(NotLockedError, FileNotFoundError, ValueError):
        host, pid, _ = lock.details
        refreshed = Path(lock.lockfile).stat().st_mtime - LIFETIME_SECONDS
        if host != lock.hostname or _is_alive(pid, refreshed):
            return host, pid
    return None


def is_held_by(path: Path, pid: int) -> bool:
    """Whether that process holds the lock. On another node, it must have refreshed it in time."""
    with contextlib.suppress(FileNotFoundError):
        holder = holder_of(Lock(str(path)))
        return holder is not None and holder[1] == pid and path.stat().st_mtime > time.time()
    return False


@contextlib.contextmanager
def locked(path: Path, what: str) -> Iterator[Lock]:
    """Holds the lock and keeps refreshing it. `what` names its subject in the error message."""
    path.parent.mkdir(parents=True, exist_ok=True)
    lock = Lock(str(path), lifetime=LIFETIME_SECONDS)
    # If two runs both removed a dead holder's lock, the second would remove the first's new one.
    # So they take turns, by a second lock.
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
