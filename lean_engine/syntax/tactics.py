"""Reads common tactics from their syntax trees.

A tactic is known by its keyword, so those of Mathlib need no list of kinds.
"""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from lean_engine.syntax import kinds
from lean_engine.syntax.layout import is_in_list_of, joined, one_line
from lean_engine.syntax.source import measure
from lean_engine.syntax.tree import IDENTIFIER, TOKEN, Local, Node

TAKES_A_LIST = {
    *("rw", "rwa", "rewrite", "simp_rw", "unfold"),
    *("simp", "simpa", "simp_all", "dsimp"),
    *("grind", "linarith", "nlinarith"),
}
TAKES_ALTERNATIVES = ("induction", "cases", "fun_induction", "fun_cases")
ABSURD = frozenset(
    {"contradiction", "nomatch", "nofun", "absurd", "elim", "exfalso", "noConfusion", "injection"}
    | {"omega", "simp_all"}
)
LONGEST_ABSURDITY = 3


class Steps:
    """Steps that follow each other in one block."""

    steps: Sequence[Node]

    @property
    def source(self) -> str:
        return self.steps[0].source

    @property
    def start(self) -> int:
        return self.steps[0].start

    @property
    def end(self) -> int:
        return self.steps[-1].end

    @property
    def text(self) -> str:
        return self.source[self.start : self.end]


def is_plain(step: Node) -> bool:
    """One tactic: no `<;>` joins it to another, and no block that it ends with has a `;`."""
    while step.children:
        if step.token("<;>", ";"):
            return False
        step = step.children[-1]
    return True


def first_tactic(step: Node) -> Node:
    """`a` of `a <;> b <;> c`."""
    while step.kind == kinds.THEN_ON_ALL_GOALS:
        step = step.children[0]
    return step


def is_branch(step: Node) -> bool:
    """Whether it holds the proof of one goal among several."""
    return step.keyword in ("·", ".", "{", "next", "case", "case'")


def own_nodes(step: Node, but: Collection[str] = ()) -> list[Node]:
    """It and all below it, without its blocks and the nodes of some other kinds."""
    found, pending = [], [step]
    while pending:
        node = pending.pop()
        if node.kind != kinds.BLOCK and node.kind not in but:
            found.append(node)
            pending += node.children[::-1]
    return found


def shows_absurdity(proof: Node) -> bool:
    """Whether a short term or block looks as if it only refutes a hypothesis."""
    words = [leaf.text.rpartition(".")[2] for leaf in proof.leaves()]
    ends_at_a_hypothesis = "at" in words[-2:-1]
    is_refutation = ends_at_a_hypothesis or "cases" in words[-2:-1] or not ABSURD.isdisjoint(words)
    return is_refutation and measure(proof.text).normalized_loc <= LONGEST_ABSURDITY


def steps_in(node: Node) -> list[Node]:
    """The steps of the block that a `by`, a bullet or a case holds. None for other syntax."""
    block = node.child(kinds.BLOCK)
    return block.parts if block else []


def arguments_of(step: Node) -> str:
    """What follows its keyword, on one line. Empty if that needs its line breaks."""
    return (one_line(step) or "").removeprefix(step.keyword).strip()


def exact_term(step: Node) -> Node | None:
    return step.children[1] if step.token("exact") and len(step.children) == 2 else None


def is_local_name(node: Node) -> bool:
    """`h`, but neither `h.symm` nor the name of a theorem."""
    return node.local is not None and node.text == node.local.name


def head_of(step: Node) -> str | None:
    """A step on one line, up to the `with` of its alternatives if it has any."""
    alternatives = step.child(kinds.ALTERNATIVES)
    if not alternatives:
        return one_line(step)
    head = step.source[step.start : alternatives.start].rstrip()
    return None if "\n" in head else head


def call_text(name: str, items: Iterable[str] = (), rest: str = "") -> str:
    """`simp` needs no lemma twice, but `rw` may."""
    listed = list(dict.fromkeys(items) if "simp" in name else items)
    if name == "unfold":
        return " ".join([name, *listed, rest]).strip()
    arguments = f" [{', '.join(listed)}]" if listed else ""
    return f"{name}{arguments} {rest}".strip()


@dataclass(frozen=True)
class Call:
    """A tactic like `simp only [a, b] at h`, which fits on one line and has no options."""

    node: Node
    name: str
    items: list[Node]
    rest: str = ""
    """From its `at` or `using` on."""
    location: Node | None = None
    using: Node | None = None

    @property
    def arguments(self) -> list[str]:
        return [joined(item.text) for item in self.items]

    def works_only_at(self, local: Local | None) -> bool:
        places = self.location.parts[0].children if self.location else []
        return local is not None and [place.local for place in places] == [local]


def _pieces(node: Node) -> list[Node]:
    """Its children. Tactics differ in which of them they group, so groups are opened."""
    pieces = []
    for child in node.children:
        is_group = child.kind in kinds.LISTS or child.kind.endswith("ArgsRest")
        pieces += _pieces(child) if is_group else [child]
    return pieces


def _takes_a_list(node: Node) -> bool:
    first = node.children[0] if node.children else node
    return first is not node and first.kind == TOKEN and first.text in TAKES_A_LIST


def listed_by(node: Node) -> list[Node]:
    """The lemmas that a tactic is given, or the definitions that it unfolds."""
    if not _takes_a_list(node):
        return []
    if node.keyword == "unfold":
        return [part for part in node.parts if part.kind == IDENTIFIER]
    pieces = (piece for piece in _pieces(node) if piece.kind != TOKEN)
    return [piece for piece in pieces if piece.parent and is_in_list_of(piece.parent, piece)]


def read_call(node: Node) -> Call | None:
    if not _takes_a_list(node) or not is_plain(node) or not one_line(node):
        return None
    items, name = listed_by(node), node.keyword
    rest = [p for p in _pieces(node)[1:] if p not in items and p.text not in ("[", ",", "]")]
    if rest and rest[0].text == "only":
        name, rest = f"{name} only", rest[1:]
    if not rest:
        return Call(node, name, items)
    text = joined(node.source[rest[0].start : node.end])
    if [piece.kind for piece in rest] == [kinds.LOCATION]:
        return Call(node, name, items, text, location=rest[0])
    if len(rest) == 2 and rest[0].text == "using":
        return Call(node, name, items, text, using=rest[1])
    return None


@dataclass(frozen=True)
class Have:
    """`have name binders : type := value`, or a `replace` of that form."""

    name: str
    local: Local | None
    binders: list[Node]
    type: Node | None
    value: Node


def declared_by(step: Node, kind: str) -> Node | None:
    """What follows `have`, `replace` or `let`, if it is of this kind and has no options."""
    is_declaration = len(step.children) == 2 and step.children[1].kind == kinds.DECLARATION
    return step.children[1].child(kind) if is_declaration else None


def read_have(step: Node) -> Have | None:
    declaration = declared_by(step, kinds.NAMED_DECLARATION)
    if not declaration or step.keyword not in ("have", "replace"):
        return None
    name, *between, value = declaration.parts
    typed = declaration.child(kinds.TYPE)
    return Have(
        name=name.text or "this",
        local=name.children[0].local,
        binders=[part for part in between if part is not typed],
        type=typed.parts[0] if typed else None,
        value=value,
    )
