"""Decides from evidence which tasks are done, and keeps them done."""

from collections.abc import Iterator
from functools import partial

import structlog

from gates.finished_tasks import FinishedTask
from lean_engine.snapshot.comparison import Comparison
from lean_engine.snapshot.snapshot import Snapshot
from loops.engine.checkouts import Checkouts
from loops.engine.head import BranchHead
from loops.planning import predicates
from loops.planning.task import Task, TaskKind
from loops.repository.branch import Branch
from loops.state.checklist import Checklist
from loops.state.checklist_syntax import Check
from loops.state.folder import CHECKLISTS, StateFolder
from plumbing.processes import run
from state_schemas.history import Evidence, Row


class Completion:
    """Runs the `DONE_WHEN` and `COMPLETE_IF` checks of tasks."""

    def __init__(
        self, head: BranchHead, branch: Branch, checkouts: Checkouts, checklist: Checklist
    ) -> None:
        self._head, self._branch = head, branch
        self._checkouts, self._checklist = checkouts, checklist
        self._results: dict[str, dict[str, bool]] = {}
        """By tree and command, for the head and the latest candidate."""

    def holds(self, checks: tuple[Check, ...], snapshot: Snapshot) -> bool:
        return all(
            predicates.holds(check.text, snapshot, self._head.analysis.policy)
            if check.directive == "DONE_WHEN"
            else self._succeeds(check.text, snapshot)
            for check in checks
        )

    def _succeeds(self, command: str, snapshot: Snapshot) -> bool:
        if snapshot.tree not in self._results:
            current = self._head.analysis.snapshot.tree
            self._results = {current: self._results.get(current, {}), snapshot.tree: {}}
        known = self._results[snapshot.tree]
        if command not in known:
            known[command] = self._run(command, snapshot)
        return known[command]

    def _run(self, command: str, snapshot: Snapshot) -> bool:
        """Runs a person's command in a copy of the tree, so that it cannot disturb the gates."""
        worktree = self._checkouts.worktree("verify")
        worktree.check_out(snapshot.tree)
        commit = self._branch.commit(snapshot.tree, [self._head.commit], "Candidate\n")
        self._checkouts.prepare_for_building(worktree, snapshot, commit)
        environment = self._checkouts.gates.workspace.lake.toolchain.environment()
        timeout = self._head.analysis.project.config.check_timeout
        finished = run(["bash", "-c", command], worktree.folder, environment, timeout=timeout)
        if finished.timed_out:
            structlog.get_logger().warning("A COMPLETE_IF timed out", command=command)
        return finished.exit_code == 0 and not finished.timed_out

    def report_vacuous_checks(self, tasks: list[Task]) -> None:
        for task in tasks:
            if task.checks and self.holds(task.checks, self._head.analysis.snapshot):
                structlog.get_logger().warning(
                    "This check already holds before the work, so it proves nothing. Is its "
                    "pattern right? The task stays, and the evaluator judges it",
                    task=task.text,
                    check=task.checks[0],
                )

    def finished_tasks(self) -> Iterator[FinishedTask]:
        """Of every loop, since none may undo what another has done."""
        for objective in CHECKLISTS:
            path = StateFolder(self._head.analysis.project.folder, objective).checklist
            for item in Checklist(path).items():
                if item.state == "done" and item.checks:
                    yield FinishedTask(
                        item.text,
                        file=f"{path.parent.name}/{path.name}",
                        line=item.line + 1,
                        checks="; ".join(map(str, item.checks)),
                        holds_in=partial(self.holds, item.checks),
                    )

    def tick(
        self, row: Row, tasks: list[Task], change: Comparison, is_judged_complete: bool
    ) -> None:
        """Marks the checklist's tasks that the change has done, whether or not they were its own.

        A check that failed before and holds now is enough. The evaluator's word counts only for
        the cycle's own tasks, and never against a check that fails.
        """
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
    """Marks those of a cycle's tasks as done that came from the audit and need no more work.

    That is so if the audit no longer finds one, or if the worker has nothing more to offer on it.
    """
    still_found = {task.text: task for task in found}
    for task in tasks:
        now = still_found.get(task.text)
        # Deleting what was unused can leave more unused.
        has_more = now and (
            task.is_violation or (task.kind is TaskKind.UNUSED and now.examined != task.examined)
        )
        if task.examined and not has_more and (now is None or task.text in exhausted):
            row.completed_task_lines.append(task.text)
            row.examined[task.text] = (now and now.examined) or ""
