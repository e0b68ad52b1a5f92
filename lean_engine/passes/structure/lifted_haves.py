"""A `have` that several branches of a proof repeat word for word moves above them."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import takewhile

from lean_engine.passes.drafts.draft import Draft
from lean_engine.passes.drafts.pieces import Piece, Revision
from lean_engine.passes.interface import Context
from lean_engine.passes.lemmas.lemma import cap_for
from lean_engine.passes.lemmas.stretches import Stretch
from lean_engine.passes.structure.costs import is_affordable
from lean_engine.passes.structure.restructuring import Refactoring, Restructuring
from lean_engine.passes.structure.shared_forms import Splice, inserting, spliced, step_before_all
from lean_engine.snapshot.module import Module
from lean_engine.syntax import kinds
from lean_engine.syntax.layout import reindented
from lean_engine.syntax.remarks import start_with_comments
from lean_engine.syntax.source import comments, measure
from lean_engine.syntax.tree import Node


def _lift_haves(work: Restructuring) -> None:
    for piece in work.proofs():
        draft, text = work.draft, work.draft.texts[piece]
        tree = draft.parsed(piece) if _has_repeated_have(text) else None
        splices: list[Splice] = []
        for group in _copies_in(piece, tree) if tree else ():
            free = [
                c for c in group if not any(s.start < c.end and c.start < s.end for s in splices)
            ]
            lines = sum(measure(copy.text).normalized_loc for copy in free[1:])
            is_worthwhile = lines and is_affordable(draft, [piece], lines)
            if is_worthwhile and work.is_new((piece, len(free), *free[0].text.split())):
                splices += _lifted(draft, free)
        if splices:
            work.attempt(Revision("share", {piece: spliced(text, splices)}), search=False)


def _has_repeated_have(text: str) -> bool:
    lines = Counter(line.strip(" ·") for line in text.split("\n"))
    return any(count > 1 and line.startswith("have ") for line, count in lines.items())


def _copies_in(piece: Piece, tree: Node) -> Iterator[list[Stretch]]:
    """An outer `have` comes before those inside it. One under a comment stays there."""
    groups, remarks = defaultdict(list), comments(tree.source)
    steps = [step for block in tree.find(kinds.BLOCK) for step in block.parts[:-1]]
    for step in sorted(steps, key=lambda step: step.start):
        is_plain = start_with_comments(tree.source, remarks, step.start) == step.start
        if step.keyword == "have" and is_plain:
            groups[tuple(step.text.split())].append(Stretch(piece, [step]))
    return (group for group in groups.values() if len(group) > 1)


def _lifted(draft: Draft, copies: list[Stretch]) -> list[Splice]:
    """Above all copies if Lean accepts it there, or else above those of each branch."""
    first = copies[0]
    command = draft.elaborated(first.piece)
    place = step_before_all(copies, command) if len(copies) > 1 else None
    if not place or place[0] is first.steps[0]:
        return []
    anchor, step = place
    have = reindented(first.text, first.column, anchor.column)
    tactics, cap = " " * anchor.column + have, cap_for(draft, first.piece)
    if draft.session.attempt(command, step, tactics, cap).ran:
        return [inserting(first.piece, anchor, have), *map(_deleting, copies)]
    branches = defaultdict(list)
    for copy in copies:
        blocks = [node for node in copy.steps[0].ancestors() if node.kind == kinds.BLOCK]
        below = takewhile(lambda block: block is not anchor.parent, blocks)
        branches[tuple(below)[-1:]].append(copy)
    return [s for branch in branches.values() if branch != copies for s in _lifted(draft, branch)]


def _deleting(copy: Stretch) -> Splice:
    source = copy.steps[0].source
    return Splice(copy.piece, copy.start, len(source) - len(source[copy.end :].lstrip("; \n")), "")


def _has_prospects(context: Context, module: Module) -> bool:
    return any(_has_repeated_have(module.text_of(command)) for command in module.commands)


LIFT_HAVES = Refactoring(_lift_haves, _has_prospects)
