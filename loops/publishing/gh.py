"""Runs `gh` for the repository that is pushed to, whichever one `gh` would choose by itself."""

import json
import os
import re
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from loops.repository.git import Git
from loops.repository.remote import (
    CHECK_TIMEOUT,
    NETWORK_TIMEOUT,
    Refused,
    Remote,
    Unreachable,
    complaint,
)
from plumbing.processes import Finished, run

OLDEST_VERSION = (2, 23)
NAME = r"/?(?P<name>[\w.-]+/[\w.-]+?)(?:\.git)?/?"
HOST = r"(?:[^/]*@)?(?P<host>\w[\w.-]*)"
URL = re.compile(rf"(?P<scheme>[\w+]+)://{HOST}(?::\d*)?/{NAME}")
SCP_STYLE = re.compile(rf"(?P<scheme>){HOST}:{NAME}")
GH_REPO = re.compile(rf"(?:{HOST}/)?{NAME}")
# These would choose the repository, or change the output that is read here.
IGNORED_VARIABLES = ("GH_REPO", "GH_FORCE_TTY", "CLICOLOR_FORCE", "GH_DEBUG", "DEBUG")
ENTERPRISE_TOKENS = ("GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN")
REFUSALS = re.compile(r"HTTP 40[14]|Resource not accessible|SAML|Upgrade to GitHub")


def _run(
    folder: Path, arguments: list[str], timeout: float, hidden: tuple[str, ...] = ()
) -> Finished:
    environment = {k: v for k, v in os.environ.items() if k not in IGNORED_VARIABLES + hidden}
    environment |= {"GH_PROMPT_DISABLED": "1", "GH_NO_UPDATE_NOTIFIER": "1", "NO_COLOR": "1"}
    return run(["gh", *arguments], folder, environment, timeout=timeout)


def require_gh(folder: Path) -> None:
    oldest = ".".join(map(str, OLDEST_VERSION))
    remedy = f"Install gh {oldest} or later, from https://cli.github.com."
    if not shutil.which("gh"):
        raise Refused(f"There is no `gh` on PATH, and --auto-merge needs it. {remedy}")
    # A build from source names no version.
    found = re.search(r"version (\d+)\.(\d+)", _run(folder, ["--version"], CHECK_TIMEOUT).stdout)
    if found and (int(found[1]), int(found[2])) < OLDEST_VERSION:
        raise Refused(f"`gh` {found[1]}.{found[2]} is too old for --auto-merge. {remedy}")


def _behind_alias(git: Git, host: str) -> str:
    """The host's real name, from the `ssh` that git would run."""
    ssh = os.environ.get("GIT_SSH_COMMAND") or git.optional("config", "core.sshCommand") or "ssh"
    command = ["sh", "-c", f'{ssh} -G "$1"', "ssh", host]
    settings = run(command, git.folder, os.environ, timeout=CHECK_TIMEOUT).stdout
    found = re.search(r"^hostname (\S+)", settings, re.MULTILINE)
    return found[1] if found else host


def _addresses(remote: Remote) -> Iterator[tuple[str, str]]:
    """Each host and `owner/name` that the remote may stand for, the likeliest first."""
    git, key = remote.branch.git, f"remote.{remote.name}"
    written = git.optional("config", "--get-all", f"{key}.pushurl") or git.optional(
        "config", "--get-all", f"{key}.url"
    )
    # `insteadOf` may expand a short form, but it may also lead to a mirror.
    urls = [remote.url or "", (written or "").partition("\n")[0]]
    for url in urls:
        if found := URL.fullmatch(url) or SCP_STYLE.fullmatch(url):
            if not found["scheme"].startswith("http"):
                yield _behind_alias(git, found["host"]), found["name"]
            yield found["host"], found["name"]
    is_folder = not any(":" in url for url in urls)
    if is_folder and (found := GH_REPO.fullmatch(os.environ.get("GH_REPO", ""))):
        yield found["host"] or os.environ.get("GH_HOST") or "github.com", found["name"]


@dataclass(frozen=True)
class Gh:
    """`gh`, for one repository."""

    folder: Path
    host: str
    name: str
    """`owner/name`."""
    timeout: float = NETWORK_TIMEOUT

    @classmethod
    def for_remote(cls, remote: Remote, timeout: float = NETWORK_TIMEOUT) -> Self:
        """This needs no network."""
        folder, hosts = remote.branch.git.folder, []
        require_gh(folder)
        for written, name in _addresses(remote):
            host = re.sub(r"^(?:ssh|www)\.(?=github\.com$)", "", written.lower())
            # `gh` would offer these tokens to any host, be it a mirror or another forge.
            hidden = () if host == os.environ.get("GH_HOST", "").lower() else ENTERPRISE_TOKENS
            if not _run(folder, ["auth", "token", "--hostname", host], timeout, hidden).exit_code:
                return cls(folder, host, name, timeout)
            hosts.append(host)
        if hosts:
            raise Refused(
                f"`gh` is not logged in to {hosts[0]}, where the remote `{remote.name}` is. "
                f"Run `gh auth login --hostname {hosts[0]}`, or name it in GH_HOST beside a token."
            )
        raise Refused(
            f"The remote `{remote.name}` is not a repository on GitHub. Set `remote` in "
            "leanloop.toml to one that is, or leave out --auto-merge."
        )

    def __str__(self) -> str:
        return f"{self.host}/{self.name}"

    def _call(self, arguments: list[str], tolerated: str | None = None) -> str:
        finished = _run(self.folder, arguments, self.timeout)
        if finished.exit_code and not (tolerated and re.search(tolerated, finished.output)):
            kind = Refused if REFUSALS.search(finished.stderr) else Unreachable
            raise kind(f"`gh {' '.join(arguments[:2])}` failed: {complaint(finished)}")
        return finished.stdout

    def pr(self, *arguments: str, tolerated: str | None = None) -> str:
        """`tolerated` is a pattern for the output of a call that has not really failed."""
        return self._call(["pr", *arguments, "--repo", str(self)], tolerated)

    def api(self, path: str, *arguments: str) -> Any:
        """`path` is empty, or goes on from the repository's own."""
        target = [f"repos/{self.name}{path}", "--hostname", self.host]
        answer = self._call(["api", *target, *arguments])
        try:
            return json.loads(answer)
        except ValueError:
            raise Unreachable(f"{self.host} did not answer in JSON") from None
