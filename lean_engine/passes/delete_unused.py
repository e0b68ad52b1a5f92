"""The pass that deletes the declarations which nothing needs."""

from collections import defaultdict
from dataclasses import replace

from lean_engine.passes.change_sets import ChangeSet, replacing
from lean_engine.passes.interface import Context, Pass, Proposal, Resources
from lean_engine.passes.unused import Unused
from lean_engine.snapshot.module import Module


class DeleteUnused(Pass):
    """One change set for each command. A declaration can only go if those that use it do."""

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._by_module: dict[str, list[ChangeSet]] = defaultdict(list)
        users: dict[str, list[ChangeSet]] = defaultdict(list)
        # Users come first, so that each deletion can name those that it needs.
        for unused in sorted(context.unused, key=self._place, reverse=True):
            edit = replacing(unused.module, unused.index, "")
            labels = edit.declarations or (unused.module.headline(unused.index),)
            deletion = ChangeSet(
                "unused", (replace(edit, declarations=labels),), tuple(users[unused.id])
            )
            for used in unused.uses:
                users[used].append(deletion)
            self._by_module[unused.module.name].append(deletion)

    def _place(self, unused: Unused) -> tuple[int, str, int]:
        module = unused.module
        return len(self.snapshot.imports_of(module.name)), module.name, unused.index

    def propose(self, module: Module, resources: Resources) -> Proposal:
        return Proposal(self._by_module.get(module.name, []))
