"""The folders that a run has in the scratch folder."""

from pathlib import Path

from lean_engine.build.dependencies import MANIFEST
from lean_engine.snapshot.snapshot import Snapshot
from lean_engine.snapshot.targets import LAKEFILES
from loops.engine.gate_runner import GateRunner
from loops.engine.toolchains import pinned_at, tested_toolchain
from loops.repository.project import Project
from loops.repository.worktree import Worktree
from plumbing.folders import mirror, remove_links

SET_UP_FILES = (MANIFEST, *LAKEFILES)


class Checkouts:
    """The gates' worktree, and one more for each worker and other purpose."""

    gates: GateRunner
    """Set by the first `snapshot`, and again when the toolchain or the dependencies change."""

    def __init__(self, project: Project, folder: Path) -> None:
        self._project, self.folder = project, folder
        self._worktrees: dict[str, Worktree] = {}
        self._set_up: list[str | bytes | None] = []

    def worktree(self, name: str) -> Worktree:
        if name not in self._worktrees:
            self._worktrees[name] = Worktree(
                self._project, self.folder / name, self._project.objects
            )
        return self._worktrees[name]

    def snapshot(self, commit: str) -> Snapshot:
        project = self._project
        files = [project.git.read(commit, project.prefix + name) for name in SET_UP_FILES]
        set_up = [pinned_at(project, commit), *files]
        if set_up != self._set_up:
            toolchain = tested_toolchain(project, commit)
            self.gates = GateRunner(project, toolchain, commit, self.folder, project.objects)
            self._set_up = set_up
        remedy = "leanloop works from commits, so commit a fix for these errors"
        return self.gates.snapshot(commit, f"commit {commit[:8]}", remedy)

    def for_reading(self, commit: str) -> Path:
        """A checkout for a model that only reads, so that it never sees the user's own folder."""
        worktree = self.worktree("read")
        worktree.check_out(commit)
        return worktree.folder

    def prepare_for_building(self, worktree: Worktree, snapshot: Snapshot, commit: str) -> None:
        """Lets a program build and use git in a worktree.

        It gets a copy of the snapshot's build output, the dependencies, and its own repository.
        """
        self.gates.build(snapshot)
        workspace = self.gates.workspace
        remove_links(worktree.folder / ".lake")
        mirror(workspace.lake.folder / ".lake" / "build", worktree.folder / ".lake" / "build")
        workspace.dependencies.lend_to(worktree.folder)
        worktree.add_own_repository(commit)
