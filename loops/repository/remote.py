"""The remote's copies of the base and the wip branch. Only the latter is pushed, never by force."""

import os
from dataclasses import dataclass

import tenacity

from loops.repository.branch import Branch
from plumbing.errors import SetupError
from plumbing.processes import run, sleep
from plumbing.secrets import redacted

NETWORK_TIMEOUT = 300
TRIES = 3


class Unreachable(Exception):
    """The remote or its host refused or did not answer. Work goes on without it."""


@dataclass(frozen=True)
class Remote:
    """The git remote that the wip branch is pushed to."""

    branch: Branch
    name: str

    @property
    def url(self) -> str | None:
        return self.branch.git.optional("remote", "get-url", "--", self.name)

    @property
    def wip_name(self) -> str:
        return f"{self.name}/{self.branch.name}"

    @property
    def base_name(self) -> str:
        return f"{self.name}/{self.branch.base}"

    def tracking_ref(self, branch: str) -> str:
        """The user's own remote-tracking ref for a branch."""
        return f"refs/remotes/{self.name}/{branch}"

    def require(self) -> None:
        if self.url is None:
            raise SetupError(
                f"--push needs the remote `{self.name}`. Add it, or set `remote` in leanloop.toml."
            )

    @tenacity.retry(
        retry=tenacity.retry_if_exception_type(Unreachable),
        stop=tenacity.stop_after_attempt(TRIES),
        wait=tenacity.wait_exponential(multiplier=0.5),
        sleep=sleep,
        reraise=True,
    )
    def _git(self, *arguments: str) -> str:
        environment = os.environ | {"GIT_TERMINAL_PROMPT": "0"}
        command = ["git", "-c", "gc.auto=0", "-c", "maintenance.auto=false", *arguments]
        finished = run(command, self.branch.git.folder, environment, timeout=NETWORK_TIMEOUT)
        if finished.exit_code:
            raise Unreachable(redacted(finished.output[-500:]) or "no answer")
        return finished.stdout

    def fetch(self) -> None:
        """Fetches both branches into leanloop's own refs, so that the user's stay as they are."""
        branch = self.branch
        heads = {
            "remote-wip": f"refs/heads/{branch.name}",
            "remote-base": f"refs/heads/{branch.base}",
        }
        listed = [
            line.split()
            for line in self._git(
                "ls-remote", "--symref", self.name, "HEAD", *heads.values()
            ).splitlines()
        ]
        if ["ref:", heads["remote-wip"], "HEAD"] in listed:
            raise SetupError(
                f"`{branch.name}` is the remote's default branch. Name another with --branch."
            )
        commits = {words[-1]: words[0] for words in listed}
        for role, head in heads.items():
            if head not in commits:
                branch.git.attempt("update-ref", "-d", branch.ref(role))
            elif commits[head] != branch.git.commit_of(branch.ref(role)):
                options = [
                    "--quiet",
                    "--no-tags",
                    "--no-write-fetch-head",
                    "--no-recurse-submodules",
                    "--refmap=",
                ]
                self._git("fetch", *options, self.name, f"+{head}:{branch.ref(role)}")

    @property
    def wip(self) -> str | None:
        """The remote's wip branch, as of the last fetch or push."""
        return self.branch.git.commit_of(self.branch.ref("remote-wip"))

    @property
    def base(self) -> str | None:
        """The remote's base, as of the last fetch."""
        return self.branch.git.commit_of(self.branch.ref("remote-base"))

    def push(self, commit: str) -> None:
        options = ["--quiet", "--no-follow-tags", "--recurse-submodules=no"]
        self._git("push", *options, self.name, f"{commit}:refs/heads/{self.branch.name}")
        self.branch.git("update-ref", self.branch.ref("remote-wip"), commit)
