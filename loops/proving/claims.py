"""Says which theorems are proved, proved only from open lemmas, open or refuted."""

from collections.abc import Sequence
from functools import cached_property

from lean_engine.snapshot.module import Constant
from lean_engine.snapshot.trust import SORRY, axiom_sources, matches, resting_on, sorry_sources
from loops.planning.analysis import Analysis
from state_schemas.history import ProofAttempt, Row
from state_schemas.status import Claim, ClaimStatus


class Claims:
    """The status of the theorems of a snapshot, given what the prove loop has found so far."""

    def __init__(self, analysis: Analysis, rows: Sequence[Row]) -> None:
        self._analysis, self._snapshot, self._rows = analysis, analysis.snapshot, rows
        self._open = {declaration.id for declaration in analysis.snapshot.sorried}
        self._attempts: dict[str, list[ProofAttempt]] = {}
        for attempt in (attempt for row in rows for attempt in row.proof_attempts):
            self._attempts.setdefault(attempt.declaration, []).append(attempt)

    def attempts(self, theorem: Constant) -> list[ProofAttempt]:
        """Only those since its statement, or a definition in that, was last changed."""
        found = self._attempts.get(theorem.label, [])
        meaning = self._snapshot.meaning(theorem) if found else None
        return [attempt for attempt in found if attempt.meaning == meaning]

    @cached_property
    def refuted(self) -> dict[str, str]:
        """For each refuted declaration, the proof of its negation."""
        return {
            theorem.id: attempt.refutation
            for theorem in self._snapshot.sorried
            for attempt in self.attempts(theorem)
            if attempt.refutation
        }

    @cached_property
    def open_below(self) -> dict[str, set[str]]:
        """For each declaration, those with a sorry that it rests on, itself included."""
        return resting_on(self._snapshot, sorry_sources(self._snapshot))

    @cached_property
    def parents(self) -> dict[str, str]:
        """For each open lemma that a worker added to split a proof, the theorem that it serves."""
        return {
            lemma: parent
            for row in self._rows
            if row.commit
            for lemma, parent in row.decomposed.items()
        }

    def depth(self, label: str) -> int:
        """How many times proofs were split to arrive at this lemma."""
        ancestors = [label]
        while (parent := self.parents.get(ancestors[-1])) and parent not in ancestors:
            ancestors.append(parent)
        return len(ancestors) - 1

    def false_premises(self, declaration: Constant) -> list[str]:
        """The refuted lemmas that its proof rests on."""
        below = self.open_below.get(declaration.id, set()) - {declaration.id}
        return sorted(
            self._snapshot.constants[other].label for other in below & self.refuted.keys()
        )

    def all(self) -> list[Claim]:
        """The claims worth showing: each root, and each theorem that is open or once was."""
        snapshot, config = self._snapshot, self._analysis.project.config
        axioms = resting_on(snapshot, axiom_sources(snapshot, config.allowed_axioms))
        worked_on = {
            *self._attempts,
            *self.parents.values(),
            *(name for row in self._rows for name in row.closed),
        }
        if config.roots:
            main = {d.id for d in self._analysis.locked if matches(d.label, config.roots)}
        else:
            main = set(self.open_below)
        return [
            self._claim(declaration, axioms.get(declaration.id, set()))
            for declaration in snapshot.declarations
            if declaration.id in self._open
            or declaration.id in main
            or declaration.label in worked_on
        ]

    def _claim(self, declaration: Constant, axioms: set[str]) -> Claim:
        """`axioms` are those that it rests on and the project does not allow."""
        sorries = self.open_below.get(declaration.id, set()) - {declaration.id}
        given = [
            name if name == SORRY else self._snapshot.constants[name].label for name in sorries
        ]
        given += [axiom.split(" ")[0] for axiom in axioms]
        status: ClaimStatus = "conditional" if given else "closed"
        if declaration.id in self.refuted:
            status = "refuted"
        elif declaration.id in self._open:
            status = "open"
        refuted = ", ".join(self.false_premises(declaration))
        return Claim(
            declaration=declaration.label,
            status=status,
            given=sorted(given),
            dead=f"its proof relies on the refuted {refuted}" if refuted else None,
            refutation=self.refuted.get(declaration.id),
        )
