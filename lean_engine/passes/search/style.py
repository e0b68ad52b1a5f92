"""What a reviewer expects of an edit, whatever it saves."""

import re
from itertools import pairwise

from lean_engine.passes.search.syntax import MAX_COLUMNS, Tail, is_plain, keyword, step_spans
from lean_engine.syntax.source import comments, line_end, line_start, measure

BARE_SIMP = re.compile(r"simp(_all)?\b(?! only)(?![^\n]*\bat [^⊢*]*$)")
FLEXIBLE = {"simp", "simpa", "simp_all", "omega", "grind", "aesop", "linarith", "ring", "tauto"}


def is_shorter(new: str, old: str) -> bool:
    """A term may cost a pair of brackets more than its tactics. The proof as a whole may not."""
    size, before = measure(new), measure(old)
    return size.normalized_loc < before.normalized_loc and size.tokens <= before.tokens + 2


def continued(before: str, old: Tail, new: str) -> str:
    """When the last step after a `;` is edited, the next line does not move up to join the `;`."""
    is_last_on_its_line = old.after(1).lstrip(" ").startswith(("\n", "--"))
    if before.rstrip(" ").endswith(";") and (is_last_on_its_line or comments(new.split("\n")[0])):
        return f"{before.rstrip('; ')}\n{' ' * old.column}{new}"
    return before + new


def is_more_brittle(previous: str, old: Tail, new: str) -> bool:
    """Whether more steps depend on the exact goal that a bare `simp` left."""

    def count(tail: Tail) -> int:
        return sum(
            bool(BARE_SIMP.match(first)) and keyword(second) not in FLEXIBLE
            for first, second in pairwise([previous, *tail.steps])
        )

    return count(Tail(new, old.column)) > count(old)


def has_new_long_line(old: str, new: str) -> bool:
    known = set(old.split("\n"))
    return any(len(line) > MAX_COLUMNS and line not in known for line in new.split("\n"))


def tightened(text: str, start: int, end: int) -> str:
    """A block that shrank to one line follows its `by` or `=>`, and `:= by exact t` is `:= t`."""
    block, before = text[start:end], text[:start].rstrip()
    opener_line = before[line_start(before, len(before)) :]
    if comments(opener_line) or not before.endswith((" by", "(by", "⟨by", "=>")):
        return text
    column = start - line_start(text, start)
    is_one_exact = block.startswith("exact ") and len(step_spans(block, column)) == 1
    options = [] if re.search(r"\n|; ", block) else [f"{before} {block}"]
    if before.endswith(":= by") and is_one_exact and is_plain(block):
        head, term = before.removesuffix(" by"), block.removeprefix("exact ")
        below = f"{head}{text[len(before) : start]}{term}"
        if "\n" in block:
            return text if "by" in term.partition("\n")[0].split() else below + text[end:]
        options = [f"{head} {term}", below]
    for option in options:
        width = len(option) - line_start(option, len(option)) + line_end(text, end) - end
        if width <= MAX_COLUMNS:
            return option + text[end:]
    return text
