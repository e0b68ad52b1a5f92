"""The change sets of one cycle, any subset of which can be written to the project's folder."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from functools import cached_property
from pathlib import Path

from lean_engine.passes.change_sets import ChangeSet, Misfit, TextEdit, by_path
from lean_engine.passes.deletion.cleanup import deletions
from lean_engine.passes.editing import Folder
from lean_engine.passes.emptied_files import without_emptied_files
from lean_engine.passes.interface import Context
from lean_engine.snapshot.scopes import Namespaces
from lean_engine.snapshot.snapshot import Snapshot, reach


class Batch:
    """No two of its change sets overlap, none is banned, and each has those that it needs."""

    def __init__(
        self, context: Context, folder: Path, is_banned: Callable[[ChangeSet], bool]
    ) -> None:
        self._context, self._snapshot = context, context.snapshot
        self._folder, self._is_banned = Folder(folder), is_banned
        self.change_sets: list[ChangeSet] = []
        """Those in a module come after those in its imports."""

    def add(self, proposed: Collection[ChangeSet]) -> dict[ChangeSet, Misfit]:
        """Returns those that were left out because they do not fit."""
        misfits, accepted = {}, set(self.change_sets)
        taken = by_path(edit for change in self.change_sets for edit in change.edits)
        for change in (change for change in proposed if not self._is_banned(change)):
            try:
                contained = [edit for earlier in change.supersedes for edit in earlier.edits]
                others = (e for path in change.paths for e in taken[path] if e not in contained)
                self._folder.require_fit(change.edits, others)
            except Misfit as misfit:
                misfits[change] = misfit
                continue
            accepted.add(change)
            accepted -= set(change.supersedes)
            for edit in change.edits:
                taken[edit.path].append(edit)
        needed_by = defaultdict(list)
        for change in accepted:
            for needed in change.needs:
                needed_by[needed].append(change)
        lost = set(reach(needed_by.keys() - accepted, needed_by))
        accepted |= {earlier for change in accepted & lost for earlier in change.supersedes}
        self.change_sets = sorted(accepted - lost, key=self._place)
        return misfits

    def _place(self, change: ChangeSet) -> tuple[int, str, int, int]:
        first = change.edits[0]
        return self._depths.get(first.path, 0), first.path, first.start, first.end

    @cached_property
    def _depths(self) -> dict[str, int]:
        snapshot = self._snapshot
        return {m.path: len(snapshot.imports_of(name)) for name, m in snapshot.modules.items()}

    def write(self, chosen: Iterable[ChangeSet], *, flip_modes: bool = False) -> None:
        """The folder then holds exactly these change sets."""
        edits = [edit for change in chosen for edit in change.edits]
        if self._context.has_roots:
            edits = without_emptied_files(edits, self._context, self._namespaces)
        tidy = with_cleanup(edits, self._snapshot, self._namespaces, self._folder)
        self._folder.write(tidy, flip_modes=flip_modes)

    @cached_property
    def _namespaces(self) -> Namespaces:
        return Namespaces(self._snapshot, self._context.other_sources)


def with_cleanup(
    edits: Iterable[TextEdit], snapshot: Snapshot, namespaces: Namespaces, folder: Folder
) -> list[TextEdit]:
    """A deleted command takes its leftovers along: its comments, an emptied section and so on.

    What is left empty depends on the other deletions, so this cannot be part of a change set.
    """
    modules, result = snapshot.by_path, []
    doomed: dict[str, dict[int, TextEdit]] = defaultdict(dict)
    for edit in edits:
        if (index := _command_deleted_by(edit, snapshot)) is None:
            result.append(edit)
        else:
            doomed[edit.path][index] = edit
    deleted = {
        declaration.id
        for path, indexes in doomed.items()
        for index in indexes
        for declaration in modules[path].declared_by[index]
    }
    for path, bare in doomed.items():
        tidy = deletions(modules[path], set(bare), deleted, namespaces)
        try:
            folder.require_fit(tidy, result)
        except Misfit:  # Another change set edits the leftovers, so they have to stay.
            tidy = list(bare.values())
        result += tidy
    return result


def _command_deleted_by(edit: TextEdit, snapshot: Snapshot) -> int | None:
    module = snapshot.by_path.get(edit.path)
    if module is None or edit.text or edit.action != "replace" or not edit.declarations:
        return None
    spans = {(c.start, c.end): index for index, c in enumerate(module.commands)}
    return spans.get((edit.start, edit.end))
