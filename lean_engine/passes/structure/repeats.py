"""Finds the stretches of proofs that are the same text, up to the names of locals."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from itertools import islice

from lean_engine.passes.drafts.pieces import Piece
from lean_engine.passes.lemmas.stretches import Stretch
from lean_engine.snapshot.module import Module
from lean_engine.syntax import kinds
from lean_engine.syntax.source import code_tokens, comments, measure
from lean_engine.syntax.tactics import is_branch, is_plain, read_have
from lean_engine.syntax.tree import IDENTIFIER, Node

FEWEST_LINES_SAVED = 3
"""A new lemma is one more thing to read, so it has to save this much."""
MOST_STEPS_TO_A_HAVE = 6
LONGEST_TAIL = 40
"""In steps, unless it is a whole block. Each length is a candidate of its own."""
ONLY_ADDING = ("have", "obtain", "let")
LINES_IN_A_SAMPLE = 2


def global_names(module: Module) -> set[str]:
    """How its source spells constants. Any other name counts as that of a local."""
    references = module.references
    spans = [*references.to_libraries, *(s for each in references.uses.values() for s in each)]
    return {module.source[start:end] for start, end in spans}


def _masked(name: str, constants: Collection[str]) -> str:
    """`h.symm` becomes `.symm`."""
    root, dot, rest = name.partition(".")
    return name if name in constants or (root[:1].isupper() and dot) else dot + rest


def repeated_lines(texts: Iterable[str], constants: Collection[str]) -> int:
    """An upper estimate from the text alone, which tells whether to start Lean at all."""
    samples: Counter[tuple[str, ...]] = Counter()
    for text in texts:
        lines = [
            " ".join(_masked(t.text, constants) if t.kind == "name" else t.text for t in tokens)
            for line in text.split("\n")
            if (tokens := code_tokens(line))
        ]
        shifted = (islice(lines, first, None) for first in range(LINES_IN_A_SAMPLE))
        samples.update(zip(*shifted, strict=False))
    return sum(count - 1 for count in samples.values())


def prize(stretches: Collection[Stretch]) -> int:
    """The lines that sharing saves at best: one copy stays, under a statement of one line."""
    lines = [measure(stretch.text).normalized_loc for stretch in stretches]
    calls = sum(not _may_be_inlined(stretch) for stretch in stretches)
    return sum(lines) - min(lines, default=0) - calls - 1


def _may_be_inlined(stretch: Stretch) -> bool:
    """Whether it is a `have` that is named once, so that its call may need no line of its own."""
    last = stretch.steps[-1]
    if not stretch.have or not last.parent:
        return False
    later = last.source[last.end : last.parent.end]
    uses = re.finditer(rf"(?<![\w.']){re.escape(stretch.have.name)}(?![\w'])", later)
    return len(list(islice(uses, 2))) == 1


def find_repeats(
    trees: Iterable[tuple[Piece, Node]], constants: Collection[str]
) -> list[list[Stretch]]:
    """The largest prize first. Each group is in the order of the file."""
    groups: dict[int, list[Stretch]] = defaultdict(list)
    for piece, tree in trees:
        for block in tree.find(kinds.BLOCK):
            for key, stretch in _stretches(piece, block.parts, constants):
                groups[key].append(stretch)
    repeats = [group for group in groups.values() if len(group) > 1]
    worthwhile = [group for group in repeats if prize(group) >= FEWEST_LINES_SAVED]
    return sorted(worthwhile, key=prize, reverse=True)


def _stretches(
    piece: Piece, steps: list[Node], constants: Collection[str]
) -> Iterator[tuple[int, Stretch]]:
    """Each with a key that is equal for equal text."""
    keys, key = [_key_of(step, constants) for step in steps], 0
    for first in reversed(range(len(steps))):
        key = hash((keys[first], key))
        if not is_branch(steps[first]) and (first == 0 or len(steps) - first <= LONGEST_TAIL):
            yield key, Stretch(piece, steps[first:])
    for last, step in enumerate(steps[:-1]):
        have = read_have(step) if step.keyword == "have" else None
        if not have or have.binders:
            continue
        # One fact may have been proved in several ways.
        fact = _key_of(have.type, constants) if have.type and not comments(step.text) else None
        yield hash(("have", fact or keys[last])), Stretch(piece, [step], have)
        for first in reversed(range(max(0, last - MOST_STEPS_TO_A_HAVE), last)):
            if steps[first].keyword not in ONLY_ADDING or not is_plain(steps[first]):
                break
            run = Stretch(piece, steps[first : last + 1], have)
            yield hash(("have", *keys[first : last + 1])), run


def _key_of(step: Node, constants: Collection[str]) -> int:
    """With its comments, so that none is lost when one copy stands for all."""
    words = [
        _masked(leaf.text, constants) if leaf.kind == IDENTIFIER else leaf.text
        for leaf in step.leaves()
    ]
    gap = step.source[step.previous.end if step.previous else step.start : step.end]
    return hash((*words, *(comment.text for comment in comments(gap))))
