"""Those who propose edits."""

from collections.abc import Callable

from loops.workers.command import CommandWorker
from loops.workers.golf import Golf
from loops.workers.worker import Job, Worker

WORKERS: dict[str, Callable[[Job], Worker]] = {"golf": Golf, "command": CommandWorker}
