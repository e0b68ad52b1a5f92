"""Puts the loop's own edits on a rewritten history, one by one, each through the gates again."""

import structlog

from gates.policy import Policy
from lean_engine.snapshot.comparison import Comparison
from loops.engine.baselines import analysis_after, analysis_of
from loops.engine.gate_runner import GateReport, GateRunner
from loops.engine.measuring import measure_from
from loops.engine.rewrites.edits import Edit
from loops.planning.analysis import Analysis
from loops.planning.anchors import task_from
from loops.planning.task import Grants, grants_of
from loops.reporting.cycle_records import commit_message, measurements, statement_changes
from loops.repository.fates import Fate
from loops.repository.merger import Conflict, Merger
from loops.state.checklist import Checklist
from plumbing.processes import raise_if_stopped
from state_schemas.history import Outcome, Row

KEPT_FROM_THE_FIRST_ROW = {
    *("cycle", "branch", "worker", "evaluation", "may_change", "may_reword", "waive"),
    *("completed_task_lines", "examined", "proof_attempts"),
}


class Carrier:
    """Builds the new line of commits. No ref points to it until every edit has been tried."""

    def __init__(
        self, merger: Merger, gate_runner: GateRunner, commit: str, analysis: Analysis
    ) -> None:
        self._merger, self._gate_runner, self._git = merger, gate_runner, merger.branch.git
        self.commit, self.analysis = commit, analysis

    def carry(self, edit: Edit) -> Fate:
        raise_if_stopped()
        try:
            tree = self._merger.transplanted(edit.commit, self.commit)
        except Conflict as conflict:
            return edit.fate(why_dropped=str(conflict))
        if tree == self._git.tree_of(self.commit):
            return edit.fate()
        structlog.get_logger().info("Gating again", loop=edit.objective.name, cycle=edit.row.cycle)
        project, baseline = self.analysis.project, self.analysis.policy.baseline
        before = analysis_of(project, edit.objective, self.analysis.snapshot, baseline)
        report = self._gate_runner.run(before.snapshot, tree, _policy(edit, before))
        self._gate_runner.require_untampered()
        if findings := report.findings:
            why = f"It fails the gates on the rewritten branch: {findings[0]}"
            return edit.fate(why_dropped=why, findings=findings)
        after = analysis_after(before, edit.objective, report.change.after)
        row = self._row(edit, report, before, after)
        message = commit_message(row, report.change, edit.objective.verb)
        row.commit = self._merger.branch.commit_edit(tree, self.commit, message)
        self.commit, self.analysis = row.commit, after
        return edit.fate(carried=row)

    def _row(self, edit: Edit, report: GateReport, before: Analysis, after: Analysis) -> Row:
        change, first = report.change, edit.row
        row = Row(**first.model_dump(include=KEPT_FROM_THE_FIRST_ROW), outcome=Outcome.LANDED)
        measure_from(row, before)
        row.tasks = self._tasks_still_meant(edit, change)
        row.statement_changes = statement_changes(change)
        row.violations_after = after.violations_by_rule
        judged = [evidence for evidence in first.evidence if evidence.tier == "judgement"]
        row.evidence = judged + report.evidence
        target = next(iter(first.decomposed.values()), "")
        return row.model_copy(update=measurements(row, change, target))

    def _tasks_still_meant(self, edit: Edit, change: Comparison) -> list[str]:
        """A batch may name a purged file, and its tasks go into the commit message."""
        had = self._git.files(f"{edit.commit}^", self.analysis.project.prefix)
        purged = had.keys() - change.before.files.keys()
        return [task for task in edit.row.tasks if not any(f"`{path}`" in task for path in purged)]


def _policy(edit: Edit, before: Analysis) -> Policy:
    """Unlocks what the edit's tasks unlocked. If its row does not say, the checklist does."""
    row, history = edit.row, edit.history
    grants = Grants(may_change=row.may_change, may_reword=row.may_reword, waive=row.waive)
    if not any(grants.values()):
        evidence = edit.objective.evidence_in(history.standing)
        found = {task.text: task for task in edit.objective.audit(before, evidence)}
        items = [
            item for item in Checklist(history.state.checklist).items() if item.text in row.tasks
        ]
        grants = grants_of(
            [task_from(item, before.snapshot, found.get(item.text)) for item in items]
        )
    return before.policy.relaxed(**grants, may_decompose=bool(row.decomposed))
