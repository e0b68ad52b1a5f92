"""The newest state of the wip branch: its commit, its snapshot and its baseline."""

from dataclasses import replace

import structlog

from gates.baseline import Baseline
from lean_engine.snapshot import Snapshot
from loops.gatehouse import Gatehouse
from loops.inspection import policy_for
from loops.landing.branch import Branch
from loops.landing.remote import Remote
from loops.landing.squashes import find_squash
from loops.objective import Objective
from loops.planning.subject import Subject
from loops.project import Project
from loops.worktree import Worktree
from state_schemas.errors import SetupError
from state_schemas.files import write_atomically

SET_UP_FILES = ("lean-toolchain", "lake-manifest.json", "lakefile.toml", "lakefile.lean")


class Tip:
    def __init__(
        self, project: Project, objective: Objective, branch: Branch, remote: Remote | None
    ) -> None:
        self._remote = remote
        self._project, self._objective, self.branch = project, objective, branch
        self.scratch = project.scratch / branch.folder.name
        self._baseline_file = branch.folder / "baseline.json"
        self._worktrees: dict[str, Worktree] = {}
        self._set_up: list[bytes | None] = []
        self.commit = project.require_commit(branch.starting_point())
        self._baseline: Baseline | None = None
        self._snapshot: Snapshot | None = None
        if branch.head and branch.owned_tip and self._baseline_file.exists():
            self._baseline = Baseline.model_validate_json(self._baseline_file.read_bytes())
            self._snapshot = self._measure(self.commit)
        self.catch_up()

    def worktree(self, name: str) -> Worktree:
        if name not in self._worktrees:
            objects = self._project.git_folder / "objects"
            self._worktrees[name] = Worktree(self._project, self.scratch / name, objects)
        return self._worktrees[name]

    @property
    def merger(self) -> Worktree:
        return self.worktree("merge")

    def _measure(self, commit: str) -> Snapshot:
        project = self._project
        set_up = [project.git.read(commit, project.prefix + name) for name in SET_UP_FILES]
        if set_up != self._set_up:
            self.gatehouse = Gatehouse(
                project, commit, self.scratch, project.git_folder / "objects"
            )
            self._set_up = set_up
        return self.gatehouse.snapshot(commit, f"commit {commit[:8]}")

    def _merged(self, ours: str, theirs: str, name: str) -> str:
        git = self._project.git
        if git.is_ancestor(theirs, ours):
            return ours
        if squash := find_squash(git, ours, theirs):
            # A commit that records the ancestry lets later edits of the same lines merge cleanly.
            head, taken = squash
            bridge = self.branch.commit(
                git.tree_of(taken), [head, taken], f"Record that {name} has {head[:8]}\n"
            )
            git("update-ref", self.branch.ref("merged"), head)
            return self._merged(self._joined(ours, bridge, name), theirs, name)
        return self._joined(ours, theirs, name)

    def _joined(self, ours: str, theirs: str, name: str) -> str:
        if self._project.git.is_ancestor(ours, theirs):
            return theirs
        tree, conflicts = self.merger.merge(ours, theirs)
        if tree is None:
            raise SetupError(
                f"`{name}` has new commits that conflict with the loop's work in "
                f"{', '.join(conflicts)}. Nothing is lost. Check out `{self.branch.name}`, merge "
                f"`{self.branch.ref('tip')}` and `{name}` into it, and run leanloop again."
            )
        return self.branch.commit(tree, [ours, theirs], f"Merge {name} into {self.branch.name}\n")

    def catch_up(self) -> None:
        """Merges what people have committed to the wip branch or the base. Never rebases."""
        branch, commit = self.branch, self.commit
        sources = [(branch.name, branch.head), (branch.base, branch.base_commit)]
        if remote := self._remote:
            sources += [
                (f"{remote.name}/{branch.name}", remote.wip),
                (f"{remote.name}/{branch.base}", remote.base),
            ]
        for name, theirs in sources:
            commit = self._merged(commit, theirs, name) if theirs else commit
        if commit == self.commit and "subject" in vars(self):
            return
        if commit != self.commit:
            structlog.get_logger().info("Taking in new commits", commit=commit[:8])
        is_measured = commit == self.commit and self._snapshot
        snapshot = self._snapshot if self._snapshot and is_measured else self._measure(commit)
        if self._baseline is None or self._snapshot is None:
            baseline = Baseline.of(snapshot)
        else:
            baseline = self._baseline.after_outside_change(self._snapshot, snapshot)
        self.advance(commit, self._subject(snapshot, baseline), self.branch.owned_tip)

    def _subject(self, snapshot: Snapshot, baseline: Baseline) -> Subject:
        policy = replace(policy_for(self._project, self._objective, snapshot), baseline=baseline)
        return Subject(self._project, replace(snapshot, equal_bodies=frozenset()), policy)

    def subject_for(self, candidate: Snapshot) -> Subject:
        admit_new = not self._objective.must_shrink
        return self._subject(
            candidate, self.subject.policy.baseline.following(candidate, admit_new=admit_new)
        )

    def advance(self, commit: str, subject: Subject, old: str | None) -> None:
        baseline = subject.policy.baseline
        if not self._project.config.dry_run:
            write_atomically(self._baseline_file, baseline.model_dump_json())
            self.branch.move(old, commit)
        self.commit, self.subject = commit, subject
        self._snapshot, self._baseline = subject.snapshot, baseline

    def relock(self) -> None:
        """After a task is finished, the results that it added are locked."""
        self.subject = self._subject(self.subject.snapshot, self.subject.policy.baseline)
