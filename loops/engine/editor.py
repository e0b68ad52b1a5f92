"""Runs one operation on a tree, in two scratch checkouts: the tree as it is, and a trial copy."""

import posixpath
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from gates.baseline import Baseline
from gates.policy import Policy
from lean_engine.build.built_tree import BuiltTree
from lean_engine.build.seeding import seed_build
from lean_engine.build.workspace import Workspace
from lean_engine.passes.change_sets import ChangeSet
from lean_engine.passes.operations.project_bench import ProjectBench
from lean_engine.passes.operations.table import perform
from lean_engine.passes.operations.trial import Trial
from lean_engine.snapshot.module import Constant
from lean_engine.snapshot.snapshot import Snapshot
from loops.engine.gate_runner import GateRunner
from loops.repository.project import Project
from loops.repository.worktree import Worktree


@dataclass(frozen=True)
class Edit:
    """A change that Lean has accepted."""

    change: ChangeSet
    diff: str
    """As `git apply` takes it."""


class Editor:
    """It reads the user's build output, and writes only to the scratch folder."""

    def __init__(self, project: Project, gates: GateRunner, tree: str) -> None:
        self._project, self._tree, self._original = project, tree, gates.worktree
        self._copy = gates.worktree.sibling("trial")
        bare = gates.unbuilt_snapshot(tree)
        for package in (".", *gates.workspace.dependencies.tracked_folders):
            seed_build(project.folder / package, self._original.folder / package)
        self._built = BuiltTree(gates.workspace, bare)

    @property
    def folder(self) -> Path:
        """Has the files that the edits were made for."""
        return self._original.folder

    def edit(self, words: Sequence[str]) -> Edit:
        """Raises `Refused`."""
        trial, has_roots = Trial(self._built, self._fresh_copy), bool(self._project.config.roots)
        with ProjectBench(self._built, trial, self._locked, has_roots=has_roots) as bench:
            change = perform(bench, words)
        trees = [self._tree_of(worktree, change) for worktree in (self._original, self._copy)]
        return Edit(change, self._copy.git("diff-tree", "--patch", "--find-renames", *trees))

    def _locked(self, snapshot: Snapshot) -> list[Constant]:
        return Policy(self._project.config, Baseline(entries=[])).locked(snapshot)

    def _fresh_copy(self) -> Workspace:
        self._copy.check_out(self._tree)
        return self._built.workspace.copy_in(self._copy.folder)

    def _tree_of(self, worktree: Worktree, change: ChangeSet) -> str:
        with worktree.git.with_index_of(self._tree) as git:
            git.stage(posixpath.normpath(self._project.prefix + path) for path in change.paths)
            return git("write-tree", "--missing-ok")
