"""The built-in worker of `prove`: it tries a cascade of tactics on each sorry, with no model."""

from dataclasses import replace

import structlog

from lean_engine.passes.change_sets import ChangeSet
from lean_engine.passes.proving.closing import CloseSorries, Strategy
from loops.workers.patching import PassWorker
from loops.workers.worker import Job, Result
from state_schemas.history import ProofAttempt


class Cascade(PassWorker):
    """Runs the pass that closes sorries, and reports its attempts for the history."""

    def __init__(self, job: Job) -> None:
        super().__init__(job)
        self._attempts: list[tuple[ProofAttempt, ChangeSet | None]] = []

    def propose(self) -> None:
        self.close_sorries()

    def close_sorries(self, strategy: Strategy | None = None) -> None:
        targets = {(task.files[0], name) for task in self.job.tasks for name in task.declarations}
        self.run_pass(CloseSorries(self.context, targets, self._note, strategy), self.job.tasks)

    def _note(self, attempt: ProofAttempt, change: ChangeSet | None) -> None:
        self._attempts.append((attempt, change))
        if attempt.refutation:
            structlog.get_logger().warning("This statement is false", theorem=attempt.declaration)

    def result(self) -> Result:
        """A recorded attempt is not repeated, so a proof is only reported once it is judged."""
        unjudged = self.unjudged
        attempts = [
            attempt
            for attempt, change in self._attempts
            if attempt.hints or attempt.refutation or change not in unjudged
        ]
        return replace(super().result(), proof_attempts=attempts)
