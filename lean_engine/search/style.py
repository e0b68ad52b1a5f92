"""What a reviewer expects of an edit, whatever it saves."""

import re
from collections import Counter
from itertools import pairwise

from lean_engine.search.syntax import MAX_COLUMNS, Tail, keyword
from lean_engine.source import comments, line_end, line_start

MOST_COMMENT_LINES_MOVED = 3
BARE_SIMP = re.compile(r"simp(_all)?\b(?! only)(?![^\n]*\bat [^⊢*]*$)")
FLEXIBLE = {"simp", "simpa", "simp_all", "omega", "grind", "aesop", "linarith", "ring", "tauto"}


def with_comments_kept(old: Tail, new: str) -> str | None:
    """Comments on the removed steps go above what replaces them, if they are few."""
    surviving = Counter(comment.text for comment in comments(new))
    lost = []
    for comment in comments(old.text):
        surviving[comment.text] -= 1
        if surviving[comment.text] < 0:
            lost.append(comment.text)
    if sum(text.count("\n") + 1 for text in lost) > MOST_COMMENT_LINES_MOVED:
        return None
    return "".join(f"{text}\n{' ' * old.column}" for text in lost) + new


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
    if "\n" in block or comments(opener_line) or not before.endswith((" by", "=>")):
        return text
    is_term = before.endswith(":= by") and block.startswith("exact ") and ";" not in block
    options = [f"{before} {block}"]
    if is_term:
        head, term = before.removesuffix(" by"), block.removeprefix("exact ")
        options = [f"{head} {term}", f"{head}{text[len(before) : start]}{term}"]
    for option in options:
        width = len(option) - line_start(option, len(option)) + line_end(text, end) - end
        if width <= MAX_COLUMNS:
            return option + text[end:]
    return text
