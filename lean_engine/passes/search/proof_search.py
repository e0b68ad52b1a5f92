"""Sweeps one command to a fixed point. Only what Lean elaborates as a whole is kept."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Collection

from pydantic import BaseModel

from lean_engine.passes.search import style
from lean_engine.passes.search.bounds import Bounds
from lean_engine.passes.search.dead_steps import delete_in_chunks
from lean_engine.passes.search.finishing import Finisher
from lean_engine.passes.search.sweep import Edit, Kind, Sweep
from lean_engine.passes.search.term_proofs import Change, as_tactics, term_edits
from lean_engine.passes.search.trials import Notes, Trials, rounded_up
from lean_engine.probe.session import Elaborated, Session
from lean_engine.syntax.layout import without_items
from lean_engine.syntax.source import measure

MOST_SWEEPS = 6
TOLERATED_SLOWDOWN = 0.25
TOLERATED_UNITS = 2
UNITS_FOR_A_LINE = 128
"""The most that checking the result of a further sweep may cost, for each line that it saves."""
RUNS_FOR_DEAD_STEPS = 6
"""What deleting them in chunks may cost, in elaborations of the command."""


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
        self._finisher = Finisher(session, original.text, bounds.columns)
        self._finished_texts: set[str] = set()
        self._current, self._searched = original, ""
        self._refused: set[Change] = set()
        self._lines_by_move: Counter[str] = Counter()

    def versions(self, *, is_theorem: bool) -> list[Version]:
        """Up to three: with heavy automation, with light closers only, and with no closer.

        The last is made only if the light closers slow the proof down a good deal.
        """
        if not self._original.outline:
            return []
        size = measure(self._original.text)
        self._shorten(is_theorem=is_theorem)
        found = [self._version()]
        # Automation's large terms do not belong in a definition, which the kernel may unfold.
        if is_theorem and self._sweep_to_a_fixed_point("heavy"):
            found.insert(0, self._version())
        tolerated = self._original.heartbeats * TOLERATED_SLOWDOWN
        # A small slowdown needs no way out, as long as other proofs' savings pay for it.
        self._notes.extra_heartbeats += found[-1].extra_heartbeats
        if self._notes.extra_heartbeats <= 0:
            tolerated = max(tolerated, TOLERATED_UNITS * self._notes.unit)
        if found[-1].extra_heartbeats > tolerated:
            self._current, self._lines_by_move = self._original, Counter()
            self._sweep_to_a_fixed_point("again")
            found.append(self._version())
        return [v for v in found if measure(v.text).is_below(size)]

    def followed_up(self, searched: str) -> Elaborated:
        """After only those cheap moves that an edit of the text `searched` has made possible."""
        self._searched = searched
        if self._original.outline:
            self._sweep_to_a_fixed_point("again")
        return self._current

    def _shorten(self, *, is_theorem: bool) -> None:
        """With every cheap edit. Those that spare the sweep the most work come first."""
        self._delete_dead_steps()
        if is_theorem:
            self._edit_terms()
        start, lines_by_move = self._current, self._lines_by_move.copy()
        text = as_tactics(self._session.resolve(start).tree) if is_theorem else None
        is_opened = text is not None and self._try("term_to_tactics", text)
        if self._sweep_to_a_fixed_point("first") and is_theorem:
            self._edit_terms()
        if is_opened and not measure(self._current.text).is_below(measure(start.text)):
            self._current, self._lines_by_move = start, lines_by_move

    def _try(self, move: str, text: str) -> bool:
        """Adopts an edit that only the whole command can check, if it holds."""
        saved = measure(self._current.text).normalized_loc - measure(text).normalized_loc
        is_forbidden = self._notes.forbids(self._current.text, text)
        if is_forbidden or not self._holds(Edit(move, ("", move), text, saved)):
            return False
        self._current = self._elaborated[text]
        self._lines_by_move[move] += saved
        return True

    def _delete_dead_steps(self) -> None:
        session = self._session
        limit = session.heartbeats_spent + RUNS_FOR_DEAD_STEPS * self._original.heartbeats

        def adopts(text: str) -> bool:
            return session.heartbeats_spent < limit and self._try("delete_step", text)

        while outline := self._current.outline:
            tree, first_free = session.resolve(self._current).tree, self._first_free()
            if not delete_in_chunks(tree, outline.blocks, first_free, adopts):
                break

    def _first_free(self) -> int:
        return self._bounds.first_free(self._current)

    def _edit_terms(self) -> None:
        """The arms and terms that are outside all tactic blocks, as in a proof by equations."""
        for _ in range(MOST_SWEEPS):
            assert self._current.outline
            tree = self._session.resolve(self._current).tree
            edits = term_edits(
                tree, self._current.outline, self._session.parse_command, self._bounds.columns
            )
            for move, change, text in (edit for edit in edits if edit[1] not in self._refused):
                if self._try(move, text):
                    break
                self._refused.add(change)
            else:
                return

    def _version(self) -> Version:
        text, lines_by_move = self._finished(), dict(self._lines_by_move)
        if saved := measure(self._current.text).normalized_loc - measure(text).normalized_loc:
            lines_by_move["finish"] = self._lines_by_move["finish"] + saved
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
        if text in self._finished_texts:
            return text
        return self._finisher.finished(text, lambda new: self._holds(Edit("", ("", ""), new, 0)))

    def _finished_early(self, edit: Edit) -> list[Edit]:
        """The finishing of an edit, so that one elaboration checks both."""
        identity = (self._original.text, "finish")
        # A refactoring is not credited with lines that only layout saves.
        if self._bounds.assertions or self._searched or identity in self._notes.banned:
            return []
        text = self._finisher.finished(edit.text, lambda _: True)
        self._finished_texts.add(text)
        saved = measure(edit.text).normalized_loc - measure(text).normalized_loc
        return [Edit("finish", identity, text, saved)] if text != edit.text else []

    def _sweep_to_a_fixed_point(self, kind: Kind) -> bool:
        if not self._sweep(kind):
            return False
        # Where termination is hard to prove, checking a proof can cost more than all its trials.
        fewest_lines = rounded_up(self._original.heartbeats) // (
            UNITS_FOR_A_LINE * self._notes.unit
        )
        for _ in range(MOST_SWEEPS):
            if not self._sweep("again", max(1, fewest_lines)):
                break
        return True

    def _sweep(self, kind: Kind, fewest_lines: int = 1) -> bool:
        """Whether it changed anything. An edit that fails in the whole command is banned."""
        start = self._current
        for _ in range(MOST_SWEEPS):
            trials = Trials(self._session, self._current, self._notes, self._admits)
            columns = self._bounds.columns
            edits = Sweep(trials, kind, self._first_free(), columns, self._searched).run()
            if not edits:
                break
            if style.differs_beyond_layout(self._original.text, edits[-1].text):
                edits += self._finished_early(edits[-1])
            # Edits that save only tokens are worth checking only along with one that saves a line.
            if sum(edit.lines_saved for edit in edits) < fewest_lines:
                break
            edits += self._tidied(edits[-1])
            good = len(edits)
            if not self._holds(edits[-1]):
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
