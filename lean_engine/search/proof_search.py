"""Sweeps one command to a fixed point. Only what Lean elaborates as a whole is kept."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Collection

from pydantic import BaseModel

from lean_engine.search.session import Elaborated, Session
from lean_engine.search.sweep import Edit, Notes, Sweep, coarse
from lean_engine.source import measure

MOST_SWEEPS = 8
# What a saved line may cost, in multiples of what an average line of the module costs.
PRICE_FACTORS = (8, 1)
LOWEST_PRICES = (128, 8)


class Version(BaseModel):
    """A shorter text for a command."""

    text: str
    lines_saved: int
    extra_heartbeats: int
    lines_by_move: dict[str, int] = {}


def is_faithful(original: Elaborated, new: Elaborated, suspect: Collection[str]) -> bool:
    """`suspect` names the constants that rest on a sorry or a forbidden axiom."""
    return (
        not new.errors
        and new.meaning == original.meaning
        and len(new.warnings) <= len(original.warnings)
        and _headlines(new.warnings) <= _headlines(original.warnings)
        and not any(name in suspect for name in new.uses - original.uses)
    )


def _headlines(messages: list[str]) -> Counter[str]:
    return Counter(message.partition("\n")[0] for message in messages)


class ProofSearch:
    def __init__(
        self, session: Session, original: Elaborated, suspect: Collection[str], notes: Notes
    ) -> None:
        self._session, self._original, self._suspect, self._notes = (
            session,
            original,
            suspect,
            notes,
        )
        self._elaborated: dict[str, Elaborated] = {}

    def versions(self, heartbeats_per_line: float) -> list[Version]:
        """The shortest text, and a faster one too if the shortest is dear."""
        found: list[Version] = []
        for factor, lowest in zip(PRICE_FACTORS, LOWEST_PRICES, strict=True):
            price = max(lowest, 1 << int(factor * heartbeats_per_line).bit_length())
            if found and found[-1].extra_heartbeats <= price * found[-1].lines_saved:
                break
            if not (version := self._fixed_point(price)):
                break
            found.append(version)
        return found

    def _fixed_point(self, price: int) -> Version | None:
        current = self._original
        lines_by_move: Counter[str] = Counter()
        for _ in range(MOST_SWEEPS):
            edits = Sweep(self._session, current, price, self._notes).run()
            if not edits:
                break
            good = len(edits)
            if not self._holds(edits[-1]):
                good = bisect_left(edits[:-1], True, key=lambda edit: not self._holds(edit))
                self._notes.banned.add(edits[good].identity)
            for edit in edits[:good]:
                lines_by_move[edit.move] += edit.lines_saved
            current = self._elaborated[edits[good - 1].text] if good else current
        before, after = measure(self._original.text), measure(current.text)
        if not after.is_below(before):
            return None
        return Version(
            text=current.text,
            lines_saved=before.normalized_loc - after.normalized_loc,
            extra_heartbeats=current.heartbeats - self._original.heartbeats,
            lines_by_move=lines_by_move,
        )

    def _holds(self, edit: Edit) -> bool:
        if edit.text not in self._elaborated:
            cap = coarse(4 * self._original.heartbeats + 4000)
            self._elaborated[edit.text] = self._session.elaborate(edit.text, cap=cap)
            self._notes.heartbeats_by_move["confirm"] += self._elaborated[edit.text].heartbeats
        return is_faithful(self._original, self._elaborated[edit.text], self._suspect)
