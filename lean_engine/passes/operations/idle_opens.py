"""Finds the `open` commands that only served what is leaving a module."""

from collections.abc import Collection

from lean_engine.passes.operations.files import contents
from lean_engine.passes.operations.moving.scope import Excerpt
from lean_engine.snapshot.module import Module, References


def idle_opens(module: Module, gone: Collection[int], references: References) -> set[int]:
    """This goes by names. A scoped notation or instance may still need one, so ask Lean."""

    def needed_by(commands: Collection[int]) -> set[int]:
        return {*Excerpt(module, commands, references).settings}

    staying = set(contents(module)) - set(gone)
    return {i for i in needed_by(gone) - needed_by(staying) if module.commands[i].opens}
