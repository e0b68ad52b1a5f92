"""The arguments that a lakefile gives to `lean` itself, in the form that the probe takes."""

import argparse
import contextlib
import resource
from collections.abc import Sequence
from typing import Any

from lean_engine.snapshot.targets import Targets

USUAL_STACK_KILOBYTES = 2**20
# The probe is compiled without optimization, so it needs more stack for a term than Lean does.
LEAST_STACK_KILOBYTES = 60 * 1024


def _parse(arguments: Sequence[str]) -> argparse.Namespace:
    """The others only limit or report on a build, and the gates' own build has them."""
    parser = argparse.ArgumentParser(add_help=False, exit_on_error=False)
    parser.add_argument("-D", dest="options", action="append", default=[])
    parser.add_argument(
        "-q", "--quiet", dest="options", action="append_const", const="verbose=false"
    )
    parser.add_argument("--plugin", dest="plugins", action="append", default=[])
    parser.add_argument("--load-dynlib", dest="dynlibs", action="append", default=[])
    parser.add_argument("-s", "--tstack", dest="stack", type=int, default=0)
    return parser.parse_known_args(arguments)[0]


def completed_setup(setup: dict[str, Any], arguments: Sequence[str]) -> dict[str, Any]:
    """Lake's `setup.json`, with the arguments added. As in Lean, its own options win."""
    given = _parse(arguments)
    options = dict(option.partition("=")[::2] for option in given.options)
    return setup | {
        "options": options | setup.get("options", {}),
        "dynlibs": given.dynlibs + setup.get("dynlibs", []),
        "plugins": [*map(_plugin, given.plugins), *setup.get("plugins", [])],
    }


def _plugin(argument: str) -> object:
    path, _, initializer = argument.partition("=")
    return {"path": path, "initFn": initializer} if initializer else path


def stack_variables(targets: Targets) -> dict[str, str]:
    """Makes room for the largest stack that a target asks for. Pass the result to the probe."""
    kilobytes = max((_parse(target.arguments).stack for target in targets.all), default=0)
    # Before 4.30, Lean runs a program on the system's stack, whose limit children inherit.
    limit, ceiling = resource.getrlimit(resource.RLIMIT_STACK)
    needed = max(kilobytes, LEAST_STACK_KILOBYTES) * 1024
    if 0 <= limit < needed:
        wanted = needed if ceiling < 0 else min(needed, ceiling)
        with contextlib.suppress(ValueError):  # macOS refuses this to some builds of Python.
            resource.setrlimit(resource.RLIMIT_STACK, (wanted, ceiling))
    return {"LEAN_STACK_SIZE_KB": str(kilobytes)} if kilobytes > USUAL_STACK_KILOBYTES else {}
