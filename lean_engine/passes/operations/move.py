"""`move`: takes declarations to another module, which may be new."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from enum import Flag, auto

from lean_engine.passes.change_sets import ChangeSet, TextEdit, creating_file, deleting_file
from lean_engine.passes.deletion.cleanup import deletions
from lean_engine.passes.drafts.pieces import Refused
from lean_engine.passes.operations.files import goes_when_emptied, owner_of, path_in
from lean_engine.passes.operations.idle_opens import idle_opens
from lean_engine.passes.operations.imports import Imports
from lean_engine.passes.operations.moving.cargo import Cargo
from lean_engine.passes.operations.moving.placement import insertion, new_file
from lean_engine.passes.operations.moving.scope import Excerpt
from lean_engine.passes.operations.moving.wiring import Wiring
from lean_engine.passes.operations.needs import Needs, require_whole, site_of
from lean_engine.passes.operations.project_bench import ProjectBench, quoted
from lean_engine.passes.operations.rearrangement import Rearrangement
from lean_engine.snapshot.module import Constant
from lean_engine.syntax.names import bare


class Keep(Flag):
    """What an attempt keeps, though no name shows that it is needed."""

    NOTHING = 0
    OLD_OPENS = auto()
    ALL_SCOPE = auto()
    ALL_IMPORTS = auto()


# A tactic, a notation or a `simp` lemma can be needed and leave no trace. So each time that Lean
# refuses, the next attempt keeps more.
ATTEMPTS = (
    Keep.NOTHING,
    Keep.OLD_OPENS,
    Keep.OLD_OPENS | Keep.ALL_IMPORTS,
    Keep.OLD_OPENS | Keep.ALL_SCOPE,
    Keep.OLD_OPENS | Keep.ALL_SCOPE | Keep.ALL_IMPORTS,
)


def move(bench: ProjectBench, declarations: Sequence[Constant], module: str) -> ChangeSet:
    """A file that is left with nothing goes."""
    target = bare(module)
    require_whole(bench.snapshot, declarations)
    if not (leaving := [d for d in declarations if d.module != target]):
        raise Refused(f"`{target}` has {quoted(d.label for d in declarations)} already.")
    if target not in bench.sources.paths:
        owner_of(target, bench.sources)
    elif not bench.tree.compiling([target]):
        raise Refused(f"`{target}` does not compile. Fix it first.")
    bench.read([target])
    cargoes = _cargoes(bench, leaving, target)
    return bench.first_sound(_attempt(bench, cargoes, target, each) for each in ATTEMPTS)


def _cargoes(bench: ProjectBench, declarations: Sequence[Constant], target: str) -> list[Cargo]:
    """In the order of the imports."""
    commands, imports = defaultdict(set), Imports(bench.sources)
    for declaration in declarations:
        commands[declaration.module].add(site_of(declaration).number)
    modules, needs = bench.snapshot.modules, Needs(bench.snapshot)
    cargoes = [Cargo(modules[name], needs, commands[name]) for name in imports.in_order(commands)]
    for cargo in cargoes:
        name = cargo.module.name
        # A top module has to go on exporting what leaves it.
        comes_first = target in imports.loads(name) or name in bench.sources.targets.top_modules
        cargo.complete(target, may_import_source=not comes_first)
    bench.read_users(d for cargo in cargoes for d in cargo.declarations)
    needs = Needs(bench.snapshot)
    return [replace(cargo, needs=needs) for cargo in cargoes]


def _attempt(bench: ProjectBench, cargoes: list[Cargo], target: str, keep: Keep) -> ChangeSet:
    excerpts = [
        Excerpt(
            cargo.module,
            cargo.commands,
            bench.tree.references(cargo.module.name),
            cargo.made_public(),
            is_generous=Keep.ALL_SCOPE in keep,
            is_whole=goes_when_emptied(cargo.module, cargo.commands, bench.sources),
        )
        for cargo in cargoes
    ]
    emptied = [excerpt.module.name for excerpt in excerpts if excerpt.is_whole]
    wiring = Wiring(bench, cargoes, target, is_generous=Keep.ALL_IMPORTS in keep)
    imports = wiring.imports(excerpts, emptied)
    arrival, edits = _arrival(bench, cargoes, excerpts, target, imports), []
    for edit in imports.edits():
        # The first import of a file may go to the very same place.
        if (edit.path, edit.start, edit.end) == (arrival.path, arrival.start, arrival.end):
            arrival = replace(arrival, text=edit.text + arrival.text)
        else:
            edits.append(edit)
    for cargo, excerpt in zip(cargoes, excerpts, strict=True):
        edits += _departure(bench, cargo, excerpt, keep)
    labels = tuple(d.label for cargo in cargoes for d in cargo.declarations)
    return Rearrangement("move", (replace(arrival, declarations=labels), *edits))


def _departure(
    bench: ProjectBench, cargo: Cargo, excerpt: Excerpt, keep: Keep
) -> Iterator[TextEdit]:
    if excerpt.is_whole:
        yield deleting_file(cargo.module)
        return
    commands = cargo.commands | cargo.here(cargo.needs.local_syntax_only_for(cargo.sites))
    if Keep.OLD_OPENS not in keep:
        commands |= idle_opens(cargo.module, cargo.commands, excerpt.references)
    gone = {declaration.id for declaration in cargo.declarations}
    yield from deletions(cargo.module, commands, gone, bench.namespaces())
    yield from (edit for index, edit in excerpt.edits.items() if index not in commands)


def _arrival(
    bench: ProjectBench,
    cargoes: list[Cargo],
    excerpts: list[Excerpt],
    target: str,
    imports: Imports,
) -> TextEdit:
    if existing := bench.snapshot.modules.get(target):
        needed = [s.number for cargo in cargoes for s in cargo.needed() if s.module == target]
        users = [s.number for cargo in cargoes for s in cargo.users() if s.module == target]
        return insertion(existing, excerpts, needed, users)
    sources, text = bench.sources, new_file(excerpts, imports.of[target])
    path = path_in(owner_of(target, sources), target, sources)
    return creating_file(path, sources.with_line_ends_of(excerpts[0].module.path, text))
