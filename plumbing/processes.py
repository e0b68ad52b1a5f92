"""Child processes that end on a time-out, on a signal, and when leanloop itself is killed."""

import contextlib
import functools
import itertools
import os
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
import uuid
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import psutil

from plumbing import reaper
from plumbing.errors import Interrupted

POLL_SECONDS = 0.1
GRACE = ((signal.SIGINT, 5), (signal.SIGTERM, 3))
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGUSR1, signal.SIGUSR2)
SIGNAL_LAG_SECONDS = 3
RUN_MARK = f"LEANLOOP_{uuid.uuid4().hex}"

_child_numbers = itertools.count()
_signal_reader, _signal_writer = socket.socketpair()


def stop_on_signals() -> None:
    """Makes each of `STOP_SIGNALS` a request to stop, which `raise_if_stopped` acts on.

    Python runs a handler only on the main thread, which may be asleep. So the signal is noted in
    a socket, which works on whichever thread it arrives.
    """
    _signal_writer.setblocking(False)
    signal.set_wakeup_fd(_signal_writer.fileno(), warn_on_full_buffer=False)
    for number in STOP_SIGNALS:
        signal.signal(number, lambda *_: None)


def _first_signal() -> int | None:
    try:
        return _signal_reader.recv(1, socket.MSG_PEEK | socket.MSG_DONTWAIT)[0]
    except BlockingIOError:
        return None


def stop_requested() -> bool:
    return _first_signal() is not None


def raise_if_stopped() -> None:
    if number := _first_signal():
        raise Interrupted(number)


def sleep(seconds: float) -> None:
    end = time.monotonic() + seconds
    while (left := end - time.monotonic()) > 0:
        raise_if_stopped()
        time.sleep(min(left, POLL_SECONDS))


@functools.cache
def _start_reaper() -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        [sys.executable, "-P", reaper.__file__, RUN_MARK],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )


class Child:
    """A process and all that it starts.

    They inherit a variable in their environment, by which each can be found and killed.
    """

    _starting = threading.Lock()

    def __init__(
        self,
        command: Sequence[str | Path],
        cwd: Path,
        env: Mapping[str, str],
        streams: tuple[int | IO[bytes], int | IO[bytes], int | IO[bytes]],
    ) -> None:
        raise_if_stopped()
        with self._starting:
            _start_reaper()
        self._mark = str(next(_child_numbers))
        self.process = subprocess.Popen(
            command,
            cwd=cwd,
            env={**env, RUN_MARK: self._mark},
            stdin=streams[0],
            stdout=streams[1],
            stderr=streams[2],
            start_new_session=True,
        )

    def send(self, number: int) -> None:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(self.process.pid, number)

    def await_shared_signal(self) -> None:
        """Slurm signals a job's processes one by one. A child that died first has not failed."""
        if any(self.process.poll() in (-number, 128 + number) for number in STOP_SIGNALS):
            with contextlib.suppress(Interrupted):
                sleep(SIGNAL_LAG_SECONDS)

    def ask_to_stop(self) -> None:
        """SIGINT comes first, because agents answer it by reporting what they spent."""
        for number, seconds in GRACE:
            if self.process.poll() is None:
                self.send(number)
                with contextlib.suppress(subprocess.TimeoutExpired):
                    self.process.wait(seconds)

    def kill(self) -> None:
        self.send(signal.SIGKILL)
        reaper.kill_marked(RUN_MARK, self._mark, psutil.Process().create_time())
        self.process.wait()


@dataclass(frozen=True)
class Finished:
    """The exit status and the output of a process that has ended."""

    exit_code: int
    stdout: str
    stderr: str
    timed_out: bool

    @property
    def output(self) -> str:
        return (self.stdout + self.stderr).strip()


def run_until_stopped(
    command: Sequence[str | Path],
    cwd: Path,
    env: Mapping[str, str],
    *,
    stdin: str = "",
    timeout: float | None = None,
    spool: Path | None = None,
) -> Finished:
    """Runs a command. Unlike `run` it returns after a stop signal too, with the output so far.

    With `spool`, standard output goes to that file, where it outlives a kill of leanloop.
    """
    with contextlib.ExitStack() as stack:
        given, err = (stack.enter_context(tempfile.TemporaryFile()) for _ in range(2))
        out: IO[bytes] = stack.enter_context(tempfile.TemporaryFile())
        if spool:
            out = stack.enter_context(spool.open("w+b"))
        given.write(stdin.encode())
        given.seek(0)
        child = Child(command, cwd, env, (given, out, err))
        started, timed_out = time.monotonic(), False
        try:
            while child.process.poll() is None and not (timed_out or stop_requested()):
                with contextlib.suppress(subprocess.TimeoutExpired):
                    child.process.wait(POLL_SECONDS)
                timed_out = timeout is not None and time.monotonic() - started > timeout
            timed_out = timed_out and child.process.poll() is None
            child.await_shared_signal()
            child.ask_to_stop()
        finally:
            child.kill()
        out.seek(0)
        err.seek(0)
        stdout, stderr = (file.read().decode(errors="replace") for file in (out, err))
        return Finished(child.process.returncode, stdout, stderr, timed_out)


def run(
    command: Sequence[str | Path],
    cwd: Path,
    env: Mapping[str, str],
    *,
    timeout: float | None = None,
) -> Finished:
    finished = run_until_stopped(command, cwd, env, timeout=timeout)
    raise_if_stopped()
    return finished


def in_parallel[Item, Result](
    action: Callable[[Item], Result], items: Iterable[Item], jobs: int
) -> list[Result]:
    """Threads are enough: the work itself happens in child processes."""
    pool = ThreadPoolExecutor(jobs)
    try:
        return list(pool.map(action, items))
    finally:
        pool.shutdown(cancel_futures=True)
