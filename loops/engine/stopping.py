"""The reasons to stop, and the counters behind them."""

from state_schemas.config import Config
from state_schemas.history import Backoff, Row

LONGEST_SLEEP = 3600


class Stop(Exception):
    exit_code = 0


class Finished(Stop):
    """The work is done, or a limit that the user set is reached."""


class Stalled(Stop):
    exit_code = 3


def backoff_after(
    row: Row, previous: Backoff, config: Config, must_shrink: bool, is_wasted: bool
) -> Backoff:
    noops, since_progress = previous.consecutive_noops, previous.cycles_since_completion
    doubled = min(
        max(config.backoff, 2 * previous.sleep_seconds), max(LONGEST_SLEEP, config.backoff)
    )
    sleep = doubled if noops or row.outcome in ("held", "outage") else config.backoff
    if row.outcome == "landed":
        has_progress = (
            row.completed_task_lines
            or row.closed
            or sum(row.violations_after.values()) < sum(row.violations_before.values())
            or (must_shrink and row.loc_delta < 0)
        )
        noops, since_progress, sleep = 0, 0 if has_progress else since_progress + 1, 0
    elif row.is_failed_attempt or is_wasted:
        noops, since_progress = noops + 1, since_progress + 1
    elif row.outcome not in ("held", "outage"):
        # The search is free and finite, and an interruption is nobody's failure.
        sleep = 0
        since_progress += bool(row.usage) and row.outcome == "noop"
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
