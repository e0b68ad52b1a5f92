"""Cycles run in threads, but only one at a time touches the branch, the gates or the history."""

import contextlib
import threading
from collections.abc import Iterator


class Turn:
    def __init__(self) -> None:
        self._lock = threading.Lock()

    def taken(self) -> contextlib.AbstractContextManager[bool]:
        return self._lock

    @contextlib.contextmanager
    def yielded(self) -> Iterator[None]:
        """For the long waits on an agent, which touches nothing that cycles share."""
        self._lock.release()
        try:
            yield
        finally:
            self._lock.acquire()
