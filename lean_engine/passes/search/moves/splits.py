"""Reads a case split and its branches."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from lean_engine.passes.search.syntax import BULLET, Tail, one_line, uses
from lean_engine.syntax.source import code_tokens, line_start, outermost

WITH_ALTERNATIVES = re.compile(r"((?:fun_)?(?:induction|cases) [^\n]*) with *\n")
ALTERNATIVE = re.compile(r"\| *(@?[\w.']+)([^|\n]*?) *=>\s+")
CASE = re.compile(r"case ([\w.']+)([^|\n]*?) *=>\s+")
PLAIN_BULLET = re.compile(r"[·.] +")


@dataclass(frozen=True)
class Branch:
    opener: str
    """From its `|`, `case` or `·` to its first step."""
    body: Tail
    case: str = ""
    binders: str = ""

    @property
    def text(self) -> str:
        return self.opener + self.body.text

    def binds_in(self, text: str) -> bool:
        return any(
            t.kind == "name" and t.text != "_" and uses(t.text, text)
            for t in code_tokens(self.binders)
        )


@dataclass(frozen=True)
class Split:
    """A tactic and its branches, which are all that is left of their block."""

    head: str
    branches: list[Branch]
    column: int

    @property
    def has_bullets(self) -> bool:
        return not self.branches[0].case

    @property
    def has_alternatives(self) -> bool:
        return self.branches[0].opener.startswith("|")

    def lines(self, *lines: str) -> str:
        return f"\n{' ' * self.column}".join(lines)

    def text(self, head: str, branches: Iterable[str]) -> str:
        return self.lines(f"{head} with" if self.has_alternatives else head, *branches)

    def opener(self, cases: Iterable[str]) -> str:
        return f"{'|' if self.has_alternatives else 'case'} {' | '.join(cases)} =>"


def _branch(text: str, column: int, opening: re.Pattern[str]) -> Branch | None:
    opener = opening.match(text)
    if not opener or not (tokens := code_tokens(text[opener.end() :])):
        return None
    start = opener.end() + tokens[0].start
    line = line_start(text, start)
    body = Tail(text[start:], start - line if line else column + start)
    return Branch(text[:start], body, *opener.groups())


def parse_split(tail: Tail) -> Split | None:
    spans = tail.spans
    if len(spans) == 1 and (match := WITH_ALTERNATIVES.match(tail.text)):
        head, opening = one_line(match[1]), ALTERNATIVE
        starts = [
            token.start
            for token in outermost(tail.text)
            if token.text == "|" and token.start - line_start(tail.text, token.start) == tail.column
        ]
        head_end = match.end()
    else:
        head, opening = (
            one_line(tail.steps[0]),
            CASE if CASE.match(tail.steps[-1]) else PLAIN_BULLET,
        )
        starts, head_end = [start for start, _ in spans[1:]], spans[0][1]
    if not head or head.count("<;>") > 1 or BULLET.match(head) or len(starts) < 2:
        return None
    texts = [tail.text[a:b].rstrip() for a, b in zip(starts, [*starts[1:], None], strict=True)]
    branches = [branch for text in texts if (branch := _branch(text, tail.column, opening))]
    is_whole = len(branches) == len(texts) and not tail.text[head_end : starts[0]].strip()
    return Split(head, branches, tail.column) if is_whole else None
