"""Which effects can act in a file that speaks only of some of the project's constants."""

from collections.abc import Collection, Iterable
from functools import cached_property

from lean_engine.snapshot.attributes import acts_only_where_named
from lean_engine.snapshot.module import Effect
from lean_engine.snapshot.snapshot import Snapshot, reach


class Observer:
    """A file that names what is `known`. Without roots it may also name all of any dependency."""

    def __init__(self, snapshot: Snapshot, known: Collection[str], *, has_roots: bool) -> None:
        self._snapshot, self._known, self._has_roots = snapshot, known, has_roots

    def notices(self, effect: Effect, *, is_new: bool = False) -> bool:
        """In doubt it does. With roots, an old effect is taken to be about what it mentions."""
        snapshot, target = self._snapshot, self._snapshot.target_of(effect)
        declared = snapshot.modules[effect.module].declared_by[effect.command]
        if effect.kind != "attribute":
            mentioned = snapshot.flattened(effect.shape).refs + [d.id for d in declared]
            return not (self._has_roots and mentioned) or self._knows_any(mentioned)
        if parsers := self._local_parsers.get((effect.module, effect.command)):
            return self._knows_any(parsers)
        # C code and `@[extern]` find an exported function by its symbol.
        if target is None or target.id in self._known or effect.name == "export":
            return True
        if effect.pattern:
            # An instance that needs an unknown class acts only through that class's instances.
            return self._can_match(effect) and self._unknown(effect.premises) <= self._supplied
        if types := [d.id for d in declared if d.kind == "inductive"]:
            return self._knows_any(types)
        if acts_only_where_named(effect, target):
            return False
        if not self._has_roots or (target.is_proof and is_new):
            return True
        if target.is_proof:
            own = snapshot.mentions(target)
            return self._knows_any(own) if own else self._speaks_of(target.library_mentions)
        extends_a_dependency = any(name not in snapshot.by_name for name in effect.arguments)
        return extends_a_dependency or self._knows_any(self._named_by_code(effect))

    @cached_property
    def _local_parsers(self) -> dict[tuple[str, int | None], list[str]]:
        """By command. `local elab` registers its code globally, for syntax that no importer has."""
        constants = self._snapshot.constants.values()
        return {
            (c.module, c.command): [c.id]
            for c in constants
            if c.is_syntax and not (c.written or c.auxiliary)
        }

    def _knows_any(self, identifiers: Iterable[str]) -> bool:
        return any(identifier in self._known for identifier in identifiers)

    def _unknown(self, names: Iterable[str]) -> set[str]:
        own = self._snapshot.by_name
        return {name for name in names if name in own and own[name].id not in self._known}

    def _can_match(self, effect: Effect) -> bool:
        outlets = self._outlets
        snapshot, target = self._snapshot, self._snapshot.target_of(effect)
        if not self._unknown(effect.pattern) <= outlets:
            return False
        # An instance of any class is about the type that it is for.
        names = effect.pattern[effect.name == "instance" :]
        is_about_the_project = any(
            name in snapshot.by_name for name in effect.pattern if name not in outlets
        )
        return (
            is_about_the_project
            or self._speaks_of(names)
            or bool(target and self._knows_any(snapshot.flattened(target.type).refs))
        )

    @cached_property
    def _outlets(self) -> set[str]:
        """The unknown classes whose instances give instances of others, as a class's parents do."""
        found: set[str] = set()
        instances = [effect for effect in self._snapshot.effects if self._unknown(effect.premises)]
        while True:
            leading = (e for e in instances if self._unknown(e.pattern) <= found)
            more = {name for effect in leading for name in self._unknown(effect.premises)}
            if more <= found:
                return found
            found |= more

    @cached_property
    def _supplied(self) -> set[str]:
        """Those of them that have an instance for something known."""
        direct = (e for e in self._snapshot.effects if e.pattern and not self._unknown(e.premises))
        return {
            e.pattern[0] for e in direct if e.pattern[0] in self._outlets and self._can_match(e)
        }

    @cached_property
    def _vocabulary(self) -> set[str]:
        """The dependencies' constants in what is known."""
        constants = (self._snapshot.constants[identifier] for identifier in self._known)
        return {
            n for c in constants for n in (c.library_mentions if c.is_proof else c.library_uses)
        }

    def _speaks_of(self, library_names: Iterable[str]) -> bool:
        return not self._has_roots or self._vocabulary.issuperset(library_names)

    def _named_by_code(self, effect: Effect) -> set[str]:
        """What a macro or the like calls, what any of that quotes, and what quoted theorems say."""
        snapshot = self._snapshot
        given = (snapshot.constants[ref] for ref in effect.shape.refs)
        code = [c.id for c in given if c.auxiliary or c.name == effect.target]
        called = (snapshot.constants.get(ref) for ref in reach(code, self._calls))
        named = {ref for c in called if c for ref in [c.id, *snapshot.mentions(c)]}
        named.update(effect.shape.refs)
        theorems = (snapshot.constants[ref] for ref in named if snapshot.constants[ref].is_proof)
        return named | {ref for theorem in theorems for ref in snapshot.mentions(theorem)}

    @cached_property
    def _calls(self) -> dict[str, list[str]]:
        constants = self._snapshot.constants.values()
        return {
            c.id: c.uses + self._snapshot.companions(c).refs for c in constants if not c.is_proof
        }
