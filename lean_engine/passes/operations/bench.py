"""What an operation works with."""

import contextlib
from collections.abc import Callable
from functools import cached_property

from lean_engine.passes.drafts.draft import Draft
from lean_engine.passes.walk import Lean
from lean_engine.probe.session import Session
from lean_engine.snapshot.module import Module
from lean_engine.snapshot.snapshot import Snapshot
from lean_engine.snapshot.sources import Sources
from lean_engine.syntax.layout import columns_kept_by


class Bench(contextlib.ExitStack):
    """A snapshot, and a draft of any of its modules. Closing it ends their Lean processes."""

    def __init__(self, snapshot: Snapshot, lean: Callable[[Module], Lean]) -> None:
        """The snapshot has at least the modules that declare or name what is being edited."""
        super().__init__()
        self.snapshot, self._lean = snapshot, lean

    @cached_property
    def sources(self) -> Sources:
        return Sources.of(self.snapshot)

    def draft(self, module: Module, columns: int | None = None) -> Draft:
        def start_session() -> Session:
            return self.enter_context(self._lean(module).session())

        return Draft.of(module, start_session, columns or columns_kept_by(module.source))
