"""Finds what an edit changed without meaning to, as it does if a name is captured."""

from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterator, Mapping
from dataclasses import dataclass, replace

from lean_engine.passes.change_sets import ChangeSet, by_path
from lean_engine.passes.operations.importers import overlaps
from lean_engine.passes.operations.rearrangement import Rearrangement
from lean_engine.snapshot.module import Constant, Module, References, Shape
from lean_engine.snapshot.snapshot import Snapshot
from lean_engine.syntax.names import label_of, module_of

DERIVING = "Lean.Parser.Command.deriving"


@dataclass(frozen=True)
class Side:
    """Some modules, before or after a change."""

    snapshot: Snapshot
    names: Collection[str]

    @property
    def modules(self) -> list[Module]:
        return [self.snapshot.modules[name] for name in sorted(self.names)]

    @property
    def named_constants(self) -> list[Constant]:
        return [c for module in self.modules for c in module.constants if not c.auxiliary]

    def lenders(self) -> set[str]:
        """The modules whose matchers its definitions use. Lean shares those between modules."""
        shapes = (s for m in self.modules for c in m.constants for s in (c.type, c.body))
        return {module_of(ref) for shape in shapes for ref in shape.refs if ".match_" in ref}

    def claims(self, new_names: Mapping[str, str]) -> Iterator[tuple[Hashable, Module, int]]:
        """What each declaration, test, attribute and notation says, and its command."""

        snapshot = _without_default_tactics(self.snapshot)

        def names(shape: Shape) -> tuple[str, ...]:
            return tuple(new_names.get(ref) or label_of(ref) for ref in shape.refs)

        for module in self.modules:
            for c in module.constants:
                if c.command is None or not (c.written or c.kind == "constructor"):
                    continue
                # Derived code may print the names of its type.
                shapes = snapshot.shapes_of(c)[: 1 if _is_derived(module, c) else None]
                terms = tuple((shape.digest, names(shape)) for shape in shapes)
                yield (new_names.get(c.id, c.label), c.kind, terms), module, c.command
            for effect in module.effects:
                mentioned = names(snapshot.flattened(effect.shape))
                yield (effect.kind, effect.name, mentioned), module, effect.command


def _without_default_tactics(snapshot: Snapshot) -> Snapshot:
    """Lean stores the `by simp [f]` of a default argument as text, with each name as spelled."""
    blank = {"body": Shape(digest="", refs=[])}

    def constants(module: Module) -> list[Constant]:
        return [
            c.model_copy(update=blank) if c.auxiliary and c.conclusion == "Lean.Syntax" else c
            for c in module.constants
        ]

    modules = {
        name: module.model_copy(update={"constants": constants(module)})
        for name, module in snapshot.modules.items()
    }
    return replace(snapshot, modules=modules)


def _is_derived(module: Module, constant: Constant) -> bool:
    assert constant.command is not None
    is_type = any(d.kind == "inductive" for d in module.declared_by[constant.command])
    return not constant.spelled and (is_type or module.commands[constant.command].kind == DERIVING)


def _with_invented_names(old: Side, new: Side, new_names: Mapping[str, str]) -> dict[str, str]:
    """Lean makes up names like `instAddFoo` from types and modules. These are paired by order."""
    olds, news, found = old.named_constants, new.named_constants, dict(new_names)
    taken = {new_names.get(c.id, c.label) for c in olds}
    present = {c.label for c in news}
    free = defaultdict(list)
    for constant in (c for c in news if c.label not in taken and not c.spelled):
        free[constant.kind, constant.type.digest].append(constant.label)
    for c in (c for c in olds if new_names.get(c.id, c.label) not in present and not c.spelled):
        if same := free[c.kind, c.type.digest]:
            found[c.id] = same.pop(0)
    return found


def first_difference(old: Side, new: Side, change: ChangeSet) -> str | None:
    """The first command that has to keep its meaning and does not, for a message."""
    new_names = change.new_names if isinstance(change, Rearrangement) else {}
    may_change = by_path(() if isinstance(change, Rearrangement) else change.edits)
    left = Counter(claim for claim, _, _ in new.claims({}))
    for claim, module, index in old.claims(_with_invented_names(old, new, new_names)):
        command = module.commands[index]
        if not any(overlaps(edit, command) for edit in may_change[module.path]):
            left[claim] -= 1
            if left[claim] < 0:
                return f"`{module.headline(index)}` at {module.path}:{command.line}"
    return None


def has_same_names(old: References, new: References, change: Rearrangement, path: str) -> bool:
    """Whether a module names the same constants in the same order, apart from its new lines."""
    added, growth = [], 0
    for edit in sorted(by_path(change.edits)[path], key=lambda edit: (edit.start, edit.end)):
        if not edit.replaced and edit.text.startswith("\n"):
            added.append(range(edit.start + growth, edit.start + growth + len(edit.text)))
        growth += len(edit.text) - len(edit.replaced)

    def labels(
        references: References, new_names: Mapping[str, str], skipped: list[range]
    ) -> list[str]:
        uses = sorted(
            (start, new_names.get(identifier) or label_of(identifier))
            for identifier, spans in references.uses.items()
            for start, _ in spans
        )
        return [label for start, label in uses if not any(start in each for each in skipped)]

    return labels(old, change.new_names, []) == labels(new, {}, added)
