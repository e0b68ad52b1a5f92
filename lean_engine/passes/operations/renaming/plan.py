"""Which names a rename changes, and to what."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Self

from lean_engine.snapshot.module import Constant
from lean_engine.snapshot.snapshot import Snapshot
from lean_engine.syntax.names import is_within, join, last, parent


@dataclass(frozen=True)
class Plan:
    """A declaration takes along all that is in its namespace."""

    old: str
    new: str
    invented: Mapping[str, str]
    """The names that Lean made from the old one, such as `toOld` and `instAddOld`."""
    declared: Collection[str]
    """The project's full names before the rename, as far as they can matter."""
    aliased: Collection[str] = ()
    """The old names that stay, as aliases."""
    is_cautious: bool = False
    """Write full names and parentheses, even where they seem needless."""

    @classmethod
    def of(cls, snapshot: Snapshot, renamed: Constant, new: str, declared: Collection[str]) -> Self:
        word, invented = last(renamed.label), {}
        for c in snapshot.constants.values():
            is_made_up = last(c.label).startswith(("inst", f"to{word}")) and not c.spelled
            if is_made_up and word in last(c.label) and renamed.id in c.type.refs:
                invented[c.label] = last(c.label).replace(word, last(new))
        return cls(renamed.label, new, invented, declared)

    def name(self, label: str) -> str:
        """The new form of any full name."""
        if label in self.invented:
            return join(self.name(parent(label)), self.invented[label])
        return self.new + label[len(self.old) :] if is_within(label, self.old) else label

    def namespace(self, name: str) -> str:
        """What becomes of a `namespace` block. It cannot leave the blocks around it."""
        return self.name(name) if is_within(self.new, parent(self.old)) else name

    def keeps_its_parent(self, label: str) -> bool:
        """If so, dot notation and the lists of `open` go on working."""
        return parent(self.name(label)) == self.name(parent(label))

    @cached_property
    def names_after(self) -> set[str]:
        return {*map(self.name, self.declared), *self.aliased}
