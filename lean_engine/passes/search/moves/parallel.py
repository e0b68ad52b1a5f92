"""Finds `have`s that say the same of different things, and that a reader expects to look alike."""

from itertools import takewhile

from lean_engine.syntax.tactics import read_have
from lean_engine.syntax.tree import Node, bound_in, identifiers, used_in

SHARE_OF_EQUAL_NAMES = 0.5


def parallel_to(step: Node) -> list[Node]:
    """The steps directly before and after a `have` that are parallel to it."""
    steps = step.parent.parts if step.parent and read_have(step) else [step]
    index = steps.index(step)
    sides = (reversed(steps[:index]), steps[index + 1 :])
    return [other for side in sides for other in takewhile(lambda o: _are_parallel(step, o), side)]


def _are_parallel(first: Node, second: Node) -> bool:
    """They have one shape, and mostly the same names. Neither builds on the other."""
    if second.keyword != first.keyword:
        return False
    left, right = first.walk(), second.walk()
    if [node.kind for node in left] != [node.kind for node in right]:
        return False
    pairs = zip(identifiers(first)[1:], identifiers(second)[1:], strict=True)
    equal = [a.text == b.text for a, b in pairs]
    are_apart = bound_in(first).isdisjoint(used_in(second))
    are_apart &= bound_in(second).isdisjoint(used_in(first))
    return are_apart and sum(equal) >= SHARE_OF_EQUAL_NAMES * len(equal)
