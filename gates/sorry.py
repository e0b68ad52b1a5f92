"""The `sorry` gate: nothing newly depends on a sorry.

An old sorry may stay, as long as it is in the same declaration and stands for the same goal. In
`prove`, a change must also close a sorry, and its proof may use other lemmas that still have one.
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
    """The goals that each old declaration left to `sorry`, with renamed constants renamed."""
    names = {change.before.constants[old].label: new.label for old, new in change.renamed.items()}
    return {
        owner: Counter(
            "\n".join(names.get(line, line) for line in goal.split("\n"))
            for goal in goals.elements()
        )
        for owner, goals in sorried_goals(change.before).items()
    }


def advanced(change: Comparison) -> list[Constant]:
    """The old declarations in which the change closes a sorry, or that it deletes with one."""
    new_goals = sorried_goals(change.after)
    return [
        change.before.constants[old]
        for old, goals in _old_goals(change).items()
        if old not in change.successors
        or new_goals.get(change.successors[old].id, Counter()) < goals
    ]


def new_lemmas(change: Comparison) -> list[Constant]:
    """The theorems with a sorry that the change adds."""
    return [
        d for d in change.after.sorried if d.id not in change.predecessors and d.kind == "theorem"
    ]


def _may_depend_on_sorries(
    change: Comparison,
    policy: Policy,
    old_sorries: dict[str, set[str]],
    new_sorries: dict[str, set[str]],
) -> set[str]:
    """In `prove`, the declarations that may newly depend on a sorry.

    These are the ones that depended on a sorry which is now closed, since its proof may use other
    open lemmas, and the new lemmas and helpers of that proof. The last two arguments give the
    sorries that each declaration depends on, before and after.
    """
    closed = {declaration.id for declaration in advanced(change)} if policy.proves else set()
    exempt = {
        change.successors[old].id
        for old in old_sorries
        if old_sorries[old] & closed and old in change.successors
    }
    needed = {source for identifier in exempt for source in new_sorries.get(identifier, ())}
    is_open = {declaration.id for declaration in change.after.sorried}
    lemmas = {
        lemma.id for lemma in new_lemmas(change) if policy.may_decompose and lemma.id in needed
    }
    helpers = {
        i
        for i in new_sorries
        if i not in change.predecessors and i not in is_open and new_sorries[i] <= needed
    }
    return exempt | lemmas | helpers


def check(change: Comparison, policy: Policy) -> Iterator[Finding]:
    before, after = change.before, change.after
    old_sorries, new_sorries = (
        resting_on(before, sorry_sources(before)),
        resting_on(after, sorry_sources(after)),
    )
    old_goals, new_goals = _old_goals(change), sorried_goals(after)
    exempt = _may_depend_on_sorries(change, policy, old_sorries, new_sorries)

    def old_id(identifier: str) -> str:
        return old.id if (old := change.predecessors.get(identifier)) else identifier

    for identifier, sources in new_sorries.items():
        declaration, old = after.constants[identifier], change.predecessors.get(identifier)
        old = old or (None if declaration.written else before.constants.get(identifier))
        new_sources = sorted(
            s for s in sources if old_id(s) not in old_sorries.get(old_id(identifier), ())
        )
        if identifier in exempt and old is None:
            continue
        if identifier in new_sources:
            message = "This declaration has a new `sorry`. Prove it."
        elif new_sources and identifier not in exempt:
            holder = new_sources[0]
            name = "a library" if holder == SORRY else f"`{after.constants[holder].label}`"
            message = f"This declaration now depends on the `sorry` in {name}. Avoid using that."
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
        message = "This change closes no `sorry`. Prove at least one."
        yield Finding(gate="sorry", file=path, line=1, message=message)
