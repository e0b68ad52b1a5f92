"""The pass that closes sorries with the cascade of tactics, or else tries to refute them."""

from collections.abc import Callable, Collection
from pathlib import Path

from lean_engine.passes.change_sets import ChangeSet, replacing
from lean_engine.passes.inputs import words_of
from lean_engine.passes.interface import Context, Pass, Proposal, Resources
from lean_engine.passes.proving.prover import Prover, canary_closes, definitions_in
from lean_engine.passes.search import closers
from lean_engine.passes.walk import walk
from lean_engine.probe.session import Elaborated, Session
from lean_engine.snapshot.module import Constant, Module
from plumbing.errors import SetupError
from plumbing.files import digest
from state_schemas.history import ProofAttempt

CASCADE_CODE = [*sorted(Path(__file__).parent.glob("*.py")), Path(closers.__file__)]
CASCADE_VERSION = digest([path.read_bytes() for path in CASCADE_CODE])

Strategy = Callable[[Prover, Constant, ProofAttempt], None]
"""Works on the sorries of one declaration, and notes in the attempt how that went."""


def attempt_inputs(context: Context, theorem: Constant, text: str | None = None) -> str:
    """A digest of all that an attempt depends on, if the declaration had this text.

    Which lemmas are still open is left out. An attempt lists those that it would have needed.
    """
    snapshot, inputs = context.snapshot, context.inputs
    if theorem.command is None:
        return snapshot.meaning(theorem)
    text = (text or snapshot.text_of(theorem)).strip()
    candidates = inputs.candidates(theorem.module)
    return digest(
        CASCADE_VERSION,
        context.settings,
        text,
        inputs.surroundings(snapshot.modules[theorem.module], theorem.command),
        [each.meaning for word in sorted(words_of(text)) for each in candidates.get(word, ())],
        inputs.lemmas_about(theorem),
    )


class CloseSorries(Pass):
    """One change set for each declaration in which a sorry is closed."""

    def __init__(
        self,
        context: Context,
        targets: Collection[tuple[str, str]],
        on_attempt: Callable[[ProofAttempt, ChangeSet | None], None],
        strategy: Strategy | None = None,
    ) -> None:
        """`targets` are the declarations to work on, each by path and name.

        `on_attempt` hears of each attempt that ran to its end, and of its change set.
        """
        super().__init__(context)
        self._targets, self._on_attempt = targets, on_attempt
        self._strategy = strategy or self._run_cascade

    def propose(self, module: Module, resources: Resources) -> Proposal:
        theorems = {
            theorem.command: theorem
            for theorem in reversed(self.snapshot.sorried)
            if theorem.module == module.name and theorem.command is not None
            if (module.path, theorem.label) in self._targets
        }
        change_sets = []
        # The constants that rest on no sorry once their change set is applied.
        closed: dict[str, ChangeSet] = {}

        def visit(session: Session, index: int, original: Elaborated) -> None:
            theorem, untrusted = theorems[index], self.context.untrusted - closed.keys()
            attempt, proved = self._attempt(session, original, theorem, untrusted)
            if proved is None:
                self._on_attempt(attempt, None)
                return
            # What used an open lemma before may go on doing so.
            needed = sorted((proved.uses - original.uses) & closed.keys())
            edit = replacing(module, index, proved.text)
            change = ChangeSet("cascade", (edit,), tuple(closed[name] for name in needed))
            change_sets.append(change)
            self._on_attempt(attempt, change)
            # Later proofs may use it from now on. If its own is dropped, so are they.
            if not resources.is_banned(change) and not proved.uses & untrusted:
                closed.update({part.name: change for part in self.snapshot.parts[theorem.id]})

        def require_working(session: Session) -> None:
            if not canary_closes(session):
                raise SetupError(
                    f"Proving does not work in {module.path}: a trivial goal does not close. "
                    "Check its imports and options."
                )

        lean = resources.lean(module)
        gaps = walk(lean, module, theorems, visit, resources.deadline, require_working, "Proving")
        return Proposal(change_sets, gaps)

    def _attempt(
        self, session: Session, original: Elaborated, theorem: Constant, untrusted: set[str]
    ) -> tuple[ProofAttempt, Elaborated | None]:
        """With the new declaration, if a sorry was closed."""
        near, deeper = (definitions_in(self.snapshot, theorem, depth) for depth in (1, 2))
        columns = self.context.columns_in(self.snapshot.modules[theorem.module])
        prover = Prover(session, original, near, deeper, untrusted, columns)
        before = prover.current
        attempt = ProofAttempt(declaration=theorem.label, meaning=self.snapshot.meaning(theorem))
        self._strategy(prover, theorem, attempt)
        # If only some sorries are closed, the rest have been tried in the new text too.
        texts = (original.text, prover.current.text)
        attempt.inputs = sorted({attempt_inputs(self.context, theorem, text) for text in texts})
        return attempt, None if prover.current is before else prover.current

    def _run_cascade(self, prover: Prover, theorem: Constant, attempt: ProofAttempt) -> None:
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
