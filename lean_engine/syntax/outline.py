"""The tactic blocks of one command, with what Lean knows of the goals at each step."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any


@dataclass
class Step:
    """One tactic of a block. The session keeps the goals before it under `id`."""

    id: int
    start: int
    end: int
    key: str
    """Equal for equal goals."""
    goals: int
    """How many are open before it."""
    proves: bool
    """All its goals are propositions."""
    closes: bool
    """No goal is left after it."""
    is_idle: bool
    """The finished proof uses no hypothesis that it adds."""
    locals: list[str]
    """The names of the variables and hypotheses of its first goal."""
    blocks: list[Block] = field(default_factory=list)

    def with_inner_steps(self) -> Iterator[Step]:
        yield self
        for block in self.blocks:
            for step in block.steps:
                yield from step.with_inner_steps()


@dataclass
class Block:
    """A sequence of tactics, such as follows `by`, `·` or `=>`."""

    steps: list[Step]

    @property
    def start(self) -> int:
        return self.steps[0].start

    @property
    def end(self) -> int:
        return self.steps[-1].end


@dataclass(frozen=True)
class Mention:
    """A place where the text names a theorem or a definition."""

    start: int
    name: str
    is_lemma: bool
    is_simp: bool
    """`simp` knows it without being told."""


@dataclass(frozen=True)
class Outline:
    """What the search needs to know of a command besides its syntax."""

    blocks: list[Block]
    """The outermost blocks after the statement."""
    mentions: list[Mention]
    data_arguments: frozenset[tuple[str, int]]
    """Each lemma or hypothesis as it is written, with the place of an argument that is no proof."""


def read_outline(offsets: list[int], answer: dict[str, Any]) -> Outline:
    body_start = answer["body_start"]
    roots: list[Block] = []
    open_steps: list[Step] = []
    # Blocks come in source order, each before those inside it.
    for raw in answer["blocks"]:
        if not raw["steps"] or body_start is None or raw["steps"][0]["start"] < body_start:
            continue
        steps = [
            Step(**step | {"start": offsets[step["start"]], "end": offsets[step["end"]]})
            for step in raw["steps"]
        ]
        block = Block(steps)
        while open_steps and open_steps[-1].end < block.end:
            open_steps.pop()
        is_inside = open_steps and open_steps[-1].start <= block.start
        (open_steps[-1].blocks if is_inside else roots).append(block)
        open_steps += reversed(steps)
    mentions = {Mention(**raw | {"start": offsets[raw["start"]]}) for raw in answer["mentions"]}
    return Outline(
        roots,
        sorted(mentions, key=lambda mention: (mention.start, mention.name)),
        frozenset(map(tuple, answer["data_arguments"])),
    )
