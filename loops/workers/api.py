"""A model API as the worker. It has no tools: it is shown the code, and answers with edits."""

from agent_clients.caller import Unusable
from loops.planning.task import TaskKind
from loops.workers.api_editor import edit
from loops.workers.api_rewriter import rewrite
from loops.workers.worker import Job, Report
from state_schemas.history import Finding


class ApiWorker:
    repairs = 1
    is_paid = True

    def __init__(self, job: Job) -> None:
        self._job, self._analysis = job, job.analysis

    def work(self, findings: list[Finding]) -> Report:
        """One proof is shortened against a warm Lean process. Anything wider is plain editing."""
        (task,), analysis = self._job.plan.tasks, self._analysis
        in_scope = [
            theorem
            for theorem in analysis.theorems
            if analysis.snapshot.path_of(theorem) in task.files
            and task.declarations in ((), (theorem.label,))
        ]
        is_one_proof = task.kind == TaskKind.SHORTEN and in_scope
        try:
            if is_one_proof and not findings:
                return Report(note=rewrite(self._job, in_scope[0]))
            edit(self._job, analysis.snapshot, findings)
        except Unusable as failure:  # A task that the model refuses is parked like any other.
            return Report(note=str(failure))
        return Report()
