"""Edits to a case split whose branches have something in common."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from itertools import pairwise

from lean_engine.passes.search.moves.splits import Branch, Split, parse_split
from lean_engine.passes.search.syntax import (
    MAX_COLUMNS,
    Rewriter,
    Tail,
    is_plain,
    keyword,
    moved,
    one_line,
    parse_have,
    parse_rewriter,
    wrapped,
)
from lean_engine.syntax.source import comments, line_end

SIMPS = ("simp", "simp only", "simp_all")
STANDS_IN_FOR = {"rfl": (), "grind": ("grind", "rfl", *SIMPS)} | dict.fromkeys(
    SIMPS, ("rfl", *SIMPS)
)
MOST_CASES_NAMED = 3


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
            cases = [branch.case.lstrip("@") for branch in group]
            is_rest = split.has_alternatives and (len(cases) > MOST_CASES_NAMED or "_" in cases)
            merged = f"{split.opener(['_'] if is_rest else cases)} {closer}"
            if tail.column + len(merged) <= MAX_COLUMNS:
                yield _replacing(split, group, merged, is_last=is_rest)


def _replacing(split: Split, group: list[Branch], merged: str, *, is_last: bool = False) -> str:
    texts = [branch.text for branch in split.branches if branch not in group]
    place = len(texts) if is_last else split.branches.index(group[0])
    return split.text(split.head, [*texts[:place], merged, *texts[place:]])


def share_proof(tail: Tail) -> Iterator[str]:
    """Branches with the same proof, however long, write it once."""
    split = parse_split(tail)
    if not split:
        return
    equal: dict[str, list[Branch]] = defaultdict(list)
    for branch in split.branches:
        if branch.case != "_" and not comments(branch.text):
            equal[moved(branch.body, tail.column + 2)].append(branch)
    for proof, group in equal.items():
        # Bullets have no names, so only the last ones can be taken together.
        if len(group) < 2 or (split.has_bullets and group != split.branches[-len(group) :]):
            continue
        cases = [b.case + b.binders if b.binds_in(proof) else b.case.lstrip("@") for b in group]
        opener = "all_goals" if split.has_bullets else split.opener(cases)
        fits = "\n" not in proof and tail.column + len(f"{opener} {proof}") <= MAX_COLUMNS
        gap = " " if fits else "\n" + " " * (tail.column + 2)
        yield _replacing(split, group, opener + gap + proof, is_last=split.has_bullets)


def _movable(branch: Branch) -> dict[str, tuple[int, int]]:
    """Its steps that need none of its names and have no comment, at column 0, with their places."""
    text, found = branch.text, {}
    spans = [(a + len(branch.opener), b + len(branch.opener)) for a, b in branch.body.spans]
    for (_, above), (start, end) in pairwise([(0, 0), *spans[:-1]]):
        step = moved(Tail(text[start:end], branch.body.column), 0)
        if not branch.binds_in(step) and not comments(text[above : line_end(text, end)]):
            found[step] = (start, len(text) - len(text[end:].lstrip("; \n")))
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
        yield split.lines(moved(Tail(step, 0), tail.column), split.text(head, branches))
        if starts_all and split.has_bullets:
            yield split.text(f"{split.head} <;> {step}", branches)
