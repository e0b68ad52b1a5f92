"""Decides from evidence which tasks are done, and keeps them done."""

from collections.abc import Iterator

import structlog

from lean_engine.snapshot.comparison import Comparison
from lean_engine.snapshot.snapshot import Snapshot
from loops.engine import worker_tree
from loops.engine.tip import Tip
from loops.planning import predicates
from loops.planning.task import Task
from loops.state.checklist import Checklist
from loops.state.checklist_syntax import Check, Item
from loops.state.folder import CHECKLISTS, StateFolder
from plumbing.processes import run
from state_schemas.history import Evidence, Finding, Row


class Completion:
    def __init__(self, tip: Tip, checklist: Checklist) -> None:
        self._tip, self._checklist = tip, checklist
        self._results: dict[tuple[str, str], bool] = {}

    def holds(self, checks: tuple[Check, ...], snapshot: Snapshot) -> bool:
        return all(
            predicates.holds(check.text, snapshot, self._tip.analysis.policy)
            if check.directive == "DONE_WHEN"
            else self._succeeds(check.text, snapshot)
            for check in checks
        )

    def _succeeds(self, command: str, snapshot: Snapshot) -> bool:
        """Runs a person's command in a copy of the tree, so that it cannot disturb the gates."""
        tip, key = self._tip, (command, snapshot.tree)
        if key not in self._results:
            if not any(tree == snapshot.tree for _, tree in self._results):
                self._results = {
                    k: v for k, v in self._results.items() if k[1] == tip.analysis.snapshot.tree
                }
            worktree = tip.worktree("verify")
            worktree.check_out(snapshot.tree)
            worker_tree.equip(
                worktree,
                tip,
                snapshot,
                tip.branch.commit(snapshot.tree, [tip.commit], "Candidate\n"),
            )
            environment = tip.gate_runner.workspace.lake.toolchain.environment()
            timeout = tip.analysis.project.config.check_timeout
            finished = run(["bash", "-c", command], worktree.folder, environment, timeout=timeout)
            if finished.timed_out:
                structlog.get_logger().warning("A COMPLETE_IF timed out", command=command)
            self._results[key] = finished.exit_code == 0 and not finished.timed_out
        return self._results[key]

    def report_vacuous_checks(self, tasks: list[Task]) -> None:
        for task in tasks:
            if task.checks and self.holds(task.checks, self._tip.analysis.snapshot):
                structlog.get_logger().warning(
                    "This check already holds before the work, so it proves nothing. Is its "
                    "pattern right? The task stays, and the evaluator judges it",
                    task=task.text,
                    check=task.checks[0],
                )

    def _finished_items(self) -> Iterator[tuple[Checklist, Item]]:
        """Of every loop, since none may undo what another has done."""
        folder = self._tip.analysis.project.folder
        for objective in CHECKLISTS:
            checklist = Checklist(StateFolder(folder, objective).checklist)
            yield from ((checklist, i) for i in checklist.items() if i.state == "done" and i.checks)

    def undone_by(self, change: Comparison) -> list[Finding]:
        return [
            Finding(
                gate="rules",
                file=f"{checklist.path.parent.name}/{checklist.path.name}",
                line=item.line + 1,
                message=f"This undoes the finished task “{item.text}”. Keep this true: "
                + "; ".join(map(str, item.checks)),
            )
            for checklist, item in self._finished_items()
            if not self.holds(item.checks, change.after) and self.holds(item.checks, change.before)
        ]

    def tick(
        self, row: Row, tasks: list[Task], change: Comparison, is_judged_complete: bool
    ) -> None:
        """A check outranks the evaluator. It also ticks other tasks that the change does."""
        own = {task.text: task for task in tasks}
        for item in self._checklist.items():
            task = own.get(item.text)
            if item.state == "done" or not (item.checks or (task and task.examined is None)):
                continue
            holds_now = self.holds(item.checks, change.after)
            is_proof = holds_now and not self.holds(item.checks, change.before)
            if is_proof or (task and holds_now and is_judged_complete):
                row.completed_task_lines.append(item.text)
            if task or is_proof:
                by_judgement = holds_now and not is_proof
                row.evidence.append(
                    Evidence(
                        check=f"task: {item.text}",
                        tier="judgement" if by_judgement and is_judged_complete else "mechanical",
                        tree=change.after.tree,
                        passed=item.text in row.completed_task_lines,
                    )
                )


def finish_audit_tasks(
    row: Row, tasks: list[Task], found: list[Task], exhausted: list[str]
) -> None:
    """One is done when the audit no longer finds it, or nothing more is to be had from it."""
    live = {task.text: task for task in found}
    for task in tasks:
        now = live.get(task.text)
        # Deleting what was unused can leave more unused.
        has_more = now and (
            task.is_violation or (task.kind == "unused" and now.examined != task.examined)
        )
        if task.examined and not has_more and (now is None or task.text in exhausted):
            row.completed_task_lines.append(task.text)
            row.examined[task.text] = (now and now.examined) or ""
