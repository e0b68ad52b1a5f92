"""`run.json`, which says what a run is doing now. What it did before is in the history."""

import os
import socket
from pathlib import Path

from loops.state.folder import StateFolder
from plumbing.files import read_replaceable, write_atomically
from state_schemas.status import RunStatus


def read_status(state: StateFolder) -> RunStatus | None:
    return read_replaceable(state.run_status, RunStatus)


class StatusFile:
    """Keeps `run.json` up to date during a run, for `leanloop status` to read."""

    def __init__(self, state: StateFolder, branch: str, lock: Path, target_loc: int | None) -> None:
        self._path = state.run_status
        earlier = read_status(state)
        self.now = RunStatus(
            host=socket.gethostname(),
            pid=os.getpid(),
            branch=branch,
            lock=lock,
            target_loc=target_loc,
            publication=earlier.publication if earlier else None,
        )
        state.create()
        self.update()

    def update(self, **changes: object) -> None:
        self.now = self.now.model_copy(update=changes)
        write_atomically(self._path, self.now.model_dump_json(), durable=False)
