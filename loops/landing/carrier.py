"""Puts the loop's own edits on a rewritten history, one by one, each through the gates again."""

import structlog

from gates.policy import Policy
from lean_engine.meaning import Comparison
from loops.gatehouse import Gatehouse, Judgement
from loops.landing.baselines import subject_after, subject_of
from loops.landing.edits import Edit
from loops.landing.fates import Fate
from loops.landing.measuring import measure_from
from loops.landing.merger import Conflict, Merger
from loops.planning.anchors import task_from
from loops.planning.checklist import Checklist
from loops.planning.subject import Subject
from loops.planning.task import Grants, grants_of
from loops.reporting.cycle_records import commit_message, measurements, statement_changes
from state_schemas.history import Row
from state_schemas.processes import raise_if_stopped

KEPT_FROM_THE_FIRST_ROW = {
    *("cycle", "branch", "worker", "evaluation", "may_change", "may_reword", "waive"),
    *("completed_task_lines", "examined", "proof_attempts"),
}


class Carrier:
    """Grows a line of commits that no ref points to yet."""

    def __init__(self, merger: Merger, gatehouse: Gatehouse, commit: str, subject: Subject) -> None:
        self._merger, self._gatehouse, self._git = merger, gatehouse, merger.branch.git
        self.commit, self.subject = commit, subject

    def carry(self, edit: Edit) -> Fate:
        raise_if_stopped()
        try:
            tree = self._merger.transplanted(edit.commit, self.commit)
        except Conflict as conflict:
            return edit.fate(why_dropped=str(conflict))
        if tree == self._git.tree_of(self.commit):
            return edit.fate()
        structlog.get_logger().info("Gating again", loop=edit.objective.name, cycle=edit.row.cycle)
        project, baseline = self.subject.project, self.subject.policy.baseline
        before = subject_of(project, edit.objective, self.subject.snapshot, baseline)
        judgement = self._gatehouse.judge(before.snapshot, tree, _policy(edit, before))
        self._gatehouse.require_untampered()
        if findings := judgement.findings:
            why = f"It fails the gates on the rewritten branch: {findings[0]}"
            return edit.fate(why_dropped=why, findings=findings)
        after = subject_after(before, edit.objective, judgement.change.after)
        row = self._row(edit, judgement, before, after)
        message = commit_message(row, judgement.change)
        row.commit = self._merger.branch.commit_edit(tree, self.commit, message)
        self.commit, self.subject = row.commit, after
        return edit.fate(carried=row)

    def _row(self, edit: Edit, judgement: Judgement, before: Subject, after: Subject) -> Row:
        change, first = judgement.change, edit.row
        row = Row(**first.model_dump(include=KEPT_FROM_THE_FIRST_ROW), outcome="landed")
        measure_from(row, before)
        row.tasks = self._tasks_still_meant(edit, change)
        row.statement_changes = statement_changes(change)
        row.violations_after = after.violations_by_rule
        judged = [evidence for evidence in first.evidence if evidence.tier == "judgement"]
        row.evidence = judged + judgement.evidence
        target = next(iter(first.decomposed.values()), "")
        return row.model_copy(update=measurements(row, change, target))

    def _tasks_still_meant(self, edit: Edit, change: Comparison) -> list[str]:
        """A batch may name a purged file, and its tasks go into the commit message."""
        had = self._git.files(f"{edit.commit}^", self.subject.project.prefix)
        purged = had.keys() - change.before.files.keys()
        return [task for task in edit.row.tasks if not any(f"`{path}`" in task for path in purged)]


def _policy(edit: Edit, before: Subject) -> Policy:
    """With what its tasks granted when it landed. An older row leaves that to the checklist."""
    row, history = edit.row, edit.history
    grants = Grants(may_change=row.may_change, may_reword=row.may_reword, waive=row.waive)
    if not any(grants.values()):
        found = {task.text: task for task in edit.objective.audit(before, history.standing)}
        items = [
            item for item in Checklist(history.state.checklist).items() if item.text in row.tasks
        ]
        grants = grants_of(
            [task_from(item, before.snapshot, found.get(item.text)) for item in items]
        )
    return before.policy.relaxed(**grants, may_decompose=bool(row.decomposed))
