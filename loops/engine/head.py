"""The newest commit of the wip branch."""

from lean_engine.snapshot.snapshot import Snapshot
from loops.engine.baselines import Baselines, analysis_after, analysis_of
from loops.objective import Objective
from loops.planning.analysis import Analysis
from loops.repository.branch import Branch


class BranchHead:
    """The commit that the next edit lands on, with its analysis. Only this moves the branch."""

    def __init__(
        self, branch: Branch, objective: Objective, commit: str, analysis: Analysis
    ) -> None:
        self._branch, self._objective = branch, objective
        self._baselines = Baselines(branch.folder)
        self.commit, self.analysis = commit, analysis

    def analysis_after(self, edited: Snapshot) -> Analysis:
        """What the analysis will be if this edit lands."""
        return analysis_after(self.analysis, self._objective, edited)

    def move(self, commit: str, analysis: Analysis, expected: str | None) -> None:
        """Fails if the loop's ref is not at `expected`. A dry run moves only in memory."""
        if not analysis.project.config.dry_run:
            self._baselines.save(commit, analysis)
            self._branch.move(expected, commit)
        self.commit, self.analysis = commit, analysis

    def advance(self, commit: str, analysis: Analysis, parent: str) -> None:
        """Lands an edit."""
        self.move(commit, analysis, parent)
        self._branch.follow()

    def lock_new_results(self) -> None:
        """Reads the policy again, which locks the theorems that a finished task has added."""
        old = self.analysis
        self.analysis = analysis_of(old.project, self._objective, old.snapshot, old.policy.baseline)
