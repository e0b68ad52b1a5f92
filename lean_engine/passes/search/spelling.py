"""Compares syntax up to its layout and the names of locals."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

from lean_engine.syntax.tree import Node


@dataclass(frozen=True)
class Spelling:
    """Two texts are the same but for the names of locals if their `words` are equal."""

    words: tuple[str, ...]
    """Its tokens, with a number in the place of each name."""
    names: tuple[str, ...]
    """By number."""

    @classmethod
    def of(cls, nodes: Iterable[Node], only: Collection[str] | None = None) -> Spelling:
        """With `only`, all other locals count by their names."""
        words: list[str] = []
        numbers: dict[str, int] = {}
        for leaf in (leaf for node in nodes for leaf in node.leaves()):
            root, dot, fields = leaf.text.partition(".")
            if leaf.local and root and (only is None or root in only):
                root = f"#{numbers.setdefault(root, len(numbers))}"
            words.append(root + dot + fields)
        return cls(tuple(words), tuple(numbers))
