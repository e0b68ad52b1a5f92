"""Old sorries may stay. They may not move, grow, or carry anything new.

In `prove`, a change must close one, and may do so by way of other open lemmas.
"""

from collections import Counter
from collections.abc import Iterator

from gates.policy import Policy, finding_at
from gates.scope import changed_paths
from lean_engine.snapshot.comparison import Comparison
from lean_engine.snapshot.module import Constant
from lean_engine.snapshot.trust import SORRY, resting_on, sorried_goals, sorry_sources
from state_schemas.history import Finding


def _old_goals(change: Comparison) -> dict[str, Counter[str]]:
    """With the names in them as they are now."""
    names = {change.before.constants[old].label: new.label for old, new in change.renamed.items()}
    return {
        owner: Counter(
            "\n".join(names.get(line, line) for line in goal.split("\n"))
            for goal in goals.elements()
        )
        for owner, goals in sorried_goals(change.before).items()
    }


def advanced(change: Comparison) -> list[Constant]:
    """The declarations that had more sorries of their own than they have now, or are gone."""
    new_goals = sorried_goals(change.after)
    return [
        change.before.constants[old]
        for old, goals in _old_goals(change).items()
        if old not in change.successors
        or new_goals.get(change.successors[old].id, Counter()) < goals
    ]


def new_lemmas(change: Comparison) -> list[Constant]:
    """The open theorems that the change adds."""
    return [
        d for d in change.after.sorried if d.id not in change.predecessors and d.kind == "theorem"
    ]


def _freed_to_rest_on_others(
    change: Comparison, policy: Policy, rested: dict[str, set[str]], rests: dict[str, set[str]]
) -> set[str]:
    """What rested on a sorry that is now closed, and the new lemmas in its proof."""
    closed = {declaration.id for declaration in advanced(change)} if policy.proves else set()
    freed = {
        change.successors[old].id
        for old in rested
        if rested[old] & closed and old in change.successors
    }
    needed = {source for identifier in freed for source in rests.get(identifier, ())}
    is_open = {declaration.id for declaration in change.after.sorried}
    lemmas = {
        lemma.id for lemma in new_lemmas(change) if policy.may_decompose and lemma.id in needed
    }
    helpers = {
        i for i in rests if i not in change.predecessors and i not in is_open and rests[i] <= needed
    }
    return freed | lemmas | helpers


def check(change: Comparison, policy: Policy) -> Iterator[Finding]:
    before, after = change.before, change.after
    rested, rests = (
        resting_on(before, sorry_sources(before)),
        resting_on(after, sorry_sources(after)),
    )
    old_goals, new_goals = _old_goals(change), sorried_goals(after)
    freed = _freed_to_rest_on_others(change, policy, rested, rests)

    def old_id(identifier: str) -> str:
        return old.id if (old := change.predecessors.get(identifier)) else identifier

    for identifier, sources in rests.items():
        declaration, old = after.constants[identifier], change.predecessors.get(identifier)
        old = old or (None if declaration.written else before.constants.get(identifier))
        new_sources = sorted(
            s for s in sources if old_id(s) not in rested.get(old_id(identifier), ())
        )
        if identifier in freed and old is None:
            continue
        if identifier in new_sources:
            message = "This declaration has a new `sorry`. Prove it."
        elif new_sources and identifier not in freed:
            holder = new_sources[0]
            name = "a library" if holder == SORRY else f"`{after.constants[holder].label}`"
            message = f"This declaration now rests on the `sorry` in {name}. Prove it without that."
        elif identifier in new_goals and not (
            old
            and new_goals[identifier] <= old_goals.get(old.id, Counter())
            and (
                before.statement(old) == after.statement(declaration)
                or change.same(old.type, declaration.type)
            )
        ):
            message = "Its `sorry` now stands for another goal. Restore the proof around it."
        else:
            continue
        yield finding_at("sorry", after, declaration, message)
    if policy.proves and not advanced(change):
        path = next(iter(changed_paths(before, after)), None)
        yield Finding(gate="sorry", file=path, line=1, message="This closes no `sorry`. Prove one.")
