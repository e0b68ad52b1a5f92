"""Finds the culprits in a rejected batch: the edits that make the gates fail.

A trial is a subset of the batch that the gates judge. Every trial includes all edits that have
passed so far, and adds some. When a trial shows a fault, the added edits are its suspects, and the
next trial leaves out half of them. What a finding says only decides which half that is. An edit
counts as a culprit once it has failed on top of all that passed.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import accumulate, dropwhile

from lean_engine.snapshot.snapshot import reach

# How the chance of being the cause is shared out. The last quarter is spread evenly over all edits,
# so a finding that points at the wrong one costs only two more trials.
SHARE_OF_PRIME_SUSPECTS = 0.5
SHARE_OF_OTHER_SUSPECTS = 0.25
# Faults share a trial unless one's search would hold back more of another's suspects than this.
MOST_INTERFERENCE = 0.25


@dataclass(frozen=True)
class Fault[Edit: Hashable]:
    """One reason why a trial failed."""

    key: Hashable
    """Equal when the same fault shows again."""
    reason: str
    scope: frozenset[Edit]
    """The edits that can have caused it."""
    suspicion: Mapping[Edit, int] = field(default_factory=dict)
    """Higher for a likelier cause, and absent where nothing points at an edit."""
    is_cumulative: bool = False
    """Whether it is a total that is too large. Then `suspicion` is what each edit adds to it."""
    excused: Collection[Edit] = ()
    """These are not banned, even if leaving one of them out cures the fault."""
    gate: str = ""
    """The gate that found it."""

    @cached_property
    def weights(self) -> dict[Edit, float]:
        """For each edit, the chance that it is the cause."""
        levels = {edit: self.suspicion.get(edit, 0) for edit in self.scope}
        sizes = Counter(level for level in levels.values() if level > 0)
        shares = {
            level: SHARE_OF_OTHER_SUSPECTS / (len(sizes) - 1) if rank else SHARE_OF_PRIME_SUSPECTS
            for rank, level in enumerate(sorted(sizes, reverse=True))
        }
        floor = (1 - sum(shares.values())) / len(levels)
        return {
            edit: floor + (shares[level] / sizes[level] if level > 0 else 0)
            for edit, level in levels.items()
        }

    def weight_of(self, edits: Iterable[Edit]) -> float:
        return sum(sorted(self.weights[edit] for edit in edits))


@dataclass(frozen=True)
class Sighting[Edit: Hashable]:
    """A fault, and the last trial that showed it."""

    fault: Fault[Edit]
    trial: frozenset[Edit]
    misses: int = 0
    """How often it has shown again since a trial last passed."""
    is_presumed: bool = False
    """That trial has yet to be made, and is expected to show the fault."""

    def among(self, edits: Iterable[Edit]) -> frozenset[Edit]:
        """Those of the edits that were in the trial, and can have caused the fault."""
        return self.trial.intersection(self.fault.scope, edits)


class CulpritSearch[Edit: Hashable]:
    """Try `trial`, `record` its faults, and repeat until `is_over`. Then `passed` can land."""

    def __init__(self, edits: Sequence[Edit], needs: Mapping[Edit, Collection[Edit]]) -> None:
        """`needs` has, without cycles, the edits that an edit is known not to work without."""
        self.trial = self._edits = frozenset(edits)
        self.passed: frozenset[Edit] = frozenset()
        self.is_over = not edits
        self.outside_fault: Fault[Edit] | None = None
        """A fault that showed in a trial which had passed before, so that no edit is its cause."""
        self._position = {edit: position for position, edit in enumerate(edits)}
        self._needs, self._dependents = needs, _dependents_of(needs)
        self._history: list[tuple[frozenset[Edit], set[Hashable]]] = []
        self._sightings: dict[Hashable, Sighting[Edit]] = {}
        self._accused: dict[Edit, Sighting[Edit]] = {}
        self._retried: set[Edit] = set()

    @property
    def is_control(self) -> bool:
        """The trial repeats what has passed, to see whether it still does."""
        return self.trial == self.passed and not self.is_over

    @property
    def culprits(self) -> dict[Edit, Fault[Edit]]:
        """The edits that are shown to fail on top of `passed`."""
        return {
            edit: sighting.fault
            for edit, sighting in self._accused.items()
            if self._is_established(edit, sighting)
        }

    @property
    def undecided(self) -> frozenset[Edit]:
        """The edits that have not passed, are no culprits, and do not need a culprit."""
        return self._edits - self.passed - self._with_dependents(self.culprits)

    def record(self, faults: Sequence[Fault[Edit]]) -> None:
        self._history.append((self.trial, {fault.key for fault in faults}))
        if faults and self.is_control:
            self.outside_fault = faults[0]
            self.stop()
            return
        if not faults:
            self.passed = self.trial
            self._accused = {e: s for e, s in self._accused.items() if e not in self.passed}
            self._sightings = {key: replace(s, misses=0) for key, s in self._sightings.items()}
        for fault in reversed(faults):
            self._note(fault)
        # Trials shrink until one passes or an edit is accused. That is why the search ends.
        has_advanced = self._accuse() or not faults
        if not self._open:
            self._reopen_doubtful()
        if self._open:
            self.trial = self._next_trial(self._open if has_advanced else self._open & self.trial)
        elif group := self._untried_group():
            self.trial = self.passed | group
        else:
            self.stop()

    def stop(self) -> None:
        self.trial, self.is_over = self.passed, True

    @property
    def _open(self) -> frozenset[Edit]:
        return self._edits - self.passed - self._with_dependents(self._accused)

    def _with_dependents(self, edits: Iterable[Edit]) -> frozenset[Edit]:
        return frozenset(reach(edits, self._dependents))

    def _note(self, fault: Fault[Edit]) -> None:
        """Records that the current trial showed the fault. Sightings stay ordered by age."""
        earlier = self._sightings.pop(fault.key, None)
        # Keep the costs from the first trial that was too slow, since it had the most edits.
        if earlier and fault.is_cumulative:
            fault = earlier.fault
        if not fault.scope & (self.trial - self.passed):
            fault = replace(fault, scope=self._edits)
        self._sightings[fault.key] = Sighting(
            fault, self.trial, earlier.misses + 1 if earlier else 0
        )

    def _sole_difference(self, sighting: Sighting[Edit]) -> Edit | None:
        """The one edit in the fault's scope by which its trial differs from what has passed."""
        difference = (sighting.trial ^ self.passed) & sighting.fault.scope
        if len(difference) == 1 and difference <= sighting.trial and not sighting.is_presumed:
            return next(iter(difference))
        return None

    def _since_cure(self, fault: Fault[Edit]) -> list[set[Hashable]]:
        """The faults of each trial, from the first that passed after this fault showed."""
        since_seen = dropwhile(lambda keys: fault.key not in keys, (k for _, k in self._history))
        return list(dropwhile(bool, since_seen))

    def _is_curable(self, fault: Fault[Edit]) -> bool:
        """Until a trial passes after a fault first shows, its cause may lie outside the edits."""
        is_only_try = fault.is_cumulative and len(self._open) == 1
        return is_only_try or bool(self._since_cure(fault))

    def _accuse(self) -> bool:
        """Takes out each edit that is a fault's last suspect, and says whether there was one."""
        known = len(self._accused)
        for sighting in reversed(self._sightings.values()):
            edit, fault = self._sole_difference(sighting), sighting.fault
            if edit is None or edit not in self._open or not self._is_curable(fault):
                continue
            # If there is no room for this edit's cost, there is none for a higher cost either.
            if fault.is_cumulative and (cost := fault.suspicion.get(edit, 0)) > 0:
                dearer = (e for e in self._open & fault.scope if fault.suspicion.get(e, 0) >= cost)
                self._accused |= dict.fromkeys(dearer, sighting)
            self._accused[edit] = sighting
        still_open = self._open
        self._sightings = {
            key: sighting
            for key, sighting in self._sightings.items()
            if self._is_worth_following(sighting, still_open)
        }
        return len(self._accused) > known

    def _is_worth_following(self, sighting: Sighting[Edit], still_open: frozenset[Edit]) -> bool:
        """Whether to keep looking for the cause of a fault.

        An edit that was just accused may explain it too. Then the search only goes on if one
        suspect is likelier than all the others together.
        """
        fault, suspects = sighting.fault, sighting.among(still_open)
        accused = (edit for edit, other in self._accused.items() if other.trial == sighting.trial)
        if not suspects or not sighting.among(accused):
            return bool(suspects)
        return 2 * max(fault.weights[edit] for edit in suspects) > fault.weight_of(suspects)

    def _is_established(self, edit: Edit, sighting: Sighting[Edit]) -> bool:
        """Whether an accusation is proved.

        It is not if edits that passed later may have cured the fault, or if the fault showed only
        once and so may have been chance.
        """
        fault = sighting.fault
        has_returned = any(fault.key in keys for keys in self._since_cure(fault))
        return fault.is_cumulative or (
            self._sole_difference(sighting) == edit and (has_returned or edit in self._retried)
        )

    def _can_be_added(self, edit: Edit) -> bool:
        return self.passed.issuperset(self._needs.get(edit, ()))

    def _reopen_doubtful(self) -> None:
        for edit, sighting in list(self._accused.items()):
            if self._can_be_added(edit) and not self._is_established(edit, sighting):
                del self._accused[edit]
                self._retried.add(edit)
                self._sightings[sighting.fault.key, edit] = Sighting(
                    sighting.fault, self.passed | {edit}, is_presumed=True
                )

    def _untried_group(self) -> frozenset[Edit]:
        """Edits that each cause the same fault alone may be free of it together."""
        groups: dict[Hashable, set[Edit]] = defaultdict(set)
        for edit, sighting in self._accused.items():
            if self._can_be_added(edit):
                groups[sighting.fault.key].add(edit)
        for key, group in groups.items():
            if len(group) > 1 and not any(
                (key in keys and group <= trial) or trial == self.passed | group
                for trial, keys in self._history
            ):
                return frozenset(group)
        return frozenset()

    def _next_trial(self, available: frozenset[Edit]) -> frozenset[Edit]:
        """Halves the suspects of the newest fault, and of every other that this leaves room for."""
        still_open = self._open
        lineups = [(each, each.among(still_open)) for each in reversed(self._sightings.values())]
        # A fault's only suspect waits until the end, since it must fail on top of all that lands.
        last = (edit for _, suspects in lineups if len(suspects) == 1 for edit in suspects)
        available = available - self._with_dependents(last) or available
        halved: list[tuple[Fault[Edit], frozenset[Edit], float]] = []
        for sighting, suspects in lineups:
            fault = sighting.fault
            if not suspects & available:
                continue
            likelier = self._likelier_half(sighting, suspects)
            # An edit that was not in that trial stays out, as it could cause the same fault again.
            held_back = likelier | ((fault.scope & available) - sighting.trial)
            remaining = available - self._with_dependents(held_back)
            # A trial that adds nothing is only useful to see a fault go with its last suspect.
            if (remaining or likelier == suspects) and all(
                (not tried or tried & remaining) and other.weight_of(tried - remaining) <= room
                for other, tried, room in halved
            ):
                available = remaining
                room = MOST_INTERFERENCE * fault.weight_of(suspects)
                halved.append((fault, suspects & remaining, room))
        return self.passed | available

    def _likelier_half(self, sighting: Sighting[Edit], suspects: frozenset[Edit]) -> set[Edit]:
        fault = sighting.fault
        if len(suspects) == 1:
            # Leave it out to see the fault go, unless the fault has yet to show with it alone.
            return set(suspects) if self._sole_difference(sighting) is not None else set()
        ranked = self._ranked(fault, suspects)
        sums = list(accumulate(fault.weights[edit] for edit in ranked))
        count = min(range(1, len(ranked)), key=lambda n: abs(sums[n - 1] - sums[-1] / 2))
        # If findings keep pointing at innocent edits, fall back towards plain halving.
        at_least = min(4**sighting.misses // 16, len(ranked) // 2)
        return set(ranked[: max(count, at_least)])

    def _ranked(self, fault: Fault[Edit], suspects: frozenset[Edit]) -> list[Edit]:
        """The likeliest first, but each after those that cannot stay without it."""
        ranked: dict[Edit, None] = {}
        for edit in sorted(
            suspects, key=lambda e: (fault.suspicion.get(e, 0), self._position[e]), reverse=True
        ):
            waiting = [e for e in self._with_dependents([edit]) & suspects if e not in ranked]
            ranked |= dict.fromkeys(
                sorted(waiting, key=lambda e: (len(self._with_dependents([e])), self._position[e]))
            )
        return list(ranked)


def _dependents_of[Edit: Hashable](
    needs: Mapping[Edit, Collection[Edit]],
) -> dict[Edit, list[Edit]]:
    found: dict[Edit, list[Edit]] = {}
    for edit, needed in needs.items():
        for other in needed:
            found.setdefault(other, []).append(edit)
    return found
