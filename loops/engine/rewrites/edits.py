"""Finds the loop and the row that a landed commit came from."""

from dataclasses import dataclass

from loops.objective import OBJECTIVES, REFACTOR, Objective
from loops.repository.branch import Branch
from loops.repository.commits import Commit
from loops.repository.fates import Fate, Fates
from loops.repository.project import Project
from loops.state.folder import StateFolder
from loops.state.history import History
from state_schemas.history import Row


@dataclass(frozen=True)
class Edit:
    """A commit of leanloop's own, with what is needed to gate it as it was gated first."""

    commit: str
    objective: Objective
    row: Row
    history: History

    @property
    def recorded_as(self) -> str:
        """Its row names another commit if a person has rebased the branch."""
        return self.row.commit or self.commit

    def fate(self, **fields: object) -> Fate:
        return Fate.model_validate({"loop": self.objective.name, **fields})


class Edits:
    """The landings of all loops on one branch."""

    def __init__(self, project: Project, branch: Branch, fates: Fates) -> None:
        self._branch, self._git = branch, branch.git
        self._histories = {name: History(StateFolder(project.folder, name)) for name in OBJECTIVES}
        rows = [
            (loop, row)
            for loop, history in self._histories.items()
            for row in history.unrecorded() + history.rows
        ]
        rows = [(fate.loop, fate.carried) for fate in fates.all() if fate.carried] + rows
        self._landings = {row.commit: (loop, row) for loop, row in rows if row.commit}

    def find(self, commit: Commit) -> Edit | None:
        """None for a person's commit, and for an edit that a person has amended."""
        if commit.cycle is None or not commit.is_edit:
            return None
        landing = self._landings.get(commit.id)
        if landing is None:
            namesakes = [
                (original, (loop, row))
                for original, (loop, row) in reversed(self._landings.items())
                if commit.cycle in (row.cycle, *row.replaces)
                and (row.branch, row.worker) == (self._branch.name, commit.worker)
            ]
            landing = next((one for old, one in namesakes if self._is_copy(commit.id, old)), None)
            if namesakes and landing is None:
                return None
        # With the state folder gone, it gets the gates that all loops share.
        unknown = Row(
            cycle=commit.cycle,
            branch=self._branch.name,
            worker=commit.worker,
            tasks=[commit.subject],
        )
        loop, row = landing or (REFACTOR.name, unknown)
        return Edit(commit.id, OBJECTIVES[loop], row, self._histories[loop])

    def _is_copy(self, commit: str, original: str) -> bool:
        if not self._git.commit_of(original):
            return True  # A filter of all branches has replaced and pruned it.
        patches = [self._git("diff-tree", "--patch", "-U0", each) for each in (commit, original)]
        one, other = (self._git("patch-id", stdin=f"{patch}\n").split()[:1] for patch in patches)
        return one == other
