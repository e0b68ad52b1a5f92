"""`delete`: removes declarations that nothing needs, with all that only served them."""

from collections.abc import Collection, Iterator, Sequence

from lean_engine.passes.change_sets import ChangeSet, TextEdit, by_path, deleting_file
from lean_engine.passes.deletion.cleanup import deletions
from lean_engine.passes.drafts.pieces import Refused
from lean_engine.passes.operations.files import goes_when_emptied
from lean_engine.passes.operations.idle_opens import idle_opens
from lean_engine.passes.operations.importers import acts_unnamed, only_loses_named
from lean_engine.passes.operations.imports import Imports
from lean_engine.passes.operations.lists import names_listed, span_of_item
from lean_engine.passes.operations.needs import Needs, Site, require_whole, site_of, syntax_words
from lean_engine.passes.operations.project_bench import ProjectBench, quoted
from lean_engine.passes.operations.rearrangement import Rearrangement
from lean_engine.passes.operations.renaming.prose import citations
from lean_engine.snapshot.module import Constant
from lean_engine.syntax.names import is_within, module_of
from lean_engine.syntax.source import code_tokens, line_start

# These only show something. `#guard` and `example` are tests, and count as users.
SHOWS = ("check", "print", "printAxioms", "printEqns", "printSig", "eval", "evalBang", "reduceCmd")
ABOUT_ITS_TARGET = ("deriving", "grindPattern", "addDocString", "macro_rules", "elab_rules")
LISTING = ("attribute", "open", "export")


def delete(bench: ProjectBench, declarations: Sequence[Constant]) -> ChangeSet:
    """The helpers that only they used go too, unless they are locked."""
    require_whole(bench.snapshot, declarations)
    require_uncited(bench, declarations)
    for declaration in declarations:
        together = bench.snapshot.modules[declaration.module].declared_by[
            site_of(declaration).number
        ]
        labels = [d.label for d in declarations]
        if others := [
            d.label
            for d in together
            if d.spelled and not any(is_within(d.label, x) for x in labels)
        ]:
            raise Refused(f"`{declaration.label}` is declared with {quoted(others)}. Name all.")
    gone = _with_leftovers(bench, {site_of(declaration) for declaration in declarations})
    needs = Needs(bench.snapshot)
    users = {user for site in gone for user in needs.users[site]} - gone
    if left := sorted(user for user in users if not _is_list(bench, user)):
        raise Refused(
            f"{quoted(d.label for d in declarations)} cannot go, being needed by "
            f"{quoted(map(needs.describe, left))}. Delete or change those first."
        )
    edits: list[TextEdit] = []
    doomed = {c.id for c in bench.snapshot.constants.values() if (c.module, c.command) in gone}
    doomed |= {
        part.id
        for site in gone
        for d in needs.declared(site)
        for part in bench.snapshot.parts[d.id]
    }
    for site in sorted(users):
        trimmed = list(_trimmed(bench, site, doomed))
        edits += trimmed
        gone |= set() if trimmed else {site}
    idle = {
        Site(name, index)
        for name in {site.module for site in gone}
        for index in idle_opens(
            bench.snapshot.modules[name], _numbers(gone, name), bench.tree.references(name)
        )
    }
    return bench.first_sound(
        _removal(bench, sites, doomed, edits) for sites in (gone | (idle - users), gone)
    )


def _numbers(sites: Collection[Site], module: str) -> list[int]:
    return [site.number for site in sites if site.module == module]


def _removal(
    bench: ProjectBench, gone: Collection[Site], doomed: Collection[str], trimmed: list[TextEdit]
) -> ChangeSet:
    imports, edits = Imports(bench.sources), [*trimmed]
    for name in sorted({site.module for site in gone}):
        module, indexes = bench.snapshot.modules[name], _numbers(gone, name)
        if goes_when_emptied(module, indexes, bench.sources):
            edits = [*(edit for edit in edits if edit.path != module.path), deleting_file(module)]
            imports.remove(name)
        else:
            edits += deletions(module, indexes, doomed, bench.namespaces())
    edits += imports.edits()
    modules = bench.snapshot.by_path
    if not trimmed and all(
        path in modules and only_loses_named(modules[path], own)
        for path, own in by_path(edits).items()
    ):
        return Rearrangement("delete", tuple(edits), can_change="nothing")
    return ChangeSet("delete", tuple(edits))


def require_uncited(bench: ProjectBench, declarations: Collection[Constant]) -> None:
    labels = {declaration.label for declaration in declarations}
    for path, text in bench.sources.texts.items():
        if cited := [name for _, _, name in citations(path, text) if name in labels]:
            raise Refused(f"{path} names {quoted(cited)}. Remove it there first.")


def _with_leftovers(bench: ProjectBench, requested: set[Site]) -> set[Site]:
    """Reads more modules for as long as it finds more to delete."""
    gone, fresh = set(), requested
    while fresh:
        gone |= fresh
        modules = bench.snapshot.modules
        declared = [d for site in fresh for d in modules[site.module].declared_by[site.number]]
        bench.read_users(d for d in declared if d.kind != "example")
        if bench.has_roots:
            bench.read(module_of(used) for d in declared for used in d.uses)
        needs, locked = Needs(bench.snapshot), bench.locked()
        helpers = {
            site
            for needer in gone
            for site in needs.needs[needer] - gone
            if _may_go_unasked(bench, needs, site, locked)
        }
        bench.read_users(d for site in helpers for d in needs.declared(site))
        needs = Needs(bench.snapshot)
        fresh = {site for site in helpers if needs.users[site] <= gone}
        fresh |= needs.local_syntax_only_for(gone)
        users = {user for site in gone for user in needs.users[site]} - gone
        fresh |= {user for user in users if _is_leftover(bench, needs, user, gone)}
    return gone


def _may_go_unasked(bench: ProjectBench, needs: Needs, site: Site, locked: Collection[str]) -> bool:
    declared = needs.declared(site)
    cited = {name for item in bench.sources.texts.items() for _, _, name in citations(*item)}
    return (
        bool(declared)
        and not acts_unnamed(bench.snapshot.modules[site.module], site.number)
        and not any(d.id in locked or d.label in cited or d.sorries for d in declared)
        and (bench.has_roots or not any(d.public for d in declared))
    )


def _is_leftover(bench: ProjectBench, needs: Needs, site: Site, gone: Collection[Site]) -> bool:
    """Whether it makes no sense without what goes, and has no name of its own to be deleted by."""
    module = bench.snapshot.modules[site.module]
    command, declared = module.commands[site.number], needs.declared(site)
    if any(d.spelled or d.kind == "example" for d in declared):
        return False
    if syntax_words(module, site.number) or _kind(command.kind) in ABOUT_ITS_TARGET:
        return True
    if declared:
        about = (bench.snapshot.constants.get(ref) for d in declared for ref in d.type.refs)
        return any(constant and (constant.module, constant.command) in gone for constant in about)
    words = [token.text for token in code_tokens(module.text_of(command))]
    is_shown_under_guard = words[:2] == ["#", "guard_msgs"] and "print" in words
    return _kind(command.kind) in SHOWS or is_shown_under_guard


def _kind(kind: str) -> str:
    return kind.rpartition(".")[2]


def _is_list(bench: ProjectBench, site: Site) -> bool:
    return _kind(bench.snapshot.modules[site.module].commands[site.number].kind) in LISTING


def _trimmed(bench: ProjectBench, site: Site, doomed: Collection[str]) -> Iterator[TextEdit]:
    """Takes names out of the list of a command. No edit means that nothing is left of it."""
    module = bench.snapshot.modules[site.module]
    draft = bench.draft(module)
    if not (tree := draft.parsed(draft.originals[site.number])):
        raise Refused(f"Lean cannot read {module.path}:{module.commands[site.number].line} alone.")
    shift = line_start(module.source, module.commands[site.number].start)
    starts = {start for i in doomed for start, _ in module.references.uses.get(i, ())}
    items = names_listed(tree)
    gone = [item for item in items if item.start + shift in starts]
    spans = [span_of_item(items, item, gone) for item in gone] if gone != items else []
    hiding = next((leaf for leaf in tree.leaves() if leaf.text == "hiding"), None)
    if gone == items and hiding and hiding.previous:
        spans = [(hiding.previous.end, tree.end)]
    for start, end in spans:
        yield TextEdit(module.path, start + shift, tree.source[start:end], "")
