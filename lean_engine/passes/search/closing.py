"""Looks for the longest tail of a block that one tactic can replace."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from lean_engine.passes.search.closers import (
    LONGEST_FOR_ANY,
    Arguments,
    Closer,
    heavy_closers,
    light_closers,
)
from lean_engine.passes.search.spelling import Spelling
from lean_engine.passes.search.trials import Site, Trials, rounded_up
from lean_engine.syntax.source import measure
from lean_engine.syntax.tactics import is_branch

# The longer a tail, the less likely a closer. Give up on a block after this many misses in a row.
PATIENCE = 2
FEWEST_LINES_FOR_HEAVY = 2


@dataclass(frozen=True)
class Closed:
    """A closer that Lean accepts in the place of a site's tail."""

    site: Site
    closer: Closer
    heartbeats: int


@dataclass(frozen=True)
class Closing:
    """The search for closers in one sweep."""

    trials: Trials
    is_heavy: bool
    is_acceptable: Callable[[Site, Closer], bool]
    """Whether the text would do, should Lean accept it."""

    def earliest(self, count: int, site_at: Callable[[int], Site | None]) -> Closed | None:
        """In a block of so many steps. The whole block comes first, as that spares all the rest."""
        best, misses, lessons = None, 0, self.trials.notes.lessons
        passed: list[tuple[Spelling, set[str]]] = []
        for index in [0, *reversed(range(max(1, count - LONGEST_FOR_ANY), count))]:
            site = site_at(index)
            # Each bullet of a list keeps its own proof.
            if not site or site.step.goals > 1 or is_branch(site.tail.steps[0]):
                continue
            if not self._is_prize(site, 1):
                continue
            tail, failed = Spelling.of(site.tail.steps), set[str]()
            found = self._repeated(site, tail, failed)
            if not found and misses < PATIENCE:
                found = next(self._winners(site, failed), None)
            if not found:
                passed.append((tail, failed))
                misses += index > 0
                continue
            lessons.learn(tail, found.closer, found.heartbeats, is_heavy=self.is_heavy)
            best, misses = found, 0
            passed = passed[:1] if index else []
            if index == 0:
                break
        for tail, failed in passed:
            lessons.pass_over(tail, failed, is_heavy=self.is_heavy)
        return best

    def _is_prize(self, site: Site, new_lines: int) -> bool:
        saved = measure(site.tail.text).normalized_loc - new_lines
        return saved >= (FEWEST_LINES_FOR_HEAVY if self.is_heavy else 1)

    def _repeated(self, site: Site, tail: Spelling, failed: set[str]) -> Closed | None:
        """What was worth its cost elsewhere may cost twice that, so that the two come out alike."""
        for lesson in self.trials.notes.lessons.for_tail(tail, is_heavy=self.is_heavy):
            closer, cap = lesson.closer, rounded_up(2 * lesson.heartbeats)
            if self.is_acceptable(site, closer):
                cost = self.trials.cost(closer.move, site, closer.trial_text, cap)
                if cost is not None:
                    return Closed(site, closer, cost)
            failed.add(closer.move)
        return None

    def _closers(self, site: Site) -> Iterator[Closer]:
        assert self.trials.command.outline
        tail, mentions = site.tail, self.trials.command.outline.mentions
        is_long = tail.length > LONGEST_FOR_ANY
        if is_long and self.is_heavy:
            return iter(())
        if is_long:
            # However long the detour, the goal may be a hypothesis, or what the last step proves.
            term = Arguments.of(replace(tail, steps=tail.steps[-1:]), []).final_term
            names = ["assumption", *([f"exact {term.text}"] if term else []), "omega"]
            return map(Closer, names)
        arguments = Arguments.of(tail, [m for m in mentions if m.start < site.end])
        if self.is_heavy:
            return heavy_closers(tail, arguments, lambda name: self.trials.suits_grind(site, name))
        return light_closers(tail, arguments)

    def _winners(self, site: Site, failed: set[str]) -> Iterator[Closed]:
        """Adds to `failed` each kind of closer that more heartbeats would not help."""
        trials, lines = self.trials, measure(site.tail.text).normalized_loc
        for closer in self._closers(site):
            saved = lines - measure(closer.without(closer.arguments).text).normalized_loc
            shortest = replace(closer, arguments=closer.arguments[: closer.name == "rw"])
            if not self._is_prize(site, lines - saved) or not self.is_acceptable(site, shortest):
                continue
            cap = trials.closing_cap(closer, saved)
            trial = trials.run(closer.move, site, closer.trial_text, cap)
            if not trial.closes:
                failed.update([closer.move] * (trial.heartbeats < cap))
                continue
            closer, cost = trials.pruned(site, closer, trial.heartbeats)
            if self.is_acceptable(site, closer) and trials.is_bargain(site, cost, saved):
                yield Closed(site, closer, cost)
