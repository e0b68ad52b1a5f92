"""What the two command-line agents share."""

import os
import shutil
from collections.abc import Collection, Sequence

from agent_clients.client import Request
from plumbing.processes import Finished, run_until_stopped
from plumbing.secrets import SECRET_NAME

GIT_ACCESS = ("SSH_AUTH_SOCK", "SSH_ASKPASS", "GIT_ASKPASS", "GIT_SSH_COMMAND", "GIT_CONFIG_COUNT")


def environment_with(prefixes: tuple[str, ...], names: Collection[str] = ()) -> dict[str, str]:
    """The user's environment, without credentials other than those with these prefixes or names."""
    return {
        name: value
        for name, value in os.environ.items()
        if name.startswith(prefixes)
        or name in names
        or not (SECRET_NAME.search(name) or name in GIT_ACCESS)
    }


def run_agent(command: Sequence[str], request: Request, environment: dict[str, str]) -> Finished:
    extra = request.access.environment if request.access else {}
    return run_until_stopped(
        command,
        request.folder,
        environment | dict(extra),
        stdin=request.prompt,
        timeout=request.timeout,
        spool=request.spool,
    )


def missing(program: str, package: str) -> list[str]:
    """A message if the program is not installed, in the form of `Client.faults`."""
    if shutil.which(program):
        return []
    return [f"There is no `{program}` on PATH. Install it: npm install --global {package}"]
