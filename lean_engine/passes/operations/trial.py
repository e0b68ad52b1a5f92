"""Makes a change in a copy of the project, and has Lean check it there."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import replace

import structlog

from lean_engine.build.built_tree import BuiltTree, listed, read_modules
from lean_engine.build.ilean import read_references
from lean_engine.build.lake import Lake
from lean_engine.build.workspace import Workspace
from lean_engine.passes.change_sets import ChangeSet, Misfit
from lean_engine.passes.drafts.pieces import Refused
from lean_engine.passes.editing import Folder
from lean_engine.passes.operations.importers import affected, has_only_imports
from lean_engine.passes.operations.meanings import Side, first_difference, has_same_names
from lean_engine.passes.operations.rearrangement import Rearrangement
from lean_engine.snapshot.module import Message
from lean_engine.snapshot.sources import Sources

# A longer name can make a line too long. That is for a person to tidy, and no reason to refuse.
ABOUT_LAYOUT = "linter.style."


class Trial:
    """`fresh_copy` gives a checkout of the tree with its build output, which may be written to."""

    def __init__(self, tree: BuiltTree, fresh_copy: Callable[[], Workspace]) -> None:
        self._tree, self._fresh_copy = tree, fresh_copy

    def require_sound(self, change: ChangeSet) -> None:
        """Raises `Refused` at an error, a new warning, or a meaning that changes on the side."""
        tree, before = self._tree, self._tree.sources
        # The copy takes the output of tests and the like along, so they have to be built first.
        tree.compiling(before.importers_of(m for m, p in before.paths.items() if p in change.paths))
        copy = self._fresh_copy()
        try:
            Folder(copy.lake.folder).write(change.edits)
        except Misfit as misfit:
            raise Refused(str(misfit)) from None
        files = {*before.texts, *change.paths}
        after = Sources.read(copy.lake.folder, files, copy.lake.targets(), ())
        olds = affected(tree, after, change)
        news = (olds & after.paths.keys()) | (after.paths.keys() - before.paths.keys())
        if not news:
            return
        structlog.get_logger().info("Checking the edit", modules=len(news))
        copy.lake.remove_orphans(after.paths.values())
        _, errors = copy.dependencies.build(copy.lake.rebuilding(news, after.paths.values()))
        if errors:
            raise Refused(f"Lean would reject the result:\n{listed(errors)}")
        _require_no_new_warning(_warnings(tree.workspace.lake, olds), _warnings(copy.lake, news))
        if not (
            isinstance(change, Rearrangement) and self._is_clearly_safe(change, copy, after, news)
        ):
            self._require_same_meanings(change, copy, after, olds, news)

    def _is_clearly_safe(
        self, change: Rearrangement, copy: Workspace, after: Sources, modules: set[str]
    ) -> bool:
        if change.can_change != "names":
            return change.can_change == "nothing"
        return all(
            has_same_names(
                self._tree.references(name),
                read_references(copy.lake.ilean(name), after.text_of(name), None),
                change,
                after.paths[name],
            )
            for name in modules
        )

    def _require_same_meanings(
        self, change: ChangeSet, copy: Workspace, after: Sources, olds: set[str], news: set[str]
    ) -> None:
        tree = self._tree
        olds = {name for name in olds if not has_only_imports(tree.sources.text_of(name))}
        news = {name for name in news if not has_only_imports(after.text_of(name))}
        compiled = read_modules(copy, news, after.paths)

        def sides(wanted: set[str]) -> tuple[Side, Side]:
            snapshot = tree.read(wanted)
            kept = {name: module for name, module in snapshot.modules.items() if name not in olds}
            return Side(snapshot, olds), Side(replace(snapshot, modules=kept | compiled), news)

        old, new = sides(olds)
        if first_difference(old, new, change) and (
            culprit := first_difference(*sides(old.lenders() | new.lenders()), change)
        ):
            raise Refused(f"It would change the meaning of {culprit}.")


def _warnings(lake: Lake, modules: Iterable[str]) -> list[Message]:
    return [warning for module in sorted(modules) for warning in lake.trace(module).warnings]


def _require_no_new_warning(olds: list[Message], news: list[Message]) -> None:
    def gist(warning: Message) -> str:
        return re.sub(r"`[^`]*`|'\S*'|\d+", "", warning.text.partition("\n")[0])

    allowed = Counter(map(gist, olds))
    for warning in news:
        allowed[gist(warning)] -= 1
        if allowed[gist(warning)] >= 0:
            continue
        if ABOUT_LAYOUT not in warning.text:
            raise Refused(f"Lean would warn about the result:\n{listed([warning])}")
        structlog.get_logger().warning("A style linter will complain", at=listed([warning]))
