"""How many goals each tactic of the cascade, and the hints of each model, have closed."""

import math
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from state_schemas.history import Hints, ProofAttempt

Z_95 = 1.959964


def wilson(successes: int, trials: int) -> dict[str, float]:
    """A success rate with its 95% Wilson confidence interval."""
    rate, weight = successes / trials, Z_95**2 / trials
    spread = math.sqrt(weight * rate * (1 - rate) + weight**2 / 4)
    low, high = ((rate + weight / 2 + sign * spread) / (1 + weight) for sign in (-1, 1))
    return {"rate": round(rate, 4), "low": abs(round(low, 4)), "high": round(high, 4)}


def statistics(attempts: Iterable[ProofAttempt]) -> dict[str, Any]:
    """A close is `unique` if no other stage of the cascade closes that goal."""
    stages: dict[str, dict[str, int]] = defaultdict(lambda: {"closes": 0, "unique": 0})
    by_model: dict[str, list[Hints]] = defaultdict(list)
    for attempt in attempts:
        for closers in attempt.closed_by:
            for stage in closers:
                stages[stage]["closes"] += 1
            if len(closers) == 1:
                stages[closers[0]]["unique"] += 1
        for hints in attempt.hints:
            by_model[hints.model].append(hints)
    models = {model: _hint_statistics(answers) for model, answers in by_model.items()}
    return {"stages": dict(stages), "models": models}


def _hint_statistics(answers: list[Hints]) -> dict[str, Any]:
    """A goal is rescued if the hints close it. Recall is naming a lemma that states the goal."""
    with_recall = [hints for hints in answers if hints.rescued or hints.rescued_by_recall]
    without_recall = [hints for hints in answers if hints.rescued]
    return {
        "goals": len(answers),
        "names": sum(len(hints.real + hints.recalled + hints.invented) for hints in answers),
        "invented": sum(len(hints.invented) for hints in answers),
        "rescues_with_recall": wilson(len(with_recall), len(answers)),
        "rescues_without_recall": wilson(len(without_recall), len(answers)),
    }


def _percentages(interval: dict[str, float]) -> str:
    return f"{interval['rate']:.0%} ({interval['low']:.0%} to {interval['high']:.0%})"


def statistics_text(found: dict[str, Any]) -> list[str]:
    stages = [
        f"Stage {name}: {counts['closes']} closes, {counts['unique']} unique"
        for name, counts in found["stages"].items()
    ]
    models = [
        f"Hints of {name}: {counts['goals']} goals, "
        f"{counts['invented']} of {counts['names']} names invented; "
        f"rescued {_percentages(counts['rescues_with_recall'])} with recall, "
        f"{_percentages(counts['rescues_without_recall'])} without"
        for name, counts in found["models"].items()
    ]
    return stages + models
