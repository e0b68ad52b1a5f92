"""The time and the money that a run may still spend."""

import math
import threading
import time
from collections.abc import Iterable

from loops.engine.stopping import Finished
from state_schemas.config import Config
from state_schemas.history import Usage


class Budget:
    """`--time-limit` and `--max-cost`. Model calls are charged to it from their own threads."""

    def __init__(self, config: Config) -> None:
        self.deadline = math.inf if config.time_limit is None else time.time() + config.time_limit
        self._max_cost = config.max_cost
        self._spent = 0.0
        self._lock = threading.Lock()

    def charge(self, usage: Iterable[Usage]) -> None:
        with self._lock:
            self._spent += sum(entry.cost_usd or 0 for entry in usage)

    def dollars_left(self) -> float | None:
        """None if there is no limit. Stops the run if the limit is reached."""
        if self._max_cost is None:
            return None
        if self._spent >= self._max_cost:
            raise Finished(
                f"${self._spent:.2f} is spent, and the limit is ${self._max_cost:.2f} (--max-cost)"
            )
        return self._max_cost - self._spent
