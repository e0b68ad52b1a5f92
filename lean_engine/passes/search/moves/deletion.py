"""Steps that a proof may not need."""

import re
from collections.abc import Iterator

from lean_engine.passes.search.syntax import (
    BULLET,
    Tail,
    keyword,
    parse_have,
    uses,
)

# Without these the rest of a block has no chance, or a closing tactic is tried there anyway.
ESSENTIAL = re.compile(
    r"(intros?|rintro|induction|r?cases|match|by_cases|constructor|refine|exact|calc|apply|split)\b"
)


def delete_step(tail: Tail) -> Iterator[str]:
    first, *rest = tail.steps
    have = parse_have(first)
    is_named_later = have and have.name != "this" and uses(have.name, tail.after(1))
    if rest and not is_named_later and not ESSENTIAL.match(first) and not BULLET.match(first):
        yield tail.without(1)
    if len(rest) == 1 and keyword(rest[0]) in ("done", "try", "all_goals", "skip", "rfl"):
        yield first
