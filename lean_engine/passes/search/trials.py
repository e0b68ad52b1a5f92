"""Decides whether Lean accepts an edit at its saved goals, and whether it is worth its cost."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace

from lean_engine.passes.search.closers import Closer
from lean_engine.passes.search.lessons import Lessons
from lean_engine.passes.search.tail import Tail
from lean_engine.probe.session import Elaborated, Session, Trial, headlines
from lean_engine.snapshot.trust import matches
from lean_engine.syntax.outline import Step
from lean_engine.syntax.tree import Node, bind_names

# Budgets are in units of what an average line of the module costs.
SMALLEST_UNIT = 32
UNITS_FOR = {"rfl": 1, "rw": 4, "simp": 4, "simpa": 4, "omega": 16, "simp_all": 12}
UNITS_FOR_AUTOMATION = 8
MOST_UNITS = 16
UNITS_PER_SAVED_LINE = 4


def rounded_up(heartbeats: float) -> int:
    """Budgets move in doublings, so that noise in a count changes no decision."""
    return max(SMALLEST_UNIT, 1 << int(heartbeats).bit_length())


@dataclass
class Notes:
    """What the search of one module learns."""

    unit: int
    forbidden: Collection[str] = ()
    banned: set[tuple[str, str]] = field(default_factory=set)
    needed: set[tuple[str, str]] = field(default_factory=set)
    extra_heartbeats: int = 0
    """What the proofs so far cost more than before, without heavy automation."""
    suits_grind: dict[str, bool] = field(default_factory=dict)
    lessons: Lessons = field(default_factory=Lessons)
    heartbeats_by_move: Counter[str] = field(default_factory=Counter)

    def forbids(self, old: str, new: str) -> bool:
        return any(matches(word, self.forbidden) for word in {*new.split()} - {*old.split()})


@dataclass(frozen=True)
class Site:
    """A step, and the text from there to the end of its block."""

    step: Step
    tail: Tail
    end: int
    """Where the block ended before the sweep."""
    rest: Sequence[Node] = ()
    """The steps of a long block that the tail leaves out."""

    def indented(self, tactics: str) -> str:
        """Lean reads a block by the column of its first line."""
        return " " * self.tail.column + tactics


@dataclass(frozen=True)
class Trials:
    """Runs tactics on the goals that were saved from one elaboration of a command."""

    session: Session
    command: Elaborated
    notes: Notes
    admits: Callable[[list[str]], bool]
    """Whether the proof may rest on these axioms."""

    def parse(self, site: Site, tactics: str) -> Node | None:
        return self.session.parse_tactics(self.command, site.step, site.indented(tactics))

    def resolve(self, site: Site, tactics: str) -> Node:
        """The tree of tactics that have run, with the binders found in that trial."""
        block = self.parse(site, tactics)
        assert block
        trial = self.session.attempt(self.command, site.step, block.source, self.notes.unit)
        bind_names(block, trial.bindings, self.session.resolve(self.command).locals_at(site.step))
        return block

    def run(self, move: str, site: Site, tactics: str, cap: int) -> Trial:
        """Tactics that draw a warning or rest on too much count as failed."""
        spent = self.session.heartbeats_spent
        trial = self.session.attempt(self.command, site.step, site.indented(tactics), cap)
        self.notes.heartbeats_by_move[move] += self.session.heartbeats_spent - spent
        is_clean = set(headlines(trial.warnings)) <= set(headlines(self.command.warnings))
        is_allowed = is_clean and self.admits(trial.axioms)
        return trial if is_allowed else replace(trial, ran=False, closes=False)

    def cost(self, move: str, site: Site, tactics: str, cap: int | None = None) -> int | None:
        """What the tactics cost, if they close the goals."""
        usual = rounded_up(2 * self.command.heartbeats + UNITS_FOR_AUTOMATION * self.notes.unit)
        trial = self.run(move, site, tactics, cap or usual)
        return trial.heartbeats if trial.closes else None

    def suits_grind(self, site: Site, lemma: str) -> bool:
        """One lemma in which `grind` finds no pattern would fail the whole call.

        One that it knows already would draw a warning.
        """
        if lemma not in self.notes.suits_grind:
            tactic, cap = f"grind -verbose [{lemma}]", 2 * MOST_UNITS * self.notes.unit
            trial = self.session.attempt(self.command, site.step, tactic, cap, on_true=True)
            self.notes.suits_grind[lemma] = trial.ran and not trial.warnings
            self.notes.heartbeats_by_move["grind"] += trial.heartbeats
        return self.notes.suits_grind[lemma]

    def closing_cap(self, closer: Closer, saved: int) -> int:
        """Most attempts fail, and a failure may use up its cap. The cap grows with the prize."""
        units = UNITS_FOR.get(closer.name) or min(MOST_UNITS, UNITS_FOR_AUTOMATION + saved)
        return units * self.notes.unit

    def pruned(self, site: Site, closer: Closer, cost: int) -> tuple[Closer, int]:
        """Without the arguments that it does not need."""
        if closer.name == "rw":
            return closer, cost
        cap = rounded_up(cost)
        # These also close a goal of any kind that is a hypothesis, which would puzzle a reader.
        if (
            closer.name in ("omega", "linarith", "assumption")
            and self.cost("prune", site, "assumption", cap) is not None
        ):
            plain = [Closer(f"exact {name}") for name in reversed(site.step.locals)]
            for exact in [*plain, Closer("assumption")]:
                if (cheaper := self.cost("prune", site, exact.text, cap)) is not None:
                    return exact, cheaper
        everything = [closer.arguments] * (len(closer.arguments) > 2)
        for dropped in everything + [(argument,) for argument in closer.arguments]:
            fewer = closer.without(dropped)
            cheaper = None if fewer == closer else self.cost("prune", site, fewer.trial_text, cap)
            if cheaper is not None:
                closer, cost = fewer, cheaper
        return closer, cost

    def is_bargain(self, site: Site, cost: int, saved: int) -> bool:
        allowance = UNITS_PER_SAVED_LINE * self.notes.unit * saved
        return cost <= allowance or cost <= allowance + (
            self.cost("measure", site, site.tail.text) or 0
        )
