"""A bench for operations that reach across a whole project."""

import difflib
from collections.abc import Callable, Collection, Iterable
from dataclasses import replace

from lean_engine.build.built_tree import BuiltTree
from lean_engine.passes.batch import with_cleanup
from lean_engine.passes.change_sets import ChangeSet
from lean_engine.passes.drafts.pieces import Refused
from lean_engine.passes.editing import Folder
from lean_engine.passes.operations.bench import Bench
from lean_engine.passes.operations.trial import Trial
from lean_engine.passes.walk import lean_starter
from lean_engine.snapshot.module import Constant
from lean_engine.snapshot.scopes import Namespaces
from lean_engine.snapshot.snapshot import Snapshot
from lean_engine.syntax.names import ROOT, bare, last, module_of, omitted
from plumbing.errors import SetupError

MOST_NAMED = 8


class UnknownName(SetupError):
    """The project declares nothing of this name."""


def quoted(names: Iterable[str]) -> str:
    """A list for a message."""
    unique = list(dict.fromkeys(names))
    more = f" and {len(unique) - MOST_NAMED} more" if len(unique) > MOST_NAMED else ""
    return ", ".join(f"`{name}`" for name in unique[:MOST_NAMED]) + more


def suggestion(name: str, known: Collection[str]) -> str:
    """A sentence that offers the known names which are like this one, or nothing."""
    close = [other for other in known if omitted(other, name) is not None]
    close = close or [other for other in known if last(other) == last(name)]
    close = close or difflib.get_close_matches(name, known)
    close = close or [o for o in known if difflib.get_close_matches(last(name), [last(o)], 1, 0.8)]
    return f" Did you mean {quoted(close)}?" if close else ""


class ProjectBench(Bench):
    """Its snapshot has only the modules that were asked for, since reading one takes time."""

    def __init__(
        self,
        tree: BuiltTree,
        trial: Trial,
        locked: Callable[[Snapshot], Iterable[Constant]],
        *,
        has_roots: bool,
    ) -> None:
        super().__init__(tree.snapshot, lean_starter(tree.workspace, tree.snapshot))
        self.tree, self.sources, self._trial, self._locked = tree, tree.sources, trial, locked
        self.has_roots = has_roots
        """Without roots, all that is public is locked."""
        self._checked: ChangeSet | None = None

    def read(self, modules: Iterable[str]) -> None:
        self.snapshot = self.tree.read(modules)

    def locked(self) -> set[str]:
        """Ids, among the modules that were read. Nobody imports a test, so none is locked."""
        built = self.tree.built_by_default
        return {constant.id for constant in self._locked(self.snapshot) if constant.module in built}

    def namespaces(self) -> Namespaces:
        texts, read = self.sources.texts, self.snapshot.by_path
        unread = [texts[path] for path in texts if path.endswith(".lean") and path not in read]
        return Namespaces(self.snapshot, unread)

    def find(self, name: str) -> Constant:
        """By its full name. `MODULE:NAME` tells apart those of one name in several modules."""
        home, _, label = bare(name).rpartition(":") if "«" not in name else ("", "", bare(name))
        label = label.removeprefix(ROOT)
        declared = self.tree.declared_in(self.sources.mentioning([last(label)]))
        if label not in declared.values():
            declared = self.tree.declared_in(self.sources.paths)
        homes = {module_of(identifier) for identifier in declared if declared[identifier] == label}
        self.read(module for module in homes if home in ("", module))
        found = [c for c in self.snapshot.by_label.get(label, ()) if home in ("", c.module)]
        found = [constant for constant in found if constant.public] or found
        if not found:
            hint = suggestion(label, sorted(set(declared.values())))
            raise UnknownName(f"The project declares no `{name}`. Give a full name.{hint}")
        if len(found) > 1:
            choices = quoted(f"{constant.module}:{label}" for constant in found)
            raise SetupError(f"Several modules declare `{label}`. Write one of {choices}.")
        return found[0]

    def find_with_users(self, name: str) -> Constant:
        self.read_users([constant := self.find(name)])
        return constant

    def read_users(self, constants: Iterable[Constant]) -> None:
        """Reads the modules that name one of these, or that Lean made use one."""
        homes: dict[str, set[str]] = {}
        for constant in constants:
            homes.setdefault(constant.module, set()).add(last(constant.label))
        importers = self.sources.importers_of
        self.read(m for h in homes for m in self.tree.involving(homes[h], importers([h])))

    def first_sound(self, attempts: Iterable[ChangeSet]) -> ChangeSet:
        """The first that Lean accepts, with the leftovers of its deletions. Raises `Refused`."""
        refusals: dict[object, Refused] = {}
        for change in (change for change in attempts if change.edits not in refusals):
            if change is self._checked:
                return change
            folder = Folder(self.sources.folder)
            tidy = with_cleanup(change.edits, self.snapshot, self.namespaces(), folder)
            try:
                self._trial.require_sound(checked := replace(change, edits=tuple(tidy)))
            except Refused as refusal:
                refusals[change.edits] = refusal
                continue
            self._checked = checked
            return checked
        raise [*refusals.values()][-1]
