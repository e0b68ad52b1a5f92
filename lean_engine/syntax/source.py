"""Lean source as text: its tokens, comments, imports and size.

This needs no Lean process. For what a text means, see `tree.py`.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import accumulate, chain, pairwise
from typing import Literal, NamedTuple, cast

from pydantic import BaseModel

Kind = Literal["comment", "string", "name", "separator", "symbol"]

# Lean reads λ, Π and Σ as symbols, though they are letters.
NAME_PART = r"(?:«[^»\n]*»|[^\W\dλΠΣ](?:[^\WλΠΣ]|['!?])*)"
TOKEN = re.compile(
    rf"""(?P<comment>--[^\n]*)
    |(?P<block>/-)
    |(?P<string>r(?P<fence>\#*)".*?"(?P=fence)|"(?:\\.|[^"\\])*"|(?<![\]])'(?:\\[^\n]\w*|[^'\\\n])')
    |(?P<template>\b[a-z]!")
    |(?P<name>{NAME_PART}(?:\.{NAME_PART})*)
    |(?P<separator><;>|;)
    |(?P<symbol>\d\w*|:=|=>|->|<-|<\||\|>|\S)""",
    re.VERBOSE | re.DOTALL,
)
COMMENT_EDGE = re.compile(r"/-|-/")
TEMPLATE_TEXT = re.compile(r'(?:\\.|[^"\\{])*', re.DOTALL)
STARTS_A_CHARACTER = bytes(not 0x80 <= byte < 0xC0 for byte in range(256))
DECLARING = ("theorem", "lemma", "def", "abbrev", "instance", "structure", "inductive", "example")


class Token(NamedTuple):
    """A word, a symbol, a string or a comment."""

    kind: Kind
    text: str
    start: int

    @property
    def end(self) -> int:
        return self.start + len(self.text)


def _comment_end(text: str, position: int) -> int:
    depth = 1
    for edge in COMMENT_EDGE.finditer(text, position + 1):
        depth += 1 if edge[0] == "/-" else -1
        if depth == 0:
            return edge.end()
    return len(text)


def _template_end(text: str, position: int) -> int:
    """The end of `s!"…"`, whose braces hold code that may hold strings."""
    while plain := TEMPLATE_TEXT.match(text, position):
        position = plain.end() + 1
        if not text.startswith("{", position - 1):
            break
        depth = 1
        for token in scan(text, position):
            depth += (token.text == "{") - (token.text == "}")
            position = token.end
            if depth == 0:
                break
    return min(position, len(text))


def scan(text: str, position: int = 0) -> Iterator[Token]:
    while match := TOKEN.search(text, position):
        kind, position = match.lastgroup, match.end()
        if kind == "block":
            kind, position = "comment", _comment_end(text, position)
        elif kind == "template":
            kind, position = "string", _template_end(text, position)
        yield Token(cast(Kind, kind), text[match.start() : position], match.start())


@lru_cache(maxsize=256)
def code_tokens(text: str) -> list[Token]:
    return [token for token in scan(text) if token.kind != "comment"]


def comments(text: str) -> list[Token]:
    if "--" not in text and "/-" not in text:
        return []
    return [token for token in scan(text) if token.kind == "comment"]


def header_tokens(text: str) -> list[Token]:
    """Those up to the last import."""
    found: list[Token] = []
    for token in scan(text):
        if token.kind == "comment":
            continue
        is_keyword = token.text in ("module", "prelude", "public", "meta", "import", "all")
        if not is_keyword and not (found and found[-1].text in ("import", "all")):
            break
        found.append(token)
    return found


def header_of(text: str) -> list[str]:
    return [token.text for token in header_tokens(text)]


def declaration_above(text: str, line: int) -> str | None:
    """The last name declared up to a line, for text that Lean could not elaborate."""
    tokens = code_tokens("\n".join(text.split("\n")[:line]))
    scopes: list[list[str]] = []
    found = None
    for word, following in pairwise(tokens):
        on_one_line = following.kind == "name" and "\n" not in text[word.end : following.start]
        if word.text in ("namespace", "section", "mutual"):
            scopes.append([following.text] if word.text == "namespace" else [])
        elif word.text == "end":
            del scopes[-1:]
        elif word.text in DECLARING:
            name = ".".join([*chain(*scopes), following.text]).rpartition("_root_.")[2]
            found = name if on_one_line else None
    return found


class Size(BaseModel, frozen=True):
    """How long a text is, in three ways. `measure` says what a normalized line is."""

    raw_loc: int = 0
    normalized_loc: int = 0
    tokens: int = 0

    def __add__(self, other: Size) -> Size:
        return Size(
            raw_loc=self.raw_loc + other.raw_loc,
            normalized_loc=self.normalized_loc + other.normalized_loc,
            tokens=self.tokens + other.tokens,
        )

    def is_below(self, other: Size) -> bool:
        return self.normalized_loc < other.normalized_loc and self.tokens < other.tokens


@lru_cache(maxsize=256)
def measure(text: str) -> Size:
    """Normalized lines are the non-blank pieces of code between line ends, `;` and `<;>`."""
    pieces = tokens = 0
    piece_end = None
    for token in scan(text):
        if token.kind == "separator":
            piece_end = None
        elif token.kind != "comment":
            tokens += 1
            pieces += piece_end is None or text.find("\n", piece_end, token.start) >= 0
            if token.kind == "string":
                pieces += sum(bool(line.strip()) for line in token.text.split("\n")[1:])
            piece_end = token.end
    raw_loc = text.count("\n") + (not text.endswith("\n") and bool(text))
    return Size(raw_loc=raw_loc, normalized_loc=pieces, tokens=tokens)


def character_offsets(text: str) -> list[int]:
    """For each UTF-8 byte offset, as Lean reports them, the offset in the Python string."""
    starts = text.encode().translate(STARTS_A_CHARACTER)
    return [*accumulate(starts, initial=-1), len(text)][1:]


def line_of(text: str, offset: int) -> int:
    return text.count("\n", 0, offset) + 1


def line_start(text: str, offset: int) -> int:
    return text.rfind("\n", 0, offset) + 1


def line_end(text: str, offset: int) -> int:
    end = text.find("\n", offset)
    return len(text) if end < 0 else end
