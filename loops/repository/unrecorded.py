"""Where the base used to be, for a wip branch that comes with no record of it."""

import shlex
from collections.abc import Callable

from loops.repository.branch import Branch
from loops.repository.commits import abbreviated, log
from plumbing.errors import SetupError


def taken_from(branch: Branch, source: str) -> set[str]:
    """The commits that the branch of that name had, by the loop's own merges and edits."""
    commits = log(branch.git, [branch.starting_point()], [branch.base_commit])
    merged = {commit.parents[1] for commit in commits if commit.merged_source == source}
    return merged | {commit.base[-1] for commit in commits if commit.base[:-1] == [source]}


def require_known_start(
    branch: Branch, bases: list[str | None], lost_within: Callable[[str | None], set[str]]
) -> None:
    """Below the loop's first commit lies the base as it was, or what a person put on the branch."""
    git, tip = branch.git, branch.owned_tip
    start = None
    for commit in log(git, [tip], bases, "--first-parent"):
        if commit.is_leanloops:
            break
        start = commit.id
    if start is None or not branch.base_commit:
        return
    by_hand = [commit for commit, _ in branch.moves_by_hand()]
    if unexplained := set(git.walk([start], [*bases, *by_hand])) - lost_within(tip):
        drop = shlex.join(["git", "rebase", "--onto", branch.base, start[:12], branch.name])
        keep = shlex.join(["git", "rebase", "--force-rebase", branch.base, branch.name])
        raise SetupError(
            f"`{branch.name}` starts from commits that `{branch.base}` does not have "
            f"({abbreviated(unexplained)}), and no reflog says whether they were taken off it. "
            f"If they were, run `{drop}`, or delete `{branch.name}`. If they belong on "
            f"`{branch.name}`, run `{keep}`. Then run leanloop again."
        )
