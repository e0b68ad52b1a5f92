"""`rename`: gives a declaration another name, wherever that name means it."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace

from lean_engine.passes.change_sets import ChangeSet, TextEdit
from lean_engine.passes.drafts.pieces import Refused
from lean_engine.passes.operations.project_bench import ProjectBench, quoted
from lean_engine.passes.operations.rearrangement import Rearrangement
from lean_engine.passes.operations.renaming import prose, scopes
from lean_engine.passes.operations.renaming.aliases import aliases_after
from lean_engine.passes.operations.renaming.place import Place
from lean_engine.passes.operations.renaming.plan import Plan
from lean_engine.passes.operations.renaming.unresolved import unresolved_replacements
from lean_engine.passes.operations.renaming.uses import Replacement, replacements_for
from lean_engine.snapshot.module import Constant, Module, Span
from lean_engine.syntax.names import (
    ROOT,
    bare,
    enclosing,
    is_within,
    label_of,
    last,
    omitted,
    parts,
)


def rename(bench: ProjectBench, declaration: Constant, new: str) -> ChangeSet:
    """`new` is a full name. What is declared in the old name's namespace moves to the new one."""
    old, new = declaration.label, new.removeprefix(ROOT)
    if bare(new) == old:
        raise Refused(f"`{old}` has that name already.")
    if not declaration.spelled:
        raise Refused(f"Lean made up the name `{old}`. Write it in the source, and rename it then.")
    sources, words = bench.sources, {last(old), last(new)}
    seeing = sources.importers_of([declaration.module])
    if not declaration.public:
        seeing = {
            m for m in seeing if m == declaration.module or "import all" in sources.text_of(m)
        }
    naming = sources.mentioning(words)
    declared = bench.tree.declared_in(naming)
    bench.read(naming & seeing)
    modules = [module for name, module in bench.snapshot.modules.items() if name in seeing]
    labels = {*declared.values(), *(c.label for m in modules for c in m.constants)}
    plan = Plan.of(bench.snapshot, declaration, new, labels)
    renamed = [c for m in modules for c in m.constants if plan.name(c.label) != c.label]
    _require_free(plan, renamed, declared, declaration)
    locked = bench.locked()
    aliased = [c for c in renamed if c.spelled and c.public and _is_locked(bench, c, locked)]
    plan = replace(plan, aliased={constant.label for constant in aliased})
    renamers = [_ModuleRenamer(bench, module, declaration, aliased) for module in modules]

    def change_for(plan: Plan) -> ChangeSet:
        edits = [edit for renamer in renamers for edit in renamer.edits(plan)]
        done = {module.path for module in modules}
        for path in sorted(sources.texts.keys() - done) if declaration.public else ():
            edits += _edits_outside(plan, path, sources.texts[path])
        new_names = {constant.id: bare(plan.name(constant.label)) for constant in renamed}
        emptied = {last(namespace) for namespace in _emptied_namespaces(plan, modules)}
        return Rearrangement(
            "rename",
            tuple(edits),
            new_names=new_names,
            words=words | emptied,
            # The build has no record of where a field is used as a local.
            can_change="names" if declaration.written else "terms",
        )

    return bench.first_sound(change_for(replace(plan, is_cautious=c)) for c in (False, True))


def _is_locked(bench: ProjectBench, constant: Constant, locked: Collection[str]) -> bool:
    """A type's fields and constructors are locked with it."""
    owner = bench.snapshot.owner(constant)
    return constant.id in locked or (owner.kind == "inductive" and owner.id in locked)


def _require_free(
    plan: Plan, renamed: Iterable[Constant], declared: dict[str, str], declaration: Constant
) -> None:
    wanted = {bare(plan.name(constant.label)) for constant in renamed}
    taken = [
        label
        for identifier, label in declared.items()
        if label in wanted and plan.name(label) == label
        if identifier.startswith(f"{declaration.module} ") or " _private." not in identifier
    ]
    if taken:
        raise Refused(
            f"The project already declares {quoted(taken)}. Choose another name, or use `merge`."
        )


def _emptied_namespaces(plan: Plan, modules: Iterable[Module]) -> list[str]:
    names = [plan.name(c.label) for module in modules for c in module.constants if c.written]
    return [n for n in enclosing(plan.old)[1:] if not any(is_within(name, n) for name in names)]


def _edits_outside(plan: Plan, path: str, text: str) -> list[TextEdit]:
    """For a file that cannot use the declaration, but may speak of it."""
    if not path.endswith(".lean"):
        return _as_edits(path, text, prose.citation_replacements(plan, path, text))
    has_it = last(plan.old) in text
    return _as_edits(
        path, text, prose.comment_replacements(plan, text, lambda _: None) if has_it else ()
    )


def _as_edits(path: str, text: str, replacements: Iterable[Replacement]) -> list[TextEdit]:
    """Of two insertions at one place, the later is for the outer term, and so goes first."""
    found: dict[Span, str] = {}
    for start, end, new in replacements:
        found[start, end] = new + found.get((start, end), "") if start == end else new
    return [
        TextEdit(path, start, text[start:end], new)
        for (start, end), new in sorted(found.items())
        if new != text[start:end]
    ]


class _ModuleRenamer:
    """Collects the edits to one module that can use the renamed declaration."""

    def __init__(
        self, bench: ProjectBench, module: Module, renamed: Constant, aliased: list[Constant]
    ) -> None:
        self._snapshot, self._module, self._renamed = bench.snapshot, module, renamed
        self._draft = bench.draft(module)
        self._aliased = [constant for constant in aliased if constant.module == module.name]
        references = bench.tree.references(module.name)
        self._declarations = references.declarations
        self._uses: dict[Span, list[str]] = defaultdict(list)
        for identifier, spans in references.uses.items():
            for span in spans:
                self._uses[span].append(identifier)
        self._resolved = bytearray(len(module.source))
        for start, end in (*self._uses, *self._declarations.values()):
            self._resolved[start:end] = b"\1" * (end - start)

    def edits(self, plan: Plan) -> list[TextEdit]:
        module = self._module
        places = [Place(plan, self._draft, i, self._resolved) for i in range(len(module.commands))]

        def place_at(offset: int) -> Place | None:
            """The command around an offset, or else the next."""
            index = bisect_right(module.commands, offset, key=lambda command: command.end)
            return places[index] if index < len(places) else None

        found = [*prose.comment_replacements(plan, module.source, place_at)]
        for place in places:
            if any(last(plan.old) in parts(token.text) for token in place.unresolved()):
                found += unresolved_replacements(place, self._snapshot, self._renamed)
                found += scopes.namespace_replacements(place)
            if own := [constant for constant in self._aliased if constant.command == place.index]:
                found.append(aliases_after(place, own))
        for span in sorted(self._uses.keys() - self._declarations.values()):
            found += self._use(at, span) if (at := place_at(span[0])) else ()
        for identifier, (start, end) in self._declarations.items():
            written = module.source[start:end]
            if (at := place_at(start)) and last(bare(written)) == last(label_of(identifier)):
                found.append((start, end, at.declaring(label_of(identifier), written)))
        return [
            replace(edit, declarations=_labels(place_at(edit.start)))
            for edit in _as_edits(module.path, module.source, found)
        ]

    def _use(self, place: Place, span: Span) -> Iterator[Replacement]:
        written = self._module.source[span[0] : span[1]]
        # Lean may record several constants for one name, such as `f` and `f.eq_1`.
        identifier = min(self._uses[span], key=lambda i: omitted(label_of(i), written) is None)
        label = label_of(identifier)
        if place.plan.name(label) != label and (listing := scopes.list_around(place, span[0])):
            return scopes.list_replacements(place, listing, span[0], label)
        return replacements_for(place, span, label, self._snapshot.constants.get(identifier))


def _labels(place: Place | None) -> tuple[str, ...]:
    return tuple(d.label for d in place.module.declared_by[place.index]) if place else ()
