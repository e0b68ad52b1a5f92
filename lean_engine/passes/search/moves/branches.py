"""Edits to a case split whose branches have something in common."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping

from lean_engine.passes.search.moves.arms import MOST_CASES_NAMED
from lean_engine.passes.search.moves.splits import Branch, Split, read_split
from lean_engine.passes.search.spelling import Spelling
from lean_engine.passes.search.tail import Tail
from lean_engine.syntax.layout import MAX_COLUMNS, joined, one_line, reindented
from lean_engine.syntax.source import comments, line_end
from lean_engine.syntax.tactics import (
    Call,
    arguments_of,
    call_text,
    is_plain,
    read_call,
    read_have,
    shows_absurdity,
)
from lean_engine.syntax.tree import Node, bound_in, used_in

SIMPS = ("simp", "simp only", "simp_all")
# Each tactic, with those whose work it may be able to do.
STANDS_IN_FOR = {"rfl": (), "grind": ("grind", "rfl", *SIMPS)} | dict.fromkeys(
    SIMPS, ("rfl", *SIMPS)
)


def _one_tactic(branch: Branch) -> str | None:
    step, *others = branch.body.steps
    return None if others or not is_plain(step) or comments(branch.text) else one_line(step)


def _is_impossible(branch: Branch) -> bool:
    block = branch.body.steps[0].parent
    return bool(block and shows_absurdity(block)) and not comments(branch.text)


def _shared_closers(name: str, calls: Mapping[Branch, Call]) -> Iterator[str]:
    """`*` stands for the hypotheses that each branch named in its own way."""
    items = [(item, branch.binds_in(item)) for branch, call in calls.items() for item in call.items]
    shared = list(dict.fromkeys(joined(item.text) for item, is_own in items if not is_own))
    if name in ("simp", "simp only") and any(is_own for _, is_own in items):
        yield call_text(name, [*shared, "*"])
        name = "simp_all"
    yield call_text(name, shared)


def _groups(split: Split) -> list[tuple[list[Branch], str]]:
    """Groups of branches, the largest first, each with a tactic that may close them all."""
    equal: dict[str, list[Branch]] = defaultdict(list)
    calls: dict[Branch, Call] = {}
    for branch in split.branches:
        if tactic := _one_tactic(branch):
            step = branch.body.steps[0]
            if not branch.binds_in(step):
                equal[tactic].append(branch)
            call = Call(step, tactic, []) if tactic == "rfl" else read_call(step)
            if call and not call.rest:
                calls[branch] = call
    groups = [(branches, tactic) for tactic, branches in equal.items()]
    for name in dict.fromkeys(call.name for call in calls.values() if call.name in STANDS_IN_FOR):
        alike = [branch for branch, call in calls.items() if call.name in STANDS_IN_FOR[name]]
        # `grind` refuses much of what `simp` takes as an argument.
        sources = {b: calls[b] for b in alike if name != "grind" or calls[b].name == name}
        groups += [(alike, closer) for closer in _shared_closers(name, sources)]
    impossible = [b for b in split.branches if _is_impossible(b)]
    if len({branch.body.text for branch in impossible}) > 1:
        groups.append((impossible, "contradiction"))
    return sorted((g for g in groups if len(g[0]) > 1), key=lambda group: -len(group[0]))


def merge_branches(tail: Tail) -> Iterator[str]:
    """Branches that close alike share one tactic."""
    split = read_split(tail)
    if not split:
        return
    for group, closer in _groups(split):
        others = [branch for branch in split.branches if branch not in group]
        if not others:
            yield f"{split.head} <;> {closer}"
        elif not split.has_bullets and all(branch.case != "_" for branch in others):
            cases = [branch.case for branch in group]
            count = sum(len(branch.labels) for branch in group)
            is_rest = split.has_alternatives and (count > MOST_CASES_NAMED or "_" in cases)
            merged = f"{split.opener(['_'] if is_rest else cases)} {closer}"
            if tail.column + len(merged) <= MAX_COLUMNS:
                yield _replacing(split, group, merged, is_last=is_rest)
        elif split.has_bullets and group == split.branches[-len(group) :]:
            yield _replacing(split, group, f"all_goals {closer}")


def _replacing(split: Split, group: list[Branch], merged: str, *, is_last: bool = False) -> str:
    texts = [branch.text for branch in split.branches if branch not in group]
    place = len(texts) if is_last else split.branches.index(group[0])
    return split.text(split.head, [*texts[:place], merged, *texts[place:]])


def share_proof(tail: Tail) -> Iterator[str]:
    """Bullets with the same proof, however long, write it once."""
    split = read_split(tail)
    if not split or not split.has_bullets:
        return
    equal: dict[tuple[str, ...], list[Branch]] = defaultdict(list)
    for branch in split.branches:
        if not comments(branch.text):
            nodes = [*branch.labels, *branch.body.steps]
            equal[Spelling.of(nodes, {local.name for local in bound_in(*nodes)}).words].append(
                branch
            )
    for group in (group for group in equal.values() if len(group) > 1):
        first, column = group[0], tail.column + 2
        proof = first.body.text_at(column)
        if first.binds_in(*first.body.steps):
            proof = reindented(first.text, tail.column, column)
        # Bullets have no names. Unless they are the last, their proof has to find its goals.
        is_last = group == split.branches[-len(group) :]
        opener = "all_goals" if is_last else "all_goals try"
        fits = "\n" not in proof and tail.column + len(f"{opener} {proof}") <= MAX_COLUMNS
        shared = opener + (" " if fits else "\n" + " " * column) + proof
        if len(group) == len(split.branches) and is_plain(split.tactic) and _one_tactic(first):
            yield f"{split.head} <;> {proof}"
        elif is_last or len(group) > 2 or "\n" in proof:
            yield _replacing(split, group, shared, is_last=is_last)


def _movable(branch: Branch) -> dict[str, Node]:
    """Its steps that use nothing that it binds and have no comment, by their text at column 0."""
    source, found = branch.node.source, {}
    above = branch.node.start
    bound = bound_in(*branch.labels)
    for step in branch.body.steps[:-1]:
        has_comment = comments(source[above : line_end(source, step.end)])
        if not has_comment and bound.isdisjoint(used_in(step)):
            found[reindented(step.text, branch.body.column, 0)] = step
        above = step.end
        bound |= bound_in(step)
    return found


def _without(branch: Branch, step: Node | None) -> str:
    if not step:
        return branch.text
    before, after = step.source[branch.node.start : step.start], step.source[step.end : branch.end]
    return before + after.lstrip("; \n")


def hoist_step(tail: Tail) -> Iterator[str]:
    """A step that starts every branch, or a `have` that several repeat, goes before the split."""
    split = read_split(tail)
    if not split:
        return
    movable = {branch: _movable(branch) for branch in split.branches}
    for text, count in Counter(text for steps in movable.values() for text in steps).most_common():
        copies = {branch: steps.get(text) for branch, steps in movable.items()}
        step = next(filter(None, copies.values()))
        starts_all = "\n" not in text and all(b.body.steps[0] is s for b, s in copies.items())
        if not starts_all and not (count > 1 and read_have(step)):
            continue
        head, branches = split.head, [_without(branch, copy) for branch, copy in copies.items()]
        if step.keyword == "intro" and split.tactic.keyword == "induction":
            head += " " if split.tactic.token("generalizing") else " generalizing "
            head += arguments_of(step)
        yield split.lines(reindented(text, 0, tail.column), split.text(head, branches))
        if starts_all and split.has_bullets:
            yield split.text(f"{split.head} <;> {text}", branches)
