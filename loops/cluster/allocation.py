"""What a job asks Slurm for. Where the settings are silent, Slurm is asked what it can grant."""

import contextlib
import os
import re
from bisect import bisect_left
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import submitit

from lean_engine.build.resources import MEMORY_PER_JOB
from plumbing.processes import run
from state_schemas.config import Slurm

USUAL_CPUS = 8
MEMORY_FOR_LEANLOOP = 2**30
SECONDS_TO_ANSWER = 60
CLUSTER_VARIABLES = ("SLURM_CONF", "SLURM_CONF_SERVER", "SLURM_CLUSTERS", "SLURM_JWT")
OVERRIDING_VARIABLES = {
    "partition": "SBATCH_PARTITION",
    "account": "SBATCH_ACCOUNT",
    "time": "SBATCH_TIMELIMIT",
    "mem": "SBATCH_MEM_PER_NODE",
}


@dataclass(frozen=True)
class Allocation:
    """The CPUs and the memory of one job. Without `memory`, it gets the cluster's default."""

    settings: Slurm
    cpus: int
    memory: str | None
    obstacle: str | None = None
    """Why Slurm could not start it at present."""

    @property
    def options(self) -> dict[str, object]:
        """By the names that `sbatch` has for them."""
        options = {
            "partition": self.settings.partition,
            "account": self.settings.account,
            "time": max(1, round(self.settings.time / 60)),
            "mem": self.memory,
            "nodes": 1,
            "cpus-per-task": self.cpus,
        }
        return {name: value for name, value in options.items() if value}

    def __str__(self) -> str:
        memory = f"{self.memory} of memory" if self.memory else "the cluster's default memory"
        return f"{self.cpus} CPU{'s' * (self.cpus > 1)} and {memory}"


@contextlib.contextmanager
def submitting(options: Mapping[str, object]) -> Iterator[None]:
    """A job that is submitted from inside another must not inherit the other's allocation.

    The user's own defaults for `sbatch` stay, except where they would beat `options`.
    """
    beaten = [name for option, name in OVERRIDING_VARIABLES.items() if option in options]
    kept = {
        name: value
        for name, value in os.environ.items()
        if name in CLUSTER_VARIABLES or (name.startswith("SBATCH_") and name not in beaten)
    }
    with submitit.helpers.clean_env():
        os.environ.update(kept)
        yield


def _obstacle(allocation: Allocation) -> str | None:
    options = [f"--{name}={value}" for name, value in allocation.options.items()]
    with submitting(allocation.options):
        command = ["sbatch", "--test-only", *options, "--wrap=true"]
        answer = run(command, Path.cwd(), os.environ, timeout=SECONDS_TO_ANSWER)
    return (answer.output or "no answer") if answer.exit_code else None


def _jobs_that_fit(memory: str | None) -> int:
    """Into a size as Slurm writes it. A size of 0 stands for a whole node."""
    size = re.fullmatch(r"([1-9]\d*)([KMGT]?)B?", (memory or "").upper())
    if size is None:
        return USUAL_CPUS
    unit = 1 << 10 * ("KMGT".index(size[2] or "M") + 1)
    return min(USUAL_CPUS, max(1, int(size[1]) * unit // MEMORY_PER_JOB))


def _wishes(settings: Slurm, jobs: int | None) -> Iterator[list[Allocation]]:
    """Rows of requests, each from the largest to the smallest. The best row comes first."""
    counts = range(settings.cpus or jobs or _jobs_that_fit(settings.memory), 0, -1)
    if not settings.memory:
        sizes = {count: (count * MEMORY_PER_JOB + MEMORY_FOR_LEANLOOP) >> 30 for count in counts}
        yield [Allocation(settings, settings.cpus or count, f"{sizes[count]}G") for count in counts]
    # Some clusters keep no account of memory, and refuse any job that asks for some.
    cpus = [settings.cpus] if settings.cpus else counts
    yield [Allocation(settings, count, settings.memory) for count in cpus]


def choose_allocation(settings: Slurm, jobs: int | None) -> Allocation:
    """What the settings name, and for the rest enough for `jobs`, or as much as can be had."""
    for row in _wishes(settings, jobs):
        first_granted = bisect_left(row, True, key=lambda wish: not _obstacle(wish))
        if first_granted < len(row):
            return row[first_granted]
    return replace(row[-1], obstacle=_obstacle(row[-1]))
