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


def backoff_after(row: Row, previous: Backoff, config: Config, *, has_progress: bool) -> Backoff:
    if row.outcome in ("held", "outage", "interrupted"):
        return previous.model_copy(
            update={"sleep_seconds": config.backoff * (row.outcome != "interrupted")}
        )
    if row.outcome == "landed":
        since = (
            0 if has_progress or row.completed_task_lines else previous.cycles_since_completion + 1
        )
        return Backoff(cycles_since_completion=since, sleep_seconds=config.interval)
    if row.worker == "golf":
        # The search is free and finite, so finding nothing is no reason to wait or give up.
        return previous.model_copy(update={"sleep_seconds": config.interval})
    sleep = min(
        config.backoff * 2 ** min(previous.consecutive_noops, 32),
        max(LONGEST_SLEEP, config.backoff),
    )
    return Backoff(
        consecutive_noops=previous.consecutive_noops + 1,
        cycles_since_completion=previous.cycles_since_completion + 1,
        sleep_seconds=max(sleep, config.interval),
    )


def stall_reason(backoff: Backoff, config: Config) -> str | None:
    if backoff.consecutive_noops >= config.max_noops:
        return f"{backoff.consecutive_noops} cycles in a row landed nothing"
    if backoff.cycles_since_completion >= config.max_cycles_without_progress:
        return f"{backoff.cycles_since_completion} cycles completed no task and made no measured progress"
    return None
