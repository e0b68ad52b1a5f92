"""What a block of tactics proves, and from what. `Probe/Claim.lean` works it out."""

from typing import Literal

from pydantic import BaseModel

type Skeleton = list[str | Skeleton]
"""The head of a term, then its explicit arguments. The head of a variable is empty."""


class Assumption(BaseModel, frozen=True):
    """A variable or hypothesis that the block needs."""

    name: str
    role: Literal["hypothesis", "instance", "data"]
    spellings: list[str]
    """Its type as Lean prints it, with more and more annotations."""
    skeleton: Skeleton
    mentions: list[str]
    """The other assumptions that its type names."""
    is_named: bool
    """If not, the proof cannot refer to it, and `name` is made up."""
    is_explicit: bool
    is_in_section: bool
    """A `variable` command introduced it."""


class Claim(BaseModel, frozen=True):
    """A goal or a new hypothesis, with the part of the context that its proof uses."""

    locals: list[Assumption]
    spellings: list[str]
    skeleton: Skeleton
    mentions: list[str]
    is_proposition: bool
