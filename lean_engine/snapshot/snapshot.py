"""What a tree of a Lean project compiles to. Gates read nothing else."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from lean_engine.snapshot.module import (
    Command,
    Constant,
    Effect,
    Import,
    Message,
    Module,
    Shape,
)
from lean_engine.snapshot.targets import Targets
from lean_engine.syntax.source import Size, measure
from plumbing.files import digest


@dataclass(frozen=True)
class Snapshot:
    """One version of the project: its files, and either its built modules or its errors."""

    tree: str
    """The id of the git tree."""
    files: Mapping[str, str]
    """Mode and blob of each file in the repository, by its path from the project."""
    converted: str = ""
    """Changes when a checkout of the same tree would, such as after `git lfs pull`."""
    built: bool = False
    modules: Mapping[str, Module] = field(default_factory=dict)
    errors: list[Message] = field(default_factory=list)
    lean_build: str = ""
    """Identifies the Lean that compiled it."""
    targets: Targets = field(default_factory=lambda: Targets([], []))
    dependency_folders: list[str] = field(default_factory=list)
    tampered: list[str] = field(default_factory=list)
    """Files of dependencies, or of the tree itself, that a worker or the build overwrote."""
    equal_bodies: frozenset[str] = frozenset()
    """The old ids of definitions whose rewritten body the kernel finds equal to the old one."""
    errors_elsewhere: list[Message] = field(default_factory=list)
    """Errors in modules of other targets, such as tests, that compiled before the change."""
    only_imports_changed: frozenset[str] = frozenset()
    """The paths of other targets' modules in which only imports of the project changed."""
    all_imports: Mapping[str, list[Import]] | None = None
    """If only some modules were read, the imports of all."""

    @cached_property
    def constants(self) -> dict[str, Constant]:
        return {c.id: c for module in self.modules.values() for c in module.constants}

    @cached_property
    def declarations(self) -> list[Constant]:
        return [constant for constant in self.constants.values() if constant.written]

    @cached_property
    def effects(self) -> list[Effect]:
        return [effect for module in self.modules.values() for effect in module.effects]

    @cached_property
    def by_path(self) -> dict[str, Module]:
        return {module.path: module for module in self.modules.values()}

    @cached_property
    def by_name(self) -> dict[str, Constant]:
        return {constant.name: constant for constant in self.constants.values()}

    @cached_property
    def by_label(self) -> Mapping[str, list[Constant]]:
        """Several constants can share a label, such as private ones in different modules."""
        found = defaultdict(list)
        for constant in self.constants.values():
            if not constant.auxiliary and constant.kind != "example":
                found[constant.label].append(constant)
        return dict(found)

    @cached_property
    def theorems_by_statement(self) -> Mapping[str, list[Constant]]:
        found = defaultdict(list)
        for declaration in self.declarations:
            if declaration.kind == "theorem":
                found[self.statement(declaration)].append(declaration)
        return dict(found)

    @cached_property
    def size(self) -> Size:
        return sum((module.size for module in self.modules.values()), Size())

    @cached_property
    def heartbeats(self) -> int:
        return sum(module.heartbeats for module in self.modules.values())

    @cached_property
    def sorried(self) -> list[Constant]:
        """The declarations that have a `sorry` of their own."""
        owners = (self.owner(c) for c in self.constants.values() if c.sorries)
        return list({owner.id: owner for owner in owners}.values())

    @cached_property
    def attributes(self) -> Mapping[str, set[str]]:
        """The attributes of each constant by its full name, whichever module applied them."""
        found = defaultdict(set)
        for module in self.modules.values():
            for name, attribute in module.attributes:
                found[name].add(attribute)
        return dict(found)

    @cached_property
    def users(self) -> Mapping[str, list[str]]:
        """For each constant, the ids of those that use it directly."""
        found: dict[str, list[str]] = {identifier: [] for identifier in self.constants}
        for constant in self.constants.values():
            for used in constant.uses:
                found.setdefault(used, []).append(constant.id)
        return found

    @cached_property
    def parts(self) -> Mapping[str, list[Constant]]:
        """For each declaration, itself and the constants that Lean generated for it."""
        found = defaultdict(list)
        for constant in self.constants.values():
            found[self.owner(constant).id].append(constant)
        return dict(found)

    def dependencies_of(self, declaration: Constant) -> list[Constant]:
        """The other declarations that it uses directly."""
        used = (self.constants.get(u) for part in self.parts[declaration.id] for u in part.uses)
        owners = {self.owner(constant).id: self.owner(constant) for constant in used if constant}
        return [owner for owner in owners.values() if owner is not declaration and owner.written]

    def users_of(self, declaration: Constant) -> list[Constant]:
        users = (
            self.constants[u] for part in self.parts[declaration.id] for u in self.users[part.id]
        )
        owners = {self.owner(constant).id: self.owner(constant) for constant in users}
        return [owner for owner in owners.values() if owner is not declaration and owner.written]

    def named(self, name: str) -> list[Constant]:
        """The constants with this full name, or else the declarations whose names end in it."""
        return self.by_label.get(name) or [
            d for d in self.declarations if d.label.endswith(f".{name}")
        ]

    def text_of(self, declaration: Constant, *, with_body: bool = True) -> str:
        command = self.command_of(declaration)
        if command is None:
            return ""
        end = command.end if with_body or command.body_start is None else command.body_start
        return self.modules[declaration.module].source[command.start : end].rstrip()

    def proof_lines(self, declaration: Constant) -> int:
        command, source = self.command_of(declaration), self.modules[declaration.module].source
        if command is None or command.body_start is None:
            return 0
        return measure(
            re.sub(r"^:=(\s*by\b)?", "", source[command.body_start : command.end])
        ).normalized_loc

    def target_of(self, effect: Effect) -> Constant | None:
        """The project's constant that an attribute is on, if the effect is such an attribute."""
        return self.by_name.get(effect.target or "")

    def path_of(self, constant: Constant) -> str:
        return self.modules[constant.module].path

    def command_of(self, constant: Constant) -> Command | None:
        commands = self.modules[constant.module].commands
        return None if constant.command is None else commands[constant.command]

    def owner(self, constant: Constant) -> Constant:
        """The written declaration that a generated constant came from."""
        if constant.written:
            return constant
        prefix = constant.label
        while prefix := prefix.rpartition(".")[0]:
            named = [c for c in self.by_label.get(prefix, ()) if c.written]
            if named:
                return min(named, key=lambda c: c.module != constant.module)
        if constant.command is None:
            return constant
        return self.modules[constant.module].declaration_of(constant.command) or constant

    def companions(self, constant: Constant) -> Shape:
        """Its default values and the code that runs in its place, as a shape to compare."""
        own = [self.by_name[name].id for name in constant.companions if name in self.by_name]
        library = ["" if name in self.by_name else name for name in constant.companions]
        return Shape(digest=" ".join(library), refs=own)

    def flattened(self, shape: Shape) -> Shape:
        """The shape with its auxiliary constants replaced by what they stand for."""
        key = (shape.digest, shape.plain is None, *shape.refs)
        if key not in self._flattened:
            flat = self._flatten(shape, lambda part: part)
            plain = self._flatten(shape, lambda part: part.plain or part)
            self._flattened[key] = (
                flat if plain == flat else flat.model_copy(update={"plain": plain})
            )
        return self._flattened[key]

    @cached_property
    def _flattened(self) -> dict[tuple[object, ...], Shape]:
        return {}

    def _flatten(self, shape: Shape, form: Callable[[Shape], Shape]) -> Shape:
        parts: list[object] = [form(shape).digest]
        refs: dict[str, int] = {}
        for ref in (pending := list(form(shape).refs)):
            constant = self.constants.get(ref)
            if constant is None or not constant.auxiliary:
                parts.append(refs.setdefault(ref, len(refs)))
                continue
            type_, body = form(constant.type), form(constant.body)
            inner = type_.refs + body.refs + self.companions(constant).refs
            pending += [other for other in dict.fromkeys(inner) if other not in pending]
            parts += [type_.digest, body.digest, [*map(pending.index, inner)]]
        return Shape(digest=digest(parts), refs=list(refs))

    def shapes_of(self, constant: Constant) -> list[Shape]:
        """Flattened: its type, its body and its companions."""
        return [*map(self.flattened, (constant.type, constant.body, self.companions(constant)))]

    def mentions(self, constant: Constant) -> list[str]:
        """The project's constants in its type, body and companions. Proofs do not count."""
        return [ref for shape in self.shapes_of(constant) for ref in shape.refs]

    def is_offered(self, constant: Constant) -> bool:
        """Whether the author meant it to be public.

        Lean also invents public names for local instances, and for instances about private types.
        """
        if constant.spelled or not (constant.written and constant.public):
            return constant.written and constant.public
        applied = self.attributes.get(constant.name, ())
        is_local = any(a.startswith("local instance") for a in applied)
        mentioned = (self.constants[ref] for ref in self.flattened(constant.type).refs)
        return not is_local and all(other.public for other in mentioned)

    def members(self, declaration: Constant) -> list[Constant]:
        """The constructors, fields and other named constants that come with an inductive type."""
        parts = self.parts.get(declaration.id, []) if declaration.kind == "inductive" else []
        return [
            part
            for part in parts
            if (part.module, part.command) == (declaration.module, declaration.command)
            and not (part.written or part.auxiliary)
        ]

    def statement(self, constant: Constant) -> str:
        """A digest of the statement, which does not depend on the constant's own name."""
        return self.claim(constant.type)

    def claim(self, proposition: Shape) -> str:
        """A digest of a proposition, in which the project's constants count by their names."""
        shape = self.flattened(proposition)
        labels = [self.constants[r].label if r in self.constants else r for r in shape.refs]
        return digest(shape.digest, labels)

    def meaning(self, constant: Constant) -> str:
        """A digest of the statement and of every definition that it depends on."""
        parts = []
        for reached in (pending := [constant]):
            shapes = [self.flattened(shape) for shape in (reached.type, reached.body)]
            below = [
                self.constants[ref]
                for shape in shapes
                for ref in shape.refs
                if ref in self.constants
            ]
            parts.append(([shape.digest for shape in shapes], [other.label for other in below]))
            pending += [
                c
                for c in {c.id: c for c in below}.values()
                if all(c is not seen for seen in pending)
            ]
        return digest(parts)

    def imports_of(self, module: str, *, public_only: bool = False) -> set[str]:
        """The project's modules that an import of this one brings, itself included."""
        return set(reach([module], self._import_edges[public_only])) & self.modules.keys()

    def import_order(self, module: str) -> list[str]:
        """The same modules in the order in which Lean loads them."""
        order: list[str] = []
        seen, pending = {module}, [(module, iter(self.modules[module].imports))]
        while pending:
            following = next(pending[-1][1], None)
            if following is None:
                order.append(pending.pop()[0])
            elif following.module in self.modules and following.module not in seen:
                seen.add(following.module)
                pending.append((following.module, iter(self.modules[following.module].imports)))
        return order

    @cached_property
    def _import_edges(self) -> dict[bool, dict[str, list[str]]]:
        imports = self.all_imports or {name: m.imports for name, m in self.modules.items()}
        return {
            public_only: {
                name: [i.module for i in own if i.public or not public_only]
                for name, own in imports.items()
            }
            for public_only in (False, True)
        }


def reach[Node](starts: Iterable[Node], edges: Mapping[Node, Iterable[Node]]) -> Iterator[Node]:
    """The nodes that can be reached from `starts`, breadth first and `starts` included."""
    pending = list(dict.fromkeys(starts))
    seen = set(pending)
    for node in pending:
        yield node
        for neighbour in edges.get(node, ()):
            if neighbour not in seen:
                seen.add(neighbour)
                pending.append(neighbour)
