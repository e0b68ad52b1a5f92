"""How well each stage of the cascade, and each model's hints, have done."""

import math
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

Z_95 = 1.959964


def wilson(successes: int, trials: int) -> dict[str, float]:
    rate, weight = successes / trials, Z_95**2 / trials
    spread = math.sqrt(weight * rate * (1 - rate) + weight**2 / 4)
    low, high = ((rate + weight / 2 + sign * spread) / (1 + weight) for sign in (-1, 1))
    return {"rate": round(rate, 4), "low": abs(round(low, 4)), "high": round(high, 4)}


def statistics(attempts: Iterable[dict[str, Any]]) -> dict[str, Any]:
    stages: dict[str, dict[str, int]] = defaultdict(lambda: {"closes": 0, "unique": 0})
    by_model: dict[str, list[dict[str, Any]]] = defaultdict(list)
    for attempt in attempts:
        for closers in attempt["closed_by"]:
            for stage in closers:
                stages[stage]["closes"] += 1
                stages[stage]["unique"] += len(closers) == 1
        for hints in attempt["hints"]:
            by_model[hints["model"]].append(hints)
    models = {
        model: {
            "goals": len(asked),
            "names": sum(len(h["real"]) + len(h["recalled"]) + len(h["invented"]) for h in asked),
            "invented": sum(len(h["invented"]) for h in asked),
            "rescues_with_recall": wilson(
                sum(h["rescued"] or h["rescued_by_recall"] for h in asked), len(asked)
            ),
            "rescues_without_recall": wilson(sum(h["rescued"] for h in asked), len(asked)),
        }
        for model, asked in by_model.items()
    }
    return {"stages": dict(stages), "models": models}


def statistics_text(found: dict[str, Any]) -> list[str]:
    def share(interval: dict[str, float]) -> str:
        return f"{interval['rate']:.0%} ({interval['low']:.0%} to {interval['high']:.0%})"

    return [
        *(
            f"Stage {name}: {n['closes']} closes, {n['unique']} unique"
            for name, n in found["stages"].items()
        ),
        *(
            f"Hints of {name}: {n['goals']} goals, {n['invented']} of {n['names']} names "
            "invented; rescued "
            f"{share(n['rescues_with_recall'])} with recall, "
            f"{share(n['rescues_without_recall'])} without"
            for name, n in found["models"].items()
        ),
    ]
