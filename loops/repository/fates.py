"""Records what became of each landed edit whose commit left the branch in a rewrite."""

from collections.abc import Iterator, Mapping

from pydantic import BaseModel

from loops.repository.branch import Branch
from plumbing.files import read_record, write_atomically
from state_schemas.history import Finding, Row


class Fate(BaseModel):
    """What became of one edit: it was carried over to a new commit, or it was dropped.

    If it has neither a row nor a reason, a person's commit already holds the edit.
    """

    loop: str
    carried: Row | None = None
    """The row of the commit that took its place."""
    why_dropped: str | None = None
    findings: list[Finding] = []


class Fates:
    """The records for one branch, a file for each old commit.

    They are kept with the branch and not in a loop's state folder, since one loop may carry over
    the edits of another.
    """

    def __init__(self, branch: Branch) -> None:
        self._git, self._folder = branch.git, branch.folder / "fates"

    def commits(self) -> set[str]:
        return {path.stem for path in self._folder.glob("*.json")}

    def of(self, commit: str) -> Fate | None:
        return read_record(self._folder / f"{commit}.json", Fate)

    def all(self) -> list[Fate]:
        return [fate for commit in self.commits() if (fate := self.of(commit))]

    def save(self, fates: Mapping[str, Fate]) -> None:
        for commit, fate in fates.items():
            write_atomically(self._folder / f"{commit}.json", fate.model_dump_json())

    def _chain(self, commit: str | None) -> Iterator[tuple[str, Fate]]:
        """The record of a commit, then that of the commit that replaced it, and so on."""
        while commit and (fate := self.of(commit)):
            yield commit, fate
            commit = fate.carried.commit if fate.carried else None

    def successors(self, commit: str) -> list[str | None]:
        return [fate.carried.commit for _, fate in self._chain(commit) if fate.carried]

    def latest(self, commit: str, tip: str) -> Fate | None:
        """The last record of an edit that took effect.

        A record is saved before the tip moves. If the tip still has its commit, the run was killed
        in between, and the record does not count.
        """
        latest = None
        for link, fate in self._chain(commit):
            if self._git.is_ancestor(link, tip):
                break
            latest = fate
        return latest
