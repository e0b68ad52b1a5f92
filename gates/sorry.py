"""Old sorries may stay. They may not move, grow, or carry anything new."""

from collections import Counter
from collections.abc import Iterator

from gates.policy import Policy, finding_at
from lean_engine.meaning import Comparison
from lean_engine.trust import SORRY, resting_on, sorried_goals, sorry_sources
from state_schemas.history import Finding


def check(change: Comparison, policy: Policy) -> Iterator[Finding]:
    before, after = change.before, change.after
    rested = resting_on(before, sorry_sources(before))
    old_goals, new_goals = sorried_goals(before), sorried_goals(after)

    def old_id(identifier: str) -> str:
        return old.id if (old := change.predecessors.get(identifier)) else identifier

    for identifier, sources in resting_on(after, sorry_sources(after)).items():
        declaration = after.constants[identifier]
        old = before.constants.get(old_id(identifier))
        new_sources = sorted(
            s for s in sources if old_id(s) not in rested.get(old_id(identifier), ())
        )
        if identifier in new_sources:
            message = "This declaration has a new `sorry`. Prove it."
        elif new_sources:
            holder = new_sources[0]
            name = "a library" if holder == SORRY else f"`{after.constants[holder].label}`"
            message = f"This declaration now rests on the `sorry` in {name}. Prove it without that."
        elif identifier in new_goals and not (
            old
            and new_goals[identifier] <= old_goals.get(old.id, Counter())
            and before.statement(old) == after.statement(declaration)
        ):
            message = "Its `sorry` now stands for another goal. Restore the proof around it."
        else:
            continue
        yield finding_at("sorry", after, declaration, message)
