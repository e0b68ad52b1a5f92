"""Takes an item out of a list of names, such as that of `open A (b c)`."""

from collections.abc import Sequence

from lean_engine.snapshot.module import Span
from lean_engine.syntax.kinds import OPENINGS_WITH_LISTS
from lean_engine.syntax.tree import Node


def span_of_item(items: Sequence[Node], item: Node, gone: Sequence[Node] = ()) -> Span:
    """With the separator on one side. `gone` go at the same time, and some item has to stay."""
    index = items.index(item)
    if any(later not in gone for later in items[index + 1 :]):
        return item.start, items[index + 1].start
    return items[index - 1].end, item.end


def names_listed(command: Node) -> list[Node]:
    """The items of an `attribute`, `open` or `export` command that name constants."""
    if closing := command.token("]"):
        return [part for part in command.parts if part.start >= closing.end]
    return [item for listing in command.find(*OPENINGS_WITH_LISTS) for item in listing.parts[1:]]
