"""`run.json`: where the driver is now. What happened before is in the history."""

import os
import socket
from pathlib import Path

from loops.state.folder import StateFolder
from plumbing.files import write_atomically
from state_schemas.status import RunStatus


def read_status(state: Path) -> RunStatus | None:
    try:
        return RunStatus.model_validate_json((state / "run.json").read_bytes())
    except (FileNotFoundError, ValueError):  # It holds nothing that a run cannot write again.
        return None


class StatusFile:
    def __init__(self, state: StateFolder, branch: str, lock: Path, target_loc: int | None) -> None:
        self._path = state.path / "run.json"
        earlier = read_status(state.path)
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
