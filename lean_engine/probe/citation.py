"""A theorem that proves a goal, and how. `Probe/Cite.lean` finds it."""

from collections.abc import Sequence
from typing import Literal

from pydantic import BaseModel

from lean_engine.syntax.source import code_tokens

FIELDS = {None: "", "Iff.mp": ".mp", "Iff.mpr": ".mpr", "And.left": ".1", "And.right": ".2"}


class Argument(BaseModel, frozen=True):
    """An explicit argument."""

    text: str
    """Empty for a comparison of numbers that is still to be proved."""
    is_needed: bool
    """Lean cannot infer it."""


class Citation(BaseModel, frozen=True):
    """It stands for `fun introduced => ((name arguments).half later_arguments).symm`."""

    name: str
    spelling: str
    """The shortest way to write the name at that place."""
    introduced: list[str]
    arguments: list[Argument]
    half: Literal["Iff.mp", "Iff.mpr", "And.left", "And.right"] | None
    later_arguments: list[Argument]
    is_reversed: bool
    is_loose: bool
    """Only one side of the equation or `↔` is known to fit."""

    @property
    def has_side_condition(self) -> bool:
        return not all(each.text for each in [*self.arguments, *self.later_arguments])

    def terms(self, tactic: str = "") -> list[str]:
        """The clearest first, and the one with holes last. `tactic` proves what is open."""
        if self.is_loose:
            simplified = f"by simpa using {self._term(tactic)}"
            return [self._term(tactic), *([] if self.introduced else [simplified])]
        return [
            self._term(tactic, is_reduced=not self.is_reversed),
            self._term(tactic),
            self._term(tactic, has_holes=True),
        ]

    def _term(self, tactic: str, *, is_reduced: bool = False, has_holes: bool = False) -> str:
        """If it is reduced, `fun h => f h` is written `f`."""
        first, later = (
            ["_" if has_holes and not a.is_needed else a.text or f"(by {tactic})" for a in own]
            for own in (self.arguments, self.later_arguments)
        )
        names, last = list(self.introduced), later if self.half else first
        while is_reduced and names and last[-1:] == names[-1:]:
            del names[-1], last[-1]
        term = _applied(self.spelling, first)
        if self.half:
            term = _applied(_with_field(term, FIELDS[self.half]), later)
        term = _with_field(term, ".symm") if self.is_reversed else term
        used = {token.text.partition(".")[0] for token in code_tokens(term)}
        binders = " ".join(name if name in used else "_" for name in names)
        return f"fun {binders} => {term}" if names else term


def _applied(function: str, arguments: Sequence[str]) -> str:
    kept = len(arguments)
    while kept and arguments[kept - 1] == "_":
        kept -= 1
    holes = [".."] if len(arguments) - kept > 1 else arguments[kept:]
    return " ".join([function, *arguments[:kept], *holes])


def _with_field(term: str, field: str) -> str:
    return f"({term}){field}" if " " in term else term + field
