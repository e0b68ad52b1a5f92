"""Tactics that can stand inside a term."""

import re

from lean_engine.passes.search.syntax import (
    BULLET,
    is_plain,
    keyword,
    one_line,
)

HEAVY_WITH_ARGUMENTS = re.compile(r"(grind|simp_all|aesop|nlinarith) ")
SHORT_TACTIC = 40


def as_term(tactic: str) -> str | None:
    flat = one_line(tactic)
    if flat is None or not is_plain(flat) or BULLET.match(flat):
        return None
    if keyword(flat) == "exact":
        return flat.removeprefix("exact").strip()
    # Heavy automation deserves a line of its own, where a reader and a profiler can see it.
    is_brief = len(flat) <= SHORT_TACTIC and not HEAVY_WITH_ARGUMENTS.match(flat)
    return "rfl" if flat == "rfl" else f"by {flat}" if is_brief else None
