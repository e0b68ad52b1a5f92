"""The heartbeats that a branch started with, kept per declaration so that they follow it."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Self

from pydantic import BaseModel

from lean_engine.snapshot.snapshot import Snapshot, reach

# One `grind` costs a few hundred, so without a floor a tiny module could use none.
FLOOR = 1000
MATCHES = (("module", "label", "statement"), ("label", "statement"), ("label",), ("statement",))


class Entry(BaseModel):
    module: str
    label: str
    """Empty for the commands of a module that declare nothing."""
    statement: str
    heartbeats: int
    is_open: bool = False
    """It has a sorry, so what it costs so far says nothing."""


def _entries(snapshot: Snapshot) -> Iterator[Entry]:
    open_ids = {declaration.id for declaration in snapshot.sorried}
    for module in snapshot.modules.values():
        rest = 0
        for command, declared in zip(module.commands, module.declared_by, strict=True):
            if not declared:
                rest += command.heartbeats
                continue
            yield Entry(
                module=module.name,
                label=declared[0].label,
                statement=snapshot.statement(declared[0]),
                heartbeats=command.heartbeats,
                is_open=any(declaration.id in open_ids for declaration in declared),
            )
        yield Entry(module=module.name, label="", statement="", heartbeats=rest)


class Baseline(BaseModel):
    entries: list[Entry] = []

    @classmethod
    def of(cls, snapshot: Snapshot) -> Self:
        return cls(entries=list(_entries(snapshot)))

    def following(self, snapshot: Snapshot, *, admit_new: bool) -> "Baseline":
        """The same heartbeats, filed under the names and modules of a later snapshot.

        What a deleted declaration cost stays with its module, since its users may absorb it.
        """
        old, new = list(self.entries), list(_entries(snapshot))
        followed = []
        moves: dict[str, Counter[str]] = defaultdict(Counter)
        for fields in MATCHES:
            free, unmatched = defaultdict(list), []
            for entry in old:
                free[tuple(getattr(entry, name) for name in fields)].append(entry)
            for entry in new:
                candidates = free[tuple(getattr(entry, name) for name in fields)]
                if candidates and (entry.label or "module" in fields):
                    origin = candidates.pop(0)
                    moves[origin.module][entry.module] += bool(entry.label)
                    kept = entry if admit_new and origin.is_open else origin
                    followed.append(entry.model_copy(update={"heartbeats": kept.heartbeats}))
                else:
                    unmatched.append(entry)
            old, new = [entry for entries in free.values() for entry in entries], unmatched
        followed += [e if admit_new else e.model_copy(update={"heartbeats": 0}) for e in new]
        rests = {entry.module: entry for entry in followed if not entry.label}
        for entry in old:
            heirs = [entry.module] + [module for module, _ in moves[entry.module].most_common(1)]
            heir = next((module for module in heirs if module in rests), None)
            if heir:
                rests[heir].heartbeats += entry.heartbeats
        baseline = Baseline(entries=followed)
        if not admit_new:
            baseline._share_savings(snapshot, [entry for entry in new if entry.label])
        return baseline

    def _share_savings(self, snapshot: Snapshot, new: list[Entry]) -> None:
        """A new lemma is paid for by what the modules that use it save."""
        rests = {entry.module: entry for entry in self.entries if not entry.label}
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
                    rests[module].heartbeats += amount
                    spare[module] += amount
                owed -= loan

    def after_outside_change(self, before: Snapshot, after: Snapshot) -> "Baseline":
        """Moves by what people's commits cost or saved; allowance that was spent stays spent."""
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
    return baseline + max(FLOOR, int(baseline * max_slowdown))
