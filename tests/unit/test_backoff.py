"""How long a run sleeps after each cycle: `--backoff` and `--interval`."""

import pytest

from loops.engine.stopping import backoff_after, stall_reason
from state_schemas.config import Config
from state_schemas.history import Backoff, Row, Stage


def counters_after(outcomes, worker="codex", **flags):
    config, counters = Config.parse("", flags), [Backoff()]
    for outcome in outcomes.split():
        row = Row(cycle=1, branch="b", worker=worker, outcome=outcome, stages=[Stage.WORK])
        counters.append(backoff_after(row, counters[-1], config, is_progress=True, is_wasted=False))
    return counters[1:]


@pytest.mark.parametrize(
    ("outcomes", "options", "sleeps"),
    [
        ("rejected noop rejected landed rejected", {}, [60, 120, 240, 0, 60]),
        ("outage held outage landed", {"backoff": "10s"}, [10, 20, 40, 0]),
        ("noop noop noop", {"backoff": "25m"}, [1500, 3000, 3600]),
        ("noop noop", {"backoff": "2h"}, [7200, 7200]),
        ("noop noop", {"backoff": "0"}, [0, 0]),
        ("interrupted", {}, [0]),
        ("noop rejected", {"worker": "golf"}, [0, 0]),
        ("landed landed", {"interval": "5m"}, [300, 300]),
        ("noop noop landed", {"interval": "90s"}, [90, 180, 90]),
    ],
    ids=["failures double it", "outages double it", "at most an hour", "or what the user set", "switched off", "an interruption", "the search", "interval", "the longer of the two"],
)  # fmt: skip
def test_sleep(outcomes, options, sleeps):
    assert [after.sleep_seconds for after in counters_after(outcomes, **options)] == sleeps


def test_failures_in_a_row_stall_a_run_and_outages_do_not():
    reasons = [stall_reason(after, Config()) for after in counters_after("noop " * 5)]
    assert reasons == [None] * 4 + ["5 cycles in a row landed nothing"]
    assert stall_reason(counters_after("outage " * 20)[-1], Config()) is None
