"""What the search must respect in one command."""

from collections.abc import Collection
from dataclasses import dataclass

from lean_engine.passes.search.axiom_limits import AxiomLimit
from lean_engine.probe.session import Elaborated
from lean_engine.syntax.layout import MAX_COLUMNS
from lean_engine.syntax.source import code_tokens


@dataclass(frozen=True)
class Bounds:
    """The axioms that a new proof may rest on, and the part of the old that stays as it is."""

    axioms: AxiomLimit
    constants_to_avoid: frozenset[str] = frozenset()
    """Constants that it must not start to use, as their own axioms may change."""
    assertions: frozenset[str] = frozenset()
    """The words in it that start an assertion."""
    columns: int = MAX_COLUMNS
    """How long a new line may be."""

    def first_free(self, command: Elaborated) -> int:
        """Where edits may start. An assertion tests the state that all steps before it made."""
        tokens = code_tokens(command.text) if self.assertions else []
        last = max((token.start for token in tokens if token.text in self.assertions), default=None)
        if last is None:
            return 0
        blocks = command.outline.blocks if command.outline else []
        steps = (inner for b in blocks for step in b.steps for inner in step.with_inner_steps())
        return min((s.end for s in steps if s.start <= last < s.end), default=len(command.text))

    def hold(self, new: Elaborated, original: Elaborated, untrusted: Collection[str]) -> bool:
        return (
            new.is_faithful_to(original, untrusted)
            and self.axioms.holds(new.axioms, original.axioms)
            and self.constants_to_avoid.isdisjoint(new.uses - original.uses)
            and new.text.startswith(original.text[: self.first_free(original)])
        )
