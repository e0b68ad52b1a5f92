"""The evaluator that needs no model: it scores an edit by the lines that it saves."""

from dataclasses import dataclass

from state_schemas.history import Verdict

LINES_FOR_TOP_SCORE = 50


@dataclass(frozen=True)
class Facts:
    """What was measured on an edit that passed the gates, each figure before and after."""

    lines: tuple[int, int]
    tokens: tuple[int, int]
    sorries: tuple[int, int]
    heartbeats: tuple[int, int]
    new_open_lemmas: list[str]

    def __str__(self) -> str:
        measures = {
            "Normalized lines": self.lines,
            "Tokens": self.tokens,
            "Sorries": self.sorries,
            "Heartbeats": self.heartbeats,
        }
        return "\n".join(f"{name}: {a} -> {b} ({b - a:+})" for name, (a, b) in measures.items())


def evaluate(facts: Facts) -> Verdict:
    if facts.new_open_lemmas:
        summary = (
            "The edit adds lemmas with `sorry`. Only a model can say whether they are easier than "
            "the theorem that they prove. Name one with --evaluator."
        )
        return Verdict(progress_score=0, summary=summary)
    saved = facts.lines[0] - facts.lines[1]
    return Verdict(
        progress_score=2 if saved >= LINES_FOR_TOP_SCORE else 1,
        summary=f"Passed every gate; normalized lines changed by {-saved:+}.",
        task_addressed=True,
    )
