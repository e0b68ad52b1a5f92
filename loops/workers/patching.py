"""What the built-in workers share: they run passes, and find the change sets that are at fault."""

import time
from abc import abstractmethod
from collections.abc import Iterable
from itertools import chain

import structlog

from gates.heartbeats import headroom
from lean_engine.passes.batch import Batch
from lean_engine.passes.change_sets import ChangeSet
from lean_engine.passes.interface import Pass, Resources
from lean_engine.passes.walk import lean_starter
from lean_engine.snapshot.module import Module
from lean_engine.snapshot.snapshot import Snapshot
from loops.planning.task import Task
from loops.state.bans import BANS_FILE
from loops.workers.bans import Bans
from loops.workers.culprits import CulpritSearch
from loops.workers.suspicion import Suspicion
from loops.workers.worker import BatchWorker, Job, Result
from plumbing.errors import SetupError
from plumbing.processes import in_parallel
from state_schemas.history import Finding
lazy from loops.cluster.slurm import run_array


class PassWorker(BatchWorker):
    """`work` writes a subset of a batch of change sets, and `learn` hears what the gates found."""

    def __init__(self, job: Job) -> None:
        super().__init__(job)
        self.snapshot, self.context = job.analysis.snapshot, job.analysis.context
        self.rejections = []
        self._memory = job.state / "search"
        self._bans = Bans(job.state / BANS_FILE, self.snapshot, self.context.settings)
        self.batch = Batch(self.context, job.folder, self._bans.__contains__)
        self._task_of: dict[ChangeSet, Task] = {}
        self._unfinished: set[Task] = set()
        self._waiting: set[Task] = set()
        self._failures: dict[Task, str] = {}
        self._search: CulpritSearch[ChangeSet] | None = None
        self._is_overtime = False

    @abstractmethod
    def propose(self) -> None:
        """Calls `run_pass` with each of its passes."""

    def run_pass(self, chosen: Pass, tasks: Iterable[Task]) -> None:
        """Adds to the batch what a pass proposes for the files of these tasks."""
        by_path = self.snapshot.by_path
        task_of = {path: task for task in tasks for path in task.files}
        if not task_of:
            return
        # The slowest first, so that no core waits for it at the end.
        modules = sorted((by_path[path] for path in task_of), key=lambda m: -m.heartbeats)
        resources = self._resources()
        self._do_parts(chosen, modules, resources)
        proposals = in_parallel(
            lambda module: chosen.propose(module, resources),
            modules,
            self.job.analysis.project.jobs,
        )
        proposed: dict[ChangeSet, Task] = {}
        for module, proposal in zip(modules, proposals, strict=True):
            task = task_of[module.path]
            proposed |= dict.fromkeys(proposal.change_sets, task)
            if proposal.gaps.ran_out_of_time:
                self._unfinished.add(task)
            if proposal.is_waiting:
                self._waiting.add(task)
            for failure in proposal.gaps.failures:
                self._failures.setdefault(task, failure)
        self._task_of |= proposed
        for change, misfit in self.batch.add(proposed).items():
            if chosen.may_overlap:
                self._waiting.add(proposed[change])
            else:
                _log("Skipping an edit", change, str(misfit))
                self._failures.setdefault(proposed[change], str(misfit))

    def _resources(self) -> Resources:
        return Resources(
            lean=lean_starter(self.job.workspace, self.snapshot),
            deadline=self.job.deadline,
            memory=self._memory,
            allowances=headroom(self.snapshot, self.job.analysis.policy),
            is_banned=self._bans.__contains__,
            earlier=tuple(self.batch.change_sets),
        )

    def _do_parts(self, chosen: Pass, modules: list[Module], resources: Resources) -> None:
        """They fill the pass's memory, so that `propose` only does what they did not."""
        project = self.job.analysis.project
        parts = [chosen.parts(module, resources) for module in modules]
        if project.config.executor == "slurm":
            if jobs := [*chain(*parts)]:
                folder = self.job.state / "slurm" / "search"
                run_array(jobs, project.config.slurm, folder, self.job.deadline)
        elif any(len(of_module) > 1 for of_module in parts):
            in_parallel(lambda part: part(), [*chain(*parts)], project.jobs)

    @property
    def unjudged(self) -> set[ChangeSet]:
        """The change sets that have neither passed the gates nor been banned."""
        search = self._search
        passed = search.passed if search and search.is_over else frozenset()
        return {c for c in self._task_of if c not in passed and c not in self._bans}

    def work(self, findings: list[Finding]) -> Result:
        if self._search is None:
            self.propose()
            changes = self.batch.change_sets
            self._search = CulpritSearch(changes, {change: change.needs for change in changes})
        trial = [change for change in self.batch.change_sets if change in self._search.trial]
        # To see whether what has passed still does, the gates must build it again as a new tree.
        self.batch.write(trial, flip_modes=self._search.is_control)
        return self.result()

    def result(self) -> Result:
        incomplete = self._unfinished | self._failures.keys()
        # If nothing lands, the next cycle would find the same edits in the way.
        incomplete |= self._waiting if self._search and self._search.passed else set()
        return Result(
            exhausted=[task.text for task in self.job.tasks if task not in incomplete],
            failures={task.text: why for task, why in self._failures.items()},
            note=" ".join(dict.fromkeys(self._failures.values())),
        )

    def learn(self, findings: list[Finding], after: Snapshot) -> bool:
        search, job, changes = self._search, self.job, self.batch.change_sets
        assert search
        self.rejections = findings or self.rejections
        if search.is_over:
            if findings:
                self._put_off(search.passed)
            return False
        written, was_control = search.trial, search.is_control
        suspicion = Suspicion(self.snapshot, job.analysis.policy, changes, job.folder)
        search.record(suspicion.faults(findings, after))
        if search.outside_fault:
            raise SetupError(
                "The gates now reject text that they accepted before, so no edit is the cause. "
                f"Fix this, and run again:\n{search.outside_fault.reason}"
            )
        if time.time() > job.deadline:
            # A batch that was rejected at the time limit gets one more try to land something.
            if search.passed or self._is_overtime:
                search.stop()
            self._is_overtime = True
        if search.is_over:
            self._conclude(search)
            return was_control or search.trial != written
        structlog.get_logger().info(
            "Looking for the edits at fault", trying=len(search.trial), of=len(changes)
        )
        return True

    def _conclude(self, search: CulpritSearch[ChangeSet]) -> None:
        """Bans the culprits, and logs why each change set that does not land is left out."""
        culprits, undecided = search.culprits, search.undecided
        for change in self.batch.change_sets:
            if change not in search.passed:
                self._put_off(change.supersedes)
            fault = culprits.get(change)
            if fault is None:
                if change not in search.passed and change not in undecided:
                    _log("Leaving an edit out", change, "It needs another that was left out.")
            elif change not in fault.excused:
                _log("Dropping an edit", change, fault.reason)
                self._bans.add(change, fault.gate, fault.reason)
                self._put_off([change] if change.is_in_place_of_others else [])
            else:
                _log("Leaving an edit out", change, fault.reason)
                # A shared slowdown would recur, but a time-out or a lack of memory may not.
                if not fault.is_cumulative:
                    self._failures.setdefault(self._task_of[change], fault.reason)
        if undecided:
            structlog.get_logger().info("No time is left to try some edits", count=len(undecided))
            self._put_off(undecided)

    def _put_off(self, changes: Iterable[ChangeSet]) -> None:
        """Nothing is known against these, so their tasks stay open for a later cycle."""
        self._unfinished |= {self._task_of[change] for change in changes}


def _log(event: str, change: ChangeSet, why: str) -> None:
    names, files = ", ".join(change.declarations), ", ".join(change.paths)
    structlog.get_logger().info(event, of=names, file=files, why=why)
