"""The status of each claim, derived from the snapshot and from evidence on its exact statement."""

from collections.abc import Sequence
from functools import cached_property

from lean_engine.snapshot.module import Constant
from lean_engine.snapshot.trust import SORRY, axiom_sources, matches, resting_on, sorry_sources
from loops.planning.analysis import Analysis
from state_schemas.history import ProofAttempt, Row
from state_schemas.status import Claim


class Claims:
    def __init__(self, analysis: Analysis, rows: Sequence[Row]) -> None:
        self._analysis, self._snapshot, self._rows = analysis, analysis.snapshot, rows
        self._attempts: dict[str, list[ProofAttempt]] = {}
        for attempt in (attempt for row in rows for attempt in row.proof_attempts):
            self._attempts.setdefault(attempt.declaration, []).append(attempt)

    def attempts(self, theorem: Constant) -> list[ProofAttempt]:
        """Editing a statement, or a definition in it, voids what was found before."""
        found = self._attempts.get(theorem.label, [])
        meaning = self._snapshot.meaning(theorem) if found else None
        return [attempt for attempt in found if attempt.meaning == meaning]

    @cached_property
    def refuted(self) -> dict[str, str]:
        """The proof of the negation, by declaration."""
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
        """For each lemma of a decomposition, the theorem that it was made for."""
        return {
            lemma: parent
            for row in self._rows
            if row.commit
            for lemma, parent in row.decomposed.items()
        }

    def depth(self, label: str) -> int:
        ancestors = [label]
        while (parent := self.parents.get(ancestors[-1])) and parent not in ancestors:
            ancestors.append(parent)
        return len(ancestors) - 1

    def false_premises(self, declaration: Constant) -> list[str]:
        below = self.open_below.get(declaration.id, set()) - {declaration.id}
        return sorted(
            self._snapshot.constants[other].label for other in below & self.refuted.keys()
        )

    def all(self) -> list[Claim]:
        """Of each root, and each theorem that is open or once was."""
        snapshot, config = self._snapshot, self._analysis.project.config
        axioms = resting_on(snapshot, axiom_sources(snapshot, config.allowed_axioms))
        known = {
            *self._attempts,
            *self.parents.values(),
            *(name for row in self._rows for name in row.closed),
        }
        roots = [
            d for d in self._analysis.locked if config.roots and matches(d.label, config.roots)
        ]
        open_ids = {declaration.id for declaration in snapshot.sorried}
        claims = []
        for d in snapshot.declarations:
            if not (
                d.id in open_ids
                or d.label in known
                or d in roots
                or (not config.roots and d.id in self.open_below)
            ):
                continue
            given = sorted(
                [
                    name if name == SORRY else snapshot.constants[name].label
                    for name in self.open_below.get(d.id, set()) - {d.id}
                ]
                + [axiom.split(" ")[0] for axiom in axioms.get(d.id, ())]
            )
            claims.append(
                Claim(
                    declaration=d.label,
                    status="refuted"
                    if d.id in self.refuted
                    else "open"
                    if d.id in open_ids
                    else "conditional"
                    if given
                    else "closed",
                    given=given,
                    dead=f"its proof relies on the refuted {', '.join(false)}"
                    if (false := self.false_premises(d))
                    else None,
                    refutation=self.refuted.get(d.id),
                )
            )
        return claims
