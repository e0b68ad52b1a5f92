"""Tells which landed edits a revision has."""

from collections.abc import Sequence

from loops.repository.git import Git
from loops.repository.squashes import squashed_heads
from state_schemas.history import Row


class LandedEdits:
    """The edits that a revision has, whether they came by a merge, a squash or a rebase."""

    def __init__(self, git: Git, revision: str, rows: Sequence[Row]) -> None:
        self._git, self._commit = git, git.commit_of(revision)
        self._newest_by_branch = {row.branch: row.commit for row in rows if row.commit}
        self._squashed: dict[str, list[str]] = {}

    def include(self, row: Row) -> bool:
        if not (row.commit and self._commit):
            return False
        if self._git.is_ancestor(row.commit, self._commit):
            return True
        # A squash may have taken in the whole branch, or the branch as it was after this edit.
        ends = (self._newest_by_branch.get(row.branch, row.commit), row.commit)
        heads = (head for end in ends for head in self._squashed_up_to(end))
        return any(self._git.is_ancestor(row.commit, head) for head in heads)

    def _squashed_up_to(self, commit: str) -> list[str]:
        if commit not in self._squashed:
            self._squashed[commit] = squashed_heads(self._git, commit, [self._commit])
        return self._squashed[commit]
