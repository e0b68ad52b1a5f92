"""How many Lean processes fit into what Slurm or a cgroup allots."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

import psutil

MEMORY_PER_JOB = 3 * 2**30
CGROUPS = Path("/sys/fs/cgroup")


def _cgroup_values(name: str) -> Iterator[list[int]]:
    """The numbers in one limit file, for this process's cgroup and each above it."""
    with contextlib.suppress(OSError):
        own = Path(Path("/proc/self/cgroup").read_text().strip().rpartition("::/")[2])
        for group in (own, *own.parents):
            with contextlib.suppress(OSError, ValueError):  # Without a limit, the file says "max".
                yield [int(word) for word in (CGROUPS / group / name).read_text().split()]


def _slurm(name: str) -> list[int]:
    value = os.environ.get(f"SLURM_{name}", "")
    return [int(value)] if value.isdigit() and int(value) else []


def allotted_cpus() -> int:
    own = os.process_cpu_count()
    quotas = [max(1, quota // period) for quota, period in _cgroup_values("cpu.max")]
    # A task of `srun` has its own share. A batch script has the shares of all the job's tasks.
    tasks = 1 if "SLURM_STEP_ID" in os.environ else max([1, *_slurm("NTASKS")])
    shares = [tasks * each for each in _slurm("CPUS_PER_TASK")]
    return min([own or 1, *quotas, *shares, *_slurm("CPUS_ON_NODE")])


def allotted_memory() -> int:
    megabytes = _slurm("MEM_PER_NODE") + [each * allotted_cpus() for each in _slurm("MEM_PER_CPU")]
    limits = [limit for (limit,) in _cgroup_values("memory.max")]
    return min([psutil.virtual_memory().total, *limits, *(size << 20 for size in megabytes)])


def default_jobs() -> int:
    return max(1, min(allotted_cpus(), allotted_memory() // MEMORY_PER_JOB))
