"""The commands of a draft, and a step that changes some of them."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field


class Refused(Exception):
    """An edit cannot be made. The message tells a person why."""


@dataclass(frozen=True, eq=False)
class Piece:
    """One command. It stays the same object while drafts change its text."""

    labels: tuple[str, ...] = ()
    """The full names of what it declares."""
    index: int | None = None
    """Its place among the module's commands. None if a revision added it."""
    closes: bool = False
    """An added `end`, which goes right below the command before it, and above any heading."""

    @property
    def words(self) -> set[str]:
        """The last part of each name. A text that uses it by name has one of these."""
        return {label.rpartition(".")[2] for label in self.labels}


@dataclass(frozen=True)
class Revision:
    """Changes to several commands of a draft, which are made together or not at all."""

    move: str
    texts: Mapping[Piece, str]
    """An empty text deletes a piece. Long lines need not be broken."""
    added_before: Mapping[Piece, Piece | None] = field(default_factory=dict)
    """For each new piece, the one that it goes before. None is the end of the file."""
    restated: Collection[Piece] = ()
    """Those that may declare something else than they did. Lean checks that the rest do not."""
    forgotten: Collection[Piece] = ()
    """Deleted pieces that act only where they are named, and that no text names any more.

    Lean may go on knowing them, which spares it the commands after them.
    """
