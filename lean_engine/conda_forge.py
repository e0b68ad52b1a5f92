"""Installs a program from conda-forge into a folder of its own."""

import asyncio
import os
import sys
from pathlib import Path

import structlog
from flufl.lock import Lock
lazy import rattler
lazy from rattler.exceptions import SolverError

from plumbing.processes import run

NO_SUCH_VERSION = 3


class NotInstalled(Exception):
    """The message says why."""


def install_from_conda_forge(package: str, version: str, prefix: Path) -> Path:
    complete = prefix / "installed"
    if complete.exists():
        return prefix
    prefix.mkdir(parents=True, exist_ok=True)
    with Lock(f"{prefix}.lock", lifetime=900):
        if not complete.exists():
            structlog.get_logger().info(f"Installing {package} {version}", to=prefix)
            # In a process of its own, as rattler's threads can abort a Python that is exiting.
            command = [sys.executable, "-m", __name__, f"{package} {version}", str(prefix)]
            done = run(command, Path(__file__).parents[1], os.environ)
            if done.exit_code == NO_SUCH_VERSION:
                raise NotInstalled(f"conda-forge has no {package} {version}")
            if done.exit_code:
                raise NotInstalled(f"the download from conda-forge failed: {done.output[-1000:]}")
            complete.touch()
    return prefix


async def _download(specification: str, prefix: str) -> int:
    try:
        system = rattler.VirtualPackage.detect()
        records = await rattler.solve(["conda-forge"], [specification], virtual_packages=system)
        await rattler.install(records, prefix, show_progress=False)
    except SolverError:
        return NO_SUCH_VERSION
    except Exception as error:  # rattler's errors share no base class.
        print(error, flush=True)
        return 1
    return 0


if __name__ == "__main__":
    os._exit(asyncio.run(_download(*sys.argv[1:])))
