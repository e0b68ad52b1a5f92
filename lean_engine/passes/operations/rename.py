"""`rename`: gives a declaration another name, wherever that name means it."""

from collections.abc import Collection, Iterable
from dataclasses import replace

import structlog

from lean_engine.passes.change_sets import ChangeSet, TextEdit
from lean_engine.passes.drafts.pieces import Refused
from lean_engine.passes.operations.project_bench import ProjectBench, quoted
from lean_engine.passes.operations.rearrangement import Rearrangement
from lean_engine.passes.operations.renaming import prose
from lean_engine.passes.operations.renaming.layout import overflowing, realigned
from lean_engine.passes.operations.renaming.modules import (
    ModuleRenamer,
    as_edits,
    plain_replacements,
)
from lean_engine.passes.operations.renaming.plan import Plan
from lean_engine.snapshot.module import Constant, Module
from lean_engine.snapshot.sources import Sources
from lean_engine.syntax.names import (
    ROOT,
    bare,
    enclosing,
    is_within,
    label_of,
    last,
    parent,
)


def rename(bench: ProjectBench, declaration: Constant, new: str) -> ChangeSet:
    """`new` is a full name. What is declared in the old name's namespace moves to the new one."""
    old, new = declaration.label, new.removeprefix(ROOT)
    if bare(new) == old:
        raise Refused(f"`{old}` has that name already.")
    if not declaration.spelled:
        raise Refused(f"Lean made up the name `{old}`. Write it in the source, and rename it then.")
    if parent(old) and not parent(new):
        structlog.get_logger().warning(
            f"`{new}` is taken as a full name. To keep the namespace, write `{parent(old)}.{new}`"
        )
    attempts = (_attempt(bench, declaration, new, is_cautious=each) for each in (False, True))
    return bench.first_sound(attempts)


def _attempt(
    bench: ProjectBench, declaration: Constant, new: str, *, is_cautious: bool
) -> ChangeSet:
    sources, words = bench.sources, {last(declaration.label), last(new)}
    declared = bench.tree.declared_in(sources.mentioning(words))
    first = Plan.of(bench.snapshot, declaration, new, ())
    seeing = bench.tree.compiling(
        sources.mentioning({*words, *map(last, first.invented)}) & _seeing(sources, declaration)
    )
    plain = {} if is_cautious or not declaration.written else _plain_edits(bench, first, seeing)
    bench.read(seeing - plain.keys())
    modules = [bench.snapshot.modules[name] for name in sorted(seeing - plain.keys())]
    constants = [constant for module in modules for constant in module.constants]
    plan = Plan.of(
        bench.snapshot, declaration, new, {*declared.values(), *(c.label for c in constants)}
    )
    renamed = [constant for constant in constants if plan.name(constant.label) != constant.label]
    _require_free(plan, renamed, declared, declaration)
    locked = bench.locked()
    aliased = [c for c in renamed if c.spelled and c.public and _is_locked(bench, c, locked)]
    plan = replace(plan, aliased={constant.label for constant in aliased}, is_cautious=is_cautious)
    edits = [edit for own in plain.values() for edit in own]
    for module in modules:
        edits += ModuleRenamer(bench, module, declaration, aliased).edits(plan)
    others = sources.texts.keys() - {sources.paths[name] for name in seeing}
    for path in sorted(others) if declaration.public else ():
        edits += _edits_outside(plan, path, sources.texts[path])
    named = [c.id for c in renamed] + [i for m in seeing for i in bench.tree.references(m).uses]
    return Rearrangement(
        "rename",
        tuple(edits),
        new_names={identifier: bare(plan.name(label_of(identifier))) for identifier in named},
        words=words | set(map(last, _emptied_namespaces(plan, modules))),
        # The build has no record of where a field is used as a local.
        can_change="names" if declaration.written else "terms",
    )


def _seeing(sources: Sources, declaration: Constant) -> set[str]:
    """The modules that can name it. Others may have a private declaration of the same name."""
    importers = sources.importers_of([declaration.module])
    if declaration.public:
        return importers
    return {m for m in importers if m == declaration.module or "import all" in sources.text_of(m)}


def _plain_edits(
    bench: ProjectBench, plan: Plan, modules: Iterable[str]
) -> dict[str, list[TextEdit]]:
    found: dict[str, list[TextEdit]] = {}
    sources = bench.sources
    for name in sorted(modules):
        text = sources.text_of(name)
        if (own := plain_replacements(plan, text, bench.tree.references(name))) is not None:
            edits = realigned(text, as_edits(sources.paths[name], text, own))
            found |= {} if overflowing(text, edits) else {name: edits}
    return found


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
        return as_edits(path, text, prose.citation_replacements(plan, path, text))
    has_it = last(plan.old) in text
    return as_edits(
        path, text, prose.comment_replacements(plan, text, lambda _: None) if has_it else ()
    )
