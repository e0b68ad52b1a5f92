"""Reads a declaration's binders from its text, and writes it without the first of them.

This only decides what to try. Lean then says whether the signature is still the same.
"""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import takewhile

from lean_engine.passes.drafts.pieces import Piece
from lean_engine.syntax.layout import joined
from lean_engine.syntax.source import Token, code_tokens, comments, line_start

BRACKETS = {"(": ")", "{": "}", "[": "]", "⦃": "⦄", "⟨": "⟩"}
BINDING = ("∀", "∃", "fun", "λ", "let", "have", "intro", "Σ", "∑", "∏")
THEOREMS, DEFINITIONS = ("theorem", "lemma"), ("def", "abbrev")
PATTERNS = re.compile(r"^ *\|(.*?)=>", re.MULTILINE)


@dataclass(frozen=True)
class Binder:
    """One argument. `(a b : T)` has two."""

    bracket: str
    name: str
    """Empty for an instance without one."""
    type: str
    mentions: frozenset[str] = field(compare=False)


@dataclass(frozen=True)
class Group:
    """One pair of brackets."""

    binders: tuple[Binder, ...]
    text: str
    start: int
    end: int


@dataclass(frozen=True, eq=False)
class Declaration:
    """A command that declares something."""

    piece: Piece
    text: str
    body: str
    """The end of the text: its proof or value."""
    arguments: Collection[str | None]
    """The names of all that it takes, section variables included."""
    columns: int
    follows_heading: bool = False
    is_fixed: bool = False
    """It must keep its binders."""

    @cached_property
    def _head(self) -> list[Token]:
        """From its keyword on. Empty unless it is a single theorem or definition."""
        tokens = code_tokens(self.text.removesuffix(self.body)) if self.body else []
        starts = (i for i, token in enumerate(tokens) if token.text in THEOREMS + DEFINITIONS)
        is_single = len(self.piece.labels) == 1 and all(t.text != "mutual" for t in tokens[:1])
        return tokens[next(starts, len(tokens)) :] if is_single else []

    @property
    def is_theorem(self) -> bool:
        return any(token.text in THEOREMS for token in self._head[:1])

    @cached_property
    def is_recursive(self) -> bool:
        """`h.foo` may mean itself, and `Nat.foo` only if that is its name."""
        names = {t.text for t in code_tokens(self.body) if t.kind == "name"}
        return any(
            name[0].islower() or any(label.endswith(name) for label in self.piece.labels)
            for name in names
            if name.rpartition(".")[2] in self.piece.words
        )

    @cached_property
    def groups(self) -> list[Group]:
        """Those at the start of its signature that a `variable` command could hold."""
        rest = self._head[2:]
        if not rest or comments(self.text.removesuffix(self.body)[self._head[0].end :]):
            return []
        return list(_groups(self.text, rest, self.columns - len("variable ")))

    def takes_variable(self, name: str) -> bool:
        own = (binder.name for group in self.groups for binder in group.binders)
        return name in self.arguments and name not in own

    @cached_property
    def movable(self) -> list[Group]:
        """A recursive call cannot vary a section variable, and a function shows its arguments."""
        if self.is_fixed or not self.groups:
            return []
        if self.is_recursive:
            return list(takewhile(_is_constant, self.groups))
        return list(takewhile(lambda g: self.is_theorem or g.text[0] != "(", self.groups))

    @cached_property
    def free_names(self) -> list[frozenset[str]]:
        """By the number of groups that it loses, the names that would draw a variable in."""
        start = self.groups[-1].end if self.groups else self._head[1].end if self._head[1:] else 0
        end = len(self.text) - len(self.body) * self.is_theorem
        found = [_free_names(self.text[start:end], trusts_brackets=not self._head)]
        for group in reversed(self.groups):
            names = {binder.name for binder in group.binders}
            found.append(found[-1] - names | group.binders[0].mentions)
        return found[::-1]

    def without(self, count: int) -> str:
        """Its text without so many groups. The lines that they shared fill up again."""
        if not count:
            return self.text
        text, end = self.text, self.groups[count - 1].end
        above = text[: self.groups[0].start].rstrip()
        first = len(text) - len(text[end:].lstrip())
        lines = text[first:].split("\n")
        own_line = text[line_start(text, first) : first]
        is_on_first_line = line_start(text, first) < self._head[1].end
        head_lines = text[first : len(text) - len(self.body)].rstrip().count("\n") + 1
        if not is_on_first_line and not _may_join(above, lines[0], head_lines, self.columns):
            above += "\n" + " " * (len(own_line) - len(own_line.lstrip())) + lines.pop(0)
            if not own_line.strip():
                return "\n".join([above, *lines])
        else:
            above += " " + lines.pop(0)
        head_lines -= 1
        while head_lines and _may_join(above, lines[0], head_lines, self.columns):
            above += " " + lines.pop(0).lstrip()
            head_lines -= 1
        return "\n".join([above, *lines])


def _may_join(above: str, line: str, head_lines: int, columns: int) -> bool:
    """Whether a line may move up. A statement's type moves whole, or not at all."""
    last, line = above[line_start(above, len(above)) :], line.strip()
    if len(last) + 1 + len(line) > columns or comments(line) or not line:
        return False
    tokens = [token.text for token in code_tokens(line)]
    outside = [text for _, text in _outside_brackets(code_tokens(f"{last} {line}"))]
    is_closed = sum(map(tokens.count, BRACKETS)) == sum(map(tokens.count, BRACKETS.values()))
    has_only_binders = ":" not in outside[:-1] and tokens[0] in (*BRACKETS, ":")
    return is_closed and (head_lines == 1 or has_only_binders)


def _outside_brackets(tokens: Sequence[Token]) -> Iterator[tuple[int, str]]:
    """With their places. A closing bracket counts as outside."""
    depth = 0
    for index, token in enumerate(tokens):
        depth += (token.text in BRACKETS) - (token.text in BRACKETS.values())
        if depth == 0:
            yield index, token.text


def _groups(text: str, tokens: Sequence[Token], widest: int) -> Iterator[Group]:
    first, taken = 0, set[str]()
    for last, _ in _outside_brackets(tokens):
        bracket, inside = tokens[first].text, tokens[first + 1 : last]
        names = [token.text for token in takewhile(lambda token: token.kind == "name", inside)]
        if [token.text for token in inside[len(names) : len(names) + 1]] == [":"] and names:
            inside = inside[len(names) + 1 :]
        elif bracket == "[":
            names = [""]
        else:
            return
        start, end = tokens[first].start, tokens[last].end
        written = joined(text[start:end])
        has_default = any(word == ":=" for _, word in _outside_brackets(inside))
        is_plain = not any(name in taken or name.startswith("_") for name in names)
        if not inside or has_default or not is_plain or len(written) > widest:
            return
        kind = joined(text[inside[0].start : inside[-1].end])
        binders = tuple(Binder(bracket, name, kind, _free_names(kind)) for name in names)
        yield Group(binders, written, start, end)
        first, taken = last + 1, taken | set(filter(None, names))


def _is_constant(group: Group) -> bool:
    binder = group.binders[0]
    return binder.bracket == "[" or (
        binder.bracket != "(" and binder.type.startswith(("Type", "Sort"))
    )


def _free_names(text: str, *, trusts_brackets: bool = False) -> frozenset[str]:
    """A guess. With `trusts_brackets`, `(x : T)` is taken for a binder wherever it stands."""
    tokens, free = code_tokens(text), set()
    bound = {token.text for line in PATTERNS.findall(text) for token in code_tokens(line)}
    for index, token in enumerate(tokens):
        if token.text in BINDING:
            bound.update(_bound_by(tokens[index + 1 : index + 200]))
        elif token.text in BRACKETS and trusts_brackets:
            names = list(
                takewhile(lambda each: each.kind == "name", tokens[index + 1 : index + 20])
            )
            if text[names[-1].end if names else 0 :].startswith(" : "):
                bound.update(name.text for name in names)
        elif token.kind == "name":
            before = text[token.start - 1 : token.start]
            is_label = before == "(" and text.startswith(" :=", token.end)
            if before != "." and not is_label:
                free.add(token.text.partition(".")[0])
    return frozenset(free - bound)


def _bound_by(tokens: Sequence[Token]) -> Iterator[str]:
    """The names after `∀`, `fun` and the like, up to the first symbol outside brackets."""
    depth, is_in_type = 0, False
    for token in tokens:
        depth += (token.text in BRACKETS) - (token.text in BRACKETS.values())
        is_in_type = depth > 0 and (is_in_type or token.text == ":")
        if token.kind == "name" and not is_in_type:
            yield token.text
        elif depth < 0 or (depth == 0 and token.text not in BRACKETS.values()):
            return
