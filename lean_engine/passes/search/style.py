"""What a reviewer expects of an edit, whatever it saves."""

from collections.abc import Sequence
from itertools import pairwise

from lean_engine.passes.search.clutter import is_more_cluttered
from lean_engine.passes.search.tail import Tail
from lean_engine.syntax import kinds
from lean_engine.syntax.layout import MAX_COLUMNS
from lean_engine.syntax.source import code_tokens, comments, line_end, line_start, measure
from lean_engine.syntax.tactics import exact_term, first_tactic, is_plain
from lean_engine.syntax.tree import Node

# These do not depend on the exact form of their goal.
FLEXIBLE = {"simp", "simpa", "simp_all", "omega", "grind", "aesop", "linarith", "ring", "tauto"}


def is_shorter(new: str, old: str) -> bool:
    """A term may cost a pair of brackets more than its tactics. The proof as a whole may not."""
    size, before = measure(new), measure(old)
    return size.normalized_loc < before.normalized_loc and size.tokens <= before.tokens + 2


def continued(before: str, old: Tail, new: str) -> str:
    """When the last step after a `;` is edited, the next line does not move up to join the `;`."""
    previous = old.steps[0].previous
    if not previous or previous.text != ";" or "\n" in before[previous.end :]:
        return before + new
    is_last_on_its_line = old.after(1).lstrip(" ").startswith(("\n", "--"))
    if is_last_on_its_line or comments(new.split("\n")[0]):
        return f"{before[: previous.start].rstrip(' ')}\n{' ' * old.column}{new}"
    return before + new


def _is_bare_simp(step: Node) -> bool:
    """Whether it changes the goal with whatever lemmas are marked `@[simp]`."""
    tactic = first_tactic(step)
    if tactic.keyword not in ("simp", "simp_all") or tactic.token("only"):
        return False
    location = tactic.child(kinds.LOCATION)
    return not location or any(leaf.text in ("⊢", "|-", "*") for leaf in location.leaves())


def is_more_brittle(old: Tail, new: Sequence[Node]) -> bool:
    """Whether more steps depend on the exact goal that a bare `simp` left."""
    block = old.steps[0].parent
    previous = [step for step in block.parts if step.start < old.start][-1:] if block else []

    def count(steps: Sequence[Node]) -> int:
        pairs = pairwise([*previous, *steps])
        return sum(1 for a, b in pairs if _is_bare_simp(a) and b.keyword not in FLEXIBLE)

    return count(new) > count(old.steps)


def reads_worse(old: Tail, new: Sequence[Node]) -> bool:
    return is_more_brittle(old, new) or is_more_cluttered(old.steps, new)


def differs_beyond_layout(old: str, new: str) -> bool:
    return [token.text for token in code_tokens(old)] != [token.text for token in code_tokens(new)]


def has_new_long_line(old: str, new: str, columns: int = MAX_COLUMNS) -> bool:
    known = set(old.split("\n"))
    return any(len(line) > columns and line not in known for line in new.split("\n"))


def tightened(block: Node) -> str:
    """A block that shrank to one line follows its `by` or `=>`, and `:= by exact t` is `:= t`.

    Returns the block's whole source.
    """
    text, opener, step = block.source, block.previous, block.children[0]
    if not opener or opener.text not in ("by", "=>") or len(block.children) > 1:
        return text
    gap, after = text[opener.end : block.start], text[block.end :]
    if gap.strip() or comments(text[line_start(text, opener.start) : opener.start]):
        return text
    is_one_line = "\n" not in block.text and all(leaf.text != ";" for leaf in block.leaves())
    options = [f"{text[: opener.end]} {block.text}"] if is_one_line else []
    assign = block.parent.previous if block.parent and opener.text == "by" else None
    term = exact_term(step) if is_plain(step) else None
    if term and assign and text[assign.start : opener.start] == ":= ":
        head = text[: assign.end]
        if "\n" in block.text:
            # The term moves left, but the later lines of a block that starts in it would not.
            first_line_end = line_end(text, term.start)
            has_block = any(inner.start < first_line_end for inner in term.find(kinds.BLOCK))
            is_movable = not has_block and text[step.start : term.start] == "exact "
            return head + gap + term.text + after if is_movable else text
        if not comments(block.text):
            options = [f"{head} {term.text}", head + gap + term.text]
    rest_of_line = line_end(text, block.end) - block.end
    for option in options:
        if len(option) - line_start(option, len(option)) + rest_of_line <= MAX_COLUMNS:
            return option + after
    return text
