"""Works out where the base used to be, for a wip branch that has no `watched.json`.

That is the case in a fresh clone, and for a branch that an earlier release made.
"""

import shlex
from collections.abc import Callable

from loops.repository.branch import Branch
from loops.repository.commits import abbreviated, log
from plumbing.errors import SetupError


def taken_from(branch: Branch, source: str) -> set[str]:
    """Commits that the branch `source` once had, as leanloop's merges and trailers show."""
    commits = log(branch.git, [branch.starting_point()], [branch.base_commit])
    merged = {commit.parents[1] for commit in commits if commit.merged_source == source}
    return merged | {commit.base[-1] for commit in commits if commit.base[:-1] == [source]}


def require_known_start(
    branch: Branch, bases: list[str | None], lost_within: Callable[[str | None], set[str]]
) -> None:
    """Stops the run if the wip branch starts from commits of unknown origin.

    Below leanloop's first commit lies either the base as it was then, or a person's work on the wip
    branch. If the base lacks those commits and no reflog explains them, only a person can say
    whether they should stay.
    """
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
