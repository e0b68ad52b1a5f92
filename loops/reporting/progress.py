"""Log lines on standard error, under a live status line if that is a terminal."""

import contextlib
import sys
from collections.abc import Iterator, MutableMapping
from typing import Any

import structlog
from rich.console import Console
from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn
from rich.text import Text

from plumbing.secrets import redacted

Event = MutableMapping[str, Any]


def _without_secrets(_logger: object, _level: str, event: Event) -> Event:
    return {key: redacted(str(value)) for key, value in event.items()}


@contextlib.contextmanager
def showing_progress() -> Iterator[None]:
    if not sys.stderr.isatty():
        structlog.configure(
            processors=[
                _without_secrets,
                structlog.processors.add_log_level,
                structlog.processors.TimeStamper(fmt="iso"),
                structlog.processors.LogfmtRenderer(key_order=["timestamp", "level", "event"]),
            ],
            wrapper_class=structlog.make_filtering_bound_logger("info"),
            logger_factory=structlog.PrintLoggerFactory(sys.stderr),
        )
        yield
        return
    columns = (SpinnerColumn(), TimeElapsedColumn(), TextColumn("{task.description}", markup=False))
    progress = Progress(
        *columns, console=Console(stderr=True), transient=True, redirect_stdout=False
    )
    line = progress.add_task("Starting", total=None)

    def show(_logger: object, level: str, event: Event) -> Event:
        headline = event.pop("event")
        details = "  ".join(f"{key}={value}" for key, value in event.items())
        # Another library may draw its own bar while this event lasts.
        if headline.startswith("Installing"):
            progress.stop()
        else:
            progress.start()
        progress.update(line, description=f"{headline[:60]}  {details}")
        if level != "debug":
            style = "" if level == "info" else "yellow"
            progress.console.print(Text.assemble((headline, style), "  ", (details, "dim")))
        raise structlog.DropEvent

    structlog.configure(processors=[_without_secrets, show])
    with progress:
        yield
