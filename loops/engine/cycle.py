"""One cycle: plan, work, gate, repair, evaluate, land, record."""

import structlog

from agent_clients.caller import Outage, Unusable
from lean_engine.snapshot.snapshot import Snapshot
from loops.engine.candidate import Candidate
from loops.engine.completion import finish_audit_tasks
from loops.engine.evaluation import is_judged_by_model, judge
from loops.engine.ledger import Ledger
from loops.engine.run import Run
from loops.engine.stopping import Stop
from loops.planning import model_planner
from loops.planning.planner import Plan
from loops.planning.saved_plan import save_plan
from loops.reporting.cycle_records import write_records
from loops.repository.merger import Conflict
from loops.workers.patching import PatchingWorker
from loops.workers.registry import WORKERS
from loops.workers.suspicion import is_lack_of_progress
from loops.workers.worker import Job, Report, Worker
from plumbing.errors import SetupError
from plumbing.processes import raise_if_stopped
from state_schemas.history import Finding, Outcome, Row, Verdict

MOST_FINDINGS_IN_A_ROW = 10


class Cycle:
    def __init__(self, run: Run, plan: Plan, slot: int, resumed: Row | None = None) -> None:
        """`resumed` is an earlier cycle whose edit was paid for and never settled."""
        self.run, self.resumed = run, resumed
        self.ledger = Ledger(run, plan.built_in_worker or run.project.config.worker, resumed)
        self.candidate = Candidate(self.ledger, slot, resumed.candidate if resumed else None)
        self.report = Report()
        self.findings: list[Finding] = []
        self.plan = self.ledger.take(plan)

    @property
    def row(self) -> Row:
        return self.ledger.row

    def attempt(self) -> Outcome:
        candidate = self.candidate
        self.consult_planner()
        if self.run.project.config.dry_run or not (self.plan.tasks or self.resumed):
            return Outcome.NOOP
        job = Job(self.ledger, self.plan, candidate.worktree.folder)
        worker = WORKERS[self.row.worker](job)
        if not self.resumed:
            self.run.completion.report_vacuous_checks(self.plan.tasks)
            self.work(worker, "work")
        if isinstance(worker, PatchingWorker) and not self.resumed:
            self.gate_and_sift(worker)
        else:
            self.gate_and_repair(worker)
        if self.findings or candidate.is_empty:
            return self.end_without_landing()
        verdict = self.evaluate()
        if verdict.progress_score < 1 or (candidate.is_behind and not self.passes_gates()):
            return self.end_without_landing()
        return self.land(verdict)

    def consult_planner(self) -> None:
        plan = self.plan
        is_open_question = plan.alternatives or not (plan.tasks or self.resumed)
        if is_open_question and self.run.project.config.provider_of("planner"):
            with self.ledger.stage("plan"):
                self.plan = self.ledger.take(model_planner.consult(self.ledger, plan))
        save_plan(self.run.history.folder, self.plan)

    def work(self, worker: Worker, stage: str) -> None:
        with self.ledger.stage(stage), self.candidate.open_to_worker(is_paid=worker.is_paid):
            self.report = worker.work(self.findings)
            self.row.worker_exit_code = self.report.exit_code
        raise_if_stopped()
        if self.candidate.is_empty and not self.findings:
            self.findings = self.run.tip.gate_runner.tampering()

    def repair(self, worker: Worker) -> None:
        self.row.gate_repair_attempted = True
        self.work(worker, "repair")
        # A row's evidence is about one tree: the last that was gated.
        if not self.candidate.is_empty:
            self.row.evidence.clear()

    def gate_and_repair(self, worker: Worker) -> None:
        for repairs_left in reversed(range(1 + self.repairs_allowed(worker))):
            if self.candidate.is_empty or self.passes_gates() or not repairs_left:
                break
            self.repair(worker)

    def gate_and_sift(self, worker: PatchingWorker) -> None:
        """Gates one subset of a batch after another, until only its culprits are left out."""
        start = self.candidate.start
        while True:
            has_more = worker.learn(*self.faults_of_subset())
            self.report = worker.report()
            if not has_more:
                break
            # Its next subset would be written over the files as they were, purged text included.
            if self.candidate.start != start:
                raise Conflict("The branch moved while the edits at fault were being sought.")
            self.repair(worker)
        if self.candidate.is_empty:
            self.findings = worker.rejections or self.findings

    def faults_of_subset(self) -> tuple[list[Finding], Snapshot]:
        """The findings that an edit can be blamed for, and the snapshot that they are about."""
        run, candidate, start = self.run, self.candidate, self.candidate.start
        if candidate.is_empty:
            return [], run.tip.analysis.snapshot
        if self.passes_gates():
            return [], candidate.change.after
        run.tip.gate_runner.require_untampered()
        if candidate.start != start:
            raise Conflict("The gates reject it on top of newer work.")
        faults = [finding for finding in self.findings if not is_lack_of_progress(finding)]
        # An undone task is otherwise only looked for in a tree that the gates accept.
        return faults or run.completion.undone_by(candidate.change), candidate.change.after

    def repairs_allowed(self, worker: Worker) -> int:
        is_spent = self.resumed and self.resumed.gate_repair_attempted
        return 0 if is_spent or not self.plan.tasks else worker.repairs

    def passes_gates(self) -> bool:
        with self.ledger.stage("gate"):
            self.findings = self.candidate.gate(self.plan.tasks)
        return not self.findings

    def evaluate(self) -> Verdict:
        resumed = None if self.row.gate_repair_attempted else self.resumed
        with self.ledger.stage("evaluate"):
            earlier = resumed.evaluation if resumed else None
            return judge(self.ledger, self.candidate, self.plan.tasks, earlier)

    def land(self, verdict: Verdict) -> Outcome:
        run, change, tasks = self.run, self.candidate.change, self.plan.tasks
        exhausted = self.report.exhausted
        is_settled = verdict.task_complete or not is_judged_by_model(self.ledger)
        if is_settled and not self.plan.built_in_worker:
            exhausted = self.row.tasks
        with self.ledger.stage("land"):
            analysis = run.tip.analysis_for(change.after)
            run.completion.tick(self.row, tasks, change, verdict.task_complete)
            finish_audit_tasks(self.row, tasks, run.audit(analysis), exhausted)
            self.candidate.land(analysis, tasks)
        return Outcome.LANDED

    def end_without_landing(self) -> Outcome:
        row = self.row
        finish_audit_tasks(row, self.plan.tasks, self.run.audit(), self.report.exhausted)
        if self.findings:
            listed = self.findings[:MOST_FINDINGS_IN_A_ROW]
            row.gate_failure = "\n".join(str(finding)[:500] for finding in listed)
            row.evaluation = Verdict(progress_score=-2, summary="The gates rejected the edit.")
        elif self.candidate.is_empty:
            summary = f"Nothing changed. {self.report.note}".strip()
            row.evaluation = Verdict(progress_score=0, summary=summary)
            return Outcome.NOOP
        return Outcome.REJECTED

    def complete(self) -> Row:
        """However the attempt ends, its row is recorded: here, or at the next start."""
        outage = None
        try:
            self.row.outcome = self.attempt()
            self.row.candidate = None
        except Conflict as conflict:
            self.row.candidate, self.row.gate_failure = None, f"{conflict} The task goes back."
        except (Outage, SetupError, Stop) as error:
            if not self.row.commit:
                self.row.outcome = Outcome.HELD if "evaluate" in self.row.stages else Outcome.OUTAGE
            if not isinstance(error, Outage):
                raise
            outage = error
            structlog.get_logger().warning("No answer", cycle=self.row.cycle, why=error)
        finally:
            # An edit that a full disk kept from being saved stays in its worktree, for recovery.
            if not self.candidate.is_unsaved:
                self.record(outage)
        return self.row

    def record(self, outage: Outage | None) -> None:
        if self.row.commit:
            self.row.candidate = None
        elif "land" in self.row.stages:
            self.ledger.row = self.row.as_not_landed()
        write_records(self.ledger.records, self.row, self.findings, self.candidate.diff())
        retry_after = outage.retry_after if outage else 0
        self.run.record(self.row, retry_after=retry_after, is_wasted=isinstance(outage, Unusable))
        self.candidate.worktree.check_out(self.run.tip.commit)
