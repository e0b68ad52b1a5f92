"""Models name lemmas for a goal that the cascade left, and the cascade runs again with them."""

import contextlib
import re

from pydantic import BaseModel

from agent_clients.caller import Unusable
from lean_engine.passes.proving.cascade import with_hints
from lean_engine.passes.proving.prover import Prover
from lean_engine.probe.session import Elaborated
from lean_engine.snapshot.module import Constant
from lean_engine.syntax.outline import Step
from loops.planning.anchors import NAME
from loops.workers.cascade import Cascade
from state_schemas.config import HintModel
from state_schemas.history import Hints, ProofAttempt

MOST_NAMES = 12


class Lemmas(BaseModel):
    """A model's answer."""

    lemmas: list[str]


class HintWorker(Cascade):
    """The cascade, given the lemmas that models name."""

    def propose(self) -> None:
        self.close_sorries(self._ask_for_hints)

    def _ask_for_hints(self, prover: Prover, theorem: Constant, attempt: ProofAttempt) -> None:
        for position in reversed(range(len(prover.holes))):
            hole = prover.holes[position]
            proofs = []
            for model in self.job.analysis.project.config.hint_models:
                hints, proof = self._try_model(model, prover, hole, theorem)
                attempt.hints.append(hints)
                proofs += [proof] if proof else []
            prover.current = proofs[0] if proofs else prover.current

    def _try_model(
        self, model: HintModel, prover: Prover, hole: Step, theorem: Constant
    ) -> tuple[Hints, Elaborated | None]:
        """Sorts the lemmas that a model names, and gives the proof that they lead to, if any."""
        models = self.job.models
        prompt = self.job.prompts.render(
            "hinter", most=MOST_NAMES, declaration=prover.current.text, state=prover.describe(hole),
            imports=[each.module for each in self.snapshot.modules[theorem.module].imports],
        )  # fmt: skip
        answer = Lemmas(lemmas=[])
        with contextlib.suppress(Unusable):
            answer = models.caller_for("hinter", model.provider, model).ask(*prompt, Lemmas)
        hints, goal = Hints(model=models.account.usage[-1].model), prover.goal(hole)
        recall = None
        for name in dict.fromkeys(name.strip("` ")[:200] for name in answer.lemmas[:MOST_NAMES]):
            # Only a well-formed name is ever shown to Lean.
            if not re.fullmatch(NAME, name) or not (
                prover.is_in_scope(name) or _is_name_of(name, theorem)
            ):
                hints.invented.append(name)
            elif _is_name_of(name, theorem):
                hints.recalled.append(name)
            elif restatement := prover.first_proof(
                hole, [f"exact {name}", f"apply {name} <;> assumption"]
            ):
                hints.recalled.append(name)
                recall = recall or restatement
            else:
                hints.real.append(name)
        retrieval = (
            prover.first_proof(hole, dict.fromkeys(with_hints(goal, hints.real)))
            if hints.real
            else None
        )
        # A lemma that restates the goal shows only that the model recalls it, so it counts apart.
        hints.rescued, hints.rescued_by_recall = retrieval is not None, recall is not None
        return hints, recall or retrieval


def _is_name_of(name: str, theorem: Constant) -> bool:
    return f".{theorem.label}".endswith(f".{name}")
