"""What would keep a run from pushing or merging, found before it starts. It changes nothing."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from loops.publishing.gh import Gh
from loops.publishing.github import GitHub
from loops.publishing.obstacles import NO_REQUIRED_CHECK
from loops.repository.branch import choose_branch
from loops.repository.project import Project
from loops.repository.remote import CHECK_TIMEOUT, Refused, Remote, Unreachable
from plumbing.errors import SetupError

METHOD_SETTINGS = {
    "merge": "allow_merge_commit",
    "squash": "allow_squash_merge",
    "rebase": "allow_rebase_merge",
}
OWN_FORK = "To work in a fork, set `remote` in leanloop.toml to the fork's remote."


@dataclass(frozen=True)
class Fault:
    """A cause and its remedy."""

    text: str
    is_certain: bool = True
    """False if it may pass by itself, or if a person can still merge. A run then goes ahead."""


def publishing_checks(project: Project) -> Iterator[tuple[str, list[Fault]]]:
    """Each check that the settings call for, with its faults."""
    config = project.config
    if not (config.push or config.auto_merge):
        return
    try:
        remote = Remote(choose_branch(project), config.remote)
        remote.require()
        yield f"pushing to `{remote.name}`", _push_faults(remote)
    except SetupError as error:
        yield "pushing", [Fault(str(error))]
        return
    if not config.auto_merge:
        return
    try:
        gh = Gh.for_remote(remote, CHECK_TIMEOUT)
    except Refused as error:
        yield "gh's version and login", [Fault(str(error))]
        return
    yield "gh's version and login", []
    faults = [] if config.push else [Fault("--auto-merge needs --push. Give both.")]
    try:
        faults.extend(_merge_faults(GitHub(gh, remote.branch), remote, config.merge_method))
    except Refused as error:
        faults.append(Fault(f"{error}\nCheck the remote's address, and `gh auth status`."))
    except Unreachable as error:
        faults.append(Fault(f"The settings of {gh} are not checked: {error}", is_certain=False))
    yield f"auto-merge in {gh}", faults


def _push_faults(remote: Remote) -> list[Fault]:
    try:
        remote.rehearse_push()
    except Refused as error:
        return [Fault(f"`{remote.name}` refuses pushes: {error}\nCheck your login. {OWN_FORK}")]
    except Unreachable as error:
        return [Fault(f"`{remote.name}` cannot be reached: {error}", is_certain=False)]
    return []


def _merge_faults(github: GitHub, remote: Remote, method: str) -> Iterator[Fault]:
    """GitHub shows some settings only to some logins. One that is not shown is no fault."""
    gh, base = github.gh, github.branch.base
    settings = gh.api("")
    rights = settings.get("permissions", {})
    if settings.get("archived"):
        yield Fault(f"{gh} is archived. {OWN_FORK}")
    # For an app's token all rights are shown as false, even that to read.
    elif rights.get("push") is False and rights.get("pull") is not False:
        yield Fault(f"`gh` is logged in without write permission for {gh}. {OWN_FORK}")
    elif fork := _tracked_fork(remote, gh):
        yield Fault(
            f"`{base}` follows `{fork}`, which is a fork of `{remote.name}`. Say in which of the "
            "two to merge: set `remote` in leanloop.toml."
        )
    if settings.get("allow_auto_merge") is False:
        yield Fault(f'{gh} does not allow auto-merge. Turn on "Allow auto-merge" in its settings.')
    try:
        requires_checks = github.base_requires_checks()
    except Refused:
        yield Fault(f"{gh} has no branch `{base}`. Push it, or name another with --base.")
        return
    rules = github.base_rules()
    if method not in (allowed := _allowed_methods(settings, rules)):
        yield Fault(
            f'{gh} does not allow `merge_method = "{method}"` on `{base}`. Change its settings, '
            f"or choose from these in leanloop.toml: {', '.join(allowed) or 'none'}."
        )
    if not requires_checks:
        yield Fault(f"A pull request would be {NO_REQUIRED_CHECK}.", is_certain=False)
    if any(rule.get("parameters", {}).get("required_approving_review_count") for rule in rules):
        yield Fault(f"`{base}` requires a review, so each merge waits for one.", is_certain=False)
    if any(rule["type"] == "required_signatures" for rule in rules):
        yield Fault(f"`{base}` requires signed commits, and leanloop's are not.", is_certain=False)


def _allowed_methods(settings: Any, rules: list[Any]) -> list[str]:
    allowed = [name for name, key in METHOD_SETTINGS.items() if settings.get(key) is not False]
    for rule in rules:
        named = rule.get("parameters", {}).get("allowed_merge_methods") or allowed
        if rule["type"] == "required_linear_history":
            named = ["squash", "rebase"]
        allowed = [name for name in allowed if name in named]
    return allowed


def _tracked_fork(remote: Remote, gh: Gh) -> str | None:
    """The remote that the base follows, if nothing chose `origin` and that one is a fork of it."""
    branch = remote.branch
    tracked = branch.git.optional("config", f"branch.{branch.base}.remote")
    if remote.named or tracked in (None, remote.name):
        return None
    with contextlib.suppress(Refused):
        parent = Gh.for_remote(Remote(branch, tracked), CHECK_TIMEOUT).api("").get("parent")
        if parent and parent["full_name"].lower() == gh.name.lower():
            return tracked
    return None
