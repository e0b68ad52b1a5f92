"""What became of each landed edit whose commit left the branch."""

from collections.abc import Iterator, Mapping

from pydantic import BaseModel

from loops.repository.branch import Branch
from plumbing.files import read_record, write_atomically
from state_schemas.history import Finding, Row


class Fate(BaseModel):
    """With neither a row nor a reason, the branch has the edit by way of a person's commit."""

    loop: str
    carried: Row | None = None
    """The row of the commit that took its place."""
    why_dropped: str | None = None
    findings: list[Finding] = []


class Fates:
    """Kept beside the branch, since one loop may carry over the edits of another."""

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
        """An edit can be carried over many times."""
        while commit and (fate := self.of(commit)):
            yield commit, fate
            commit = fate.carried.commit if fate.carried else None

    def successors(self, commit: str) -> list[str | None]:
        return [fate.carried.commit for _, fate in self._chain(commit) if fate.carried]

    def latest(self, commit: str, tip: str) -> Fate | None:
        """A fate is saved before the tip moves, so that of a commit on the tip is void."""
        latest = None
        for link, fate in self._chain(commit):
            if self._git.is_ancestor(link, tip):
                break
            latest = fate
        return latest
