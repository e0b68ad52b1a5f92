"""The newest state of the wip branch: its commit, its snapshot and its baseline."""

import contextlib

import structlog

from gates.baseline import Baseline
from lean_engine.snapshot import Snapshot
from loops.gatehouse import Gatehouse
from loops.landing.baselines import Baselines, subject_after, subject_of
from loops.landing.branch import Branch
from loops.landing.carrier import Carrier
from loops.landing.commits import abbreviated
from loops.landing.fates import Fates
from loops.landing.losses import Losses
from loops.landing.merger import Merger
from loops.landing.remote import Remote, Unreachable
from loops.landing.restart import plan_restart
from loops.landing.sources import Sources
from loops.objective import Objective
from loops.planning.subject import Subject
from loops.project import Project
from loops.worktree import Worktree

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
        self._subject: Subject | None = None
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
    def subject(self) -> Subject:
        assert self._subject
        return self._subject

    def worktree(self, name: str) -> Worktree:
        if name not in self._worktrees:
            objects = self._project.git_folder / "objects"
            self._worktrees[name] = Worktree(self._project, self.scratch / name, objects)
        return self._worktrees[name]

    def _measure(self, commit: str) -> Snapshot:
        project = self._project
        set_up = [project.git.read(commit, project.prefix + name) for name in SET_UP_FILES]
        if set_up != self._set_up:
            self.gatehouse = Gatehouse(
                project, commit, self.scratch, project.git_folder / "objects"
            )
            self._set_up = set_up
        return self.gatehouse.snapshot(commit, f"commit {commit[:8]}")

    def is_rewritten(self) -> bool:
        """Whether a person has taken commits from under the tip."""
        if self._is_dry_run:
            return False
        self.losses.look()
        return self.sources.need_restart(self.commit)

    def catch_up(self) -> None:
        """Merges what people have committed. Only if they took commits away does it start anew."""
        if self._is_dry_run and self._subject:
            return  # Its tip exists only in memory, so there is nothing to keep in step.
        self.losses.look()
        head, is_restart = self.losses.head, self.sources.need_restart(self.commit)
        commit, subject = self._restarted() if is_restart else self._merged()
        if subject is not self._subject:
            self._move(commit, subject, self.branch.owned_tip)
        if not self._is_dry_run:
            self.branch.accept(head)
            if is_restart:
                self.losses.note_restart()

    def _merged(self) -> tuple[str, Subject]:
        commit = self.merger.merged(self.commit, self.sources.usable(), self.branch.ref("tip"))
        if commit != self.commit:
            structlog.get_logger().info("Taking in new commits", commit=commit[:8])
        elif self._subject:
            return commit, self._subject
        if self._subject:
            before, baseline = self._subject.snapshot, self._subject.policy.baseline
        elif self.branch.owned_tip and (saved := self._baselines.latest()):
            before, baseline = self._measure(self.commit), saved
        else:
            return commit, self._fresh_subject(commit)
        snapshot = before if commit == self.commit else self._measure(commit)
        return commit, self._subject_of(snapshot, baseline.after_outside_change(before, snapshot))

    def _restarted(self) -> tuple[str, Subject]:
        """No ref moves here, so after a kill the next start does it all again."""
        restart = plan_restart(self._project, self.sources, self.merger, self.fates, self.commit)
        onto = self._project.require_commit(restart.onto)
        structlog.get_logger().warning(
            "The history was rewritten, so the branch starts anew without the lost commits",
            lost=abbreviated(restart.lost) or "none",
            old_tip=self.commit[:8],
            edits_to_carry_over=len(restart.edits),
        )
        subject, fates = self._fresh_subject(onto), dict(restart.fates)
        carrier = Carrier(self.merger, self.gatehouse, onto, subject)
        for edit in restart.edits:
            fates[edit.recorded_as] = carrier.carry(edit)
            if not self._is_dry_run:
                self._baselines.save_spending(carrier.commit, carrier.subject)
        if not self._is_dry_run:
            self.fates.save(fates)
        reached = carrier.subject
        return carrier.commit, self._subject_of(reached.snapshot, reached.policy.baseline)

    def _fresh_subject(self, commit: str) -> Subject:
        snapshot = self._measure(commit)
        unmerged = self._project.git.walk([commit], self.losses.bases, "--topo-order")
        return self._subject_of(snapshot, self._baselines.restored(snapshot, unmerged))

    def _subject_of(self, snapshot: Snapshot, baseline: Baseline) -> Subject:
        return subject_of(self._project, self._objective, snapshot, baseline)

    def subject_for(self, candidate: Snapshot) -> Subject:
        return subject_after(self.subject, self._objective, candidate)

    def _move(self, commit: str, subject: Subject, old: str | None) -> None:
        if not self._is_dry_run:
            self._baselines.save(commit, subject)
            self.branch.move(old, commit)
        self.commit, self._subject = commit, subject

    def advance(self, commit: str, subject: Subject, old: str) -> None:
        """To a landed edit."""
        self._move(commit, subject, old)
        self.branch.follow()

    def relock(self) -> None:
        """After a task is finished, the results that it added are locked."""
        self._subject = self._subject_of(self.subject.snapshot, self.subject.policy.baseline)
