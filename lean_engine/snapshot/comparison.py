"""Which declarations of one snapshot are which in the next, and whether they mean the same.

An old constant can be matched with a new one in several ways:

- Its namesake has the same name, in any module. It may mean something else.
- An equivalent has another name and the same type and body, up to other renames.
- Its heir is its namesake, or else an equivalent that did not exist before.
- Its counterpart is its heir, or else an existing equivalent that it was merged into.
- Its successor is its namesake, or else a declaration with the same statement and any body.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Hashable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from lean_engine.snapshot.module import Constant, Module, Shape
from lean_engine.snapshot.renames import rename_candidates
from lean_engine.snapshot.snapshot import Snapshot, reach

IRREDUCIBLE = "[irreducible]"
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
        """Adds to the `known` pairs those with equal keys, trying the keys in order."""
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
        pairs = self._pair(
            self.namesakes,
            lambda constant: constant.written,
            lambda snapshot, c: (c.kind, snapshot.statement(c), c.module, not c.sorries),
            lambda snapshot, c: (c.kind, snapshot.statement(c), not c.sorries),
            lambda snapshot, c: (c.kind, snapshot.statement(c)),
        )
        # What a statement mentions may have been renamed too.
        taken = {new.id for new in pairs.values()}
        olds = [old for old in self.before.declarations if old.id not in pairs]
        news = [new for new in self.after.declarations if new.id not in taken]
        for old, places in zip(
            olds, self.alike([o.type for o in olds], [n.type for n in news]), strict=True
        ):
            free = (news[p] for p in places if news[p].kind == old.kind and news[p].id not in taken)
            if new := next(free, None):
                pairs[old.id] = new
                taken.add(new.id)
        return pairs

    @cached_property
    def predecessors(self) -> dict[str, Constant]:
        return {new.id: self.before.constants[old] for old, new in self.successors.items()}

    @cached_property
    def equivalents(self) -> dict[str, list[Constant]]:
        """For each old constant whose name is gone, the new ones that differ only in names."""
        found = rename_candidates(self.before, self.after, self.namesakes)

        def corresponds(old: str, new: str) -> bool:
            known = [self.namesakes[old]] if old in self.namesakes else found.get(old, [])
            return any(constant.id == new for constant in known)

        def agree(old: str, new: Constant) -> bool:
            mentioned = self.before.mentions(self.before.constants[old]), self.after.mentions(new)
            return all(map(corresponds, *mentioned, strict=True))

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
        """The module after the change. If it is gone, the new one that took most of it."""
        if module.name in self.after.modules:
            return self.after.modules[module.name]
        homes = Counter(
            self.successors[c.id].module for c in module.constants if c.id in self.successors
        )
        homes.update(m.name for m in self.after.modules.values() if m.source == module.source)
        fresh = (name for name, _ in homes.most_common() if name not in self.before.modules)
        return self.after.modules.get(next(fresh, ""))

    def _corresponds(self, old: str, new: str) -> bool:
        if old in self.namesakes:
            return self.namesakes[old].id == new
        return any(constant.id == new for constant in self.equivalents.get(old, ()))

    def _identical(self, old: Shape, new: Shape) -> bool:
        if old.digest != new.digest:
            return False
        return all(map(self._corresponds, old.refs, new.refs, strict=True))

    def same(self, old: Shape, new: Shape) -> bool:
        """Whether two terms are equal up to renames.

        The new one may use a new helper, or inline a helper that is private or deleted.
        """
        old, new = self.before.flattened(old), self.after.flattened(new)
        if self._identical(old, new):
            return True
        kept = (self.namesakes[ref] for ref in old.refs if ref in self.namesakes)
        return self._identical(old.plain or old, new.plain or new) and all(
            constant.id in (*new.refs, *(new.plain or new).refs)
            for constant in kept
            if constant.public
        )

    def alike(self, olds: Sequence[Shape], news: Sequence[Shape]) -> list[list[int]]:
        """For each old shape, the positions of the new ones that are the same."""
        by_digest, by_content = defaultdict(list), defaultdict(list)
        for position, shape in enumerate(map(self.after.flattened, news)):
            by_content[(shape.digest, *shape.refs)].append(position)
            for digest in {shape.digest, (shape.plain or shape).digest}:
                by_digest[digest].append(position)

        def find(old: Shape) -> list[int]:
            flat = self.before.flattened(old)
            refs = (self.namesakes[ref].id if ref in self.namesakes else "" for ref in flat.refs)
            if unchanged := by_content[(flat.digest, *refs)]:
                return unchanged
            similar = {*by_digest[flat.digest], *by_digest[(flat.plain or flat).digest]}
            return [position for position in sorted(similar) if self.same(old, news[position])]

        return [find(old) for old in olds]

    def rewritten_definitions(self) -> Iterator[tuple[Constant, Constant]]:
        for identifier, new in self.namesakes.items():
            old = self.before.constants[identifier]
            is_definition = old.kind == new.kind == "def"
            if (
                is_definition
                and not self.same(old.body, new.body)
                and self.same(old.type, new.type)
            ):
                yield old, new

    def sealed_helpers(self, old: Constant, new: Constant) -> list[str]:
        """The definitions that a new body starts to use, and that its users cannot unfold.

        A proof that unfolded the old body would get stuck at them.
        """

        def below(snapshot: Snapshot, constant: Constant) -> list[Constant]:
            found, seen = [constant], {constant.id}
            for reached in found:
                fresh = set(snapshot.flattened(reached.body).refs) - seen
                seen |= fresh
                found += [snapshot.constants[ref] for ref in sorted(fresh)]
            return found

        olds = below(self.before, old)
        known = {self.counterparts[c.id].id for c in olds if c.id in self.counterparts}
        replaced = [old, *(c for c in olds if c.id not in self.counterparts)]
        was_sealed = any(IRREDUCIBLE in constant.traits for constant in replaced)
        is_type_alias = old.is_abbreviation and old.conclusion == "Sort"
        return [
            helper.name
            for helper in below(self.after, new)
            if helper.id not in known and helper.kind == "def" and not helper.is_proof
            if (IRREDUCIBLE in helper.traits and not was_sealed)
            or ("exposed" in old.traits and "exposed" not in helper.traits)
            or (is_type_alias and helper.written and not helper.is_abbreviation)
        ]

    def own_change(self, old: Constant) -> str | None:
        """How a constant itself differs, whatever happened to those that it mentions."""
        new = self.namesakes.get(old.id)
        if new is None:
            return "was deleted or renamed"
        if not self.same(old.type, new.type):
            return "has a different statement" if old.kind == "theorem" else "has a different type"
        if old.is_proof and (old.kind, new.kind) == ("def", "theorem"):
            return None
        if (old.kind, old.unsafe) != (new.kind, new.unsafe):
            return "is a different kind of declaration"
        if not self.same(old.body, new.body) and old.id not in self.after.equal_bodies:
            return (
                "has different constructors" if old.kind == "inductive" else "has a different body"
            )
        if not self.same(self.before.companions(old), self.after.companions(new)):
            return "has a different implementation or different default values"
        return None

    @cached_property
    def restated_helpers(self) -> set[str]:
        """The old ids of private declarations whose type or body changed.

        When the kernel compares an old body with a new one, these are unfolded in the old.
        """
        pairs = ((self.before.constants[old], new) for old, new in self.namesakes.items())
        return {
            old.id
            for old, new in pairs
            if old.written and not old.public and old.kind in ("def", "theorem")
            if not (self.same(old.type, new.type) and self.same(old.body, new.body))
        }

    def rests_on(self, shape: Shape, written_out: Collection[str] = ()) -> list[str]:
        """The old constants on which the meaning of an unchanged shape depends.

        If a helper was inlined, the constants in its body count in its place.
        """
        found, pending = [], list(self.before.flattened(shape).refs)
        for ref in pending:
            if ref in self.counterparts and ref not in written_out:
                found.append(ref)
            elif helper := self.before.constants.get(ref):
                pending += [inner for inner in helper.body.refs if inner not in pending]
        return found

    @cached_property
    def _changes_and_users(self) -> tuple[dict[str, str], dict[str, list[str]]]:
        """How each old constant itself changed, and which others depend on its meaning."""
        changes, users = {}, defaultdict(list)
        for old in self.before.constants.values():
            if old.auxiliary or old.kind == "example":
                continue
            if (change := self.own_change(old)) and old.id not in self.equivalents:
                changes[old.id] = change
            helpers = self.restated_helpers if old.id in self.after.equal_bodies else ()
            unchanged = [
                *self.rests_on(old.type),
                *self.rests_on(old.body, helpers),
                *self.rests_on(self.before.companions(old)),
            ]
            for ref in self.before.mentions(old) if change else unchanged:
                users[ref].append(old.id)
        return changes, users

    def changed_by(self, counts: Callable[[Constant], bool]) -> dict[str, Cause]:
        """The old constants whose meaning changed through one that `counts`, with that cause."""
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
