"""Edits to the arms of a match of any kind: `match`, `fun`, equations, `cases … with`, `case`."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby, takewhile

from lean_engine.passes.search.spelling import Spelling
from lean_engine.passes.search.tail import Tail
from lean_engine.syntax import kinds
from lean_engine.syntax.layout import MAX_COLUMNS, joined
from lean_engine.syntax.source import comments, line_end
from lean_engine.syntax.tactics import own_nodes, shows_absurdity
from lean_engine.syntax.tree import Node, bound_in, identifiers, replaced

MOST_CASES_NAMED = 3
MOST_TRIED_ALONE = 4
"""Each try runs the whole match."""


@dataclass(frozen=True, eq=False)
class Arm:
    """`| a x | b x => body`."""

    node: Node
    labels: list[list[Node]]
    """The patterns between its bars."""
    arrow: Node
    body: Spelling
    has_comment: bool

    @property
    def is_catch_all(self) -> bool:
        is_match = self.node.kind == kinds.MATCH_ALTERNATIVE
        patterns = self.labels[-1] if is_match else self.labels[-1][:1]
        return all(node.text in ("_", ",") or (is_match and node.is_binder) for node in patterns)

    @property
    def uses_its_names(self) -> bool:
        bound = bound_in(*(node for label in self.labels for node in label))
        return any(local.name in self.body.names for local in bound)

    def labels_for(self, other: Arm) -> Iterator[str]:
        """With the names that the other arm's body uses, and no others."""
        names = dict(zip(self.body.names, other.body.names, strict=True))
        for label in self.labels:
            binders = [name for name in identifiers(*label) if name.is_binder]
            changes = {name: names.get(name.text, "_") for name in binders}
            text = joined(replaced(self.node.source, label[0].start, label[-1].end, changes))
            if self.node.kind != kinds.MATCH_ALTERNATIVE:
                while text.endswith(" _"):
                    text = text.removesuffix(" _")
                text = text if " " in text else text.removeprefix("@")
            yield text


def _read_arm(node: Node, above: int) -> Arm | None:
    """`above` is where the code before it ends."""
    arrow = node.token("=>", "↦")
    if not arrow:
        return None
    head = [child for child in node.children if child.end <= arrow.start]
    pieces = [p for n in head for p in (n.children if n.kind == kinds.ALTERNATIVE_PATTERN else [n])]
    runs = groupby(pieces, key=lambda piece: piece.text in ("|", "case"))
    labels = [list(run) for is_bar, run in runs if not is_bar]
    body = Spelling.of(node.children[-1:], {local.name for local in bound_in(node)})
    around = node.source[above : line_end(node.source, node.end)]
    return Arm(node, labels, arrow, body, bool(comments(around)))


def _matches(tail: Tail) -> Iterator[list[Arm]]:
    """Those in the first step but outside its blocks, and the `case`s that follow that step."""
    found = own_nodes(tail.steps[0])
    lists = [
        node.parts for node in found if node.kind in (kinds.ALTERNATIVES, kinds.MATCH_ALTERNATIVES)
    ]
    if tail.steps[0].kind != kinds.CASE:
        lists.append(list(takewhile(lambda step: step.kind == kinds.CASE, tail.steps[1:])))
    for parts in lists:
        nodes = [
            n for n in parts if n.kind in (kinds.ALTERNATIVE, kinds.MATCH_ALTERNATIVE, kinds.CASE)
        ]
        ends = [node.previous.end if node.previous else node.start for node in nodes]
        arms = list(filter(None, map(_read_arm, nodes, ends, strict=True)))
        if len(arms) == len(nodes) > 1:
            yield arms


def _rebuilt(tail: Tail, arms: Sequence[Arm], texts: Mapping[Arm, str], last: str = "") -> str:
    """The tail with other texts for some arms, and one more at the end. An empty one goes."""
    source, nodes = tail.source, [arm.node for arm in arms]
    gap = source[nodes[-2].end : nodes[-1].start]
    gap = f"\n{' ' * nodes[-1].column}" if "\n" in gap else gap
    ends = [*(node.start for node in nodes[1:]), nodes[-1].end]
    pieces = [
        texts.get(arm, source[arm.node.start : end].rstrip("; \n"))
        for arm, end in zip(arms, ends, strict=True)
    ]
    kept = gap.join(filter(None, [*pieces, last]))
    return source[tail.start : nodes[0].start] + kept + source[nodes[-1].end : tail.end]


def _relabelled(arm: Arm, labels: Sequence[str]) -> str:
    """Its labels fill as many lines as they need."""
    is_case, column = arm.node.kind == kinds.CASE, arm.node.column
    body, newline, more = arm.node.source[arm.arrow.start : arm.node.end].partition("\n")
    first, *others = [*labels[:-1], f"{labels[-1]} {body}"]
    lines = [f"{' ' * column}{'case' if is_case else '|'} {first}"]
    for label in others:
        if len(lines[-1]) + len(f" | {label}") <= MAX_COLUMNS:
            lines[-1] += f" | {label}"
        else:
            lines.append(f"{' ' * (column + 4 * is_case)}| {label}")
    return "\n".join(lines).lstrip() + newline + more


def _merged(group: Sequence[Arm]) -> dict[Arm, str]:
    """Into the first, or else into the catch-all, which has to stay last."""
    first, *others = group
    if group[-1].is_catch_all:
        return dict.fromkeys(group[:-1], "")
    labels = [label for arm in group for label in arm.labels_for(first)]
    return {first: _relabelled(first, labels)} | dict.fromkeys(others, "")


def _as_catch_all(arms: Sequence[Arm], group: Sequence[Arm]) -> str | None:
    first = group[0]
    if first.node.kind == kinds.CASE or any(arm.is_catch_all for arm in arms):
        return None
    if sum(len(arm.labels) for arm in group) <= MOST_CASES_NAMED or first.uses_its_names:
        return None
    commas = sum(node.text == "," for node in first.labels[0])
    return _relabelled(first, [", ".join("_" * (commas + 1))])


def merge_arms(tail: Tail) -> Iterator[str]:
    """Arms with the same body, up to the names that they give, write it once."""
    for arms in _matches(tail):
        equal: dict[tuple[str, ...], list[Arm]] = defaultdict(list)
        for arm in arms:
            if not arm.has_comment:
                equal[arm.body.words].append(arm)
        groups = sorted((g for g in equal.values() if len(g) > 1), key=len, reverse=True)
        merges = [_merged(group) for group in groups]
        together = {arm: text for merge in merges for arm, text in merge.items()}
        if groups and (rest := _as_catch_all(arms, groups[0])):
            yield _rebuilt(tail, arms, together | dict.fromkeys(groups[0], ""), rest)
        for texts in [together] * (len(merges) > 1) + merges[:MOST_TRIED_ALONE]:
            yield _rebuilt(tail, arms, texts)


def drop_arms(tail: Tail) -> Iterator[str]:
    """Lean rules out impossible patterns by itself, and a catch-all may cover a short arm."""
    for arms in _matches(tail):
        is_covered = arms[-1].is_catch_all and not arms[-1].uses_its_names
        is_match = arms[0].node.kind == kinds.MATCH_ALTERNATIVE
        spare = [
            arm
            for arm in arms
            if not arm.has_comment
            and (
                ((is_match or is_covered) and _is_plainly_absurd(arm.node.children[-1]))
                or (is_covered and arm is not arms[-1] and _is_like(arm, arms[-1]))
            )
        ]
        for dropped in [spare] * (len(spare) > 1) + [[arm] for arm in spare[:MOST_TRIED_ALONE]]:
            if len(dropped) < len(arms):
                yield _rebuilt(tail, arms, dict.fromkeys(dropped, ""))


def _is_plainly_absurd(proof: Node) -> bool:
    """Lean does not rule out a pattern if that takes a lemma or a definition."""
    return shows_absurdity(proof) and "[" not in proof.text


def _is_like(arm: Arm, catch_all: Arm) -> bool:
    """Whether both are short, so that it is cheap to learn if one does for the other."""
    return not any("\n" in each.node.children[-1].text for each in (arm, catch_all)) and (
        not arm.uses_its_names
    )
