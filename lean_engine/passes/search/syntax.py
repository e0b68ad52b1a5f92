"""Just enough reading and laying out of tactic text to propose an edit. Lean judges the result."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache

from lean_engine.syntax.source import (
    CLOSING,
    OPENING,
    Token,
    code_tokens,
    comments,
    line_start,
    outermost,
)

MAX_COLUMNS = 100
BULLET = re.compile(r"[·.] +|(?:next|case)\b.*?=>")
LIST_TACTIC = re.compile(
    r"(rwa?|simp_all|simpa?|simp_rw|dsimp|grind|rewrite|n?linarith)( only)? *(?=\[)"
)
# After one of these, a `;` is within the step.
TAKES_A_BLOCK = {"by", "=>", "·", "all_goals", "any_goals", "try", "first", "repeat", "iterate"}


@lru_cache(maxsize=256)
def step_spans(tail: str, column: int) -> list[tuple[int, int]]:
    """The steps of a block whose first line lacks its indentation."""
    spans: list[tuple[int, int]] = []
    depth, is_ended, has_block = 0, True, False
    for token in code_tokens(tail):
        if token.text == ";" and depth == 0 and not has_block:
            is_ended = True
            continue
        line = line_start(tail, token.start)
        starts_line = spans and spans[-1][1] < line and token.start - line == column
        continues = depth > 0 or token.text in ("|", "<;>", "_")
        if is_ended or (starts_line and not continues):
            spans.append((token.start, token.end))
            is_ended, has_block = False, token.text == "."
        spans[-1] = (spans[-1][0], token.end)
        has_block |= depth == 0 and token.text in TAKES_A_BLOCK
        depth += (token.text in OPENING) - (token.text in CLOSING)
    return spans


@dataclass(frozen=True)
class Tail:
    """A block from one step to its end."""

    text: str
    column: int

    @property
    def spans(self) -> list[tuple[int, int]]:
        return step_spans(self.text, self.column)

    @property
    def steps(self) -> list[str]:
        return [self.text[start:end] for start, end in self.spans]

    @property
    def first_two(self) -> list[str]:
        """Each on one line; empty if it is missing or needs its line breaks."""
        return ([one_line(step) or "" for step in self.steps[:2]] + [""])[:2]

    def after(self, count: int) -> str:
        return self.text[self.spans[count - 1][1] :]

    def without(self, count: int) -> str:
        return self.after(count).lstrip("; \n")

    def replacing(self, count: int, line: str) -> str:
        return wrapped(line, self.column) + self.after(count)


Move = Callable[[Tail], Iterator[str]]


def moved(tail: Tail, column: int) -> str:
    """Its text for a block at another column."""
    return tail.text.replace("\n" + " " * tail.column, "\n" + " " * column)


def uses(name: str, text: str) -> list[Token]:
    return [t for t in code_tokens(text) if t.kind == "name" and t.text.partition(".")[0] == name]


def keyword(step: str) -> str:
    match = re.match(r"[\w'!?]+|\S", step)
    return match[0] if match else ""


def one_line(text: str) -> str | None:
    """The text on one line, unless its line breaks may carry meaning."""
    if "\n" not in text:
        return text
    words = [token.text for token in code_tokens(text)]
    if comments(text) or {"calc", "match", "let", "have", "do", "·"} & set(words) or '"' in text:
        return None
    if "by" in words:
        # Safe if each tactic block has one line, which a bracket or the end then closes.
        for block in re.finditer(r"\bby\b\s*([^\n]*)\n", text):
            if sum((c in CLOSING) - (c in OPENING) for c in block[1]) <= 0:
                return None
    return re.sub(r"\s*\n\s*", " ", text)


def is_plain(step: str) -> bool:
    """One tactic, with no combinator."""
    return not any(token.kind == "separator" for token in outermost(step))


def split_commas(text: str) -> list[str]:
    cuts = [token.start for token in outermost(text) if token.text == ","]
    pieces = [text[a + 1 : b] for a, b in zip([-1, *cuts], [*cuts, len(text)], strict=True)]
    return [piece.strip() for piece in pieces if piece.strip()]


def bracket_list(text: str) -> tuple[list[str], str]:
    """The items of the list that `text` starts with, and what follows it."""
    end = next((token.start for token in outermost(text) if token.text == "]"), len(text))
    return split_commas(text[1:end]), text[end + 1 :].strip()


def without_items(text: str, spans: Iterable[tuple[int, int]]) -> str:
    """Takes items out of their lists, each with one comma, and the last with the brackets."""
    for start, end in sorted(set(spans), reverse=True):
        before, after = text[:start], text[end:]
        if after.lstrip().startswith(","):
            text = before + after.lstrip()[1:].lstrip()
        elif before.rstrip().endswith(","):
            text = before.rstrip()[:-1] + after
        else:
            text = before.rstrip().removesuffix("[").rstrip() + after.lstrip().removeprefix("]")
    return text


@dataclass(frozen=True)
class Rewriter:
    """A tactic like `simp only [a, b] at h`."""

    name: str
    items: list[str]
    rest: str

    def text(self) -> str:
        items = f" [{', '.join(dict.fromkeys(self.items) if 'simp' in self.name else self.items)}]"
        return f"{self.name}{items if self.items else ''} {self.rest}".strip()


def parse_rewriter(step: str) -> Rewriter | None:
    flat = one_line(step)
    if flat is None or not is_plain(flat):
        return None
    if match := LIST_TACTIC.match(flat):
        return Rewriter(match[0].strip(), *bracket_list(flat[match.end() :]))
    if match := re.fullmatch(r"(simp_all|simpa?|dsimp only)(?: +((?:at|using) .*))?", flat):
        return Rewriter(match[1], [], match[2] or "")
    if match := re.fullmatch(r"unfold +(.*?)(?: +(at .*))?", flat):
        return Rewriter("unfold", match[1].split(), match[2] or "")
    return None


@dataclass(frozen=True)
class Have:
    name: str
    binders: str
    type: str
    value: str


def parse_have(step: str) -> Have | None:
    if keyword(step) not in ("have", "replace"):
        return None
    tokens = list(outermost(step))
    assign = next((token for token in tokens if token.text == ":="), None)
    if assign is None or tokens[1].text in OPENING:
        return None
    colon = next(token for token in tokens if token.text in (":", ":="))
    named = tokens[1].kind == "name"
    return Have(
        name=tokens[1].text if named else "this",
        binders=step[tokens[int(named)].end : colon.start].strip(),
        type=step[colon.end : assign.start].strip(),
        value=step[assign.end :].strip(),
    )


def parenthesized(term: str) -> str:
    tokens = list(outermost(term))
    is_atom = " " not in term or (tokens[0].text in OPENING and len(tokens) == 2)
    return term if is_atom and not term.startswith(("-", "¬", "←")) else f"({term})"


def wrapped(line: str, column: int) -> str:
    """Breaks a long line that starts at `column`: at an outer comma, and never deep in a term."""
    if column + len(line) <= MAX_COLUMNS:
        return line
    breaks, depth = [], 0
    in_tactics: list[int] = []
    for token in code_tokens(line):
        depth += (token.text in OPENING) - (token.text in CLOSING)
        in_tactics = [d for d in in_tactics if d <= depth] + [depth] * (token.text == "by")
        fits = column + token.end <= MAX_COLUMNS
        if fits and depth <= 1 and not in_tactics and line.startswith(" ", token.end):
            is_natural = token.text in (",", ":=", "using", "=>")
            is_late = column + token.end > MAX_COLUMNS // 2
            breaks.append((is_late, -depth, is_natural, token.end))
    if not breaks:
        return line
    cut = max(breaks)[-1]
    first, rest = line[:cut], line[cut + 1 :]
    # The step after a `;` would be indented as if it were part of the one before.
    return line if first.endswith(";") else f"{first}\n{' ' * (column + 2)}{rest}"
