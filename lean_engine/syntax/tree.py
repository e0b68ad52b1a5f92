"""Lean's own syntax tree for a text, with each local name tied to its binder."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from lean_engine.syntax.source import character_offsets, line_start

TOKEN, IDENTIFIER = "token", "ident"


@dataclass(frozen=True, eq=False)
class Local:
    """A variable or hypothesis. Two of the same name are different objects."""

    name: str


@dataclass(eq=False, slots=True)
class Node:
    """A piece of syntax. Lean's empty nodes, and those that only group others, are left out."""

    kind: str
    """`TOKEN`, `IDENTIFIER`, or Lean's name for it, such as `Lean.Parser.Term.app`."""
    source: str = field(repr=False)
    """The whole text that was parsed. `start` and `end` count its characters."""
    start: int
    end: int
    children: Sequence[Node] = field(default=(), repr=False)
    parent: Node | None = field(default=None, repr=False)
    local: Local | None = None
    """What an identifier binds or uses. `h.symm` uses `h`."""
    is_binder: bool = False

    @property
    def text(self) -> str:
        return self.source[self.start : self.end]

    @property
    def column(self) -> int:
        return self.start - line_start(self.source, self.start)

    @property
    def keyword(self) -> str:
        """Its first token, or nothing if it starts with an identifier."""
        first = self
        while first.children:
            first = first.children[0]
        return first.text if first.kind == TOKEN else ""

    @property
    def parts(self) -> list[Node]:
        """Its children, without keywords and punctuation."""
        return [child for child in self.children if child.kind != TOKEN]

    @property
    def previous(self) -> Node | None:
        """The sibling before it."""
        siblings = self.parent.children if self.parent else [self]
        index = siblings.index(self)
        return siblings[index - 1] if index else None

    def child(self, *kinds: str) -> Node | None:
        return next((child for child in self.children if child.kind in kinds), None)

    def token(self, *texts: str) -> Node | None:
        return next((c for c in self.children if c.kind == TOKEN and c.text in texts), None)

    def walk(self) -> list[Node]:
        """It and all below it, in the order of the text."""
        found, pending = [], [self]
        while pending:
            node = pending.pop()
            found.append(node)
            if node.children:
                pending += node.children[::-1]
        return found

    def find(self, *kinds: str) -> list[Node]:
        return [node for node in self.walk() if node.kind in kinds]

    def leaves(self) -> list[Node]:
        return self.find(TOKEN, IDENTIFIER)

    def ancestors(self) -> Iterator[Node]:
        """The nearest first."""
        node = self.parent
        while node:
            yield node
            node = node.parent


def identifiers(*nodes: Node) -> list[Node]:
    """A `have` without a name has an empty one, which binds `this`."""
    return [found for node in nodes for found in node.find(IDENTIFIER)]


def bound_in(*nodes: Node) -> set[Local]:
    return {name.local for name in identifiers(*nodes) if name.local and name.is_binder}


def used_in(*nodes: Node) -> set[Local]:
    return {name.local for name in identifiers(*nodes) if name.local and not name.is_binder}


def uses(local: Local | None, *nodes: Node) -> list[Node]:
    found = identifiers(*nodes) if local else []
    return [name for name in found if name.local is local and not name.is_binder]


def is_same_syntax(first: Node | None, second: Node | None) -> bool:
    """Whether two texts differ only in their layout. A line break may stand for a `;`."""

    def shape(tree: Node) -> list[tuple[str, int | str]]:
        nodes = (node for node in tree.walk() if node.children or node.text != ";")
        return [(node.kind, len(node.parts) if node.children else node.text) for node in nodes]

    return bool(first and second and shape(first) == shape(second))


def replaced(source: str, start: int, end: int, changes: Mapping[Node, str]) -> str:
    """A stretch of the source, with new text for some nodes that do not overlap."""
    pieces = []
    for node in sorted(changes, key=lambda node: node.start):
        pieces += [source[start : node.start], changes[node]]
        start = node.end
    return "".join([*pieces, source[start:end]])


def read_tree(source: str, answer: Mapping[str, Any]) -> Node | None:
    """Decodes `FlatTree` of `Probe/Tree.lean`. None if the text held no syntax."""
    offsets, kinds, numbers = character_offsets(source), answer["kinds"], iter(answer["numbers"])
    stack: list[Node] = []
    for index, first, second in zip(numbers, numbers, numbers, strict=True):
        kind = kinds[index]
        if kind in (TOKEN, IDENTIFIER):
            stack.append(Node(kind, source, offsets[first], offsets[second]))
        else:
            stack[-first:] = [_parent_of(stack[-first:], kind)]
    return stack[0] if stack else None


def _parent_of(children: list[Node], kind: str) -> Node:
    node = Node(kind, children[0].source, children[0].start, children[-1].end, children)
    for child in children:
        child.parent = node
    return node


def span(source: str, start: int, end: int) -> Node:
    """Stands for any stretch of the source among the changes of `replaced`."""
    return Node(TOKEN, source, start, end)


def copied(tree: Node) -> Node:
    copies: dict[Node, Node] = {}
    for node in reversed(tree.walk()):
        children = [copies[child] for child in node.children]
        copies[node] = _parent_of(children, node.kind) if children else replace(node, parent=None)
    return copies[tree]


def graft(old: Sequence[Node], new: Node, source: str) -> None:
    """Puts the steps of the block `new` in the place of a run of steps. That changes their tree.

    `new` was parsed alone, after as many blanks as the run has columns before it. `source` is the
    resulting text.
    """
    block, end, line = old[0].parent, old[-1].end, old[0].start - old[0].column
    assert block
    holders, growth = [block, *block.ancestors()], len(source) - len(block.source)
    for node in holders[-1].walk():
        node.source = source
        if node.start >= end:
            node.start += growth
            node.end += growth
    for node in new.walk():
        node.source, node.start, node.end = source, node.start + line, node.end + line
    for node in new.children:
        node.parent = block
    first = block.children.index(old[0])
    block.children = [*block.children[:first], *new.children, *block.children[first + len(old) :]]
    for node in holders:
        node.start, node.end = node.children[0].start, node.children[-1].end


def bind_names(
    tree: Node, bindings: Mapping[str, Any], outer: Mapping[str, Local]
) -> dict[int, Local]:
    """Marks the identifiers that are in `Bindings` of `Probe/Tree.lean`.

    `outer` says what a name means if its binder is outside the text. Returns what each binder
    binds, by the byte at which it starts.
    """
    offsets, outer = dict(enumerate(character_offsets(tree.source))), dict(outer)
    # An empty name starts where the next identifier does.
    starting: dict[int | None, list[Node]] = defaultdict(list)
    for name in identifiers(tree):
        starting[name.start].append(name)
    bound = {}
    for start in bindings["binders"]:
        for name in starting[offsets.get(start)][:1]:
            name.local = bound[start] = Local(name.text or "this")
            name.is_binder = True
    for start, binder in bindings["uses"]:
        for name in starting[offsets.get(start)][-1:]:
            root = name.text.partition(".")[0]
            name.local = name.local or bound.get(binder) or outer.setdefault(root, Local(root))
    return bound


def copy_bindings(known: Iterable[Node], tree: Node) -> None:
    """Gives a tree the bindings of `known`, which has all its identifiers in the same order."""
    remaining = iter(known)
    for name in identifiers(tree):
        text = name.text
        if same := next((other for other in remaining if other.text == text), None):
            name.local, name.is_binder = same.local, same.is_binder
