"""The errors that end a command with a message instead of a traceback."""

import signal

from pydantic import ValidationError


class SetupError(Exception):
    """leanloop cannot run. The message names the cause and the remedy; the exit status is 2."""


class Interrupted(BaseException):
    """A signal asked for a stop."""

    def __init__(self, signal_number: int) -> None:
        super().__init__(f"stopped by {signal.Signals(signal_number).name}")
        self.signal_number = signal_number


def explain(error: ValidationError) -> str:
    """The faults of a file that a person typed, in one line."""
    faults = []
    for fault in error.errors():
        place = ".".join(str(part) for part in fault["loc"])
        reason = "unknown key" if fault["type"] == "extra_forbidden" else fault["msg"]
        reason = reason.removeprefix("Value error, ")
        faults.append(f"`{place}`: {reason}" if place else reason)
    return "; ".join(faults)
