"""The built-in worker of the prove loop: tactics, and else an attempt at refutation. No model."""

import contextlib
import time
from collections.abc import Iterator
from dataclasses import replace

import structlog

from lean_engine.passes.patches import Patch, replacing
from lean_engine.passes.proving.prover import Prover, canary_closes, definitions_in
from lean_engine.passes.search.module_search import whole_text
from lean_engine.probe.process import ProbeFailed
from lean_engine.probe.session import Session
from lean_engine.snapshot.module import Constant, Module
from loops.planning.task import Task
from loops.workers.patching import PatchingWorker
from loops.workers.worker import Job, Result
from plumbing.errors import SetupError
from plumbing.processes import in_parallel
from state_schemas.history import ProofAttempt


class Cascade(PatchingWorker):
    """Offers a patch for each declaration in which tactics close a sorry."""

    def __init__(self, job: Job) -> None:
        super().__init__(job)
        self.attempts: list[ProofAttempt] = []

    def propose(self) -> None:
        job = self.job
        for attempts in in_parallel(
            lambda task: list(self.attempts_at(task)), job.tasks, job.analysis.project.jobs
        ):
            self.attempts += attempts
        for attempt in self.attempts:
            if attempt.refutation:
                structlog.get_logger().warning(
                    "This statement is false", theorem=attempt.declaration
                )

    def result(self) -> Result:
        """The cascade tries nothing twice, so a proof goes on record only once it is judged."""
        waiting = {label for patch in self.unjudged for label in patch.declarations}
        attempts = [
            attempt
            for attempt in self.attempts
            if attempt.hints or attempt.refutation or attempt.declaration not in waiting
        ]
        return replace(super().result(), proof_attempts=attempts)

    def attempts_at(self, task: Task) -> Iterator[ProofAttempt]:
        module = self.snapshot.by_path[task.files[0]]
        structlog.get_logger().info("Proving", file=module.path)
        pending = {
            theorem.command: theorem
            for theorem in reversed(self.snapshot.sorried)
            if theorem.module == module.name and theorem.command is not None
            and theorem.label in task.declarations
        }  # fmt: skip
        closed: dict[str, Patch] = {}
        while pending and task not in self.unfinished:
            with contextlib.closing(self.job.workspace.probe()) as probe:
                lake = self.job.workspace.lake
                try:
                    session = Session(
                        probe, lake.folder / module.path, lake.setup_file(module.name)
                    )
                    if not canary_closes(session):
                        raise ProbeFailed("a trivial goal does not close")
                except ProbeFailed as failure:
                    raise SetupError(
                        f"Proving does not work in {module.path}: {failure}. "
                        "Check its imports and options."
                    ) from None
                yield from self._walk(task, module, session, pending, closed)

    def _walk(
        self,
        task: Task,
        module: Module,
        session: Session,
        pending: dict[int, Constant],
        closed: dict[str, Patch],
    ) -> Iterator[ProofAttempt]:
        """Returns early if Lean dies, with that declaration no longer pending.

        `closed` has the constants that rest on no sorry once a patch is applied.
        """
        for index, command in enumerate(module.commands[: max(pending) + 1]):
            if time.time() > self.job.deadline:
                self.unfinished.add(task)
                return
            theorem = pending.pop(index, None)
            try:
                original = session.elaborate(
                    whole_text(module, command), outline=theorem is not None
                )
                if theorem:
                    definitions = (
                        definitions_in(self.snapshot, theorem, depth) for depth in (1, 2)
                    )
                    suspect = set(self.suspect) - closed.keys()
                    prover = Prover(
                        session, original, next(definitions), next(definitions), suspect
                    )
                    opened = prover.current
                    attempt = ProofAttempt(
                        declaration=theorem.label, meaning=self.snapshot.meaning(theorem)
                    )
                    self.prove(prover, theorem, attempt)
                    yield attempt
                    patch, uses = replacing(module, index, prover.current.text), prover.current.uses
                    if prover.current is not opened:
                        # What used an open lemma before may go on doing so.
                        needed = (uses - original.uses) & closed.keys()
                        self.offer(patch, task, needs=[closed[name] for name in needed])
                    # Later proofs may use it from now on. If its own is dropped, so are they.
                    if patch in self.patches and not uses & suspect:
                        closed |= {part.name: patch for part in self.snapshot.parts[theorem.id]}
                session.move_past(original)
            except ProbeFailed as failure:
                structlog.get_logger().warning(
                    "Skipping a proof", file=module.path, line=command.line, why=failure
                )
                if theorem is None:
                    pending.clear()
                return

    def prove(self, prover: Prover, theorem: Constant, attempt: ProofAttempt) -> None:
        """Every stage is tried, so that the statistics can tell which ones are needed."""
        for position in reversed(range(len(prover.holes))):
            hole = prover.holes[position]
            if proofs := dict(prover.by_stage(hole)):
                attempt.closed_by.append(list(proofs))
                prover.current = next(iter(proofs.values()))
            else:
                attempt.goals.insert(0, prover.describe(hole))
        attempt.blocked_by = sorted(prover.blocked_by) if attempt.goals else []
        if attempt.goals and theorem.kind == "theorem":
            attributes = self.snapshot.attributes.get(theorem.name, ())
            is_simp_lemma = any("simp" in attribute.split() for attribute in attributes)
            attempt.refutation = prover.refutation(theorem, is_simp_lemma=is_simp_lemma)
