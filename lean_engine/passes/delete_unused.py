"""The pass that deletes the declarations which nothing needs."""

from collections import defaultdict

from lean_engine.passes.change_sets import ChangeSet, replacing
from lean_engine.passes.interface import Context, Pass, Proposal, Resources
from lean_engine.passes.unused import Unused
from lean_engine.snapshot.module import Module


class DeleteUnused(Pass):
    """One change set for each command. A declaration can only go if those that use it do."""

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._by_module: dict[str, list[ChangeSet]] = defaultdict(list)
        by_declaration: dict[str, ChangeSet] = {}
        # Users come first, so that each deletion can name those that it needs.
        for unused in sorted(context.unused, key=self._place, reverse=True):
            users = (user.id for d in unused.declarations for user in self.snapshot.users_of(d))
            needs = dict.fromkeys(by_declaration[user] for user in users if user in by_declaration)
            edit = replacing(unused.module, unused.index, "")
            deletion = ChangeSet("unused", (edit,), tuple(needs))
            by_declaration |= {declaration.id: deletion for declaration in unused.declarations}
            self._by_module[unused.module.name].append(deletion)

    def _place(self, unused: Unused) -> tuple[int, str, int]:
        module = unused.module
        return len(self.snapshot.imports_of(module.name)), module.name, unused.index

    def propose(self, module: Module, resources: Resources) -> Proposal:
        return Proposal(self._by_module.get(module.name, []))
