"""Finishes recording the cycles that a kill cut short, and salvages what they had paid for."""

import json

import structlog

from agent_clients.caller import abandoned_usage
from loops.engine import worker_tree
from loops.engine.run import Run
from state_schemas.history import Row


def _salvage_edit(run: Run, row: Row) -> None:
    note = run.spool_folder(row.cycle) / "worktree"
    # Once there is a verdict, the pinned tree is the one that it is about.
    if row.evaluation or not note.exists():
        return
    name, start = json.loads(note.read_text())
    if not run.project.git.commit_of(start):
        return  # A person has purged what the edit was made on.
    worktree = run.tip.worktree(name)
    tree, _ = worker_tree.freeze(worktree, run.project, start)
    if tree != run.project.git.tree_of(start):
        row.candidate = run.branch.commit(tree, [start], f"Candidate of cycle {row.cycle}\n")
        run.branch.pin(f"{run.objective.name}-{row.cycle}", row.candidate)


def _has_landed(run: Run, row: Row) -> bool:
    """Also if a rewrite has since taken its commit off the branch."""
    git = run.project.git
    tip = git.commit_of(f"refs/leanloop/{row.branch}/tip")
    if not (row.commit and tip):
        return False
    return git.is_ancestor(row.commit, tip) or run.tip.fates.of(row.commit) is not None


def recover(run: Run) -> None:
    recorded = {row.cycle for row in run.history.rows}
    for row in run.history.unrecorded():
        if row.cycle in recorded:
            run.history.append(row)
            continue
        structlog.get_logger().info("Recording a cycle that was cut short", cycle=row.cycle)
        if _has_landed(run, row):
            row.candidate = None
        else:
            row = row.as_not_landed()
            _salvage_edit(run, row)
        known_calls = {usage.call for usage in row.usage}
        lost = abandoned_usage(run.spool_folder(row.cycle), run.project.config.settings_of)
        row.usage += [usage for usage in lost if usage.call not in known_calls]
        run.spent += sum(usage.cost_usd or 0 for usage in row.usage)
        run.record(row)
