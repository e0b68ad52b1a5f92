"""Finds where the wip branch was merged by a squash or a rebase, of which git keeps no record."""

import os
import tempfile
from pathlib import Path

from loops.repository.git import Commits, Git

MOST_COMMITS = 40


def _contains(index: Git, patch: str) -> bool:
    """A tree has the changes of a patch if the patch can be undone in it."""
    status, _, _ = index.attempt("apply", "--cached", "--check", "--reverse", stdin=patch)
    return status == 0


def find_squash(git: Git, wip: str, base: str) -> tuple[str, str] | None:
    """The newest wip commit whose changes the base has, and the first base commit that has them."""
    fork = git.optional("merge-base", wip, base)
    if fork is None:
        return None
    touched = set(git.paths("diff-tree", "-r", "--name-only", fork, wip))
    theirs = [
        commit
        for commit in git("rev-list", "--first-parent", "--reverse", f"{wip}..{base}").split()
        if touched.intersection(git.paths("diff-tree", "-r", "--name-only", f"{commit}^", commit))
    ][: 5 * MOST_COMMITS]
    ours = git(
        "rev-list", "--first-parent", f"--max-count={MOST_COMMITS}", f"{base}..{wip}"
    ).split()
    with tempfile.TemporaryDirectory() as folder:
        indexes = {
            commit: git.with_environment(GIT_INDEX_FILE=Path(folder, commit)) for commit in theirs
        }
        for commit, index in indexes.items():
            index("read-tree", commit)
        for head in ours if theirs else ():
            start = git("merge-base", head, base)
            patch = os.fsdecode(git.attempt("diff-tree", "--patch", "--binary", start, head)[1])
            for commit, index in indexes.items():
                if patch and _contains(index, patch):
                    return head, commit
    return None


def squashed_heads(git: Git, wip: str, bases: Commits) -> list[str]:
    """For each of `bases` that has squashed a part of `wip`, the newest commit of that part."""
    return [squash[0] for base in set(bases) if base and (squash := find_squash(git, wip, base))]
