"""One cycle: plan, work, gate, repair, evaluate, land, record."""

from functools import partial

import structlog

from agent_clients.caller import Outage, Unusable
from evaluator import mechanical, model
from loops.candidate import Candidate, Conflict
from loops.ledger import Ledger
from loops.planning import model_planner
from loops.planning.planner import Plan
from loops.planning.saved_plan import save_plan
from loops.planning.subject import Subject
from loops.reporting.cycle_records import facts_of, statement_changes, write_records
from loops.run import Run
from loops.stopping import Stop
from loops.workers.registry import WORKERS
from loops.workers.worker import Job, Report, Worker
from state_schemas.errors import SetupError
from state_schemas.history import Evidence, Finding, Outcome, Row, Verdict
from state_schemas.processes import raise_if_stopped

MOST_FINDINGS_IN_A_ROW = 10


class Cycle:
    def __init__(self, run: Run, plan: Plan, slot: int, resumed: Row | None = None) -> None:
        self.run, self.plan, self.resumed = run, plan, resumed
        self.config = run.project.config
        worker = plan.built_in_worker or self.config.worker
        # What the search finds costs nothing, unless it is the worker that the user chose.
        self.is_judged_by_model = self.config.provider_of("evaluator") and self.config.worker in (
            worker,
            "golf",
        )
        self.ledger = Ledger(run, worker, resumed.cycle if resumed else None)
        self.candidate = Candidate(self.ledger, slot, resumed.candidate if resumed else None)
        self.report = Report()
        self.findings: list[Finding] = []
        self.take(plan)

    @property
    def row(self) -> Row:
        return self.ledger.row

    def complete(self) -> Row:
        """However this ends, the row is recorded: here, or from the journal at the next start."""
        outage = None
        try:
            self.row.outcome = self.attempt()
            self.row.candidate = None
        except Conflict as conflict:
            self.row.candidate, self.row.gate_failure = None, f"{conflict} The task goes back."
        except (Outage, SetupError, Stop) as error:
            self.row.outcome = self.outcome_without_an_answer()
            if not isinstance(error, Outage):
                raise
            outage = error
            structlog.get_logger().warning("No answer", cycle=self.row.cycle, why=error)
        finally:
            if self.row.commit:
                self.row.candidate = None
            elif "land" in self.row.seconds:
                self.ledger.row = self.row.as_not_landed()
            write_records(self.ledger.records, self.row, self.findings, self.candidate.diff())
            self.run.record(
                self.row,
                retry_after=outage.retry_after if outage else 0,
                is_wasted=isinstance(outage, Unusable),
            )
            self.candidate.worktree.check_out(self.run.tip.commit)
        return self.row

    def outcome_without_an_answer(self) -> Outcome:
        if self.row.commit:
            return "landed"
        return "held" if "evaluate" in self.row.seconds else "outage"

    def attempt(self) -> Outcome:
        self.consult_planner()
        if self.config.dry_run or not (self.plan.tasks or self.resumed):
            return "noop"
        worker = WORKERS[self.row.worker](
            Job(self.ledger, self.plan, self.candidate.worktree.folder)
        )
        if not self.resumed:
            for task in self.plan.tasks:
                self.run.completion.proves_nothing(task)
            self.work(worker, "work")
        for repairs_left in reversed(range(1 + self.repairs_allowed(worker))):
            if self.candidate.is_empty or self.passes_gates() or not repairs_left:
                break
            self.row.gate_repair_attempted = True
            self.work(worker, "repair")
        if self.findings:
            return self.reject()
        if self.candidate.is_empty:
            self.row.evaluation = Verdict(
                progress_score=0, summary=f"Nothing changed. {self.report.note}".strip()
            )
            self.finish_audit_tasks(self.report.exhausted)
            return "noop"
        verdict = self.evaluate()
        if verdict.progress_score < 1:
            self.finish_audit_tasks(self.report.exhausted)
            return "rejected"
        if self.candidate.is_behind and not self.passes_gates():
            return self.reject()
        self.land(verdict)
        return "landed"

    def take(self, plan: Plan) -> None:
        self.plan = plan
        self.run.agenda.checklist.mark(dict.fromkeys(self.row.tasks, "open"))
        self.row.tasks = [task.text for task in plan.tasks]
        self.run.running[self.row.cycle] = plan.tasks
        self.ledger.save()
        self.run.agenda.checklist.mark(dict.fromkeys(self.row.tasks, "wip"))

    def consult_planner(self) -> None:
        plan = self.plan
        is_open_question = plan.alternatives or not (plan.tasks or self.resumed)
        if is_open_question and self.config.provider_of("planner"):
            with self.ledger.stage("plan"):
                self.take(
                    model_planner.choose(self.ledger, plan)
                    if plan.tasks
                    else model_planner.audit(self.ledger)
                )
        save_plan(self.run.history.folder, self.plan)

    def repairs_allowed(self, worker: Worker) -> int:
        # The search repairs by dropping edits, and a later process no longer knows them.
        is_spent = self.resumed and (
            self.resumed.gate_repair_attempted or self.plan.built_in_worker
        )
        return 0 if is_spent or not self.plan.tasks else worker.repairs

    def work(self, worker: Worker, stage: str) -> None:
        with self.ledger.stage(stage):
            self.candidate.check_out(with_build=worker.is_paid)
            try:
                self.report = worker.work(self.findings)
                self.row.worker_exit_code = self.report.exit_code
            finally:
                self.candidate.freeze()
                if worker.is_paid and not self.candidate.is_empty:
                    self.candidate.pin()
        raise_if_stopped()
        if self.candidate.is_empty and not self.findings:
            self.findings = self.run.tip.gatehouse.tampering()

    def passes_gates(self) -> bool:
        with self.ledger.stage("gate"):
            self.findings = self.candidate.gate(self.plan.tasks)
        return not self.findings

    def reject(self) -> Outcome:
        self.row.gate_failure = "\n".join(
            str(f)[:500] for f in self.findings[:MOST_FINDINGS_IN_A_ROW]
        )
        self.row.evaluation = Verdict(progress_score=-2, summary="The gates rejected the edit.")
        self.finish_audit_tasks(self.report.exhausted)
        return "rejected"

    def evaluate(self) -> Verdict:
        change, tree = self.candidate.change, self.candidate.tree
        facts = facts_of(change)
        self.row.statement_changes = statement_changes(change)
        with self.ledger.stage("evaluate"):
            if self.resumed and self.resumed.evaluation:
                verdict = self.resumed.evaluation
            elif self.is_judged_by_model:
                self.candidate.pin()
                prompt = partial(
                    self.run.prompt, "evaluator",
                    tasks=self.plan.tasks, facts=facts, statement_changes=self.row.statement_changes,
                )  # fmt: skip
                caller = self.ledger.caller("evaluator", self.candidate.show_to_evaluator())
                verdict = model.evaluate(caller, self.candidate.diff(), prompt)
            else:
                verdict = mechanical.evaluate(facts)
        self.row.evaluation = verdict
        self.row.evidence.append(
            Evidence(
                check="evaluator",
                tier="judgement" if self.is_judged_by_model else "mechanical",
                tree=tree,
                passed=verdict.progress_score >= 1,
            )
        )
        self.ledger.save()
        return verdict

    def land(self, verdict: Verdict) -> None:
        run, change = self.run, self.candidate.change
        with self.ledger.stage("land"):
            subject = run.tip.subject_for(change.after)
            run.completion.tick(self.row, self.plan.tasks, change, verdict.task_complete)
            is_settled = verdict.task_complete or not self.is_judged_by_model
            exhausted = (
                self.report.exhausted if self.plan.built_in_worker else self.row.tasks * is_settled
            )
            self.finish_audit_tasks(exhausted, subject)
            self.candidate.land(subject, self.plan.tasks)

    def finish_audit_tasks(self, exhausted: list[str], subject: Subject | None = None) -> None:
        """One is done when the audit no longer finds it, or nothing more is to be had from it."""
        live = {task.text: task for task in self.run.audit(subject)}
        for task in self.plan.tasks:
            now = live.get(task.text)
            has_more = now and (
                task.is_violation or (task.kind == "unused" and now.examined != task.examined)
            )
            if task.examined and not has_more and (now is None or task.text in exhausted):
                self.row.completed_task_lines.append(task.text)
                self.row.examined[task.text] = (now and now.examined) or ""
