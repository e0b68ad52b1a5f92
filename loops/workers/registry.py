"""The workers, by the name that `--worker` takes."""

from loops.workers.agent import AgentWorker
from loops.workers.api import ApiWorker
from loops.workers.aristotle import AristotleWorker
from loops.workers.cascade import Cascade
from loops.workers.command import CommandWorker
from loops.workers.golf import Golf
from loops.workers.hints import HintWorker
from loops.workers.worker import Worker

WORKERS: dict[str, type[Worker]] = {
    "golf": Golf,
    "cascade": Cascade,
    "hints": HintWorker,
    "aristotle": AristotleWorker,
    "command": CommandWorker,
    "codex": AgentWorker,
    "claude": AgentWorker,
    "anthropic": ApiWorker,
    "openai": ApiWorker,
}
