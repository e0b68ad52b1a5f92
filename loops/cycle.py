"""One cycle: work, gate, repair, evaluate, land, record."""

import contextlib
import time
from collections.abc import Iterator

import structlog

from evaluator import mechanical
from loops.gatehouse import Judgement
from loops.planning.planner import Plan
from loops.reporting.cycle_records import commit_message, facts_of, write_records
from loops.run import Run
from loops.workers import WORKERS, bench
from loops.workers.worker import Job, Report
from state_schemas.history import Evidence, Finding, Outcome, Row, Verdict
from state_schemas.processes import raise_if_stopped

MOST_FINDINGS_IN_A_ROW = 10


class Cycle:
    def __init__(self, run: Run, plan: Plan, resumed: Row | None = None) -> None:
        self.run, self.plan, self.resumed = run, plan, resumed
        self.start, self.before = run.tip.commit, run.tip.subject.snapshot
        size, sorries = self.before.size, len(self.before.sorried)
        self.row = Row(
            cycle=run.history.next_cycle(),
            branch=run.branch.name,
            tasks=[task.text for task in plan.tasks],
            worker="golf" if plan.is_free else run.project.config.worker,
            resumes=resumed.cycle if resumed else None,
            sorry_before=sorries,
            sorry_after=sorries,
            loc_before=size.normalized_loc,
            loc_after=size.normalized_loc,
            raw_loc_after=size.raw_loc,
        )
        self.records = run.history.cycle_folder(self.row.cycle)
        self.worktree = run.tip.worktree("work")
        self.report = Report()
        self.tree = self.before.tree
        self.findings: list[Finding] = []

    def complete(self) -> Row:
        """However this ends, the row is recorded, here or from the journal at the next start."""
        self.records.mkdir(parents=True, exist_ok=True)
        self.run.agenda.checklist.mark(dict.fromkeys(self.row.tasks, "wip"))
        self.run.history.journal(self.row)
        try:
            self.row.outcome = self.attempt()
            self.row.candidate = None
        finally:
            write_records(self.records, self.row, self.findings, self.patch())
            self.run.record(self.row)
            self.worktree.check_out(self.run.tip.commit)
        return self.row

    def attempt(self) -> Outcome:
        run = self.run
        attempts = [row for task in self.row.tasks for row in run.history.failed_attempts(task)]
        job = Job(
            run.objective, self.plan, run.tip.subject, run.tip.gatehouse,
            self.worktree.folder, self.records, attempts, run.deadline,
        )  # fmt: skip
        worker = WORKERS[self.row.worker](job)
        self.worktree.check_out(self.start)
        if worker.builds:
            bench.equip(self.worktree, run.tip)
        for turn in range(1 + worker.repairs):
            self.row.gate_repair_attempted = turn > 0
            with self.stage("repair" if turn else "work"):
                self.report = worker.work(self.findings)
                self.row.worker_exit_code = self.report.exit_code
                self.freeze()
            if self.tree == self.before.tree:
                break
            with self.stage("gate"):
                judgement = run.tip.gatehouse.judge(self.before, self.tree, run.tip.subject.policy)
                self.findings = judgement.findings
                self.row.evidence += judgement.evidence
            if not self.findings:
                return self.evaluate(judgement)
        self.finish_tasks(self.report.exhausted)
        if not self.findings:
            self.row.evaluation = Verdict(
                progress_score=0, summary=f"Nothing changed. {self.report.note}".strip()
            )
            return "noop"
        self.row.gate_failure = "\n".join(
            str(f)[:500] for f in self.findings[:MOST_FINDINGS_IN_A_ROW]
        )
        self.row.evaluation = Verdict(progress_score=-2, summary="The gates rejected the edit.")
        return "rejected"

    def freeze(self) -> None:
        self.tree = bench.freeze(self.worktree, self.run.tip)
        raise_if_stopped()

    def evaluate(self, judgement: Judgement) -> Outcome:
        with self.stage("evaluate"):
            verdict = self.row.evaluation = mechanical.evaluate(facts_of(judgement.change))
            passed = verdict.progress_score >= 1
            self.row.evidence.append(
                Evidence(check="evaluator", tier="mechanical", tree=self.tree, passed=passed)
            )
        with self.stage("land"):
            self.land(judgement)
        return "landed"

    def land(self, judgement: Judgement) -> None:
        run, after = self.run, judgement.change.after
        commit = run.branch.commit(
            self.tree, [self.start], commit_message(self.row, judgement.change)
        )
        landed = {
            "outcome": "landed",
            "commit": commit,
            "sorry_after": len(after.sorried),
            "loc_after": after.size.normalized_loc,
            "loc_delta": after.size.normalized_loc - self.row.loc_before,
            "raw_loc_after": after.size.raw_loc,
        }
        run.history.journal(self.row.model_copy(update=landed))
        run.tip.advance(commit, after)
        self.row = self.row.model_copy(update=landed)
        self.finish_tasks(
            self.report.exhausted
            if self.plan.is_free
            else [t.text for t in self.plan.tasks if t.examined]
        )

    def finish_tasks(self, texts: list[str]) -> None:
        live = {task.text: task for task in self.run.objective.audit(self.run.tip.subject)}
        for task in self.plan.tasks:
            now = live.get(task.text)
            if task.text in texts and not (
                task.kind == "unused" and now and now.examined != task.examined
            ):
                self.row.completed_task_lines.append(task.text)
                self.row.examined[task.text] = (now and now.examined) or ""

    def patch(self) -> str:
        return self.run.project.git(
            "diff-tree", "--patch", "--binary", "-M", self.before.tree, self.tree
        )

    @contextlib.contextmanager
    def stage(self, name: str) -> Iterator[None]:
        structlog.get_logger().debug(name.capitalize(), cycle=self.row.cycle)
        started = time.monotonic()
        try:
            yield
        finally:
            self.row.seconds[name] = round(
                self.row.seconds.get(name, 0) + time.monotonic() - started, 3
            )
