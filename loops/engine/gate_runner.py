"""The worktree in which trees are built, measured and gated. No worker writes to it."""

import shutil
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import structlog

from gates import run_gates
from gates.finished_tasks import FinishedTask
from gates.policy import Policy
from gates.scope import changed_paths, is_safe_to_build, tampering_findings
from lean_engine.build.dependencies import MANIFEST, Dependencies
from lean_engine.build.lake import LONGEST_BUILD, Lake
from lean_engine.build.other_targets import OtherTargets, without_imports_of
from lean_engine.build.workspace import Workspace
from lean_engine.snapshot.comparison import Comparison
from lean_engine.snapshot.snapshot import Snapshot
from lean_engine.toolchain import Toolchain
from loops.repository.project import Project
from loops.repository.worktree import Worktree
from plumbing.errors import SetupError
from state_schemas.history import Evidence, Finding

# A candidate that hangs must cost only itself. Lean does thousands of heartbeats a second.
SHORTEST_PATIENCE = 900
SLOWEST_HEARTBEAT_RATE = 200
# A build that fails with less than this free is not held against the candidate.
FULL_DISK_BYTES = 64 * 2**20


@dataclass(frozen=True)
class GateReport:
    """What an edit changed, why the gates reject it if they do, and the result of each gate."""

    change: Comparison
    findings: list[Finding]
    evidence: list[Evidence]


class GateRunner:
    """Builds a git tree, takes its snapshot, and hands that to the gates."""

    def __init__(
        self, project: Project, toolchain: Toolchain, commit: str, folder: Path, objects: Path
    ) -> None:
        """The dependencies are those of `commit`."""
        self._project = project
        self.worktree = Worktree(project, folder / "gate", objects)
        lake = Lake(toolchain, self.worktree.folder, project.config.targets, project.jobs)
        manifest = project.read_typed(MANIFEST, commit) or project.read_typed(MANIFEST)
        files = project.git.files(commit, project.prefix)
        dependencies = Dependencies(project.folder, manifest, files, folder / "dependencies")
        self.workspace = Workspace(
            lake, dependencies, project.config, project.scratch / "snapshots", project.jobs
        )
        self._built: str | None = None
        self._tampered: list[str] = []

    def _bare(self, tree: str) -> Snapshot:
        files = self.worktree.git.files(tree, self._project.prefix)
        return Snapshot(tree, files, self.worktree.fingerprint(tree))

    def _snapshot(self, bare: Snapshot) -> Snapshot:
        def check_out() -> None:
            self._built = None
            self.worktree.check_out(bare.tree)
            self._built = bare.tree

        snapshot = self.workspace.snapshot(bare, check_out)
        if snapshot.errors and shutil.disk_usage(self.worktree.root).free < FULL_DISK_BYTES:
            raise SetupError(f"The disk of {self.worktree.root} is full. Free some, and run again.")
        # Lean runs the project's code, which can rewrite the sources that are being judged.
        if self._built == bare.tree and (rewritten := self.worktree.modified()):
            self._discard_output()
            return replace(snapshot, tampered=rewritten)
        return snapshot

    def _discard_output(self) -> None:
        self.workspace.forget()
        shutil.rmtree(self.worktree.folder / ".lake" / "build", ignore_errors=True)
        self._built = None

    def snapshot(self, commit: str, name: str, remedy: str = "Fix these errors") -> Snapshot:
        """Of a commit or tree that has to build."""
        snapshot = self._snapshot(self._bare(self.worktree.git.tree_of(commit)))
        if snapshot.errors:
            errors = [
                Finding(gate="compile", message=e.text, file=e.file, line=e.line)
                for e in snapshot.errors
            ]
            listed = "\n".join(map(str, errors[:10]))
            raise SetupError(f"The project does not build at {name}. {remedy}:\n{listed}")
        if not snapshot.modules:
            raise SetupError(
                "`lake build` builds no module of this project. Give the lakefile a default "
                "target, or name `targets` in leanloop.toml."
            )
        return snapshot

    def unbuilt_snapshot(self, tree: str) -> Snapshot:
        """The files and the targets of a tree, which takes no build."""
        self._built = None
        self.worktree.check_out(tree)
        return replace(self._bare(tree), targets=self.workspace.lake.targets())

    def build(self, snapshot: Snapshot) -> None:
        """Makes the build output that of a tree which is known to build."""
        if self._built != snapshot.tree:
            structlog.get_logger().info("Building", tree=snapshot.tree[:8])
            self.worktree.check_out(snapshot.tree)
            _, errors = self.workspace.build(snapshot.files)
            if errors:
                raise SetupError(f"A tree that built before no longer does: {errors[0].text}")
            self._built = snapshot.tree

    def tampering(self, tree: str) -> tuple[list[Finding], list[Evidence]]:
        """The one check that is left for a worker whose own tree is unchanged."""
        findings = list(tampering_findings(self.look_for_tampering()))
        failed = Evidence(check="scope", tier="mechanical", tree=tree, passed=False)
        return findings, [failed] if findings else []

    def look_for_tampering(self) -> list[str]:
        """One pass over the files of the dependencies. Each run of the gates makes one."""
        self._tampered = self._tampered or self.workspace.dependencies.changed_files()
        return self._tampered

    def require_untampered(self) -> None:
        """Stops the run if a look found a dependency modified, as no build can then be trusted."""
        if changed := self._tampered:
            self.workspace.dependencies.discard_copies()
            raise SetupError(
                f"A dependency was modified during the run: {changed[0]}. If you did not do that, "
                "a worker did: restore it and rebuild it from clean. Then run leanloop again."
            )

    def other_targets(self, snapshot: Snapshot) -> OtherTargets:
        """Of a tree that is known to build."""
        return self.workspace.other_targets(snapshot, lambda: self.build(snapshot))

    def _with_only_imports_changed(
        self, before: Snapshot, after: Snapshot, others: OtherTargets
    ) -> frozenset[str]:
        def rest(snapshot: Snapshot, path: str) -> str:
            source = self.worktree.git.read(snapshot.tree, self._project.prefix + path)
            return without_imports_of(snapshot, source or b"")

        changed = set(changed_paths(before, after)).intersection(
            others.compiled.values(), after.files
        )
        return frozenset(path for path in changed if rest(before, path) == rest(after, path))

    def _examine(self, before: Snapshot, bare: Snapshot, policy: Policy) -> Snapshot:
        workspace, others = self.workspace, self.other_targets(before)
        workspace.lake.timeout = (
            policy.config.build_timeout
            or SHORTEST_PATIENCE + before.heartbeats / SLOWEST_HEARTBEAT_RATE
        )
        try:
            built = self._snapshot(bare)
            if not built.built:
                return built
            after = workspace.with_equal_bodies(before, built, lambda: self.build(built))
            after = replace(
                after, only_imports_changed=self._with_only_imports_changed(before, after, others)
            )
            return workspace.with_errors_elsewhere(others, after, lambda: self.build(built))
        finally:
            workspace.lake.timeout = LONGEST_BUILD

    def run(
        self,
        before: Snapshot,
        tree: str,
        policy: Policy,
        leaks: Sequence[Finding] = (),
        finished: Iterable[FinishedTask] = (),
    ) -> GateReport:
        """`leaks` are the credentials that were blotted out when the tree was made."""
        # There is one look at the dependencies. An agent's code could change them as it is built.
        looks_last, after = policy.config.has_agent, self._bare(tree)
        if not looks_last:
            after = replace(after, tampered=self.look_for_tampering())
        if is_safe_to_build(before, after, policy.config):
            after = self._examine(before, after, policy)
        if looks_last and (tampered := self.look_for_tampering()):
            self._discard_output()
            after = replace(after, tampered=tampered)
        change = Comparison(before, after)
        results = run_gates(change, policy, leaks, finished)
        return GateReport(
            change,
            list(dict.fromkeys(f for findings in results.values() for f in findings or ())),
            [
                Evidence(check=gate, tier="mechanical", tree=tree, passed=findings == [])
                for gate, findings in results.items()
            ],
        )
