"""With `roots`, a file goes with its last declaration, and its importers get its imports."""

from collections.abc import Iterator

from lean_engine.passes.change_sets import TextEdit, by_path, deleting_file
from lean_engine.passes.interface import Context
from lean_engine.passes.operations.files import goes_when_emptied, is_named_by_lakefile
from lean_engine.passes.operations.imports import Imports
from lean_engine.snapshot.module import Module
from lean_engine.snapshot.scopes import Namespaces, sections_of
from lean_engine.snapshot.sources import Sources
from lean_engine.snapshot.targets import imported_paths, module_path


def without_emptied_files(
    edits: list[TextEdit], context: Context, namespaces: Namespaces
) -> list[TextEdit]:
    """Like other leftovers, they depend on which deletions are in the batch."""
    sources = Sources.of(context.snapshot)
    imports, gone = Imports(sources), list(_emptied(edits, context, namespaces, sources))
    for module in gone:
        imports.remove(module.name)
        # A file that only gathered imports is emptied by losing the last.
        gone += [
            other
            for other in context.editable
            if sources.imports.get(other.name)
            and not other.commands
            and imports.of.get(other.name) == []
            if other not in gone and _may_go(other, context, sources)
        ]
    paths = {module.path for module in gone}
    kept = [edit for edit in edits if edit.path not in paths]
    return [*kept, *map(deleting_file, gone), *imports.edits()]


def _emptied(
    edits: list[TextEdit], context: Context, namespaces: Namespaces, sources: Sources
) -> Iterator[Module]:
    modules, cut = context.snapshot.by_path, dict[str, list[int]]()
    for path, own in by_path(edits).items():
        starts = {edit.start for edit in own if not edit.text}
        commands = modules[path].commands if path in modules else []
        indexes = [index for index, command in enumerate(commands) if command.start in starts]
        if len(indexes) == len(own):
            cut[path] = indexes
    deleted = {d.id for path in cut for i in cut[path] for d in modules[path].declared_by[i]}
    for path, indexes in cut.items():
        module = modules[path]
        if not goes_when_emptied(module, indexes, sources) or not _may_go(module, context, sources):
            continue
        declared = (name for section in sections_of(module) for name in section.namespaces)
        whole = range(len(module.commands))
        if not any(namespaces.is_still_needed(n, module, whole, deleted) for n in declared):
            yield module


def _may_go(module: Module, context: Context, sources: Sources) -> bool:
    """Not if something that leanloop does not edit refers to it."""
    editable = {each.name for each in context.editable}
    fixed = [m.source for m in context.snapshot.modules.values() if m.name not in editable]
    path = module_path(module.name)
    return not (
        is_named_by_lakefile(module.name, sources)
        or any(path in imported_paths(text) for text in (*context.other_sources, *fixed))
        or any(module.path in text for text in context.documents)
    )
