"""The baseline: how many heartbeats each declaration took when the wip branch started.

Slowdowns are measured against it, and not against the previous commit, so that small ones cannot
add up. It is kept per declaration, so that it can follow one that is moved or renamed.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Self

from pydantic import BaseModel

from lean_engine.snapshot.snapshot import Snapshot, reach

# Any module may get slower by this many heartbeats. One `grind` costs a few hundred, so a tiny
# module could otherwise use none.
FLOOR = 1000
# An old entry is matched with a new one that has these fields in common, the closest match first.
MATCHES = (("module", "label", "statement"), ("label", "statement"), ("label",), ("statement",))


class Entry(BaseModel):
    """The heartbeats of one declaration, or of all else in a module (the module's remainder)."""

    module: str
    label: str
    """The declaration's name. Empty for the remainder."""
    statement: str
    heartbeats: int
    is_open: bool = False
    """It has a sorry, so its heartbeats say nothing about what a real proof will cost."""


def _entries(snapshot: Snapshot) -> Iterator[Entry]:
    open_ids = {declaration.id for declaration in snapshot.sorried}
    for module in snapshot.modules.values():
        remainder = 0
        for command, declared in zip(module.commands, module.declared_by, strict=True):
            if not declared:
                remainder += command.heartbeats
                continue
            yield Entry(
                module=module.name,
                label=declared[0].label,
                statement=snapshot.statement(declared[0]),
                heartbeats=command.heartbeats,
                is_open=any(declaration.id in open_ids for declaration in declared),
            )
        yield Entry(module=module.name, label="", statement="", heartbeats=remainder)


class Baseline(BaseModel):
    """The heartbeats that the `heartbeats` gate compares a change with."""

    entries: list[Entry]

    @classmethod
    def of(cls, snapshot: Snapshot) -> Self:
        return cls(entries=list(_entries(snapshot)))

    def following(self, snapshot: Snapshot, *, admit_new: bool) -> Baseline:
        """The same heartbeats, filed under the names and modules of a later snapshot.

        What a deleted declaration cost stays with its module, since its users may now do its work.
        With `admit_new`, a declaration that is new or had a sorry is entered at what it costs now.
        Without, a new one gets only what the modules that use it have saved.
        """
        old, new = list(self.entries), list(_entries(snapshot))
        followed = []
        moves: dict[str, Counter[str]] = defaultdict(Counter)
        for fields in MATCHES:
            by_fields, unmatched = defaultdict(list), []
            for entry in old:
                by_fields[tuple(getattr(entry, name) for name in fields)].append(entry)
            for entry in new:
                candidates = by_fields[tuple(getattr(entry, name) for name in fields)]
                if candidates and (entry.label or "module" in fields):
                    origin = candidates.pop(0)
                    moves[origin.module][entry.module] += 1 if entry.label else 0
                    kept = entry if admit_new and origin.is_open else origin
                    followed.append(entry.model_copy(update={"heartbeats": kept.heartbeats}))
                else:
                    unmatched.append(entry)
            old, new = [entry for entries in by_fields.values() for entry in entries], unmatched
        followed += [e if admit_new else e.model_copy(update={"heartbeats": 0}) for e in new]
        remainders = {entry.module: entry for entry in followed if not entry.label}
        for entry in old:
            homes = [entry.module] + [module for module, _ in moves[entry.module].most_common(1)]
            home = next((module for module in homes if module in remainders), None)
            if home:
                remainders[home].heartbeats += entry.heartbeats
        baseline = Baseline(entries=followed)
        if not admit_new:
            baseline._share_savings(snapshot, [entry for entry in new if entry.label])
        return baseline

    def _share_savings(self, snapshot: Snapshot, new: list[Entry]) -> None:
        """Moves heartbeats to the module of each new lemma, from users' modules that got faster."""
        remainders = {entry.module: entry for entry in self.entries if not entry.label}
        spare = self.by_module()
        spare.subtract({name: module.heartbeats for name, module in snapshot.modules.items()})
        for entry in new:
            starts = [
                c.id for c in snapshot.by_label.get(entry.label, ()) if c.module == entry.module
            ]
            owed = min(entry.heartbeats, -spare[entry.module])
            for user in reach(starts, snapshot.users) if owed > 0 else ():
                lender = snapshot.constants[user].module
                loan = max(0, min(owed, spare[lender]))
                for module, amount in ((lender, -loan), (entry.module, loan)):
                    remainders[module].heartbeats += amount
                    spare[module] += amount
                owed -= loan

    def after_outside_change(self, before: Snapshot, after: Snapshot) -> Baseline:
        """Adds what people's commits cost, or subtracts what they saved.

        A slowdown from leanloop's own earlier edits still counts against the limit.
        """
        moved = self.following(after, admit_new=False)
        was = Baseline.of(before).following(after, admit_new=False).by_module()
        for entry in moved.entries:
            if not entry.label:
                entry.heartbeats += after.modules[entry.module].heartbeats - was[entry.module]
        return moved

    def by_module(self) -> Counter[str]:
        totals: Counter[str] = Counter()
        for entry in self.entries:
            totals[entry.module] += entry.heartbeats
        return totals


def limit(baseline: int, max_slowdown: float) -> int:
    """The most heartbeats that are allowed to something that started with `baseline`."""
    return baseline + max(FLOOR, int(baseline * max_slowdown))
