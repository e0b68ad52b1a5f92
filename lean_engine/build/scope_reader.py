"""Turns what the probe saw after each command into the scope in which the next one stands."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from lean_engine.snapshot.kinds import IN, SETTINGS
from lean_engine.snapshot.module import Command, Scope
from plumbing.files import digest


class _Level(NamedTuple):
    """One entry of Lean's stack of scopes. An `end` returns to the entry below."""

    sections: tuple[int, ...] = ()
    settings: tuple[int, ...] = ()
    extras: str = ""
    """A digest of what is in force but not in Lean's hash: `open scoped` and local attributes."""

    def scope(self, reported: dict[str, Any]) -> Scope:
        return Scope(
            namespace=reported["namespace"],
            sections=self.sections,
            settings=self.settings,
            digest=digest(reported["hash"], self.extras),
        )


def read_scopes(
    source: str, commands: Sequence[Command], measured: dict[str, Any]
) -> Iterator[Scope]:
    """The scope before each command, and then the one at the end of the file."""
    stack, before = [_Level()], measured["first_scope"]
    yield stack[-1].scope(before)
    for index, (command, raw) in enumerate(zip(commands, measured["commands"], strict=True)):
        after, top = raw["scope_after"], stack[-1]
        # In `attribute [local simp] a in …`, the attribute ends with the command.
        local = [] if command.kind == IN else raw["local_attributes"]
        if after["depth"] > before["depth"]:
            for _ in range(before["depth"], after["depth"]):
                stack.append(top._replace(sections=(*stack[-1].sections, index)))
        elif after["depth"] < before["depth"]:
            del stack[after["depth"] + 1 :]
        elif after != before or _is_setting(command, local):
            extras = digest(top.extras, source[command.start : command.end])
            stack[-1] = top._replace(settings=(*top.settings, index), extras=extras)
        elif local:
            stack[-1] = top._replace(extras=digest(top.extras, local))
        before = after
        yield stack[-1].scope(after)


def _is_setting(command: Command, local_attributes: list[str]) -> bool:
    """`local notation` is a setting. `@[local simp] theorem` is not: its proof may change."""
    if local_attributes:
        return command.body_start is None
    return bool(command.kinds) and all(kind in SETTINGS for kind in command.kinds)
