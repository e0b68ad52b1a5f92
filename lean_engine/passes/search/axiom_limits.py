"""Which axioms each proof may gain or lose, so that any choice of edits keeps every pin."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass

from lean_engine.snapshot.module import Constant, Module
from lean_engine.snapshot.pins import Pin
from lean_engine.snapshot.snapshot import Snapshot, reach
from lean_engine.snapshot.trust import matches

Place = tuple[str, int | None]
"""A module, and a command in it."""


@dataclass(frozen=True)
class AxiomLimit:
    """How the axioms of a new proof may differ from those of the old."""

    may_gain: tuple[str, ...]
    may_lose: bool = True

    def admits(self, axioms: Iterable[str], old: Collection[str]) -> bool:
        # `native_decide` numbers its axioms afresh. No move adds one, and the gates compare them.
        return all(a in old or "._native." in a or matches(a, self.may_gain) for a in axioms)

    def holds(self, new: Mapping[str, frozenset[str]], old: Mapping[str, frozenset[str]]) -> bool:
        """For the axioms of each declaration of a command."""
        pairs = ((axioms, old.get(name, frozenset())) for name, axioms in new.items())
        return all(self.admits(now, was) and (self.may_lose or was <= now) for now, was in pairs)

    def __and__(self, other: "AxiomLimit") -> "AxiomLimit":
        """`other` is a pin's, and so lists names and no patterns."""
        shared = tuple(axiom for axiom in other.may_gain if matches(axiom, self.may_gain))
        return AxiomLimit(shared, self.may_lose and other.may_lose)

    def is_within(self, other: "AxiomLimit") -> bool:
        return set(self.may_gain) <= set(other.may_gain) and self.may_lose <= other.may_lose


class AxiomLimits:
    """A pin limits its theorem and every lemma below it, in whatever module."""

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
        self._unsteady: dict[AxiomLimit, frozenset[str]] = {self._default: frozenset()}
        uses = {constant.id: constant.uses for constant in snapshot.constants.values()}
        for limit, pinned in self._by_limit(pins).items():
            for identifier in reach(pinned, uses):
                if constant := snapshot.constants.get(identifier):
                    place = self._place(constant)
                    self._limits[place] = self._limits.get(place, self._default) & limit

    def _by_limit(self, pins: Iterable[Pin]) -> dict[AxiomLimit, list[str]]:
        sources = defaultdict(list)
        for constant in self._snapshot.constants.values():
            for axiom in constant.axioms + [constant.name] * (constant.kind == "axiom"):
                sources[axiom].append(constant.id)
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

    def unsteady(self, limit: AxiomLimit) -> frozenset[str]:
        """What a proof under this limit must not start to use: an edit there could break it."""
        if limit not in self._unsteady:
            constants = self._snapshot.constants
            looser = [
                constant.id
                for constant in constants.values()
                if (place := self._place(constant)) in self._editable
                and not self._limits.get(place, self._default).is_within(limit)
            ]
            reached = reach(looser, self._snapshot.users)
            self._unsteady[limit] = frozenset(constants[user].name for user in reached)
        return self._unsteady[limit]
