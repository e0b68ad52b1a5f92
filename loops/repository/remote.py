"""The remote's copies of the base and the wip branch. Only the latter is pushed, never by force."""

import os
import re
import uuid
from dataclasses import dataclass
from functools import cached_property
from itertools import batched

import tenacity

from loops.repository import lfs
from loops.repository.branch import Branch
from loops.repository.branch_names import push_remote
from plumbing.errors import SetupError
from plumbing.processes import Finished, run, sleep
from plumbing.secrets import redacted

NETWORK_TIMEOUT = 300
CHECK_TIMEOUT = 20
TRIES = 3
MOST_LFS_IDS = 1000
PUSH_OPTIONS = ("--quiet", "--no-follow-tags", "--recurse-submodules=no")
REFUSALS = re.compile(
    r"permission to \S+ denied|permission denied \(|authentication failed|marked as read only"
    r"|could not read (username|password)|repository (\S+ )?not found|returned error: 40[13]",
    re.IGNORECASE,
)


class Unreachable(Exception):
    """The remote or its host refused or did not answer. Work goes on without it."""


class Refused(Unreachable):
    """The host did answer, and will answer the same until a person changes something."""


def complaint(finished: Finished) -> str:
    """The end of a failed command's output. A secret that was cut in two would not be found."""
    return redacted(finished.output)[-500:] or "no answer"


def _owner_and_name(url: str) -> list[str]:
    return re.split("[/:]", url.lower().rstrip("/").removesuffix(".git"))[-2:]


@dataclass(frozen=True)
class Remote:
    """The repository that the wip branch is pushed to."""

    branch: Branch
    chosen: str | None
    """The setting `remote`."""

    @cached_property
    def named(self) -> str | None:
        """The remote that the user has named for pushes, to leanloop or to git."""
        return self.chosen or push_remote(self.branch.git, self.branch.name, self.branch.base)

    @property
    def name(self) -> str:
        return self.named or "origin"

    @property
    def url(self) -> str | None:
        """Where pushes go."""
        return self.branch.git.optional("remote", "get-url", "--push", "--", self.name)

    @cached_property
    def _other_fetch_url(self) -> str | None:
        """Where the user fetches from, if that is not where pushes go."""
        url = self.branch.git.optional("remote", "get-url", "--", self.name)
        return None if url == self.url else url

    @property
    def wip_name(self) -> str:
        return f"{self.name}/{self.branch.name}"

    @property
    def base_name(self) -> str:
        return f"{self.name}/{self.branch.base}"

    def tracking_ref(self, branch: str) -> str:
        """The user's own remote-tracking ref for a branch."""
        fetched = self._other_fetch_url
        is_elsewhere = fetched and _owner_and_name(fetched) != _owner_and_name(self.url or "")
        if is_elsewhere and branch == self.branch.base:
            # The user's ref follows another repository, and says nothing about this one.
            return self.branch.ref("remote-base")
        return f"refs/remotes/{self.name}/{branch}"

    def require(self) -> None:
        if self.url is None:
            raise SetupError(
                f"--push needs the remote `{self.name}`. Add it, or set `remote` in leanloop.toml."
            )

    def _attempt(self, *arguments: str, timeout: float = NETWORK_TIMEOUT) -> str:
        environment = os.environ | {"GIT_TERMINAL_PROMPT": "0", "LC_ALL": "C"}
        command = ["git", "-c", "gc.auto=0", "-c", "maintenance.auto=false", *arguments]
        finished = run(command, self.branch.git.folder, environment, timeout=timeout)
        if finished.exit_code:
            kind = Refused if REFUSALS.search(finished.stderr) else Unreachable
            raise kind(complaint(finished))
        return finished.stdout

    @tenacity.retry(
        retry=tenacity.retry_if_exception_type(Unreachable),
        stop=tenacity.stop_after_attempt(TRIES),
        wait=tenacity.wait_exponential(multiplier=0.5),
        sleep=sleep,
        reraise=True,
    )
    def _git(self, *arguments: str) -> str:
        return self._attempt(*arguments)

    def fetch(self) -> None:
        """Fetches both branches into leanloop's own refs, so that the user's stay as they are."""
        branch = self.branch
        source = (self._other_fetch_url and self.url) or self.name
        heads = {
            "remote-wip": f"refs/heads/{branch.name}",
            "remote-base": f"refs/heads/{branch.base}",
        }
        listed = [
            line.split()
            for line in self._git(
                "ls-remote", "--symref", source, "HEAD", *heads.values()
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
                self._git("fetch", *options, source, f"+{head}:{branch.ref(role)}")

    @property
    def wip(self) -> str | None:
        """The remote's wip branch, as of the last fetch or push."""
        return self.branch.git.commit_of(self.branch.ref("remote-wip"))

    @property
    def base(self) -> str | None:
        """The remote's base, as of the last fetch."""
        return self.branch.git.commit_of(self.branch.ref("remote-base"))

    def push(self, commit: str) -> None:
        # git-lfs has a hook for this, but another tool's hooks may have taken its place.
        contents = lfs.contents_added(self.branch.git, commit, [self.wip, self.base])
        for some in batched(contents, MOST_LFS_IDS, strict=False):
            self._git("lfs", "push", "--object-id", self.name, *some)
        self._git("push", *PUSH_OPTIONS, self.name, f"{commit}:refs/heads/{self.branch.name}")
        self.branch.git("update-ref", self.branch.ref("remote-wip"), commit)

    def rehearse_push(self) -> None:
        """Raises if a push could not begin. It sends nothing, and names a branch that is free."""
        target = f"{self.branch.starting_point()}:refs/heads/{self.branch.name}-{uuid.uuid4().hex}"
        options = [*PUSH_OPTIONS, "--dry-run", "--no-verify"]
        self._attempt("push", *options, self.name, target, timeout=CHECK_TIMEOUT)

    def delete_wip(self, commit: str) -> None:
        """Deletes the remote's wip branch, but only if it is still at `commit`."""
        head = f"refs/heads/{self.branch.name}"
        lease = f"--force-with-lease={head}:{commit}"
        self._git("push", *PUSH_OPTIONS, lease, "--delete", self.name, head)
