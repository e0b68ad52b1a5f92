"""Which declarations of one snapshot are which in the next, and whether they mean the same."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from functools import cached_property

from lean_engine.snapshot import Constant, Shape, Snapshot, reach

Key = Callable[[Snapshot, Constant], Hashable]


class Comparison:
    def __init__(self, before: Snapshot, after: Snapshot) -> None:
        self.before, self.after = before, after

    def _pair(
        self, known: dict[str, Constant], wanted: Callable[[Constant], bool], *keys: Key
    ) -> dict[str, Constant]:
        """Extends `known` one to one, by each key in turn."""
        pairs = dict(known)
        for key in keys:
            taken = {new.id for new in pairs.values()}
            free = defaultdict(list)
            for new in self.after.constants.values():
                if new.id not in taken and wanted(new):
                    free[key(self.after, new)].append(new)
            for old in self.before.constants.values():
                if old.id not in pairs and wanted(old) and (found := free[key(self.before, old)]):
                    pairs[old.id] = found.pop(0)
        return pairs

    @cached_property
    def namesakes(self) -> dict[str, Constant]:
        """For each old constant that still exists under its name, in any module, the new one."""
        return self._pair(
            {},
            lambda constant: not constant.auxiliary and constant.kind != "example",
            lambda _, constant: constant.id,
            lambda snapshot, constant: (constant.label, snapshot.statement(constant)),
            lambda _, constant: constant.label,
        )

    @cached_property
    def successors(self) -> dict[str, Constant]:
        """Namesakes, and declarations that have a new name or none but the same statement."""
        return self._pair(
            self.namesakes,
            lambda constant: constant.written,
            lambda snapshot, c: (c.kind, snapshot.statement(c), c.module, not c.sorries),
            lambda snapshot, c: (c.kind, snapshot.statement(c), not c.sorries),
            lambda snapshot, c: (c.kind, snapshot.statement(c)),
        )

    @cached_property
    def predecessors(self) -> dict[str, Constant]:
        return {new.id: self.before.constants[old] for old, new in self.successors.items()}

    def _same(self, old: Shape, new: Shape) -> bool:
        old, new = self.before.flattened(old), self.after.flattened(new)
        renamed = [self.namesakes[ref].id if ref in self.namesakes else None for ref in old.refs]
        return old.digest == new.digest and renamed == new.refs

    def rewritten_definitions(self) -> Iterator[tuple[Constant, Constant]]:
        for identifier, new in self.namesakes.items():
            old = self.before.constants[identifier]
            is_definition = old.kind == new.kind == "def"
            if (
                is_definition
                and not self._same(old.body, new.body)
                and self._same(old.type, new.type)
            ):
                yield old, new

    def own_change(self, old: Constant) -> str | None:
        """How a constant itself differs, whatever happened to those that it mentions."""
        new = self.namesakes.get(old.id)
        if new is None:
            return "was deleted or renamed"
        if not self._same(old.type, new.type):
            return "has a different statement" if old.kind == "theorem" else "has a different type"
        if (old.kind, old.unsafe) != (new.kind, new.unsafe):
            return "is a different kind of declaration"
        if not self._same(old.body, new.body) and old.id not in self.after.equal_bodies:
            return (
                "has different constructors" if old.kind == "inductive" else "has a different body"
            )
        if not self._same(_companions(self.before, old), _companions(self.after, new)):
            return "has a different implementation or different default values"
        return None

    def _mentions(self, old: Constant) -> list[str]:
        refs = self.before.flattened(old.type).refs
        refs += self.before.flattened(_companions(self.before, old)).refs
        body = self.before.flattened(old.body).refs
        if old.id not in self.after.equal_bodies:
            return refs + body
        # The kernel looked through helpers that are gone; what they mentioned still counts.
        gone = {
            constant.id: constant.body.refs
            for constant in self.before.constants.values()
            if constant.id not in self.namesakes
        }
        return refs + [ref for ref in reach(body, gone) if ref not in gone]

    @cached_property
    def changed_meanings(self) -> dict[str, tuple[Constant, str]]:
        """For each old constant whose meaning changed, the nearest cause and its change."""
        causes = {}
        mentioned_by = defaultdict(list)
        for old in self.before.constants.values():
            if old.auxiliary or old.kind == "example":
                continue
            if change := self.own_change(old):
                causes[old.id] = (old, change)
            for ref in self._mentions(old):
                mentioned_by[ref].append(old.id)
        for affected in reach(list(causes), mentioned_by):
            for user in mentioned_by[affected]:
                causes.setdefault(user, causes[affected])
        return causes


def _companions(snapshot: Snapshot, constant: Constant) -> Shape:
    refs, library = [], []
    for name in constant.companions:
        found = snapshot.by_name.get(name)
        if found:
            refs.append(found.id)
        else:
            library.append(name)
    return Shape(digest=" ".join(library), refs=refs)
