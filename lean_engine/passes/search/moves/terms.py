"""Terms that a move puts in another place, and tactics that can stand inside a term."""

from dataclasses import dataclass

from lean_engine.syntax import kinds
from lean_engine.syntax.layout import is_atomic, is_bracketed, one_line
from lean_engine.syntax.tactics import exact_term, is_branch, is_plain
from lean_engine.syntax.tree import IDENTIFIER, TOKEN, Node

HEAVY = ("grind", "simp_all", "aesop", "nlinarith")
SHORT_TACTIC = 40
BEFORE_A_WHOLE_TERM = ("exact", "apply", "using", ":=", "=>", "↦", "[", ",")

STARTS_WITH_A_TERM = (kinds.APPLICATION, kinds.SUBSTITUTION)


@dataclass(frozen=True)
class Term:
    """A term or a pattern on one line, with what decides where it needs parentheses."""

    text: str
    kind: str
    is_atomic: bool = False
    takes_more_arguments: bool = False
    """Unlike `f fun x => x`, whose `fun` would swallow them."""

    @property
    def as_argument(self) -> str:
        return self.text if self.is_atomic else f"({self.text})"

    @property
    def needs_its_type(self) -> bool:
        return self.kind in (kinds.BY, kinds.FUN, kinds.TUPLE) or self.text == "rfl"

    def in_place_of(self, node: Node) -> str:
        leads = node.parent and node.parent.kind in STARTS_WITH_A_TERM and not node.previous
        is_bare = stands_alone(node) or (leads and self.takes_more_arguments)
        return self.text if is_bare else self.as_argument


RFL = Term("rfl", IDENTIFIER, is_atomic=True)


def stands_alone(node: Node) -> bool:
    """Whether any term could take its place without parentheses."""
    parent, previous = node.parent, node.previous
    if parent and len(parent.children) == 1 and stands_alone(parent):
        return True
    if parent and (parent.kind in (*kinds.LIST_ITEMS, kinds.TARGET) or is_bracketed(parent)):
        return True
    return bool(previous and previous.kind == TOKEN and previous.text in BEFORE_A_WHOLE_TERM)


def read_term(node: Node) -> Term | None:
    text = one_line(node)
    is_open = node.kind == kinds.APPLICATION and is_atomic(node.children[-1])
    return Term(text, node.kind, is_atomic(node), is_open) if text else None


def as_term(step: Node) -> Term | None:
    """A term that proves what the step proves."""
    text = one_line(step)
    if text is None or not is_plain(step) or is_branch(step):
        return None
    if term := exact_term(step):
        return read_term(term)
    if text == "rfl":
        return RFL
    # Heavy automation deserves a line of its own, where a reader and a profiler can see it.
    is_heavy = step.keyword in HEAVY and len(step.children) > 1
    return Term(f"by {text}", kinds.BY) if len(text) <= SHORT_TACTIC and not is_heavy else None
