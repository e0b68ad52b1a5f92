"""Which declarations of one snapshot are which in the next, and whether they mean the same."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from lean_engine.lookalikes import lookalikes
from lean_engine.snapshot import Constant, Module, Shape, Snapshot, reach

Key = Callable[[Snapshot, Constant], Hashable]


class Cause(NamedTuple):
    """An old constant, and how it changed."""

    culprit: Constant
    change: str

    def __str__(self) -> str:
        return f"means something else, since `{self.culprit.label}` {self.change}"


class Comparison:
    """Two snapshots, before and after a change."""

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

    @cached_property
    def equivalents(self) -> dict[str, list[Constant]]:
        """For each old constant whose name is gone, the new ones that differ only in names."""
        found = lookalikes(self.before, self.after, self.namesakes)

        def corresponds(old: str, new: str) -> bool:
            known = [self.namesakes[old]] if old in self.namesakes else found.get(old, [])
            return any(constant.id == new for constant in known)

        def agree(old: str, new: Constant) -> bool:
            mentioned = self.before.mentions(self.before.constants[old]), self.after.mentions(new)
            return all(map(corresponds, *mentioned))

        # A type and its constructors mention each other, so a pair holds until it is refuted.
        while found != (kept := {o: [n for n in ns if agree(o, n)] for o, ns in found.items()}):
            found = kept
        return {old: news for old, news in found.items() if news}

    @cached_property
    def renamed(self) -> dict[str, Constant]:
        """The equivalent that is new, for each old constant that has one."""
        old_names = {new.id for new in self.namesakes.values()}
        return {
            old: new
            for old, news in self.equivalents.items()
            for new in reversed(news)
            if new.id not in old_names
        }

    @cached_property
    def heirs(self) -> dict[str, Constant]:
        """For each old constant that was kept, moved or renamed, the new one."""
        examples = {old: new for old, new in self.successors.items() if new.kind == "example"}
        return examples | self.renamed | self.namesakes

    @cached_property
    def counterparts(self) -> dict[str, Constant]:
        """Heirs, and for a constant that was merged into an equal one, that one."""
        return {old: news[0] for old, news in self.equivalents.items()} | self.heirs

    def later_module(self, module: Module) -> Module | None:
        """A renamed file is the new one that most of its declarations went to."""
        if module.name in self.after.modules:
            return self.after.modules[module.name]
        homes = Counter(
            self.successors[c.id].module for c in module.constants if c.id in self.successors
        )
        fresh = (name for name, _ in homes.most_common() if name not in self.before.modules)
        return self.after.modules.get(next(fresh, ""))

    def _corresponds(self, old: str, new: str) -> bool:
        if old in self.namesakes:
            return self.namesakes[old].id == new
        return any(constant.id == new for constant in self.equivalents.get(old, ()))

    def same(self, old: Shape, new: Shape) -> bool:
        """Up to the renames of this change."""
        old, new = self.before.flattened(old), self.after.flattened(new)
        return old.digest == new.digest and all(map(self._corresponds, old.refs, new.refs))

    def alike(self, olds: Sequence[Shape], news: Sequence[Shape]) -> list[list[int]]:
        """For each old shape, the positions of the new ones that are the same up to renames."""
        by_digest, by_content = defaultdict(list), defaultdict(list)
        for position, shape in enumerate(map(self.after.flattened, news)):
            by_digest[shape.digest].append(position)
            by_content[(shape.digest, *shape.refs)].append(position)

        def find(old: Shape) -> list[int]:
            flat = self.before.flattened(old)
            if all(ref in self.namesakes for ref in flat.refs):
                return by_content[(flat.digest, *(self.namesakes[ref].id for ref in flat.refs))]
            return [p for p in by_digest[flat.digest] if self.same(old, news[p])]

        return [find(old) for old in olds]

    def _same_type(self, old: Constant, new: Constant) -> bool:
        """An abbreviation may be brought in, or written out where it is deleted."""
        if self.same(old.type, new.type):
            return True
        mentioned = self.after.flattened(new.type).refs
        kept = (self.namesakes.get(ref) for ref in self.before.flattened(old.type).refs)
        return self.same(old.plain_type or old.type, new.plain_type or new.type) and all(
            constant.id in mentioned for constant in kept if constant
        )

    def rewritten_definitions(self) -> Iterator[tuple[Constant, Constant]]:
        for identifier, new in self.namesakes.items():
            old = self.before.constants[identifier]
            is_definition = old.kind == new.kind == "def"
            if is_definition and not self.same(old.body, new.body) and self._same_type(old, new):
                yield old, new

    def own_change(self, old: Constant) -> str | None:
        """How a constant itself differs, whatever happened to those that it mentions."""
        new = self.namesakes.get(old.id)
        if new is None:
            return "was deleted or renamed"
        if not self._same_type(old, new):
            return "has a different statement" if old.kind == "theorem" else "has a different type"
        if (old.kind, old.unsafe) != (new.kind, new.unsafe):
            return "is a different kind of declaration"
        if not self.same(old.body, new.body) and old.id not in self.after.equal_bodies:
            return (
                "has different constructors" if old.kind == "inductive" else "has a different body"
            )
        if not self.same(self.before.companions(old), self.after.companions(new)):
            return "has a different implementation or different default values"
        return None

    def _rests_on(self, old: Constant) -> list[str]:
        """Where Lean looked through helpers that are gone, what they mentioned still counts."""
        before, new = self.before, self.namesakes.get(old.id)
        refs = before.flattened(before.companions(old)).refs[:]
        for shape, was_unfolded in (
            (old.type, new is not None and not self.same(old.type, new.type)),
            (old.body, old.id in self.after.equal_bodies),
        ):
            direct = before.flattened(shape).refs
            through = reach(direct, self._bodies_of_the_gone)
            refs += [r for r in through if r in self.namesakes] if was_unfolded else direct
        return refs

    @cached_property
    def _bodies_of_the_gone(self) -> dict[str, list[str]]:
        constants = self.before.constants.values()
        return {c.id: c.body.refs for c in constants if c.id not in self.namesakes}

    @cached_property
    def _changes_and_users(self) -> tuple[dict[str, str], dict[str, list[str]]]:
        changes, users = {}, defaultdict(list)
        for old in self.before.constants.values():
            if old.auxiliary or old.kind == "example":
                continue
            if (change := self.own_change(old)) and old.id not in self.equivalents:
                changes[old.id] = change
            for ref in self._rests_on(old):
                users[ref].append(old.id)
        return changes, users

    def changed_by(self, counts: Callable[[Constant], bool]) -> dict[str, Cause]:
        """For each old constant whose meaning changed, the nearest cause among those that count."""
        changes, users = self._changes_and_users
        olds = (self.before.constants[identifier] for identifier in changes)
        causes = {old.id: Cause(old, changes[old.id]) for old in olds if counts(old)}
        for affected in reach(list(causes), users):
            for user in users.get(affected, ()):
                causes.setdefault(user, causes[affected])
        return causes

    @cached_property
    def changed_meanings(self) -> dict[str, Cause]:
        return self.changed_by(lambda _: True)
