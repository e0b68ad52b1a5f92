"""Messages through Apprise. One that fails or hangs never holds up the loop."""

import contextlib
import fnmatch
import os
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import structlog
lazy import apprise

from loops.state.folder import StateFolder
from plumbing.files import write_atomically
from plumbing.secrets import redacted

PATIENCE_SECONDS = 10
SECONDS_BETWEEN_TRIES = 600


@dataclass(frozen=True)
class Notifier:
    """Tells the user. A lasting fault has a name, its cause, and is told once until it is cured.

    Each cause that was told has a file, so that a later run does not tell it again.
    """

    state: StateFolder
    addresses: Sequence[str]
    _tried_at: dict[str, float] = field(default_factory=dict)

    @property
    def _folder(self) -> Path:
        return self.state.path / "notified"

    def send(self, text: str, then: Callable[[], None] = lambda: None) -> None:
        """`then` is called if any address takes the message."""
        if not self.addresses:
            return
        title = f"leanloop {self.state.objective}: {self.state.project.name}"
        results: list[bool] = []

        def deliver(address: str) -> None:
            service = apprise.Apprise()
            # Addresses hold tokens, so they can come from the environment.
            is_sent = service.add(os.path.expandvars(address)) and service.notify(
                title=title, body=redacted(text), body_format=apprise.NotifyFormat.TEXT
            )
            if is_sent:
                then()
            results.append(bool(is_sent))

        threads = [threading.Thread(target=deliver, args=[a], daemon=True) for a in self.addresses]
        end = time.monotonic() + PATIENCE_SECONDS
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join(end - time.monotonic())
        if sum(results) < len(threads):
            structlog.get_logger().warning("A notification could not be sent. Check `notify`")

    def send_once(self, cause: str, text: str) -> None:
        """A message that reached nobody is tried again: one outage may stop it and the push."""

        def remember() -> None:
            with contextlib.suppress(OSError):
                self.state.create()
                write_atomically(self._folder / cause, "", durable=False)

        is_due = time.time() > self._tried_at.get(cause, 0) + SECONDS_BETWEEN_TRIES
        if is_due and not self.has_told(cause):
            self._tried_at[cause] = time.time()
            self.send(text, remember)

    def has_told(self, pattern: str) -> bool:
        return any(self._folder.glob(pattern))

    def cured(self, pattern: str) -> None:
        """The causes that match are told again if they come back."""
        for cause in fnmatch.filter(self._tried_at, pattern):
            del self._tried_at[cause]
        for path in self._folder.glob(pattern):
            path.unlink(missing_ok=True)
