"""The newest state of the wip branch: its commit, its snapshot and its baseline."""

import contextlib

import structlog

from gates.baseline import Baseline
from lean_engine.snapshot.snapshot import Snapshot
from loops.engine.baselines import Baselines, analysis_after, analysis_of
from loops.engine.gate_runner import GateRunner
from loops.engine.rewrites.carrier import Carrier
from loops.engine.rewrites.restart import plan_restart
from loops.objective import Objective
from loops.planning.analysis import Analysis
from loops.repository.branch import Branch
from loops.repository.commits import abbreviated
from loops.repository.fates import Fates
from loops.repository.losses import Losses
from loops.repository.merger import Merger
from loops.repository.project import Project
from loops.repository.remote import Remote, Unreachable
from loops.repository.sources import Sources
from loops.repository.worktree import Worktree

SET_UP_FILES = ("lean-toolchain", "lake-manifest.json", "lakefile.toml", "lakefile.lean")


class Tip:
    """The commit that the next edit lands on, kept in step with what people do to the branches."""

    def __init__(
        self, project: Project, objective: Objective, branch: Branch, remote: Remote
    ) -> None:
        config = project.config
        self._project, self._objective, self.branch = project, objective, branch
        self.scratch = project.scratch / branch.folder.name
        self._worktrees: dict[str, Worktree] = {}
        self._set_up: list[bytes | None] = []
        self._is_dry_run = config.dry_run
        self._analysis: Analysis | None = None
        self._baselines, self.fates = Baselines(branch.folder), Fates(branch)
        self.merger = Merger(branch, lambda: self.worktree("merge"), is_dry_run=config.dry_run)
        self.losses = Losses(remote, self.fates, is_dry_run=config.dry_run)
        self.sources = Sources(self.losses, uses_remote=config.push and not config.dry_run)
        if self.sources.uses_remote:
            remote.require()
            with contextlib.suppress(Unreachable):  # The publisher reports it.
                self.losses.fetch()
        self.commit = project.require_commit(branch.starting_point())
        self.catch_up()

    @property
    def analysis(self) -> Analysis:
        assert self._analysis
        return self._analysis

    def worktree(self, name: str) -> Worktree:
        if name not in self._worktrees:
            objects = self._project.git_folder / "objects"
            self._worktrees[name] = Worktree(self._project, self.scratch / name, objects)
        return self._worktrees[name]

    def _measure(self, commit: str) -> Snapshot:
        project = self._project
        set_up = [project.git.read(commit, project.prefix + name) for name in SET_UP_FILES]
        if set_up != self._set_up:
            self.gate_runner = GateRunner(
                project, commit, self.scratch, project.git_folder / "objects"
            )
            self._set_up = set_up
        return self.gate_runner.snapshot(commit, f"commit {commit[:8]}")

    def is_rewritten(self) -> bool:
        """Whether a person has taken commits from under the tip."""
        if self._is_dry_run:
            return False
        self.losses.look()
        return self.sources.need_restart(self.commit)

    def catch_up(self) -> None:
        """Merges what people have committed. Only if they took commits away does it start anew."""
        if self._is_dry_run and self._analysis:
            return  # Its tip exists only in memory, so there is nothing to keep in step.
        self.losses.look()
        head, is_restart = self.losses.head, self.sources.need_restart(self.commit)
        commit, analysis = self._restarted() if is_restart else self._merged()
        if analysis is not self._analysis:
            self._move(commit, analysis, self.branch.owned_tip)
        if not self._is_dry_run:
            self.branch.accept(head)
            if is_restart:
                self.losses.note_restart()

    def _merged(self) -> tuple[str, Analysis]:
        commit = self.merger.merged(self.commit, self.sources.usable(), self.branch.ref("tip"))
        if commit != self.commit:
            structlog.get_logger().info("Taking in new commits", commit=commit[:8])
        elif self._analysis:
            return commit, self._analysis
        if self._analysis:
            before, baseline = self._analysis.snapshot, self._analysis.policy.baseline
        elif self.branch.owned_tip and (saved := self._baselines.latest()):
            before, baseline = self._measure(self.commit), saved
        else:
            return commit, self._fresh_analysis(commit)
        snapshot = before if commit == self.commit else self._measure(commit)
        return commit, self._analysis_of(snapshot, baseline.after_outside_change(before, snapshot))

    def _restarted(self) -> tuple[str, Analysis]:
        """No ref moves here, so after a kill the next start does it all again."""
        restart = plan_restart(self._project, self.sources, self.merger, self.fates, self.commit)
        onto = self._project.require_commit(restart.onto)
        structlog.get_logger().warning(
            "The history was rewritten, so the branch starts anew without the lost commits",
            lost=abbreviated(restart.lost) or "none",
            old_tip=self.commit[:8],
            edits_to_carry_over=len(restart.edits),
        )
        analysis, fates = self._fresh_analysis(onto), dict(restart.fates)
        carrier = Carrier(self.merger, self.gate_runner, onto, analysis)
        for edit in restart.edits:
            fates[edit.recorded_as] = carrier.carry(edit)
            if not self._is_dry_run:
                self._baselines.save_spending(carrier.commit, carrier.analysis)
        if not self._is_dry_run:
            self.fates.save(fates)
        reached = carrier.analysis
        return carrier.commit, self._analysis_of(reached.snapshot, reached.policy.baseline)

    def _fresh_analysis(self, commit: str) -> Analysis:
        snapshot = self._measure(commit)
        unmerged = self._project.git.walk([commit], self.losses.bases, "--topo-order")
        return self._analysis_of(snapshot, self._baselines.restored(snapshot, unmerged))

    def _analysis_of(self, snapshot: Snapshot, baseline: Baseline) -> Analysis:
        return analysis_of(self._project, self._objective, snapshot, baseline)

    def analysis_for(self, candidate: Snapshot) -> Analysis:
        return analysis_after(self.analysis, self._objective, candidate)

    def _move(self, commit: str, analysis: Analysis, old: str | None) -> None:
        if not self._is_dry_run:
            self._baselines.save(commit, analysis)
            self.branch.move(old, commit)
        self.commit, self._analysis = commit, analysis

    def advance(self, commit: str, analysis: Analysis, old: str) -> None:
        """To a landed edit."""
        self._move(commit, analysis, old)
        self.branch.follow()

    def relock(self) -> None:
        """After a task is finished, the results that it added are locked."""
        self._analysis = self._analysis_of(self.analysis.snapshot, self.analysis.policy.baseline)
