"""Runs a whole loop as a Slurm job, or the search as a job array, by way of submitit."""

import os
import shlex
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import structlog
import submitit

from plumbing.errors import SetupError
from plumbing.processes import run, sleep
from state_schemas.config import Slurm

WARNING_SECONDS = 60
MOST_REQUEUES = 10_000
LONGEST_QUEUE_WAIT = 600
POLL_SECONDS = 2


def require_slurm() -> None:
    if not shutil.which("sbatch"):
        raise SetupError("There is no `sbatch` on PATH. Use a Slurm login node, or run locally.")


def _executor(settings: Slurm, folder: Path, **more: object) -> Any:
    require_slurm()
    # Without -P, a Python file in the user's working folder could hide one of leanloop's modules.
    python = shlex.join([sys.executable, "-P"])
    executor = submitit.SlurmExecutor(folder, max_num_timeout=MOST_REQUEUES, python=python)
    parameters = {
        "job_name": "leanloop",
        "partition": settings.partition,
        "account": settings.account,
        "time": max(1, round(settings.time / 60)),
        "mem": settings.memory,
        "cpus_per_task": settings.cpus,
        "signal_delay_s": WARNING_SECONDS,
        **more,
    }
    executor.update_parameters(**{key: value for key, value in parameters.items() if value})
    return executor


@dataclass
class DriverJob:
    """The Slurm job that runs a loop, as a child process."""

    arguments: list[str]
    folder: Path
    ends_at: float | None

    def __call__(self) -> int:
        # The user's time limit is for the whole run, across requeues.
        limit = (
            []
            if self.ends_at is None
            else ["--time-limit", f"{max(0, self.ends_at - time.time()):.0f}"]
        )
        command = [sys.executable, "-P", "-m", "loops", *self.arguments, *limit]
        self._child = subprocess.Popen(command, cwd=self.folder, start_new_session=True)
        status = self._child.wait()
        if status > 128 or status < 0:
            # Slurm's signal may have reached the loop first. Give it time to reach `checkpoint`.
            time.sleep(WARNING_SECONDS)
        if status:
            sys.exit(status)
        return status

    def checkpoint(self) -> submitit.helpers.DelayedSubmission:
        """Stops the loop and requeues the job. submitit calls this before Slurm ends the job."""
        # This is a signal handler that interrupts `Popen.wait`. That holds a lock which Popen's
        # other methods would need, so the child is stopped through `os`.
        if child := vars(self).get("_child"):
            try:
                os.kill(child.pid, signal.SIGUSR1)
                os.waitpid(child.pid, 0)
            except ProcessLookupError, ChildProcessError:
                pass
        return submitit.helpers.DelayedSubmission(
            DriverJob(self.arguments, self.folder, self.ends_at)
        )


def submit_driver(job: DriverJob, settings: Slurm, logs: Path) -> tuple[str, Path]:
    """Returns the job's id, and the file with its log."""
    try:
        submitted = _executor(
            settings, logs, stderr_to_stdout=True, additional_parameters={"requeue": True}
        ).submit(job)
    except submitit.core.utils.FailedJobError as error:
        raise SetupError(
            f"Slurm refused the job: {error}\nCheck [slurm] in leanloop.toml."
        ) from None
    return submitted.job_id, submitted.paths.stdout


def run_array(
    tasks: Sequence[Callable[[], object]], settings: Slurm, folder: Path, deadline: float
) -> None:
    """Runs the tasks as a job array. The caller must do whatever they leave undone.

    It returns when all have ended in any way, at the deadline, or when none has run for long.
    """
    shutil.rmtree(folder, ignore_errors=True)
    try:
        # The tasks must not inherit this job's allocation, but they do need to find the cluster.
        where = {
            name: os.environ[name]
            for name in ("SLURM_CONF", "SLURM_CONF_SERVER")
            if name in os.environ
        }
        with submitit.helpers.clean_env():
            os.environ.update(where)
            array = (
                _executor(settings, folder, cpus_per_task=1)
                .submit_array(list(tasks))[0]
                .job_id.partition("_")[0]
            )
    except submitit.core.utils.FailedJobError as error:
        structlog.get_logger().warning("Slurm refused the job array; searching here", why=error)
        return
    structlog.get_logger().info("Searching in a job array", job=array, tasks=len(tasks))
    last_seen_running = time.time()
    try:
        # If this process fills the only node, its tasks never start. So the wait is limited.
        while time.time() < min(deadline, last_seen_running + LONGEST_QUEUE_WAIT):
            states = run(
                ["squeue", "--noheader", "--jobs", array, "--format", "%T"], folder, os.environ
            ).stdout.split()
            if not states:
                break
            last_seen_running = time.time() if "RUNNING" in states else last_seen_running
            sleep(POLL_SECONDS)
    finally:
        subprocess.run(["scancel", "--quiet", array], check=False, timeout=15)
