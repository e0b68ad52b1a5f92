"""Runs a whole loop as a Slurm job, or the search as a job array, by way of submitit."""

import os
import shlex
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import structlog
import submitit

from loops.cluster.allocation import Allocation, choose_allocation, submitting
from plumbing.errors import SetupError
from plumbing.processes import SIGNAL_LAG_SECONDS, STOP_SIGNALS, run, sleep
from state_schemas.config import Slurm

WARNING_SECONDS = 60
MOST_REQUEUES = 10_000
LONGEST_QUEUE_WAIT = 600
POLL_SECONDS = 2
STALLED = 3
JOB_MARK = "LEANLOOP_SUBMITTED"


def require_slurm() -> None:
    if not shutil.which("sbatch"):
        raise SetupError("There is no `sbatch` on PATH. Use a Slurm login node, or run locally.")


def is_submitted_job() -> bool:
    """Whether `submit` started this process."""
    return JOB_MARK in os.environ


def _executor(allocation: Allocation, folder: Path, **more: object) -> Any:
    # Without -P, a Python file in the user's working folder could hide one of leanloop's modules.
    python = shlex.join([sys.executable, "-P"])
    executor = submitit.SlurmExecutor(folder, max_num_timeout=MOST_REQUEUES, python=python)
    executor.update_parameters(
        job_name="leanloop",
        signal_delay_s=WARNING_SECONDS,
        # From 22.05, `srun` does not inherit the CPUs. Where Slurm rounds them up, to whole cores
        # or for the memory, it could also start two tasks, or refuse variables that disagree.
        srun_args=["--ntasks=1", f"--cpus-per-task={allocation.cpus}"],
        **{name.replace("-", "_"): value for name, value in allocation.options.items()},
        **more,
    )
    return executor


@dataclass
class DriverJob:
    """The Slurm job that runs a loop, as a child process."""

    arguments: list[str]
    folder: Path
    ends_at: float | None
    report_failure: Callable[[str], None] = print
    """For a loop that was killed, or ended before it could tell the user itself."""

    def __call__(self) -> int:
        try:
            status = self._run_loop()
        except Exception as error:  # A failed requeue arrives here too, from the signal handler.
            self.report_failure(f"The Slurm job failed: {error}")
            raise
        if status not in (0, STALLED):
            self.report_failure(_cause_of(status))
        if status:
            sys.exit(status)
        return status

    def _run_loop(self) -> int:
        # The user's time limit is for the whole run, across requeues.
        limit = (
            []
            if self.ends_at is None
            else ["--time-limit", f"{max(0, self.ends_at - time.time()):.0f}"]
        )
        command = [sys.executable, "-P", "-m", "loops", *self.arguments, *limit]
        self._child = subprocess.Popen(
            command, cwd=self.folder, env=os.environ | {JOB_MARK: "1"}, start_new_session=True
        )
        status = self._child.wait()
        # Slurm's signal may have reached the loop first. Give it time to reach `checkpoint`, or
        # to end this process too: neither a requeue nor `scancel` is a failure.
        if -status in STOP_SIGNALS or status - 128 in STOP_SIGNALS:
            time.sleep(WARNING_SECONDS)
        elif status < 0:
            time.sleep(SIGNAL_LAG_SECONDS)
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
        return submitit.helpers.DelayedSubmission(replace(self))


def _cause_of(status: int) -> str:
    job = f"Slurm job {os.environ.get('SLURM_JOB_ID')}"
    if status == -signal.SIGKILL:
        return f"The loop in {job} was killed. If memory ran out, raise `memory` under [slurm]."
    how = signal.strsignal(-status) if status < 0 else f"exit status {status}"
    return f"The loop in {job} failed: {how}. See its log."


def submit_driver(job: DriverJob, allocation: Allocation, logs: Path) -> tuple[str, Path]:
    """Returns the job's id, and the file with its log."""
    try:
        with submitting(allocation.options):
            submitted = _executor(
                allocation, logs, stderr_to_stdout=True, additional_parameters={"requeue": True}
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
    allocation = choose_allocation(settings.model_copy(update={"cpus": 1}), jobs=1)
    try:
        with submitting(allocation.options):
            first = _executor(allocation, folder).submit_array(list(tasks))[0]
    except submitit.core.utils.FailedJobError as error:
        structlog.get_logger().warning("Slurm refused the job array; searching here", why=error)
        return
    array = first.job_id.partition("_")[0]
    structlog.get_logger().info(
        "Searching in a job array", job=array, tasks=len(tasks), each=str(allocation)
    )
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
