"""The sorries and axioms on which each declaration depends, directly or not."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase
from itertools import chain

from lean_engine.snapshot.comparison import Comparison
from lean_engine.snapshot.module import Constant
from lean_engine.snapshot.snapshot import Snapshot, reach

SORRY = "sorryAx"


def matches(name: str, patterns: Iterable[str]) -> bool:
    return any(name == pattern or fnmatchcase(name, pattern) for pattern in patterns)


def resting_on(snapshot: Snapshot, sources: Mapping[str, list[str]]) -> dict[str, set[str]]:
    """For each declaration, which of the named sets of constants it reaches."""
    found = defaultdict(set)
    for source, starts in sources.items():
        for user in reach(starts, snapshot.users):
            found[snapshot.owner(snapshot.constants[user]).id].add(source)
    return dict(found)


def sorry_sources(snapshot: Snapshot) -> dict[str, list[str]]:
    """The constants with a `sorry`, by their declaration. All in libraries go under `SORRY`."""
    sources = defaultdict(list)
    for constant in snapshot.constants.values():
        if constant.sorries:
            sources[snapshot.owner(constant).id].append(constant.id)
        if SORRY in constant.axioms:
            sources[SORRY].append(constant.id)
    return dict(sources)


def sorried_goals(snapshot: Snapshot) -> dict[str, Counter[str]]:
    """For each declaration, the goals that it leaves to `sorry`."""
    goals: dict[str, Counter[str]] = defaultdict(Counter)
    for constant in snapshot.constants.values():
        if constant.sorries:
            goals[snapshot.owner(constant).id].update(constant.sorries)
    return dict(goals)


def axiom_name(snapshot: Snapshot, axiom: Constant) -> str:
    """A project's axiom is known by its statement too, since that can be edited.

    `native_decide` numbers its axioms afresh at each edit, so they go by statement alone.
    """
    label = axiom.label if axiom.written else axiom.label.partition("._")[2].rpartition(".")[0]
    return f"{label or axiom.label} {snapshot.statement(axiom)}"


def axiom_sources(snapshot: Snapshot, allowed: Iterable[str] = ()) -> dict[str, list[str]]:
    """For each axiom that is not allowed, the constants through which it enters the project."""
    sources = defaultdict(list)
    for constant in snapshot.constants.values():
        if constant.kind == "axiom" and not matches(constant.label, allowed):
            sources[axiom_name(snapshot, constant)].append(constant.id)
        for axiom in constant.axioms:
            sources[axiom].append(constant.id)
        # The replay takes these on trust, so each counts as an axiom of its own.
        for axiom, claim in constant.evaluations:
            if not matches(axiom, allowed):
                sources[f"{axiom} {snapshot.claim(claim)}"].append(constant.id)
    return {
        name: users
        for name, users in sources.items()
        if name != SORRY and not matches(name, allowed)
    }


def axioms_under(snapshot: Snapshot) -> dict[str, set[str]]:
    """For each declaration, the full names of its axioms, as Lean would list them."""
    return resting_on(snapshot, named_axiom_sources(snapshot))


def named_axiom_sources(snapshot: Snapshot) -> dict[str, list[str]]:
    """By the full name of each axiom, the constants through which it enters the project."""
    sources = defaultdict(list)
    for constant in snapshot.constants.values():
        for axiom in constant.axioms:
            sources[axiom].append(constant.id)
        if constant.kind == "axiom":
            sources[constant.name].append(constant.id)
    return dict(sources)


def axioms_gained(change: Comparison) -> dict[str, list[str]]:
    """For each public theorem that was there before, the axioms that it newly rests on."""
    was, now = (resting_on(side, axiom_sources(side)) for side in (change.before, change.after))
    found = {}
    for identifier, new in change.successors.items():
        gained = now.get(new.id, set()) - was.get(identifier, set())
        if gained and new.public and new.kind == "theorem":
            found[new.label] = sorted({axiom.split(" ")[0] for axiom in gained})
    return dict(sorted(found.items()))


def untrusted_names(snapshot: Snapshot, allowed: Iterable[str]) -> set[str]:
    """The constants that depend on a sorry or a forbidden axiom. No proof may start to use one."""
    sources = [*sorry_sources(snapshot).values(), *axiom_sources(snapshot, allowed).values()]
    tainted = reach(chain(*sources), snapshot.users)
    return {SORRY, *(snapshot.constants[identifier].name for identifier in tainted)}
