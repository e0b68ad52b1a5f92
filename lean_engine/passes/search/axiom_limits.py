"""Which axioms each proof may gain or lose.

A theorem is pinned if the project states its axioms, for example with `#print axioms`. The limits
here are such that every pin still holds, whichever of the proposed edits land.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass

from lean_engine.snapshot.module import Constant, Module
from lean_engine.snapshot.pins import Pin
from lean_engine.snapshot.snapshot import Snapshot, reach
from lean_engine.snapshot.trust import matches, named_axiom_sources

Place = tuple[str, int | None]
"""A module, and a command in it."""


@dataclass(frozen=True)
class AxiomLimit:
    """How the axioms of a new proof may differ from those of the old."""

    may_gain: tuple[str, ...]
    may_lose: bool = True

    def admits(self, axioms: Iterable[str], old: Collection[str]) -> bool:
        # The axioms of `native_decide` get new names with each edit. No move adds one, so any
        # that shows here was there before. The gates check that.
        return all(a in old or "._native." in a or matches(a, self.may_gain) for a in axioms)

    def holds(self, new: Mapping[str, frozenset[str]], old: Mapping[str, frozenset[str]]) -> bool:
        """`new` and `old` give the axioms of each declaration of one command."""
        pairs = ((axioms, old.get(name, frozenset())) for name, axioms in new.items())
        return all(self.admits(now, was) and (self.may_lose or was <= now) for now, was in pairs)

    def __and__(self, other: AxiomLimit) -> AxiomLimit:
        """What both allow. `other` comes from a pin, so it lists names and no patterns."""
        shared = tuple(axiom for axiom in other.may_gain if matches(axiom, self.may_gain))
        return AxiomLimit(shared, self.may_lose and other.may_lose)

    def is_within(self, other: AxiomLimit) -> bool:
        return set(self.may_gain) <= set(other.may_gain) and (other.may_lose or not self.may_lose)


class AxiomLimits:
    """The limit of each command. A pin limits its theorem and every lemma that it uses."""

    def __init__(
        self,
        snapshot: Snapshot,
        allowed: Iterable[str],
        pins: Iterable[Pin],
        editable: Collection[Place],
    ) -> None:
        self._snapshot, self._editable = snapshot, editable
        self._default = AxiomLimit(tuple(sorted(allowed)))
        self._limits: dict[Place, AxiomLimit] = {}
        self._constants_to_avoid: dict[AxiomLimit, frozenset[str]] = {self._default: frozenset()}
        uses = {constant.id: constant.uses for constant in snapshot.constants.values()}
        for limit, pinned in self._by_limit(pins).items():
            for identifier in reach(pinned, uses):
                if constant := snapshot.constants.get(identifier):
                    place = self._place(constant)
                    self._limits[place] = self._limits.get(place, self._default) & limit

    def _by_limit(self, pins: Iterable[Pin]) -> dict[AxiomLimit, list[str]]:
        """The ids of the pinned theorems. Each may gain only the axioms that it has already."""
        sources = named_axiom_sources(self._snapshot)
        resting = {a: set(reach(sources[a], self._snapshot.users)) for a in sorted(sources)}
        found = defaultdict(list)
        for pin in pins:
            axioms = tuple(axiom for axiom, users in resting.items() if pin.constant.id in users)
            found[AxiomLimit(axioms, may_lose=not pin.is_guarded)].append(pin.constant.id)
        return found

    def _place(self, constant: Constant) -> Place:
        owner = self._snapshot.owner(constant)
        return owner.module, owner.command

    def of(self, module: Module, index: int) -> AxiomLimit:
        return self._limits.get((module.name, index), self._default)

    def constants_to_avoid(self, limit: AxiomLimit) -> frozenset[str]:
        """The constants that a proof under this limit must not start to use.

        Each rests on a proof with a looser limit, so another edit could give it further axioms.
        """
        if limit not in self._constants_to_avoid:
            constants = self._snapshot.constants
            looser = [
                constant.id
                for constant in constants.values()
                if (place := self._place(constant)) in self._editable
                and not self._limits.get(place, self._default).is_within(limit)
            ]
            reached = reach(looser, self._snapshot.users)
            self._constants_to_avoid[limit] = frozenset(constants[user].name for user in reached)
        return self._constants_to_avoid[limit]
