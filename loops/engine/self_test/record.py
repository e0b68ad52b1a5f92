"""Remembers which toolchains have passed the self-test, and refuses those that fail it."""

import json
import platform
import tempfile
import textwrap
from collections.abc import Sequence
from pathlib import Path
lazy from importlib import metadata

import structlog
from structlog.testing import capture_logs

import gates
import lean_engine
from lean_engine.probe.process import PROBE_VERSION, compiled_probe
from lean_engine.toolchain import Toolchain, cache_folder
from plumbing.errors import SetupError
from plumbing.files import digest, read_replaceable, write_atomically
from plumbing.scratch import require_room
lazy from loops.engine.self_test.trial import Result, Trial

TESTED_CODE = [Path(file).parent for file in (gates.__file__, lean_engine.__file__, __file__)]


def require_self_test(toolchain: Toolchain) -> int:
    """Returns how many checks passed. A failure is not remembered, as it may not recur."""
    code = [path.read_bytes() for folder in TESTED_CODE for path in sorted(folder.rglob("*.py"))]
    record = cache_folder() / "self-tests" / f"{digest(toolchain, PROBE_VERSION, code)}.json"
    if passed := read_replaceable(record, list[str]):
        return len(passed)
    compiled_probe(toolchain)
    structlog.get_logger().info(f"Testing the gates, once for Lean {toolchain.version}")
    results = _run(toolchain)
    if any(result.fault for result in results):
        raise SetupError(_report(toolchain, results))
    write_atomically(record, json.dumps([result.name for result in results]))
    return len(results)


def _run(toolchain: Toolchain) -> list[Result]:
    results: list[Result] = []
    # Its log would read as if it were about the user's project.
    with tempfile.TemporaryDirectory(prefix="leanloop-self-test-") as folder, capture_logs():
        try:
            results.extend(Trial(toolchain, Path(folder).resolve()).results())
        except Exception as error:  # An unknown Lean may answer in any form.
            require_room(Path(folder))
            results.append(Result("runs to its end", f"{type(error).__name__}: {error}"))
    return results


def _report(toolchain: Toolchain, results: Sequence[Result]) -> str:
    faults = dict.fromkeys(result.fault for result in results if result.fault)
    lines = [
        f"leanloop's self-test fails with Lean {toolchain.version}, so its verdicts cannot be "
        "trusted and nothing will land. Use a version of Lean or of leanloop that passes, and "
        "paste this report into a bug report. It holds nothing of your project.",
        "",
        f"leanloop {metadata.version('leanloop')}, probe {PROBE_VERSION[:8]}",
        f"Lean {toolchain.version}, commit {toolchain.build or 'unknown'}",
        f"Python {platform.python_version()}, {platform.platform()}",
        *(f"{'WRONG' if result.fault else 'right'}: {result.name}" for result in results),
        *(f"What leanloop saw:\n{textwrap.indent(fault, '  ')}" for fault in faults),
    ]
    return "\n".join(lines)
