"""What the two SDK clients share."""

import contextlib
import threading
import time
from collections.abc import Callable, Mapping
from email.utils import parsedate_to_datetime

from agent_clients.client import Failure, Reply
from state_schemas.processes import POLL_SECONDS, stop_requested

MAX_OUTPUT_TOKENS = 32000


def retry_after(headers: Mapping[str, str]) -> float | None:
    value = headers.get("retry-after", "")
    with contextlib.suppress(ValueError):
        return float(value)
    with contextlib.suppress(ValueError):
        return parsedate_to_datetime(value).timestamp() - time.time()
    return None


def fill_in_time(fill: Callable[[Reply], None], timeout: float) -> Reply:
    """An SDK call cannot be interrupted, so it runs in a thread that can be left behind.

    `fill` writes usage into the reply as it arrives.
    """
    reply = Reply()

    def guarded() -> None:
        try:
            fill(reply)
        except Exception as error:  # A cut or garbled stream surfaces as nearly any error.
            reply.failure = Failure("outage", f"{type(error).__name__}: {error}")

    thread = threading.Thread(target=guarded, daemon=True)
    thread.start()
    deadline = time.monotonic() + timeout
    while thread.is_alive() and not stop_requested() and time.monotonic() < deadline:
        thread.join(POLL_SECONDS)
    if thread.is_alive():
        return Reply(usage=reply.usage, failure=Failure("timeout", f"no answer in {timeout:.0f} s"))
    reply.transcript = reply.text
    return reply
