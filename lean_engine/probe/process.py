"""Compiles and runs the probe: a Lean program that answers questions about Lean code.

Each request and each answer is one line of JSON.
"""

import contextlib
import json
import os
import select
import shutil
import subprocess
import tempfile
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import structlog

from lean_engine.probe.memory import private_memory
from lean_engine.toolchain import Toolchain, cache_folder
from plumbing.errors import SetupError
from plumbing.files import digest
from plumbing.processes import POLL_SECONDS, Child, raise_if_stopped, run

SOURCES = Path(__file__).parent
PROBE_VERSION = digest([path.read_bytes() for path in sorted(SOURCES.rglob("*.lean"))])


class ProbeFailed(Exception):
    """The Lean process crashed, hung or outgrew its memory."""


def compiled_probe(toolchain: Toolchain) -> Path:
    program = cache_folder() / "probes" / digest(toolchain, PROBE_VERSION)
    if not program.exists():
        structlog.get_logger().info("Compiling the Lean probe, once for this toolchain")
        program.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=program.parent) as folder:
            package = Path(folder, "probe")
            shutil.copytree(SOURCES, package, ignore=shutil.ignore_patterns("__pycache__"))
            built = run([toolchain.lake, "build", "--quiet"], package, toolchain.environment())
            if built.exit_code:
                raise SetupError(
                    f"leanloop's probe does not compile with the Lean in {toolchain.root}. "
                    "Move the project to Lean 4.33, or report this output:\n" + built.output[-3000:]
                )
            (package / ".lake" / "build" / "bin" / "probe").replace(program)
    return program


class Probe:
    """One running probe process."""

    def __init__(
        self, program: Path, cwd: Path, env: Mapping[str, str], memory_limit: int | None = None
    ) -> None:
        self._memory_limit = memory_limit
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        self._child = Child([program], cwd, env, (subprocess.PIPE, subprocess.PIPE, self._log))
        requests, answers = self._child.process.stdin, self._child.process.stdout
        assert requests and answers
        self._requests, self._answers = requests, answers

    def ask(self, timeout: float, **request: object) -> Any:
        with contextlib.suppress(BrokenPipeError):  # If it died, the read below says why.
            self._requests.write(json.dumps(request, default=str, ensure_ascii=False).encode())
            self._requests.write(b"\n")
            self._requests.flush()
        deadline = time.monotonic() + timeout
        answer = bytearray()
        while not answer.endswith(b"\n"):
            raise_if_stopped()
            if select.select([self._answers], [], [], POLL_SECONDS)[0]:
                chunk = os.read(self._answers.fileno(), 2**20)
                if not chunk:
                    time.sleep(POLL_SECONDS)  # Its pipes close before it has an exit status.
                    self._child.await_shared_signal()
                    raise_if_stopped()
                    self._log.seek(0)
                    last_words = self._log.read()[-1000:].decode(errors="replace").strip()
                    raise ProbeFailed(f"Lean stopped: {last_words or 'it was killed'}")
                answer += chunk
            elif time.monotonic() > deadline:
                raise ProbeFailed(f"Lean gave no answer in {timeout:.0f} s")
            elif (
                self._memory_limit and private_memory(self._child.process.pid) > self._memory_limit
            ):
                raise ProbeFailed(f"Lean needed more than {self._memory_limit >> 20} MiB")
        try:
            return json.loads(answer)
        except ValueError:
            raise ProbeFailed(
                "Lean's answer was unreadable, as the project's code printed into it"
            ) from None

    def close(self) -> None:
        self._child.kill()
        for stream in (self._requests, self._answers, self._log):
            with contextlib.suppress(BrokenPipeError):
                stream.close()
