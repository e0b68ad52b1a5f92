"""Finds the modules that a change can affect, so that the others need not be compiled again."""

from collections.abc import Collection, Iterator

from lean_engine.build.built_tree import BuiltTree
from lean_engine.passes.change_sets import ChangeSet, TextEdit
from lean_engine.passes.operations.files import contents
from lean_engine.passes.operations.rearrangement import Rearrangement
from lean_engine.snapshot.attributes import ABOUT_ITS_NAME, HINTS, SHOWN_BY_TRAITS
from lean_engine.snapshot.module import Command, Module
from lean_engine.snapshot.snapshot import reach
from lean_engine.snapshot.sources import Sources
from lean_engine.syntax.header import import_lines
from lean_engine.syntax.names import enclosing, is_within, last
from lean_engine.syntax.source import code_tokens

FRAME = {"@", "[", "expose", "]", "public", "meta", "noncomputable", "section", "end"}


def overlaps(edit: TextEdit, command: Command) -> bool:
    return edit.start < command.end and command.start < edit.end


def acts_unnamed(module: Module, index: int) -> bool:
    """Whether a command leaves something that Lean may use unasked, as it does a `simp` lemma."""
    harmless = ABOUT_ITS_NAME | HINTS | SHOWN_BY_TRAITS
    own = (effect for effect in module.effects if effect.command == index)
    return any(e.name not in harmless and (e.kind != "test" or e.changes) for e in own)


def only_loses_named(module: Module, edits: Collection[TextEdit]) -> bool:
    """Whether the edits only take away what acts where it is named, and leave each scope as it is.

    If nothing else named that, and the rest compiles, the rest means what it did.
    """
    hit = {i for i, c in enumerate(module.commands) if any(overlaps(e, c) for e in edits)}
    in_force = {
        i for index in set(contents(module)) - hit for i in module.commands[index].scope.commands
    }
    return (
        all(edit.action == "replace" and not edit.text.strip() for edit in edits)
        and hit.isdisjoint(in_force)
        and not any(acts_unnamed(module, index) for index in hit)
    )


def words_for(module: Module, commands: Collection[int]) -> set[str]:
    """A module that uses what these commands declare has one of these words in it."""
    labels = [d.label for i in commands for d in module.declared_by[i] if d.kind != "example"]
    others = [d.label for d in module.constants if d.written and d.command not in commands]
    namespaces = {namespace for label in labels for namespace in enclosing(label)[1:-1]}
    emptied = (n for n in namespaces if not any(is_within(other, n) for other in others))
    return {last(name) for name in (*labels, *emptied)}


def affected(tree: BuiltTree, after: Sources, change: ChangeSet) -> set[str]:
    """The old modules that compile, and that the change edits or may affect."""
    before = tree.sources
    edited = {name for name, path in before.paths.items() if path in change.paths}
    importers = tree.compiling(before.importers_of(edited))
    found = edited & importers
    if isinstance(change, Rearrangement) and change.words:
        found |= tree.involving(change.words, importers)
    else:
        snapshot = tree.read(edited)
        for module in (snapshot.modules[name] for name in sorted(found)):
            commands = list(_changed_for_importers(module, change))
            above = before.importers_of([module.name]) & importers
            is_unnamed = any(acts_unnamed(module, index) for index in commands)
            found |= above if is_unnamed else tree.involving(words_for(module, commands), above)
    # Lean notices a name that two modules declare only where both are imported.
    found |= {name for name in importers if has_only_imports(before.text_of(name))}
    return found | {name for name in importers if _sees_other_modules(name, before, after)}


def has_only_imports(text: str) -> bool:
    lines = import_lines(text)
    return bool(lines) and all(t.text in FRAME for t in code_tokens(text[lines[-1].name.end :]))


def _changed_for_importers(module: Module, change: ChangeSet) -> Iterator[int]:
    """The edited commands, except theorems of which only the proof changes."""
    edits = [edit for edit in change.edits if edit.path == module.path]
    for index, command in enumerate(module.commands):
        is_theorem = [d.kind for d in module.declared_by[index]] == ["theorem"]
        statement = module.source[command.start : command.body_start]
        for edit in (edit for edit in edits if overlaps(edit, command)):
            if not (is_theorem and edit.start == command.start and edit.text.startswith(statement)):
                yield index


def _sees_other_modules(module: str, before: Sources, after: Sources) -> bool:
    """A file that is new or gone does not count, since its declarations are followed by name."""
    old, new = (set(reach([module], sources.imports)) for sources in (before, after))
    return bool((old ^ new) - (before.paths.keys() ^ after.paths.keys()))
