"""Edits to a case split whose branches have something in common."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import pairwise

from lean_engine.search.syntax import (
    MAX_COLUMNS,
    Move,
    Rewriter,
    Tail,
    is_plain,
    keyword,
    one_line,
    parse_have,
    parse_rewriter,
    uses,
    wrapped,
)
from lean_engine.source import code_tokens, comments, line_end, line_start, outermost

WITH_ALTERNATIVES = re.compile(r"((?:fun_)?(?:induction|cases) [^\n]*) with *\n")
ALTERNATIVE = re.compile(r"\| *@?([\w.']+)([^|\n]*?) *=>\s+")
PLAIN_BULLET = re.compile(r"· +")
SIMPS = ("simp", "simp only", "simp_all")
STANDS_IN_FOR = {"rfl": (), "grind": ("grind", "rfl", *SIMPS)} | dict.fromkeys(
    SIMPS, ("rfl", *SIMPS)
)
MOST_CASES_NAMED = 3


@dataclass(frozen=True)
class Branch:
    opener: str
    """From its `|` or `·` to its first step."""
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

    def lines(self, *lines: str) -> str:
        return f"\n{' ' * self.column}".join(lines)

    def text(self, head: str, branches: Iterable[str]) -> str:
        return self.lines(head if self.has_bullets else f"{head} with", *branches)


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
        head, opening = one_line(tail.steps[0]), PLAIN_BULLET
        starts, head_end = [start for start, _ in spans[1:]], spans[0][1]
    if not head or not is_plain(head) or PLAIN_BULLET.match(head) or len(starts) < 2:
        return None
    texts = [tail.text[a:b].rstrip() for a, b in zip(starts, [*starts[1:], None], strict=True)]
    branches = [branch for text in texts if (branch := _branch(text, tail.column, opening))]
    is_whole = len(branches) == len(texts) and not tail.text[head_end : starts[0]].strip()
    return Split(head, branches, tail.column) if is_whole else None


def _one_tactic(branch: Branch) -> str | None:
    flat = one_line(branch.body.text) if len(branch.body.steps) == 1 else None
    return flat if flat and is_plain(flat) and not comments(branch.text) else None


def _shared_closers(name: str, calls: Mapping[Branch, Rewriter]) -> Iterator[str]:
    """`*` stands for the hypotheses that each branch named in its own way."""
    items = [(item, branch.binds_in(item)) for branch, call in calls.items() for item in call.items]
    shared = list(dict.fromkeys(item for item, is_own in items if not is_own))
    if name in ("simp", "simp only") and any(is_own for _, is_own in items):
        yield Rewriter(name, [*shared, "*"], "").text()
        name = "simp_all"
    yield Rewriter(name, shared, "").text()


def _groups(split: Split) -> list[tuple[list[Branch], str]]:
    """Groups of branches, the largest first, each with a tactic that may close them all."""
    equal: dict[str, list[Branch]] = defaultdict(list)
    calls: dict[Branch, Rewriter] = {}
    for branch in split.branches:
        if tactic := _one_tactic(branch):
            equal[tactic] += [] if branch.binds_in(tactic) else [branch]
            call = Rewriter(tactic, [], "") if tactic in STANDS_IN_FOR else parse_rewriter(tactic)
            calls |= {branch: call} if call and not call.rest else {}
    groups = [(branches, tactic) for tactic, branches in equal.items()]
    for name in dict.fromkeys(call.name for call in calls.values() if call.name in STANDS_IN_FOR):
        alike = [branch for branch, call in calls.items() if call.name in STANDS_IN_FOR[name]]
        # `grind` refuses much of what `simp` takes as an argument.
        sources = {b: calls[b] for b in alike if name != "grind" or calls[b].name == name}
        groups += [(alike, closer) for closer in _shared_closers(name, sources)]
    return sorted((g for g in groups if len(g[0]) > 1), key=lambda group: -len(group[0]))


def merge_branches(tail: Tail) -> Iterator[str]:
    """Branches that close alike share one tactic."""
    split = parse_split(tail)
    if not split:
        return
    for group, closer in _groups(split):
        others = [branch for branch in split.branches if branch not in group]
        if not others:
            yield wrapped(f"{split.head} <;> {closer}", tail.column)
        elif not split.has_bullets and all(branch.case != "_" for branch in others):
            cases = [branch.case for branch in group]
            named = cases if len(cases) <= MOST_CASES_NAMED and "_" not in cases else ["_"]
            merged = f"| {' | '.join(named)} => {closer}"
            if tail.column + len(merged) <= MAX_COLUMNS:
                texts = [branch.text for branch in others]
                place = len(texts) if named == ["_"] else split.branches.index(group[0])
                yield split.text(split.head, [*texts[:place], merged, *texts[place:]])


def _movable(branch: Branch) -> dict[str, tuple[int, int]]:
    """Its one-line steps that need none of its names and have no comment, with their places."""
    text, found = branch.text, {}
    spans = [(a + len(branch.opener), b + len(branch.opener)) for a, b in branch.body.spans]
    for (_, above), (start, end) in pairwise([(0, 0), *spans[:-1]]):
        step, has_comment = text[start:end], comments(text[above : line_end(text, end)])
        if "\n" not in step and not branch.binds_in(step) and not has_comment:
            found[step] = (start, len(text) - len(text[end:].lstrip()))
    return found


def _without(branch: Branch, step: str) -> str:
    start, end = _movable(branch).get(step, (0, 0))
    return branch.text[:start] + branch.text[end:]


def hoist_step(tail: Tail) -> Iterator[str]:
    """A step that starts every branch, or a `have` that several repeat, goes before the split."""
    split = parse_split(tail)
    if not split:
        return
    counts = Counter(step for branch in split.branches for step in _movable(branch))
    for step, count in counts.most_common():
        starts_all = count == len(split.branches) and all(
            branch.body.steps[0] == step for branch in split.branches
        )
        if not starts_all and not (count > 1 and parse_have(step)):
            continue
        head, branches = split.head, [_without(branch, step) for branch in split.branches]
        if keyword(step) == "intro" and keyword(head) == "induction":
            head += (" " if " generalizing " in head else " generalizing ") + step[6:]
        yield split.lines(step, split.text(head, branches))
        if starts_all and split.has_bullets:
            yield split.text(f"{split.head} <;> {step}", branches)


BRANCH_MOVES: list[Move] = [merge_branches, hoist_step]
