"""Finds the steps of a long proof that nothing seems to need, to delete many in one trial."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence

from lean_engine.passes.search.comments import MOST_LINES
from lean_engine.passes.search.rejoining import lasting_binders
from lean_engine.syntax import kinds
from lean_engine.syntax.outline import Block, Step
from lean_engine.syntax.remarks import end_with_comments, start_with_comments
from lean_engine.syntax.source import comments
from lean_engine.syntax.tree import Local, Node, replaced, span, used_in

ONLY_ADD_NAMES = ("have", "let", "obtain")
FEWEST_STEPS = 12
"""In a shorter block the sweep tries each step alone."""
FEWEST_IN_A_CHUNK = 4


def delete_in_chunks(
    tree: Node, blocks: Sequence[Block], first_free: int, adopts: Callable[[str], bool]
) -> bool:
    """Offers the command without all dead steps, and else without chunks of the surest.

    Returns whether another round may find more.
    """
    every, unused = (
        [step for step in _dead_steps(tree, blocks, even_if_used=each) if step.start >= first_free]
        for each in (True, False)
    )
    if len(every) < FEWEST_IN_A_CHUNK or adopts(_without(every)):
        return False
    gone: list[Node] = []
    chunks = deque([unused])
    while chunks:
        chunk = chunks.popleft()
        if len(chunk) < FEWEST_IN_A_CHUNK:
            continue
        if adopts(_without([*gone, *chunk])):
            gone += chunk
        else:
            chunks += [chunk[len(chunk) // 2 :], chunk[: len(chunk) // 2]]
    return bool(gone)


def _long_blocks(blocks: Sequence[Block]) -> Iterator[Block]:
    pending = list(blocks)
    while pending:
        block = pending.pop()
        pending += [inner for step in block.steps for inner in step.blocks]
        if len(block.steps) >= FEWEST_STEPS:
            yield block


def _dead_steps(tree: Node, blocks: Sequence[Block], *, even_if_used: bool) -> list[Node]:
    """Those that change nothing, and those that add names which only such steps use.

    Automation may have used a fact without naming it, and might do without.
    """
    nodes = {block.start: block.parts for block in tree.find(kinds.BLOCK)}
    found: list[Node] = []
    for block in _long_blocks(blocks):
        steps, named = nodes.get(block.start, []), set[Local]()
        if len(steps) != len(block.steps):
            continue
        ever_named = used_in(*steps)
        following: list[Step | None] = [*block.steps[1:], None]
        for node, step, then in reversed(list(zip(steps, block.steps, following, strict=True))):
            lasting = {name.local for name in lasting_binders([node]).values()}
            is_spare = node.keyword in ONLY_ADD_NAMES and named.isdisjoint(lasting)
            is_spare = is_spare and (
                even_if_used or step.is_idle or not lasting.isdisjoint(ever_named)
            )
            if (
                then
                and step.proves
                and step.goals == then.goals
                and (is_spare or step.key == then.key)
            ):
                found.append(node)
            else:
                named |= used_in(node)
    return sorted(found, key=lambda node: (node.start, -node.end))


def _without(steps: Sequence[Node]) -> str:
    """Their source. Each takes its comments along, unless they are long."""
    source = steps[0].source
    remarks, cuts, reached = comments(source), {}, 0
    for step in sorted(steps, key=lambda node: node.start):
        if step.start < reached:
            continue
        start = max(reached, start_with_comments(source, remarks, step.start))
        if source.count("\n", start, step.start) > MOST_LINES:
            start = step.start
        end = end_with_comments(source, remarks, step.end, step.column)
        while source[end] in "; \n":
            end += 1
        cuts[span(source, start, end)], reached = "", end
    return replaced(source, 0, len(source), cuts)
