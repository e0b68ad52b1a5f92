"""For a base that takes in copies of the wip branch's commits, by a squash or a rebase."""

from loops.repository.commits import log
from loops.repository.git import Commits, Git

MOST_REBASED_COMMITS = 100


def spent_commits(git: Git, tip: str, bases: Commits) -> set[str]:
    """The commits below `tip` that a base has as copies. Each pull request would list them again.

    There are none while a person's commit sits on top of them, since leanloop cannot move that.
    """
    bases = list(bases)
    commits = log(git, [tip], bases)
    spent = set(git.walk([commit.parents[0] for commit in commits if commit.is_bridge], bases))
    has_edits = any(commit.is_edit for commit in commits if commit.id in spent)
    is_movable = all(commit.is_leanloops for commit in commits if commit.id not in spent)
    return spent if has_edits and is_movable else set()


def rebasable_part(git: Git, tip: str, base: str, pushed: str | None) -> str:
    """The newest commit up to `tip` that GitHub can rebase and that keeps all that was pushed."""
    for commit in git.walk([tip], [base], "--first-parent"):
        if pushed and not git.is_ancestor(pushed, commit):
            break
        if len(git.walk([commit], [base])) <= MOST_REBASED_COMMITS:
            return commit
    return tip
