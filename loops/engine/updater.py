"""Keeps the wip branch in step with the commits that people add or take away."""

import contextlib

import structlog

from gates.baseline import Baseline
from lean_engine.snapshot.snapshot import Snapshot
from loops.engine.baselines import Baselines, analysis_of
from loops.engine.checkouts import Checkouts
from loops.engine.head import BranchHead
from loops.engine.rewrites.carrier import Carrier
from loops.engine.rewrites.restart import plan_restart
from loops.engine.toolchains import pinned_at
from loops.objective import Objective
from loops.planning.analysis import Analysis
from loops.repository.commits import abbreviated
from loops.repository.fates import Fates
from loops.repository.losses import Losses
from loops.repository.merger import Merger
from loops.repository.project import Project
from loops.repository.remote import Remote, Unreachable
from loops.repository.sources import Sources


class BranchUpdater:
    """Merges what people have committed. Only if they took commits away does it start anew."""

    def __init__(
        self, project: Project, objective: Objective, remote: Remote, checkouts: Checkouts
    ) -> None:
        config, branch = project.config, remote.branch
        self._project, self._objective, self._checkouts = project, objective, checkouts
        self._branch, self._remote, self._is_dry_run = branch, remote, config.dry_run
        self._baselines, self.fates = Baselines(branch.folder), Fates(branch)
        self.merger = Merger(branch, lambda: checkouts.worktree("merge"), is_dry_run=config.dry_run)
        self.losses = Losses(remote, self.fates, is_dry_run=config.dry_run)
        self.sources = Sources(self.losses, uses_remote=config.push and not config.dry_run)

    def open(self) -> BranchHead:
        """The head at the start of a run, with all that was committed since the last."""
        if self.sources.uses_remote:
            self._remote.require()
            with contextlib.suppress(Unreachable):  # The publisher reports it.
                self.losses.fetch()
        start = self._project.require_commit(self._branch.starting_point())
        return self._update(start, None)

    def update(self, head: BranchHead) -> None:
        # A dry run's head exists only in memory, so there is nothing to keep in step.
        if not self._is_dry_run:
            self._update(head.commit, head)

    def is_rewritten(self, commit: str) -> bool:
        """Whether a person has taken away commits that this one is built on."""
        if self._is_dry_run:
            return False
        self.losses.look()
        return self.sources.need_restart(commit)

    def _update(self, start: str, head: BranchHead | None) -> BranchHead:
        known = head.analysis if head else None
        self.losses.look()
        seen, is_restart = self.losses.head, self.sources.need_restart(start)
        commit, analysis = self._restarted(start) if is_restart else self._merged(start, known)
        head = head or BranchHead(self._branch, self._objective, start, analysis)
        if analysis is not known:
            head.move(commit, analysis, self._branch.owned_tip)
        if not self._is_dry_run:
            self._branch.accept(seen)
            if is_restart:
                self.losses.note_restart()
        return head

    def _merged(self, start: str, known: Analysis | None) -> tuple[str, Analysis]:
        """`known` is the analysis of `start`, if this run has made one."""
        commit = self.merger.merged(start, self.sources.usable(), self._branch.ref("tip"))
        if commit != start:
            structlog.get_logger().info("Taking in new commits", commit=commit[:8])
        elif known:
            return commit, known
        if pinned_at(self._project, start) != pinned_at(self._project, commit):
            # The earlier Lean may be gone, and its heartbeats say nothing of this one's.
            return commit, self._first_analysis(commit)
        if known:
            before, baseline = known.snapshot, known.policy.baseline
        elif self._branch.owned_tip and (saved := self._baselines.latest()):
            before, baseline = self._checkouts.snapshot(start), saved
        else:
            return commit, self._first_analysis(commit)
        snapshot = before if commit == start else self._checkouts.snapshot(commit)
        return commit, self._analysis_of(snapshot, baseline.after_outside_change(before, snapshot))

    def _restarted(self, start: str) -> tuple[str, Analysis]:
        """No ref moves here, so after a kill the next start does it all again."""
        restart = plan_restart(self._project, self.sources, self.merger, self.fates, start)
        onto = self._project.require_commit(restart.onto)
        merged = self._project.git.commit_of(self._branch.ref("merged"))
        if merged and merged in self.losses.by_branch(start).get(self._remote.wip_name, ()):
            structlog.get_logger().info("The base has the merged edits, so the branch starts anew")
            analysis = self._first_analysis(onto, merged)
        else:
            structlog.get_logger().warning(
                "The history was rewritten, so the branch starts anew without the lost commits",
                lost=abbreviated(restart.lost) or "none",
                old_tip=start[:8],
                edits_to_carry_over=len(restart.edits),
            )
            analysis = self._first_analysis(onto)
        fates = dict(restart.fates)
        carrier = Carrier(self.merger, self._checkouts.gates, onto, analysis)
        for edit in restart.edits:
            fates[edit.recorded_as] = carrier.carry(edit)
            if not self._is_dry_run:
                self._baselines.save_spending(carrier.commit, carrier.analysis)
        if not self._is_dry_run:
            self.fates.save(fates)
        reached = carrier.analysis
        return carrier.commit, self._analysis_of(reached.snapshot, reached.policy.baseline)

    def _first_analysis(self, commit: str, *copied: str) -> Analysis:
        """Of a commit that has no saved heartbeat baseline, and has the changes of `copied`."""
        snapshot = self._checkouts.snapshot(commit)
        unmerged = [*self._project.git.walk([commit], self.losses.bases, "--topo-order"), *copied]
        return self._analysis_of(snapshot, self._baselines.restored(snapshot, unmerged))

    def _analysis_of(self, snapshot: Snapshot, baseline: Baseline) -> Analysis:
        return analysis_of(self._project, self._objective, snapshot, baseline)
