"""The `set_option`s that a change adds, for the gates that care about some of them."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from lean_engine.meaning import Comparison
from lean_engine.snapshot import Command, Constant, Module
from state_schemas.history import Finding


@dataclass(frozen=True)
class Setting:
    module: Module
    command: Command
    declaration: Constant | None
    name: str
    value: str
    earlier_values: list[str]
    """What the same declaration had for this option."""

    def finding(self, gate: str, message: str) -> Finding:
        return Finding(
            gate=gate,
            message=message,
            file=self.module.path,
            line=self.command.line,
            declaration=self.declaration.label if self.declaration else None,
        )


def newly_set(change: Comparison) -> Iterator[Setting]:
    """A declaration answers for the options that it inherits too, so a scope cannot be widened."""
    bare_before = Counter(
        option
        for module in change.before.modules.values()
        for command, declared in zip(module.commands, module.declared_by, strict=True)
        if not declared
        for option in command.own_options
    )
    for module in change.after.modules.values():
        for command, declared in zip(module.commands, module.declared_by, strict=True):
            if not declared:
                for name, value in command.own_options:
                    bare_before[name, value] -= 1
                    if bare_before[name, value] < 0:
                        yield Setting(module, command, None, name, value, [])
                continue
            old = change.predecessors.get(declared[0].id)
            old_command = change.before.command_of(old) if old else None
            earlier = old_command.own_options + old_command.inherited_options if old_command else []
            if old is None and module.name in change.before.modules:
                # A new helper may live under options that hold for its whole file.
                earlier = change.before.modules[module.name].file_wide_options()
            for name, value in dict.fromkeys(command.own_options + command.inherited_options):
                if (name, value) not in earlier:
                    values = [old_value for old_name, old_value in earlier if old_name == name]
                    yield Setting(module, command, declared[0], name, value, values)
