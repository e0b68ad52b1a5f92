"""A worker's edit, from its worktree to a commit on the wip branch."""

import contextlib
import json
from collections.abc import Iterator
from pathlib import Path

from lean_engine.snapshot.comparison import Comparison
from loops.engine import freezing
from loops.engine.cycle_log import CycleLog
from loops.engine.measuring import measure_from
from loops.engine.shared import Shared
from loops.planning.analysis import Analysis
from loops.planning.task import Task, grants_of
from loops.reporting.cycle_records import commit_message, measurements
from loops.repository.merger import Conflict
from plumbing.files import write_atomically
from state_schemas.history import Finding, Outcome

WORKTREE_NOTE = "worktree"


class Candidate:
    """The git tree that a cycle wants to land, and the commit that it was made on."""

    change: Comparison
    """What the gates saw when they last ran."""

    def __init__(self, shared: Shared, log: CycleLog, slot: int, earlier: str | None) -> None:
        """`earlier` is the commit of an earlier cycle's edit, to go on with."""
        self._shared, self._log = shared, log
        self._git, self._head = shared.project.git, shared.head
        self.worktree = shared.checkouts.worktree(f"work-{slot}")
        self.start = self._git("rev-parse", f"{earlier}^") if earlier else self._head.commit
        self.tree = self._git.tree_of(earlier or self.start)
        self._leaks: list[Finding] = []
        self._is_checked_out = False
        self.is_unsaved = False
        """A paid edit exists only in the worktree."""
        if earlier:
            self.keep()

    @property
    def is_empty(self) -> bool:
        return self.tree == self._git.tree_of(self.start)

    @property
    def is_behind(self) -> bool:
        return self.start != self._head.commit

    @contextlib.contextmanager
    def open_to_worker(self, *, is_paid: bool) -> Iterator[None]:
        """However the work ends, what the worker leaves in the worktree is the new tree."""
        if not self._is_checked_out:
            self.worktree.check_out(self.tree)
        if is_paid and not self._is_checked_out:
            self._shared.checkouts.prepare_for_building(
                self.worktree, self._head.analysis.snapshot, self.start
            )
            # After a kill, the next start finds what the worker had done so far.
            note = json.dumps([self.worktree.root.name, self.start])
            write_atomically(self._log.spool_folder / WORKTREE_NOTE, note)
        self._is_checked_out, self.is_unsaved = True, is_paid
        try:
            yield
        finally:
            self.tree, self._leaks = freezing.freeze(
                self.worktree, self._shared.project, self.start
            )
            if is_paid and not self.is_empty:
                self.keep()
            self.is_unsaved = False

    def show_to_evaluator(self) -> Path:
        """Exactly the tree, without what the worker left lying around for a model to read."""
        self.worktree.check_out(self.tree)
        return self.worktree.folder

    def keep(self) -> str:
        return self._log.keep_candidate(self.tree, self.start)

    def gate(self, tasks: list[Task]) -> list[Finding]:
        """Runs the gates on the tree that would be committed, so on top of all that has landed."""
        self._shared.follow_rewrites()
        is_carried_over = not self._git.is_ancestor(self.start, self._head.commit)
        if self.is_behind:
            self._move_to_head()
        findings = self._findings(tasks)
        if findings and is_carried_over:
            # No repair: the worker remembers the lost commits' text, and could write it back.
            raise Conflict(f"It fails the gates on the rewritten branch: {findings[0]}")
        return findings

    def _move_to_head(self) -> None:
        self.tree = self._shared.outside.updater.merger.transplanted(self.keep(), self._head.commit)
        self.start, self._is_checked_out = self._head.commit, False
        measure_from(self._log.row, self._head.analysis)

    def _findings(self, tasks: list[Task]) -> list[Finding]:
        shared, analysis = self._shared, self._head.analysis
        may_decompose = any(task.may_decompose for task in tasks)
        policy = analysis.policy.relaxed(**grants_of(tasks), may_decompose=may_decompose)
        report = shared.checkouts.gates.run(
            analysis.snapshot, self.tree, policy, self._leaks, shared.completion.finished_tasks()
        )
        self.change = report.change
        self._log.row.evidence += report.evidence
        return report.findings

    def land(self, analysis: Analysis, tasks: list[Task]) -> None:
        """Journals the row as it will be, then moves the ref. A kill between them is repairable."""
        branch, row = self._shared.branch, self._log.row
        message = commit_message(row, self.change, self._shared.objective.verb)
        commit = branch.commit_edit(self.tree, self.start, message)
        target = next((name for task in tasks for name in task.declarations), "")
        outcome = {
            "outcome": Outcome.LANDED,
            "commit": commit,
            "violations_after": analysis.violations_by_rule,
            **grants_of(tasks),
        }
        landed = row.model_copy(update=outcome | measurements(row, self.change, target))
        self._shared.history.journal(landed)
        try:
            self._head.advance(commit, analysis, self.start)
        finally:
            if branch.owned_tip == commit:
                self._log.row = landed

    def diff(self) -> str:
        return self._git("diff-tree", "--patch", "--binary", "-M", self.start, self.tree)
