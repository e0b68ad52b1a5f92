"""Why an open pull request does not merge."""

from collections.abc import Sequence

from loops.publishing.github import PullRequest

SECONDS_FOR_CHECKS_TO_APPEAR = 600
LONGEST_HOLD = 6 * 3600
NO_REQUIRED_CHECK = (
    "left open: the base branch has no required check, so auto-merge would merge it at once. "
    "Require a check in the repository's settings, or merge it yourself"
)

Checks = Sequence[tuple[str, str]]


def are_green(checks: Checks) -> bool:
    return bool(checks) and all(state in ("pass", "skipping") for _, state in checks)


def obstacles(
    request: PullRequest, checks: Checks, age: float, *, is_guarded: bool
) -> dict[str, str | None]:
    """By cause: a text if it applies, and None if it does not. One that is not known is left out.

    So a check that fails, runs again after a push and fails again is one fault.
    `age` is the time since the push, and `is_guarded` says that the base requires a check.
    """
    found: dict[str, str | None] = {
        "unguarded": None if is_guarded else NO_REQUIRED_CHECK,
        "draft": "a draft. Mark it as ready" if request.is_draft else None,
        "review": "waiting for a person to approve it" if request.needs_review else None,
    }
    has_conflict = request.merge_state == "DIRTY"
    if request.merge_state != "UNKNOWN":
        found["conflict"] = "in conflict with the base. Resolve that" if has_conflict else None
    if failed := [name for name, state in checks if state in ("fail", "cancel")]:
        found["failed"] = f"blocked by a required check that failed: {', '.join(failed)}"
    elif are_green(checks):
        found["failed"] = None
    if checks:
        found["silent"] = None
    elif is_guarded and age >= SECONDS_FOR_CHECKS_TO_APPEAR and not has_conflict:
        found["silent"] = "waiting for required checks that have not started. See if they run on it"
    if checks and age >= LONGEST_HOLD and not any(found.values()):
        found["stuck"] = f"still not merged after {LONGEST_HOLD // 3600} hours. See why on GitHub"
    return found
