"""The `set_option`s that a change adds, for the gates that care about some of them."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from lean_engine.snapshot.comparison import Comparison
from lean_engine.snapshot.module import Command, Constant, Module
from state_schemas.history import Finding

SET_OPTION = "Lean.Parser.Command.set_option"


@dataclass(frozen=True)
class NewOption:
    """A value of an option that a command has after the change, and did not have before."""

    module: Module
    command: Command
    declaration: Constant | None
    name: str
    value: str
    earlier_values: list[str]
    """The values that the same declaration had for this option before the change."""

    def finding(self, gate: str, message: str) -> Finding:
        return Finding(
            gate=gate,
            message=message,
            file=self.module.path,
            line=self.command.line,
            declaration=self.declaration.label if self.declaration else None,
        )


def _file_wide(change: Comparison, module: Module) -> list[tuple[str, str]]:
    """The options that held for all of the old file, or of those that a new one was split from."""
    moved = (change.predecessors.get(constant.id) for constant in module.constants)
    origins = (
        [module.name]
        if module.name in change.before.modules
        else sorted({old.module for old in moved if old})
    )
    return [
        option for name in origins for option in change.before.modules[name].file_wide_options()
    ]


def _nameless(module: Module) -> Iterator[tuple[Command, list[tuple[str, str]]]]:
    """The commands that declare nothing, with the options that bear on them."""
    with_effects = {effect.command for effect in module.effects}
    for index, command in enumerate(module.commands):
        if not module.declared_by[index] and command.kind != SET_OPTION:
            inherited = command.inherited_options if index in with_effects else []
            yield command, command.own_options + inherited


def new_options(change: Comparison) -> Iterator[NewOption]:
    """Each option that is new to a command.

    Options that it inherits from an earlier `set_option` count too. So widening the scope of an old
    `set_option` is noticed.
    """
    nameless_before = Counter(
        option
        for module in change.before.modules.values()
        for _, options in _nameless(module)
        for option in options
    )
    for module in change.after.modules.values():
        file_wide = _file_wide(change, module)
        for command, options in _nameless(module):
            for name, value in (option for option in options if option not in file_wide):
                nameless_before[name, value] -= 1
                if nameless_before[name, value] < 0:
                    yield NewOption(module, command, None, name, value, [])
        for command, declared in zip(module.commands, module.declared_by, strict=True):
            if not declared:
                continue
            old = change.predecessors.get(declared[0].id)
            was = change.before.command_of(old) if old else None
            earlier = was.own_options + was.inherited_options if was else file_wide
            for name, value in dict.fromkeys(command.own_options + command.inherited_options):
                if (name, value) not in earlier:
                    values = [old_value for old_name, old_value in earlier if old_name == name]
                    yield NewOption(module, command, declared[0], name, value, values)
