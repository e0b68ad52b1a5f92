"""The statement of a new lemma, written as a person would write it."""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import count, groupby

from lean_engine.probe.claim import Assumption, Claim

UNNAMED_UNIVERSE = re.compile(r"\bu_\d+\b")
SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")


@dataclass(frozen=True)
class Statement:
    """A claim, and the choices that turn it into text."""

    claim: Claim
    in_text: Collection[str]
    """The locals that the proof names."""
    written: Mapping[str, str]
    """The types that the source spells out, by the name of a local. That of the goal has none."""
    annotation: int = 0
    """Which of Lean's spellings the other types get."""
    uses_section: bool = True
    """Whether it leaves the binders of a `variable` command to that."""
    given: Collection[str] = ()
    """The locals that it need not bind, since it is stated inside a proof that has them."""
    dropped: Collection[str] = ()
    """Hypotheses that the proof can do without."""

    @property
    def assumptions(self) -> list[Assumption]:
        """With the variables that they and the goal need, and the instances about those."""
        locals_ = [each for each in self.claim.locals if each.name not in self.dropped]
        needed = {*self.claim.mentions, *self.in_text}
        needed |= {each.name for each in locals_ if each.role != "data"}
        for each in reversed(locals_):
            needed |= {*each.mentions} if each.name in needed else set()
        return [each for each in locals_ if each.name in needed and each.name not in self.given]

    @property
    def hypotheses(self) -> list[Assumption]:
        return [each for each in self.assumptions if each.role == "hypothesis"]

    @property
    def arguments(self) -> list[Assumption]:
        """The explicit ones."""
        return [each for each in self.assumptions if self._is_explicit(each)]

    @property
    def conclusion(self) -> str:
        return self.written.get("") or _portable(self.claim.spellings[self.annotation])

    def variants(self) -> Iterator[Statement]:
        """The most readable first."""
        has_section = any(each.is_in_section for each in self.claim.locals)
        for annotation in range(len(self.claim.spellings)):
            for uses_section in [True, False][: 1 + has_section]:
                yield replace(self, annotation=annotation, uses_section=uses_section)
        yield replace(self, written={})

    def text(self) -> str:
        """From the blank after the name up to the `:=`, on one line."""
        bound = [each for each in self.assumptions if not self._is_left_to_section(each)]
        names, binders = self._names(), []
        for (brackets, type_, _), group in groupby(bound, key=self._form):
            listed = " ".join(names[each.name] for each in group)
            binders.append(f"{brackets[0]}{listed and f'{listed} : '}{type_}{brackets[1]}")
        return " ".join(["", *binders, ":", self.conclusion])

    def _is_left_to_section(self, assumption: Assumption) -> bool:
        return self.uses_section and assumption.is_in_section

    def _is_explicit(self, assumption: Assumption) -> bool:
        if assumption.role == "instance":
            return False
        if self._is_left_to_section(assumption):
            return assumption.is_explicit
        return not any(assumption.name in other.mentions for other in self._deciding(assumption))

    def _deciding(self, assumption: Assumption) -> list[Assumption]:
        """The arguments from whose types Lean could infer it."""
        others = self.assumptions if assumption.role == "data" else []
        return [other for other in others if other.role != "instance"]

    def _form(self, assumption: Assumption) -> tuple[str, str, str]:
        """Neighbours of one form share their brackets."""
        type_ = self.written.get(assumption.name) or assumption.spellings[self.annotation]
        if assumption.role == "instance":
            return "[]", _portable(type_), assumption.name
        return "()" if self._is_explicit(assumption) else "{}", _portable(type_), ""

    def _names(self) -> dict[str, str]:
        """What the proof could not name gets a usual name, or for an instance none."""
        names = {each.name: each.name for each in self.assumptions}
        taken = {*self.in_text, *(each.name for each in self.claim.locals)}
        spare = (f"h{n or ''}".translate(SUBSCRIPTS) for n in count())
        mentioned = {*self.claim.mentions, *(n for each in self.assumptions for n in each.mentions)}
        for each in self.assumptions:
            if each.role == "instance" and each.name not in self.in_text:
                names[each.name] = ""
            elif each.role == "hypothesis" and not each.is_named and each.name not in mentioned:
                names[each.name] = next(name for name in spare if name not in taken)
        return names


def _portable(type_: str) -> str:
    """Lean made up the universe in `Type u_1`, and no other declaration knows it."""
    return UNNAMED_UNIVERSE.sub("_", type_)
