"""Warnings, and the errors that end a command with a message instead of a traceback."""

import functools
import signal
import sys

from pydantic import ValidationError


class SetupError(Exception):
    """leanloop cannot run. The message names the cause and the remedy; the exit status is 2."""


class Interrupted(BaseException):
    """A signal asked for a stop."""

    def __init__(self, signal_number: int) -> None:
        super().__init__(f"stopped by {signal.Signals(signal_number).name}")
        self.signal_number = signal_number


@functools.cache
def warn_once(message: str, **details: object) -> None:
    """Logs a warning, unless this process has logged the same one already."""
    import structlog  # Not at the top: `status` must start quickly, and rarely warns.

    if structlog.is_configured():
        structlog.get_logger().warning(message, **details)
    else:
        # structlog would write to standard output, into the command's JSON.
        listed = ", ".join(f"{key} {value}" for key, value in details.items())
        print(f"leanloop: {message}: {listed}", file=sys.stderr)


def explain(error: ValidationError) -> str:
    """What is wrong with a file that a person typed, in one line."""
    faults = []
    for fault in error.errors():
        place = ".".join(str(part) for part in fault["loc"])
        reason = "unknown key" if fault["type"] == "extra_forbidden" else fault["msg"]
        reason = reason.removeprefix("Value error, ")
        faults.append(f"`{place}`: {reason}" if place else reason)
    return "; ".join(faults)
