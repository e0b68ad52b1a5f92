"""A worker's edit, from its worktree to a commit on the wip branch."""

import contextlib
import json
from collections.abc import Iterator
from pathlib import Path

from lean_engine.snapshot.comparison import Comparison
from loops.engine import worker_tree
from loops.engine.ledger import Ledger
from loops.engine.measuring import measure_from
from loops.planning.analysis import Analysis
from loops.planning.task import Task, grants_of
from loops.reporting.cycle_records import commit_message, measurements
from loops.repository.merger import Conflict
from plumbing.files import write_atomically
from state_schemas.history import Finding, Outcome


class Candidate:
    def __init__(self, ledger: Ledger, slot: int, pinned: str | None) -> None:
        """`pinned` is the commit of an earlier cycle's edit, to go on with."""
        self._ledger, self._run = ledger, ledger.run
        self._git = ledger.run.project.git
        self.worktree = ledger.run.tip.worktree(f"work-{slot}")
        self.start = self._git("rev-parse", f"{pinned}^") if pinned else ledger.run.tip.commit
        self.tree = self._git.tree_of(pinned or self.start)
        self._leaks: list[Finding] = []
        self._is_checked_out = self.is_unsaved = False
        if pinned:
            self.pin()

    @property
    def is_empty(self) -> bool:
        return self.tree == self._git.tree_of(self.start)

    @property
    def is_behind(self) -> bool:
        return self.start != self._run.tip.commit

    @contextlib.contextmanager
    def open_to_worker(self, *, is_paid: bool) -> Iterator[None]:
        """However the worker's turn ends, what it leaves in the worktree is the new tree."""
        tip, notes = self._run.tip, self._ledger.spool_folder
        if not self._is_checked_out:
            self.worktree.check_out(self.tree)
        if is_paid and not self._is_checked_out:
            worker_tree.equip(self.worktree, tip, tip.analysis.snapshot, self.start)
            # After a kill, the next start finds what the worker had done so far.
            write_atomically(notes / "worktree", json.dumps([self.worktree.root.name, self.start]))
        self._is_checked_out, self.is_unsaved = True, is_paid
        try:
            yield
        finally:
            self.tree, self._leaks = worker_tree.freeze(
                self.worktree, self._run.project, self.start
            )
            if is_paid and not self.is_empty:
                self.pin()
            self.is_unsaved = False

    def show_to_evaluator(self) -> Path:
        """Exactly the tree, without what the worker left lying around for a model to read."""
        self.worktree.check_out(self.tree)
        return self.worktree.folder

    def pin(self) -> str:
        """Keeps the edit safe from a kill, git's garbage collection and a lost scratch."""
        row = self._ledger.row
        row.candidate = self._run.branch.commit(
            self.tree, [self.start], f"Candidate of cycle {row.cycle}\n"
        )
        self._run.branch.pin(f"{self._run.objective.name}-{row.cycle}", row.candidate)
        self._ledger.save()
        return row.candidate

    def _move_to_tip(self) -> None:
        tip = self._run.tip
        self.tree = tip.merger.transplanted(self.pin(), tip.commit)
        self.start, self._is_checked_out = tip.commit, False
        measure_from(self._ledger.row, tip.analysis)

    def gate(self, tasks: list[Task]) -> list[Finding]:
        """Always on the tree that would be committed."""
        self._run.follow_rewrites()
        is_carried_over = not self._git.is_ancestor(self.start, self._run.tip.commit)
        if self.is_behind:
            self._move_to_tip()
        findings = self._findings(tasks)
        if findings and is_carried_over:
            # No repair: the worker remembers the lost commits' text, and could write it back.
            raise Conflict(f"It fails the gates on the rewritten branch: {findings[0]}")
        return findings

    def _findings(self, tasks: list[Task]) -> list[Finding]:
        run, analysis = self._run, self._run.tip.analysis
        may_decompose = any(task.may_decompose for task in tasks)
        policy = analysis.policy.relaxed(**grants_of(tasks), may_decompose=may_decompose)
        judgement = run.tip.gate_runner.judge(analysis.snapshot, self.tree, policy)
        self.change: Comparison = judgement.change
        self._ledger.row.evidence += judgement.evidence
        return self._leaks + judgement.findings or run.completion.undone_by(self.change)

    def land(self, analysis: Analysis, tasks: list[Task]) -> None:
        """The row that will be true is journalled first, and the ref moves by compare-and-swap."""
        run, row = self._run, self._ledger.row
        commit = run.branch.commit_edit(self.tree, self.start, commit_message(row, self.change))
        target = next((name for task in tasks for name in task.declarations), "")
        outcome = {
            "outcome": Outcome.LANDED,
            "commit": commit,
            "violations_after": analysis.violations_by_rule,
            **grants_of(tasks),
        }
        landed = row.model_copy(update=outcome | measurements(row, self.change, target))
        run.history.journal(landed)
        try:
            run.tip.advance(commit, analysis, self.start)
        finally:
            if run.branch.owned_tip == commit:
                self._ledger.row = landed

    def diff(self) -> str:
        return self._git("diff-tree", "--patch", "--binary", "-M", self.start, self.tree)
