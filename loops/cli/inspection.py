"""`check` and `audit`: the working tree is frozen and examined, and left as it is."""

import contextlib
import fcntl
from collections.abc import Iterator, Sequence
from dataclasses import replace

from lean_engine.build.other_targets import announce
from lean_engine.snapshot.unbuilt import UnbuiltFile, unbuilt_files
from loops.engine.gate_runner import GateRunner
from loops.engine.toolchains import tested_toolchain
from loops.objective import COMPRESS, Objective
from loops.planning.analysis import Analysis
from loops.repository.project import Project
from loops.repository.tracked import Tracked
from loops.repository.uncommitted import checkout_as_tree
from plumbing.scratch import explaining_scratch_faults
from state_schemas.history import Finding


@contextlib.contextmanager
def working_tree(
    project: Project, commit: str, name: str = "check"
) -> Iterator[tuple[GateRunner, str]]:
    """The gates, in the scratch folder of that name, and the checkout as a tree."""
    toolchain, folder = tested_toolchain(project, commit), project.scratch / name
    folder.mkdir(parents=True, exist_ok=True)
    with explaining_scratch_faults(folder), (folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        objects = folder / "objects"
        tree = checkout_as_tree(project, objects)
        yield GateRunner(project, toolchain, commit, folder, objects), tree


def check(
    project: Project,
    base: str,
    objective: Objective,
    may_change: Sequence[str] = (),
    waive: Sequence[str] = (),
    may_reword: Sequence[str] = (),
) -> list[Finding]:
    with working_tree(project, base) as (gate_runner, tree):
        remedy = "Give --base a revision without these errors"
        before = gate_runner.snapshot(base, f"the base, {base[:8]}", remedy)
        announce(gate_runner.other_targets(before))
        policy = objective.policy(project, before)
        policy = policy.relaxed(may_change, waive, may_reword=may_reword)
        return gate_runner.run(before, tree, policy).findings


def current_analysis(project: Project) -> Analysis:
    with working_tree(project, project.require_commit("HEAD")) as (gate_runner, tree):
        snapshot = gate_runner.snapshot(tree, "the working tree")
    # What is not committed is in the objects of that worktree alone.
    project = replace(project, git=gate_runner.worktree.git)
    return Analysis(project, snapshot, COMPRESS.policy(project, snapshot))


def files_without_a_target(project: Project) -> list[UnbuiltFile]:
    """In the working tree, going by the lakefile and the imports. Nothing is built."""
    with working_tree(project, project.require_commit("HEAD")) as (gate_runner, tree):
        snapshot = gate_runner.unbuilt_snapshot(tree)
    texts = Tracked(replace(project, git=gate_runner.worktree.git), snapshot).other_sources
    targets = project.config.targets or snapshot.targets.default
    named = [target.removeprefix("+").partition(":")[0] for target in targets]
    return [file for file in unbuilt_files(snapshot, texts, named) if not file.target]
