"""What edits leave behind, and a person would clear away. No touch knows whether it is right."""

from collections.abc import Callable, Iterator
from itertools import pairwise

from lean_engine.passes.search.moves.rewrites import merged_call
from lean_engine.passes.search.moves.terms import stands_alone
from lean_engine.syntax import kinds
from lean_engine.syntax.source import comments
from lean_engine.syntax.tactics import call_text, exact_term, is_plain, read_call, steps_in
from lean_engine.syntax.tree import IDENTIFIER, Node, identifiers

Touch = tuple[int, int, str]
"""A stretch of the source, and the text to put there."""

BEFORE_A_BODY = (":=", "=>")
# These may use a hypothesis without naming it. Its name then still tells the reader what it is.
USE_THE_CONTEXT = {
    *("omega", "grind", "simp_all", "aesop", "linarith", "nlinarith", "positivity", "tauto"),
    *("assumption", "contradiction", "trivial", "rwa", "simpa", "subst_vars", "*", "‹"),
}


def _only_step(by: Node) -> Node | None:
    steps = steps_in(by)
    return steps[0] if len(steps) == 1 and is_plain(steps[0]) else None


def _can_hold_any_term(by: Node) -> bool:
    return stands_alone(by) and not (by.previous and by.previous.text == "using")


def drop_by_exact(tree: Node, _old: Node) -> Iterator[Touch]:
    """`by exact t` is `t`."""
    for by in filter(_can_hold_any_term, tree.find(kinds.BY)):
        step = _only_step(by)
        if not step or not (term := exact_term(step)):
            continue
        is_below = "\n" in tree.source[by.start : step.start] and "\n" in term.text
        if is_below and by.previous and by.previous.text in BEFORE_A_BODY:
            # Its later lines expect it there.
            yield by.previous.end, term.start, "\n" + " " * step.column
        else:
            yield by.start, term.start, ""


def drop_by_rfl(tree: Node, old: Node) -> Iterator[Touch]:
    if len(_by_rfl(tree)) > len(_by_rfl(old)):
        for by in _by_rfl(tree):
            whole = by.parent if by.parent and by.parent.kind == kinds.PARENTHESES else by
            yield whole.start, whole.end, "rfl"


def _by_rfl(tree: Node) -> list[Node]:
    return [by for by in tree.find(kinds.BY) if by.text.split() == ["by", "rfl"]]


def flatten_tuples(tree: Node, _old: Node) -> Iterator[Touch]:
    """`⟨a, ⟨b, c⟩⟩` is `⟨a, b, c⟩`, in a term and in a pattern."""
    for outer in tree.find(kinds.TUPLE, kinds.TUPLE_PATTERN):
        inner = outer.parts[-1] if len(outer.parts) > 1 else outer
        while len(inner.children) == 1:
            inner = inner.children[0]
        if inner is not outer and inner.kind == outer.kind and len(inner.parts) > 1:
            yield inner.start, inner.parts[0].start, ""
            yield inner.parts[-1].end, inner.end, ""


def drop_parentheses(tree: Node, _old: Node) -> Iterator[Touch]:
    """Those around a name, and around an application that stands alone."""
    for whole in tree.find(kinds.PARENTHESES):
        inner = whole.parts[0]
        # They say where a function that is written with `·` starts.
        has_dot = any(leaf.text == "·" for leaf in inner.leaves())
        is_followed = tree.source[whole.end : whole.end + 1] in (".", "[")
        is_needless = inner.kind == IDENTIFIER or (
            inner.kind in (kinds.APPLICATION, kinds.FUN) and stands_alone(whole)
        )
        if is_needless and not has_dot and not is_followed:
            yield whole.start, inner.start, ""
            yield inner.end, whole.end, ""


def merge_simps(tree: Node, _old: Node) -> Iterator[Touch]:
    """Even where the one list takes as many lines as the two did."""
    for block in tree.find(kinds.BLOCK):
        for first, second in pairwise(map(read_call, block.parts[-2:])):
            is_pair = first and second and first.name == "simp only" and second.name == "simp"
            if first and second and is_pair and (merged := merged_call(first, second)):
                yield first.node.start, second.node.end, merged


def drop_repeated_lemmas(tree: Node, _old: Node) -> Iterator[Touch]:
    for step in (step for block in tree.find(kinds.BLOCK) for step in block.parts):
        call = read_call(step) if "simp" in step.keyword else None
        if call and len(set(call.arguments)) < len(call.arguments):
            yield step.start, step.end, call_text(call.name, call.arguments, call.rest)


def drop_unused_names(tree: Node, old: Node) -> Iterator[Touch]:
    """A name that has lost its last use becomes `_`."""
    never_used = {name.text for name in _unused_names(old)}
    for name in _unused_names(tree):
        if name.text not in never_used and name.text != "rfl" and not name.text.startswith("_"):
            yield name.start, name.end, "_"


def _unused_names(tree: Node) -> Iterator[Node]:
    for names, scope in _binders(tree):
        words = {leaf.text.partition(".")[0] for node in scope for leaf in node.leaves()}
        if words.isdisjoint(USE_THE_CONTEXT):
            yield from (name for name in names if name.text not in words)


def _binders(tree: Node) -> Iterator[tuple[list[Node], list[Node]]]:
    """The names that a `fun`, an `intro` or a pattern binds, with all that could use them."""
    # What fills a `?_` is written after the function, and may use its names.
    for function in (each for each in tree.find(kinds.FUN_BODY) if not each.find(kinds.NEW_GOAL)):
        for index, part in enumerate(function.parts[:-1]):
            if part.kind == IDENTIFIER:
                yield [part], function.parts[index + 1 :]
    for block in tree.find(kinds.BLOCK):
        is_open = block.previous and block.previous.text not in ("by", "=>", "·")
        for index, step in enumerate([] if is_open else block.parts[:-1]):
            if step.token("intro"):
                names = [part for part in step.parts if part.kind == IDENTIFIER]
            elif step.token("obtain", "rcases", "rintro") and not step.find(kinds.BY):
                names = identifiers(*step.find(kinds.NAME_PATTERN))
            else:
                continue
            yield names, block.parts[index + 1 :]


TOUCHES: list[Callable[[Node, Node], Iterator[Touch]]] = [
    drop_by_exact,
    flatten_tuples,
    drop_parentheses,
    drop_unused_names,
    drop_repeated_lemmas,
    drop_by_rfl,
    merge_simps,
]
"""Each reads a command's tree, and the one that it had before any edit."""


def touched(source: str, touches: list[Touch]) -> str:
    """One that overlaps a later one, or that would delete a comment, is left out."""
    limit = len(source)
    for start, end, text in sorted(touches, reverse=True):
        if end <= limit and not comments(source[start:end]):
            source, limit = source[:start] + text + source[end:], start
    return source
