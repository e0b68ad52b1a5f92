"""Names the wip branch. Git cannot have a branch `a` and a branch `a/b` in one repository."""

import os
from collections.abc import Collection

from loops.repository.git import Git
from plumbing.errors import SetupError, warn_once
from plumbing.processes import run

PATIENCE = 20
PREFIXES = ("wip/", "leanloop-wip/")
"""The default, and the one for a repository in which that cannot be used."""


def base_in(name: str) -> str | None:
    """The base that a wip branch is named after. None for any other branch."""
    return next((name.removeprefix(p) for p in PREFIXES if name.startswith(p)), None)


def local_branches(git: Git) -> list[str]:
    return git("for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads").split()


def push_remote(git: Git, *branches: str) -> str | None:
    """The remote that git is told to push to, for the first of these branches or for all.

    The one that a branch pulls from does not count: in a fork it is often the original.
    """
    keys = [*(f"branch.{name}.pushRemote" for name in branches), "remote.pushDefault"]
    named = [name for key in keys if (name := git.optional("config", key))]
    # A name such as `no_push`, which is no remote, guards a branch against pushes.
    return next((name for name in named if name in git("remote").split()), None)


def fetched_branches(git: Git, remote: str) -> list[str]:
    """The remote's branches, as of the user's last fetch."""
    folder = f"refs/remotes/{remote}/"
    refs = git("for-each-ref", "--format=%(refname)", folder).split()
    return [ref.removeprefix(folder) for ref in refs]


def current_branches(git: Git, remote: str) -> list[str]:
    """Asks the remote. If it does not answer there are none, and the first push reports that."""
    url = git.optional("remote", "get-url", "--push", "--", remote) or remote
    command = git.command_line("ls-remote", "--heads", "--", url)
    listed = run(command, git.folder, os.environ | {"GIT_TERMINAL_PROMPT": "0"}, timeout=PATIENCE)
    return [line.partition("\trefs/heads/")[2] for line in listed.stdout.splitlines()]


def _obstacle(name: str, branches: Collection[str]) -> str | None:
    related = (b for b in branches if name.startswith(f"{b}/") or b.startswith(f"{name}/"))
    return next(related, None)


def require_possible(name: str, branches: Collection[str]) -> None:
    if obstacle := _obstacle(name, branches):
        raise SetupError(
            f"There is a branch `{obstacle}`, and git cannot have `{name}` beside it. "
            "Rename one of the two, or name another with --branch."
        )


def default_name(base: str, local: Collection[str], remote: Collection[str]) -> str:
    """A branch that exists is continued, even if what was in the default's way is gone."""
    usual, other = (prefix + base for prefix in PREFIXES)
    obstacle = _obstacle(usual, [*local, *remote])
    for branches in (local, remote):
        if usual in branches and not _obstacle(usual, local):
            return usual
        if other in branches:
            break
    else:
        if not obstacle:
            return usual
    why = f"git cannot have `{usual}` beside `{obstacle}`" if obstacle else "it is already in use"
    warn_once(f"The wip branch is `{other}`, since {why}")
    return other
