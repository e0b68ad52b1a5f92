"""A model API as the worker. It has no tools: it is shown the code, and answers with edits."""

from agent_clients.caller import Unusable
from loops.planning.task import TaskKind
from loops.workers.api_editor import edit
from loops.workers.api_rewriter import rewrite
from loops.workers.worker import Result, Worker
from state_schemas.history import Finding


class ApiWorker(Worker):
    """Asks for rewrites of one proof, or for edits to files."""

    def work(self, findings: list[Finding]) -> Result:
        """One proof is shortened against a warm Lean process. Anything wider is plain editing."""
        (task,), analysis = self.job.tasks, self.job.analysis
        in_scope = [
            theorem
            for theorem in analysis.theorems
            if analysis.snapshot.path_of(theorem) in task.files
            and task.declarations in ((), (theorem.label,))
        ]
        is_one_proof = task.kind == TaskKind.SHORTEN and in_scope
        try:
            if is_one_proof and not findings:
                return Result(note=rewrite(self.job, in_scope[0]))
            edit(self.job, analysis.snapshot, findings)
        except Unusable as failure:  # A task that the model refuses is parked like any other.
            return Result(note=str(failure))
        return Result()
