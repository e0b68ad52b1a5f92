"""One cycle: plan, work, gate, repair, evaluate, land, record.

All of it runs on the coordinator's thread, except a worker and an evaluator, which get a thread
each. Other cycles go on only at an `await`, so the branch can move only there.
"""

import asyncio
import time

import structlog

from agent_clients.caller import Outage, Refused, Unusable
from gates import finished_tasks
from lean_engine.snapshot.snapshot import Snapshot
from loops.engine import evaluation
from loops.engine.candidate import Candidate
from loops.engine.completion import finish_audit_tasks
from loops.engine.cycle_log import CycleLog
from loops.engine.shared import Shared
from loops.engine.stopping import Stop
from loops.planning.model_planner import ModelPlanner
from loops.planning.planner import Plan
from loops.planning.saved_plan import save_plan
from loops.reporting.audit_report import audit_text
from loops.reporting.cycle_records import statement_changes, write_records
from loops.repository.merger import Conflict
from loops.workers.registry import WORKERS
from loops.workers.suspicion import is_lack_of_progress
from loops.workers.worker import BatchWorker, Job, Result, Worker
from plumbing.errors import SetupError
from plumbing.processes import raise_if_stopped
from state_schemas.history import Finding, Outcome, Row, Stage, Verdict

MOST_FINDINGS_IN_A_ROW = 10


class Cycle:
    """One attempt at the tasks of a plan, which ends as one row of the history."""

    def __init__(self, shared: Shared, plan: Plan, slot: int, resumed: Row | None = None) -> None:
        """`resumed` is an earlier cycle whose edit was paid for and never got its verdict."""
        self.shared, self.plan, self.resumed = shared, plan, resumed
        self.config = shared.project.config
        self.log = CycleLog.begin(shared, plan.built_in_worker or self.config.worker, resumed)
        self.candidate = Candidate(shared, self.log, slot, resumed.candidate if resumed else None)
        self.result = Result()
        self.findings: list[Finding] = []
        shared.tasks.assign(self.row, plan.tasks)

    @property
    def row(self) -> Row:
        return self.log.row

    @property
    def is_judged_by_model(self) -> bool:
        return evaluation.is_judged_by_model(self.config, self.row.worker)

    async def attempt(self) -> Outcome:
        candidate = self.candidate
        self.consult_planner()
        if self.config.dry_run or not (self.plan.tasks or self.resumed):
            return Outcome.NOOP
        worker = self.new_worker()
        if not self.resumed:
            self.shared.completion.report_vacuous_checks(self.plan.tasks)
            if not worker.is_paid:
                # A built-in worker reads the gates' own build output.
                self.shared.checkouts.gates.build(self.shared.head.analysis.snapshot)
            await self.work(worker, Stage.WORK)
        if isinstance(worker, BatchWorker) and not self.resumed:
            await self.gate_batch(worker)
        else:
            await self.gate_and_repair(self.repairs_allowed(worker))
        if self.findings or candidate.is_empty:
            return self.end_without_landing()
        verdict = await self.evaluate()
        if verdict.progress_score < 1 or (candidate.is_behind and not self.passes_gates()):
            return self.end_without_landing()
        return self.land(verdict)

    def consult_planner(self) -> None:
        """With a model planner cycles run one at a time, so this call holds up no other."""
        shared, plan = self.shared, self.plan
        is_open_question = plan.alternatives or not (plan.tasks or self.resumed)
        if is_open_question and self.config.provider_of("planner"):
            analysis = shared.head.analysis
            with self.log.stage(Stage.PLAN):
                models = self.log.models(shared.checkouts.for_reading(shared.head.commit))
                planner = ModelPlanner(
                    models,
                    shared.prompts(),
                    analysis.snapshot,
                    shared.agenda,
                    shared.tasks.open_tasks,
                )
                if plan.tasks:
                    self.plan = planner.choose(plan)
                else:
                    self.plan = planner.find_more(audit_text(analysis))
                shared.tasks.assign(self.row, self.plan.tasks)
        save_plan(shared.history.folder, self.plan)

    def new_worker(self) -> Worker:
        shared, folder = self.shared, self.candidate.worktree.folder
        attempts = (a for task in self.plan.tasks for a in shared.history.attempts_at(task.text))
        job = Job(
            analysis=shared.head.analysis,
            base=shared.head.commit,
            objective=shared.objective.name,
            tasks=tuple(self.plan.tasks),
            strategy=self.plan.strategy,
            attempts=tuple(attempts),
            folder=folder,
            workspace=shared.checkouts.gates.workspace,
            models=self.log.models(folder),
            prompts=shared.prompts(),
            records=self.log.records,
            state=shared.history.folder,
            deadline=shared.budget.deadline,
        )
        return WORKERS[self.row.worker](job)

    async def work(self, worker: Worker, stage: Stage) -> None:
        with self.log.stage(stage), self.candidate.open_to_worker(is_paid=worker.is_paid):
            worker.prepare()
            self.note_result(await asyncio.to_thread(worker.work, self.findings))
        raise_if_stopped()
        if self.candidate.is_empty and not self.findings:
            self.findings, evidence = self.shared.checkouts.gates.tampering(self.candidate.tree)
            self.row.evidence += evidence

    def note_result(self, result: Result) -> None:
        """Copies what the worker reports into the row."""
        for attempt in result.proof_attempts:
            if attempt.refutation and attempt not in self.row.proof_attempts:
                self.shared.recorder.notify(
                    f"`{attempt.declaration}` is refuted:\n{attempt.refutation}"
                )
        self.result, self.row.worker_exit_code = result, result.exit_code
        if result.proof_attempts or self.row.proof_attempts:
            self.row.proof_attempts = result.proof_attempts
            self.log.save()

    async def repair(self, worker: Worker) -> None:
        self.row.gate_repair_attempted = True
        await self.work(worker, Stage.REPAIR)
        # A row's evidence is about one tree: the last that was gated.
        if not self.candidate.is_empty:
            self.row.evidence.clear()

    def repairs_allowed(self, worker: Worker) -> int:
        is_spent = self.resumed and self.resumed.gate_repair_attempted
        return 0 if is_spent or not self.plan.tasks else worker.repairs

    async def gate_and_repair(self, repairs: int) -> None:
        for repairs_left in reversed(range(1 + repairs)):
            if self.candidate.is_empty or self.passes_gates() or not repairs_left:
                break
            # Other edits may have landed meanwhile, so the repair is a new job.
            await self.repair(self.new_worker())

    async def gate_batch(self, worker: BatchWorker) -> None:
        """Gates one part of a batch after another, until only the edits at fault are left out."""
        start = self.candidate.start
        while True:
            has_more = worker.learn(*self.faults_of_part())
            self.note_result(worker.result())
            if not has_more:
                break
            # Its next part would be written over the files as they were, purged text included.
            if self.candidate.start != start:
                raise Conflict("The branch moved while the edits at fault were being sought.")
            await self.repair(worker)
        if self.candidate.is_empty:
            self.findings = worker.rejections or self.findings

    def faults_of_part(self) -> tuple[list[Finding], Snapshot]:
        """The findings that an edit can be blamed for, and the snapshot that they are about."""
        shared, candidate, start = self.shared, self.candidate, self.candidate.start
        if candidate.is_empty:
            return [], shared.head.analysis.snapshot
        if self.passes_gates():
            return [], candidate.change.after
        shared.checkouts.gates.require_untampered()
        if candidate.start != start:
            raise Conflict("The gates reject it on top of newer work.")
        faults = [finding for finding in self.findings if not is_lack_of_progress(finding)]
        # The gates look for an undone task only in a tree that has no other finding.
        undone = finished_tasks.check(candidate.change, shared.completion.finished_tasks())
        return faults or list(undone), candidate.change.after

    def passes_gates(self) -> bool:
        with self.log.stage(Stage.GATE):
            self.findings = self.candidate.gate(self.plan.tasks)
        return not self.findings

    async def evaluate(self) -> Verdict:
        row, candidate, is_by_model = self.row, self.candidate, self.is_judged_by_model
        with self.log.stage(Stage.EVALUATE):
            row.statement_changes = statement_changes(candidate.change)
            if self.resumed and self.resumed.evaluation and not row.gate_repair_attempted:
                verdict = self.resumed.evaluation  # This very edit's verdict is paid for already.
            elif is_by_model:
                verdict = await evaluation.ask_for_verdict(
                    self.log, candidate, self.plan.tasks, self.shared.prompts()
                )
            else:
                verdict = evaluation.compute_verdict(candidate)
            row.evaluation = verdict
            row.evidence.append(evaluation.evidence_of(verdict, candidate, is_by_model=is_by_model))
            self.log.save()
        return verdict

    def land(self, verdict: Verdict) -> Outcome:
        shared, change, tasks = self.shared, self.candidate.change, self.plan.tasks
        exhausted = self.result.exhausted
        is_settled = verdict.task_complete or not self.is_judged_by_model
        if is_settled and not self.plan.built_in_worker:
            exhausted = self.row.tasks
        with self.log.stage(Stage.LAND):
            analysis = shared.head.analysis_after(change.after)
            shared.completion.tick(self.row, tasks, change, verdict.task_complete)
            finish_audit_tasks(self.row, tasks, shared.tasks.audit(analysis), exhausted)
            self.candidate.land(analysis, tasks)
        return Outcome.LANDED

    def end_without_landing(self) -> Outcome:
        row, found = self.row, self.shared.tasks.audit(self.shared.head.analysis)
        finish_audit_tasks(row, self.plan.tasks, found, self.result.exhausted)
        if self.findings:
            listed = self.findings[:MOST_FINDINGS_IN_A_ROW]
            row.gate_failure = "\n".join(str(finding)[:500] for finding in listed)
            row.evaluation = Verdict(progress_score=-2, summary="The gates rejected the edit.")
        elif self.candidate.is_empty:
            summary = f"Nothing changed. {self.result.note}".strip()
            row.evaluation = Verdict(progress_score=0, summary=summary)
            return Outcome.NOOP
        return Outcome.REJECTED

    async def complete(self) -> Row:
        """However the attempt ends, its row is recorded: here, or at the next start."""
        outage = None
        try:
            self.row.outcome = await self.attempt()
            self.row.candidate = None
        except Conflict as conflict:
            self.row.candidate = None
            self.row.gate_failure = f"{conflict} The edit is discarded, and its task is open again."
        except (Stop, SetupError) as error:
            self.cut_short(Outcome.OUTAGE if isinstance(error, Refused) else Outcome.INTERRUPTED)
            raise
        except Outage as error:
            structlog.get_logger().warning("No answer", cycle=self.row.cycle, why=error)
            # The run's time limit cuts a call short, and the service is not at fault for that.
            outage = error if time.time() < self.shared.budget.deadline else None
            self.cut_short(Outcome.OUTAGE if outage else Outcome.INTERRUPTED)
        finally:
            # An edit that a full disk kept from being saved stays in its worktree, for recovery.
            if not self.candidate.is_unsaved:
                self.record(outage)
        return self.row

    def cut_short(self, outcome: Outcome) -> None:
        """An edit that has passed the gates is `held`, whatever kept it from landing."""
        if not self.row.commit:
            self.row.outcome = Outcome.HELD if Stage.EVALUATE in self.row.stages else outcome

    def record(self, outage: Outage | None) -> None:
        if self.row.commit:
            self.row.candidate = None
        elif Stage.LAND in self.row.stages:
            self.log.row = self.row.as_not_landed()
        write_records(self.log.records, self.row, self.findings, self.candidate.diff())
        retry_after = outage.retry_after if outage else 0
        self.log.close(retry_after=retry_after, is_wasted=isinstance(outage, Unusable))
        self.shared.tasks.postpone(self.result.failures)
        self.candidate.worktree.check_out(self.shared.head.commit)
