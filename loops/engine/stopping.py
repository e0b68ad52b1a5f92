"""The reasons to stop, and the counters behind them."""

from state_schemas.config import Config
from state_schemas.history import Backoff, Outcome, Row

LONGEST_SLEEP = 3600


class Stop(Exception):
    """Ends a run in good order. The message says why."""

    exit_code = 0


class Finished(Stop):
    """The work is done, or a limit that the user set is reached."""


class Stalled(Stop):
    """Work is left, but the run cannot do it without help from a person."""

    exit_code = 3


def backoff_after(
    row: Row, previous: Backoff, config: Config, *, is_progress: bool, is_wasted: bool
) -> Backoff:
    """The counters after a cycle, and how long to sleep. Each failure in a row doubles that."""
    noops, since_progress = previous.consecutive_noops, previous.cycles_since_completion
    doubled = min(
        max(config.backoff, 2 * previous.sleep_seconds), max(LONGEST_SLEEP, config.backoff)
    )
    sleep = doubled if noops or row.outcome in (Outcome.HELD, Outcome.OUTAGE) else config.backoff
    if row.outcome == Outcome.LANDED:
        noops, since_progress, sleep = 0, 0 if is_progress else since_progress + 1, 0
    elif row.is_failed_attempt or is_wasted:
        noops, since_progress = noops + 1, since_progress + 1
    elif row.outcome not in (Outcome.HELD, Outcome.OUTAGE):
        # The search is free and finite, and an interruption is nobody's failure.
        sleep = 0
        if row.usage and row.outcome == Outcome.NOOP:
            since_progress += 1
    return Backoff(
        consecutive_noops=noops,
        cycles_since_completion=since_progress,
        sleep_seconds=max(sleep, config.interval),
    )


def stall_reason(backoff: Backoff, config: Config) -> str | None:
    if backoff.consecutive_noops >= config.max_noops:
        return f"{backoff.consecutive_noops} cycles in a row landed nothing"
    if backoff.cycles_since_completion >= config.max_cycles_without_progress:
        return f"{backoff.cycles_since_completion} cycles completed no task and made no progress"
    return None
