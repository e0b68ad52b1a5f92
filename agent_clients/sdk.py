"""What the two SDK clients share."""

import contextlib
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Mapping
from email.utils import parsedate_to_datetime

from agent_clients.client import Failure, Reply, Request
from plumbing.processes import POLL_SECONDS, stop_requested
from state_schemas.config import Role

MAX_OUTPUT_TOKENS = 32000


def retry_after(headers: Mapping[str, str]) -> float | None:
    """The seconds to wait. The header gives either those or a date."""
    value = headers.get("retry-after", "")
    with contextlib.suppress(ValueError):
        return float(value)
    with contextlib.suppress(ValueError):
        return parsedate_to_datetime(value).timestamp() - time.time()
    return None


class SdkClient(ABC):
    """A client that calls a provider's Python SDK, and gives up at a time-out or a signal."""

    default_model: str

    def __init__(self, settings: Role) -> None:
        self.settings = settings
        self.model = settings.model or self.default_model

    @abstractmethod
    def fill(self, request: Request, reply: Reply) -> None:
        """Makes the call, and writes usage into the reply as it arrives."""

    def send(self, request: Request) -> Reply:
        """An SDK call cannot be interrupted, so it runs in a thread that can be left behind."""
        reply = Reply()

        def guarded() -> None:
            try:
                self.fill(request, reply)
            except Exception as error:  # A cut or garbled stream surfaces as nearly any error.
                reply.failure = Failure("outage", f"{type(error).__name__}: {error}")

        thread = threading.Thread(target=guarded, daemon=True)
        thread.start()
        deadline = time.monotonic() + request.timeout
        while thread.is_alive() and not stop_requested() and time.monotonic() < deadline:
            thread.join(POLL_SECONDS)
        if thread.is_alive():
            return Reply(
                usage=reply.usage,
                failure=Failure("timeout", f"no answer in {request.timeout:.0f} s"),
            )
        reply.transcript = reply.text
        return reply
