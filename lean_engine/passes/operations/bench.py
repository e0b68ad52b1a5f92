"""What an operation works with."""

import contextlib
from collections.abc import Callable

from lean_engine.passes.drafts.draft import Draft
from lean_engine.passes.walk import Lean
from lean_engine.snapshot.module import Module
from lean_engine.snapshot.snapshot import Snapshot
from lean_engine.snapshot.sources import Sources


class Bench(contextlib.ExitStack):
    """A snapshot, and a draft of any of its modules. Closing it ends their Lean processes."""

    def __init__(self, snapshot: Snapshot, lean: Callable[[Module], Lean]) -> None:
        """The snapshot has at least the modules that declare or name what is being edited."""
        super().__init__()
        self.snapshot, self._lean = snapshot, lean
        self.sources = Sources.of(snapshot)

    def draft(self, module: Module) -> Draft:
        return Draft.of(module, lambda: self.enter_context(self._lean(module).session()))
