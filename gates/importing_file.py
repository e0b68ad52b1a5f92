"""Decides which attributes, notations and macros could act in a file that imports the project."""

from collections.abc import Collection, Iterable
from functools import cached_property

from lean_engine.snapshot.attributes import acts_only_where_named
from lean_engine.snapshot.module import Effect
from lean_engine.snapshot.snapshot import Snapshot, reach


class ImportingFile:
    """An imagined file that imports the project, and names only the constants in `known`.

    Without roots, it may also name any constant of any dependency. With roots, it names only those
    that the known constants mention.
    """

    def __init__(self, snapshot: Snapshot, known: Collection[str], *, has_roots: bool) -> None:
        self._snapshot, self._known, self._has_roots = snapshot, known, has_roots

    def notices(self, effect: Effect, *, is_new: bool = False) -> bool:
        """Whether the effect could change how this file elaborates. In doubt, it could.

        With roots, an old effect is taken to concern only what it mentions. A new attribute on a
        theorem is judged more strictly: it may count even if the theorem mentions nothing known.
        """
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
            # An instance that needs an unknown class can act only if that class has an instance.
            return (
                self._can_match(effect)
                and self._unknown(effect.premises) <= self._satisfiable_classes
            )
        if types := [d.id for d in declared if d.kind == "inductive"]:
            return self._knows_any(types)
        if acts_only_where_named(effect, target):
            return False
        if not self._has_roots or (target.is_proof and is_new):
            return True
        if target.is_proof:
            own = snapshot.mentions(target)
            return self._knows_any(own) if own else self._can_name(target.library_mentions)
        extends_a_dependency = any(name not in snapshot.by_name for name in effect.arguments)
        return extends_a_dependency or self._knows_any(self._named_by_code(effect))

    @cached_property
    def _local_parsers(self) -> dict[tuple[str, int | None], list[str]]:
        """The parser that a `local elab` or the like declares, by module and command.

        Such a command registers its code globally, but for syntax that no importer can write.
        """
        constants = self._snapshot.constants.values()
        return {
            (c.module, c.command): [c.id]
            for c in constants
            if c.is_syntax and not (c.written or c.auxiliary)
        }

    def _knows_any(self, identifiers: Iterable[str]) -> bool:
        return any(identifier in self._known for identifier in identifiers)

    def _unknown(self, names: Iterable[str]) -> set[str]:
        """Those of the names that are the project's own, and that this file does not name."""
        own = self._snapshot.by_name
        return {name for name in names if name in own and own[name].id not in self._known}

    def _can_match(self, effect: Effect) -> bool:
        """Whether this file can hold a term that triggers the instance or `simp` lemma."""
        indirect = self._indirect_classes
        snapshot, target = self._snapshot, self._snapshot.target_of(effect)
        if not self._unknown(effect.pattern) <= indirect:
            return False
        # An instance's pattern starts with its class. Only the type that it is for must be known.
        names = effect.pattern[1:] if effect.name == "instance" else effect.pattern
        is_about_the_project = any(
            name in snapshot.by_name for name in effect.pattern if name not in indirect
        )
        return (
            is_about_the_project
            or self._can_name(names)
            or bool(target and self._knows_any(snapshot.flattened(target.type).refs))
        )

    @cached_property
    def _indirect_classes(self) -> set[str]:
        """The unknown classes that instance search can still ask for.

        The file may ask for a known class, and an instance of that may need an unknown one. For
        example, an unknown class gives instances of the classes that it extends.
        """
        found: set[str] = set()
        instances = [effect for effect in self._snapshot.effects if self._unknown(effect.premises)]
        while True:
            leading = (e for e in instances if self._unknown(e.pattern) <= found)
            more = {name for effect in leading for name in self._unknown(effect.premises)}
            if more <= found:
                return found
            found |= more

    @cached_property
    def _satisfiable_classes(self) -> set[str]:
        """Those of the indirect classes that have an instance for something known."""
        direct = (e for e in self._snapshot.effects if e.pattern and not self._unknown(e.premises))
        return {
            e.pattern[0]
            for e in direct
            if e.pattern[0] in self._indirect_classes and self._can_match(e)
        }

    @cached_property
    def _dependency_names(self) -> set[str]:
        """The constants of dependencies that the known constants mention."""
        constants = (self._snapshot.constants[identifier] for identifier in self._known)
        return {
            n for c in constants for n in (c.library_mentions if c.is_proof else c.library_uses)
        }

    def _can_name(self, library_names: Iterable[str]) -> bool:
        """Whether this file can name all of these constants of dependencies."""
        return not self._has_roots or self._dependency_names.issuperset(library_names)

    def _named_by_code(self, effect: Effect) -> set[str]:
        """The constants that the code of a macro, elaborator or simproc can bring into play.

        These are the functions that it calls, the names that any of them quotes, and the constants
        in the statements of quoted theorems.
        """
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
