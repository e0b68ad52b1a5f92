"""Sweeps one command to a fixed point. Only what Lean elaborates as a whole is kept."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Collection

from pydantic import BaseModel

from lean_engine.passes.search import style
from lean_engine.passes.search.bounds import Bounds
from lean_engine.passes.search.finishing import Finisher
from lean_engine.passes.search.sweep import Edit, Kind, Sweep
from lean_engine.passes.search.trials import Notes, Trials, rounded_up
from lean_engine.probe.session import Elaborated, Session
from lean_engine.syntax.layout import without_items
from lean_engine.syntax.source import measure

MOST_SWEEPS = 6
TOLERATED_SLOWDOWN = 0.25


class Version(BaseModel):
    """A shorter text for a command."""

    text: str
    lines_saved: int
    extra_heartbeats: int
    lines_by_move: dict[str, int] = {}


class ProofSearch:
    """Finds shorter versions of one command."""

    def __init__(
        self,
        session: Session,
        original: Elaborated,
        untrusted: Collection[str],
        bounds: Bounds,
        notes: Notes,
    ) -> None:
        self._session, self._original, self._notes = session, original, notes
        self._untrusted, self._bounds = untrusted, bounds
        self._old_axioms = frozenset().union(*original.axioms.values())
        self._elaborated: dict[str, Elaborated] = {}
        self._current = original
        self._lines_by_move: Counter[str] = Counter()

    def versions(self, *, is_theorem: bool) -> list[Version]:
        """Up to three: with heavy automation, with light closers only, and with no closer.

        The last is made only if the light closers slow the proof down a good deal.
        """
        if not self._original.outline:
            return []
        size = measure(self._original.text)
        self._sweep_to_a_fixed_point("first")
        found = [self._version()]
        # Automation's large terms do not belong in a definition, which the kernel may unfold.
        if is_theorem and self._sweep_to_a_fixed_point("heavy"):
            found.insert(0, self._version())
        if found[-1].extra_heartbeats > self._original.heartbeats * TOLERATED_SLOWDOWN:
            self._current, self._lines_by_move = self._original, Counter()
            self._sweep_to_a_fixed_point("again")
            found.append(self._version())
        return [v for v in found if measure(v.text).is_below(size)]

    def followed_up(self) -> Elaborated:
        """The command after only those cheap moves that another edit may have made possible."""
        if self._original.outline:
            self._sweep_to_a_fixed_point("again")
        return self._current

    def _version(self) -> Version:
        text, lines_by_move = self._finished(), dict(self._lines_by_move)
        if saved := measure(self._current.text).normalized_loc - measure(text).normalized_loc:
            lines_by_move["finish"] = saved
        return Version(
            text=text,
            lines_saved=sum(lines_by_move.values()),
            extra_heartbeats=self._current.heartbeats - self._original.heartbeats,
            lines_by_move=lines_by_move,
        )

    def _finished(self) -> str:
        """A proof is not touched for its layout alone, nor before an assertion."""
        old, text = self._original.text, self._current.text
        if self._bounds.assertions or not style.differs_beyond_layout(old, text):
            return text
        finisher = Finisher(self._session, old, self._bounds.columns)
        return finisher.finished(text, lambda new: self._holds(Edit("finish", ("", ""), new, 0)))

    def _sweep_to_a_fixed_point(self, kind: Kind) -> bool:
        if not self._sweep(kind):
            return False
        for _ in range(MOST_SWEEPS):
            if not self._sweep("again"):
                break
        return True

    def _sweep(self, kind: Kind) -> bool:
        """Whether it changed anything. An edit that fails in the whole command is banned."""
        start = self._current
        for _ in range(MOST_SWEEPS):
            trials = Trials(self._session, self._current, self._notes, self._admits)
            first_free = self._bounds.first_free(self._current)
            edits = Sweep(trials, kind, first_free, self._bounds.columns).run()
            edits += self._tidied(edits[-1]) if edits else []
            good = len(edits)
            if edits and not self._holds(edits[-1]):
                good = bisect_left(edits[:-1], True, key=lambda edit: not self._holds(edit))
                self._notes.banned.add(edits[good].identity)
            for edit in edits[:good]:
                self._lines_by_move[edit.move] += edit.lines_saved
            self._current = self._elaborated[edits[good - 1].text] if good else self._current
            if good == len(edits):
                break
        return self._current is not start

    def _tidied(self, edit: Edit) -> list[Edit]:
        """The edit after this one that drops unused `simp` arguments, old or new."""
        unused = self._elaborate(edit).unused_arguments
        tree = self._session.parse_command(edit.text) if unused else None
        if not tree:
            return []
        text = without_items(tree, unused)
        saved = measure(edit.text).normalized_loc - measure(text).normalized_loc
        tidied = Edit("drop_simp_arguments", ("", ""), text, saved)
        return [tidied] if text != edit.text and self._holds(tidied) else []

    def _admits(self, axioms: list[str]) -> bool:
        return self._bounds.axioms.admits(axioms, self._old_axioms)

    def _holds(self, edit: Edit) -> bool:
        return self._bounds.hold(self._elaborate(edit), self._original, self._untrusted)

    def _elaborate(self, edit: Edit) -> Elaborated:
        if edit.text not in self._elaborated:
            cap = rounded_up(4 * self._original.heartbeats + 4000)
            self._elaborated[edit.text] = self._session.elaborate(edit.text, cap=cap)
            self._notes.heartbeats_by_move["confirm"] += self._elaborated[edit.text].heartbeats
        return self._elaborated[edit.text]
