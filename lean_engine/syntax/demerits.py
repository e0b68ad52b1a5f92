"""Mathlib's style as numbers: how far each line is indented, and how much each flaw counts."""

from lean_engine.syntax import kinds
from lean_engine.syntax.shapes import OPENING, is_bracketed, operator_of
from lean_engine.syntax.tree import TOKEN, Node

INDENT, STATEMENT_INDENT = 2, 4

LINE = 100
"""A flaw that counts for more is worth another line to avoid."""
TOO_LONG = 5000
LAST_RESORT = 600
AT_A_LOCATION = 50
AFTER_A_COMBINATOR, BEFORE_A_CONCLUSION = -50, -20
LONE_WORD, LONE_SHORT_WORD, SHORT_WORD = 45, 95, 12
AFTER_A_SPLIT_ARGUMENT = 120
PROOF_ON_A_LATER_LINE, PROOF_ON_A_DEEP_LINE = 30, 150

# For a node that takes several lines; and on top of that, if it starts in the middle of one.
SPLIT_FREELY = (0, 0)
SPLIT_PLAINLY = (10, 0)
SPLIT_ARGUMENT = (250, 120)
SPLIT_LAST_FUNCTION = (110, 30)
SPLIT_APPLIED_OPERAND = (110, 110)
SPLIT_OPERAND = (20, 85)
SPLIT_CONCLUSION = (10, 150)
SPLIT_TYPE = (10, 60)
SPLIT_STATED_VALUE = (10, 150)
SPLIT_VALUE = (10, 40)
SPLIT_FUNCTION = (10, 20)
END_THEIR_LINE = (SPLIT_ARGUMENT, SPLIT_APPLIED_OPERAND)

BY = (kinds.BY, kinds.BY_AFTER_SHOW)
BEFORE_A_VALUE = (":=", "=>", "↦", "from", "using")
AFTER_A_LONE_WORD = (":=", ":", "=>", "with", "by", "<;>")
STARTS_A_LINE = ("|>.", "|>", "|", "else", "generalizing")
"""Any other keyword or operator ends its line."""


def of_a_break(owner: Node, before: Node, after: Node) -> int | None:
    """For a line that ends between two words of `owner`. None if none may."""
    if after.kind == TOKEN and after.parent is owner:
        if after.text in STARTS_A_LINE:
            return 0
        return LAST_RESORT if after.text.endswith(OPENING) else None
    if after.text in (":", ":=", "=>", "with", "where") or before.text in STARTS_A_LINE:
        return None
    if after.text in ("by", "from"):
        return 0 if before.text == "," else None
    if before.kind == TOKEN and before.parent is owner:
        if before.text == "<;>":
            return AFTER_A_COMBINATOR
        if _is_conclusion(owner):
            return BEFORE_A_CONCLUSION
        is_prefix = before is owner.children[0] and before.text not in (":", *BEFORE_A_VALUE)
        if is_prefix or before.text in ("at", "only", ";"):
            return LAST_RESORT
    if owner.kind == kinds.FUN_BODY and before.text not in BEFORE_A_VALUE:
        return LAST_RESORT
    if after.text == "at" or owner.kind == kinds.LOCATED:
        return AT_A_LOCATION
    return LAST_RESORT if after.text == "[" and before.text == "only" else 0


def of_splitting(node: Node) -> tuple[int, int]:
    parent, previous = node.parent, node.previous
    if not parent or len(parent.children) == 1:
        return SPLIT_FREELY
    before = previous.text if previous and previous.kind == TOKEN else ""
    is_item = parent.token(",") and (is_bracketed(parent) or parent.token("["))
    if (is_item and before.endswith((*OPENING, ","))) or parent.kind == kinds.APPLICATION:
        inner = node.parts[0] if node.kind == kinds.PARENTHESES else node
        is_last_function = node is parent.parts[-1] and inner.kind in (kinds.FUN, kinds.BY)
        return SPLIT_LAST_FUNCTION if is_last_function else SPLIT_ARGUMENT
    if node.kind.endswith("Binder"):
        return SPLIT_ARGUMENT
    if node.kind in (*BY, kinds.TYPE, *kinds.SIGNATURES) or continues_a_chain(node):
        return SPLIT_FREELY
    if before in BEFORE_A_VALUE:
        is_stated = before != "using" and (parent.kind == kinds.VALUE or parent.child(kinds.TYPE))
        if node.kind == kinds.FUN:
            return SPLIT_FUNCTION
        return SPLIT_STATED_VALUE if is_stated or before in ("=>", "↦") else SPLIT_VALUE
    if before == ":":
        is_whole = _is_conclusion(parent) or node.kind == kinds.APPLICATION
        return SPLIT_CONCLUSION if is_whole else SPLIT_TYPE
    if operator_of(parent) not in (None, ":=", "<|"):
        is_closed = node.kind == kinds.APPLICATION or is_bracketed(node)
        return SPLIT_APPLIED_OPERAND if is_closed else SPLIT_OPERAND
    return SPLIT_PLAINLY


def _is_conclusion(node: Node) -> bool:
    return node.kind == kinds.TYPE and bool(node.parent and node.parent.kind in kinds.SIGNATURES)


def continues_a_chain(node: Node) -> bool:
    """`b → c` in `a → b → c`."""
    operator = operator_of(node)
    return bool(operator and node.parent and operator_of(node.parent) == operator)


def is_indented_as_its_parent(node: Node) -> bool:
    """Otherwise its later lines are indented from the line on which it starts."""
    parent, previous = node.parent, node.previous
    if node.kind in (kinds.BY, kinds.FUN):
        return bool(previous and previous.text in BEFORE_A_VALUE)
    is_a_part = node.kind in (kinds.TYPE, kinds.FUN_BODY, kinds.FROM, kinds.BY_AFTER_SHOW)
    is_a_part |= node.kind in (*kinds.SIGNATURES, *kinds.VALUES)
    return bool(parent) and (is_a_part or continues_a_chain(node))


def end_of_statement(node: Node) -> Node | None:
    """What divides it into a statement and its proof, or a split and what follows that."""
    if node.kind == kinds.VALUE or is_bracketed(node):
        return None
    if node.kind == kinds.THEN_ON_ALL_GOALS and node.children[0].kind != node.kind:
        return node.token("<;>")
    if node.keyword in ("|", "case", "next"):
        return node.token("=>")
    return node.token(":=") or node.child(*kinds.VALUES, kinds.FROM, kinds.BY_AFTER_SHOW)
