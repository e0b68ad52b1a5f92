"""The evaluator that asks a model. It sees the whole diff, and can edit nothing."""

import re
from collections.abc import Callable, Iterator

from agent_clients.caller import Caller
from state_schemas.history import Verdict

PART_LENGTH = 60_000


def parts_of(diff: str) -> Iterator[str]:
    """Cuts a long diff between lines. Each part starts with the header of the file it continues."""
    part = header = ""
    for piece in re.findall(rf"[^\n]{{0,{PART_LENGTH}}}\n?", diff):
        if piece.startswith("diff --git "):
            header = piece
        if part and len(part) + len(piece) > PART_LENGTH:
            yield part
            part = "" if piece == header else header
        part += piece
    yield part


def evaluate(caller: Caller, diff: str, prompt: Callable[..., tuple[str, str]]) -> Verdict:
    """Asks about each part of the diff in turn. The lowest score counts.

    Whether the task is complete is taken from the last call, which is shown the summaries of all
    earlier ones.
    """
    parts = list(parts_of(diff))
    verdicts: list[Verdict] = []
    for number, part in enumerate(parts, 1):
        earlier = [verdict.summary[:500] for verdict in verdicts]
        texts = prompt(diff=part, part=number, parts=len(parts), earlier_parts=earlier)
        verdicts.append(caller.ask(*texts, Verdict))
    worst = min(verdicts, key=lambda verdict: verdict.progress_score)
    return worst.model_copy(
        update={
            "principle_violations": [text for v in verdicts for text in v.principle_violations],
            "task_addressed": any(verdict.task_addressed for verdict in verdicts),
            "task_complete": verdicts[-1].task_complete,
        }
    )
