"""One module per command, each with a `run` that returns an exit status and the output."""

import contextlib
import json
import sys
from importlib import import_module
from typing import Any

from plumbing.errors import Interrupted, SetupError
from plumbing.secrets import redacted

Output = tuple[int, str]
# These only read state files. They must answer at once, so they import no more than that takes.
QUICK = ("status", "tasks")


def as_json(value: object) -> str:
    return json.dumps(value, indent=1, ensure_ascii=False)


def execute(command: str, arguments: dict[str, Any]) -> int:
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    if arguments.get("scratch"):
        arguments["scratch"] = arguments["scratch"].absolute()
    try:
        with contextlib.ExitStack() as stack:
            if command not in QUICK:
                import_module("plumbing.processes").stop_on_signals()
                stack.enter_context(import_module("loops.reporting.progress").showing_progress())
            exit_code, output = import_module(f"{__name__}.{command}").run(**arguments)
    except Interrupted as interruption:
        print(f"leanloop: {interruption}. Run the same command again to resume.", file=sys.stderr)
        return 128 + interruption.signal_number
    except SetupError as error:
        print(f"leanloop: {redacted(str(error))}", file=sys.stderr)
        return 2
    except OSError as error:
        print(f"leanloop: {error}. Fix that, and run the same command again.", file=sys.stderr)
        return 2
    if output:
        print(redacted(output))
    return int(exit_code)
