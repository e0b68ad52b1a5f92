"""Finishes recording the cycles that a kill cut short, and salvages what they had paid for."""

import structlog

from agent_clients.caller import abandoned_usage
from loops.engine import freezing
from loops.engine.candidate import WORKTREE_NOTE
from loops.engine.cycle_log import CycleLog
from loops.engine.shared import Shared
from plumbing.files import read_replaceable
from state_schemas.history import Row


def _salvage_edit(shared: Shared, log: CycleLog) -> None:
    note, git = log.spool_folder / WORKTREE_NOTE, shared.project.git
    # Once there is a verdict, the tree that was kept is the one that it is about.
    if log.row.evaluation or not (place := read_replaceable(note, tuple[str, str])):
        return
    name, start = place
    if not git.commit_of(start):
        return  # A person has purged what the edit was made on.
    tree, _ = freezing.freeze(shared.checkouts.worktree(name), shared.project, start)
    if tree != git.tree_of(start):
        log.keep_candidate(tree, start)


def _has_landed(shared: Shared, row: Row) -> bool:
    """Also if a rewrite has since taken its commit off the branch."""
    git, fates = shared.project.git, shared.outside.updater.fates
    tip = git.commit_of(f"refs/leanloop/{row.branch}/tip")
    if not (row.commit and tip):
        return False
    return git.is_ancestor(row.commit, tip) or fates.of(row.commit) is not None


def recover(shared: Shared) -> None:
    recorded = {row.cycle for row in shared.history.rows}
    for row in shared.history.unrecorded():
        if row.cycle in recorded:
            shared.history.append(row)  # Only its journal file was left to remove.
            continue
        structlog.get_logger().info("Recording a cycle that was cut short", cycle=row.cycle)
        if _has_landed(shared, row):
            log = CycleLog(shared, row)
            row.candidate = None
        else:
            log = CycleLog(shared, row.as_not_landed())
            _salvage_edit(shared, log)
        known_calls = {usage.call for usage in log.row.usage}
        lost = abandoned_usage(log.spool_folder, shared.project.config.settings_of)
        log.row.usage += [usage for usage in lost if usage.call not in known_calls]
        shared.budget.charge(log.row.usage)
        log.close()
