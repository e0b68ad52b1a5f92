"""Checks a move by running no more of a block than it has to.

If the changed steps leave the goals that the old ones did, the steps after them still work.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from lean_engine.passes.search.trials import UNITS_FOR_AUTOMATION, Site, Trials, rounded_up
from lean_engine.syntax import kinds
from lean_engine.syntax.tree import Node, identifiers

LONG_TEXT_LINES = 40
LONG_RUNS_PER_SWEEP = 3
"""What all trials of long texts may cost together, in elaborations of their command."""
WORD = re.compile(r"[\w']+|‹|\*(?=[],\n])")
# These may use a hypothesis without naming it.
SEARCH_THE_CONTEXT = {
    *("assumption", "contradiction", "trivial", "rwa", "simpa", "simp_all", "subst_vars", "subst"),
    *("omega", "grind", "lia", "linarith", "nlinarith", "positivity", "gcongr", "tauto", "aesop"),
    *("solve_by_elim", "assumption_mod_cast", "bv_omega", "bv_decide", "‹", "*"),
}


@dataclass(frozen=True)
class Checked:
    """Lean ran `tactics` in the place of the text up to `end`."""

    tactics: str
    end: int


def _text_of(steps: Sequence[Node]) -> str:
    return steps[0].source[steps[0].start : steps[-1].end] if steps else "skip"


def lasting_binders(steps: Sequence[Node]) -> dict[str, Node]:
    """By name, those that later steps can use."""

    def lasts(name: Node, step: Node) -> bool:
        around = (node for node in name.ancestors() if node.start > step.start)
        inner = (kinds.BLOCK, kinds.FUN, kinds.FORALL, kinds.TYPE, kinds.EXPLICIT_BINDER)
        return not any(node.kind in inner for node in around)

    return {
        name.local.name: name
        for step in steps
        for name in identifiers(step)
        if name.local and name.is_binder and lasts(name, step)
    }


class Rejoining:
    """For moves that keep most of a block, and so should cost about what it did."""

    def __init__(self, trials: Trials) -> None:
        self._trials = trials
        self._left_for_long_texts = LONG_RUNS_PER_SWEEP * trials.command.heartbeats

    def check(self, move: str, site: Site, new: Node, *, is_likely: bool) -> Checked | None:
        """`new` is a block for the site's tail. One that `is_likely` may cost what it takes."""
        for old_steps, new_steps, lost in self._stretches(site, new.parts):
            tactics = _text_of(new_steps)
            left = self._left_by(move, site, tactics, is_likely)
            if left is None:
                return None
            old = _text_of(old_steps) + f"\n{' ' * site.tail.column}clear {lost}" * bool(lost)
            if left == self._left_by(move, site, old, is_likely=True):
                return Checked(tactics, old_steps[-1].end)
        end = (site.rest or site.tail.steps)[-1].end
        whole = _text_of(new.parts) + site.tail.source[site.tail.end : end]
        closes = self._left_by(move, site, whole, is_likely) == ""
        return Checked(whole, end) if closes else None

    def _stretches(
        self, site: Site, new: Sequence[Node]
    ) -> Iterator[tuple[Sequence[Node], Sequence[Node], str]]:
        """Old and new steps that may leave equal goals, once some hypotheses are cleared."""
        old, same = site.tail.steps, 0
        while same < min(len(old) - 1, len(new)) and old[-same - 1].text == new[-same - 1].text:
            same += 1
        for kept in dict.fromkeys([same, 0] if site.rest else [same]):
            changed, after = old[: len(old) - kept], [*old[len(old) - kept :], *site.rest]
            # The old steps have to run too, so the rest may be cheaper than they are.
            if not after or len(_text_of(after)) <= len(_text_of(changed)):
                continue
            steps = new[: len(new) - kept]
            named = {name.text or "this" for name in identifiers(*steps)}
            lost = lasting_binders(changed).keys() - named
            if lost and not _may_lose(lost, _text_of(after)):
                continue
            # A deleted step nearly always changed the goals, so only a long rest is worth sparing.
            if steps or site.rest:
                yield changed, steps, " ".join(sorted(lost))

    def _left_by(self, move: str, site: Site, tactics: str, is_likely: bool) -> str | None:
        """A key for the goals that are left, which is empty if there are none."""
        trials = self._trials
        is_rationed = not is_likely and tactics.count("\n") > LONG_TEXT_LINES
        if is_rationed and self._left_for_long_texts <= 0:
            return None
        share = trials.command.heartbeats * min(1, len(tactics) / len(trials.command.text))
        share = max(
            share, trials.command.heartbeats * len(site.tail.text) / len(trials.command.text)
        )
        cap = rounded_up(2 * share + UNITS_FOR_AUTOMATION * trials.notes.unit)
        trial = trials.run(move, site, tactics, cap)
        if is_rationed:
            self._left_for_long_texts -= max(trial.heartbeats, int(share) // 2)
        return None if not trial.ran else "" if trial.closes else trial.left


def _may_lose(names: set[str], rest: str) -> bool:
    """Only in a long block. In a short one it is cheaper to try than to be wrong."""
    if rest.count("\n") <= LONG_TEXT_LINES // 2:
        return False
    words = set(WORD.findall(rest))
    return words.isdisjoint(names) and words.isdisjoint(SEARCH_THE_CONTEXT)
