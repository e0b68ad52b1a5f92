"""One pass over a proof, from its last step to its first.

An edit cannot change the goals before it. Going backwards, the goals saved from one elaboration
therefore stay exact for every trial, however many edits are made on the way.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from lean_engine.search import style
from lean_engine.search.closers import Closer, closers_for
from lean_engine.search.moves import MOVES, Tail
from lean_engine.search.outline import Block, Step
from lean_engine.search.session import Elaborated, Session
from lean_engine.search.syntax import BULLET, wrapped
from lean_engine.source import line_start, measure

CLOSER_PATIENCE = 2
SMALLEST_CAP = 128


@dataclass(frozen=True)
class Edit:
    move: str
    identity: tuple[str, str]
    text: str
    """The whole command after this edit and all before it."""
    lines_saved: int


@dataclass
class Notes:
    """What the sweeps of one module learn."""

    banned: set[tuple[str, str]] = field(default_factory=set)
    suits_grind: dict[str, bool] = field(default_factory=dict)
    heartbeats_by_move: Counter[str] = field(default_factory=Counter)


@dataclass(frozen=True)
class Site:
    """A step, and the text from there to the end of its block."""

    step: Step
    tail: Tail
    previous: str
    """The step before it; empty at the start of a block."""


def coarse(heartbeats: float) -> int:
    """Budgets move in doublings, so that noise in a count changes no decision."""
    return max(SMALLEST_CAP, 1 << int(heartbeats).bit_length())


class Sweep:
    def __init__(self, session: Session, command: Elaborated, price: int, notes: Notes) -> None:
        """`price` is the number of heartbeats that one saved line may cost."""
        assert command.outline
        self._session, self._command, self._price, self._notes = session, command, price, notes
        self._outline = command.outline
        self._text = command.text
        self._heartbeats_per_letter = command.heartbeats / len(command.text)
        self._edits: list[Edit] = []

    def run(self) -> list[Edit]:
        for block in reversed(self._outline.blocks):
            self._shorten(block)
        return self._edits

    def _shorten(self, block: Block) -> None:
        # Edits inside the block move its end, but not what follows it.
        trailing = len(self._text) - block.end
        edits_before = len(self._edits)
        kept = self._close_early(block, trailing)
        for index in reversed(range(kept)):
            step = block.steps[index]
            if self._make_move(block, index, trailing, only_deletion=True):
                continue
            for inner in reversed(step.blocks):
                self._shorten(inner)
            self._make_move(block, index, trailing, only_deletion=False)
        was_edited = len(self._edits) > edits_before
        tight = style.tightened(self._text, block.start, len(self._text) - trailing)
        if was_edited or measure(tight).is_below(measure(self._text)):
            self._record("tighten", (block.steps[0].key, "tighten"), tight)

    def _site(self, block: Block, index: int, trailing: int) -> Site | None:
        step, column = block.steps[index], self._column(block.start)
        if not (step.proves and step.goals and block.steps[-1].closes):
            return None
        if index and self._text[line_start(self._text, step.start) : step.start].strip():
            return None
        previous = block.steps[index - 1]
        tail = Tail(self._text[step.start : len(self._text) - trailing], column)
        return Site(step, tail, self._text[previous.start : previous.end] if index else "")

    def _column(self, offset: int) -> int:
        return offset - line_start(self._text, offset)

    def _close_early(self, block: Block, trailing: int) -> int:
        """Replaces as long a tail as it can by one tactic. Returns how many steps are left."""
        best: tuple[int, Site, Closer] | None = None
        failures = 0
        for index in [0, *reversed(range(1, len(block.steps)))]:
            site = self._site(block, index, trailing)
            is_open = site and site.step.goals == 1 and not BULLET.match(site.tail.text)
            if not site or not is_open or measure(site.tail.text).normalized_loc < 2:
                continue
            closer = next(
                (c for c in self._closers(block, index, site) if self._wins(site, c)), None
            )
            if closer:
                best, failures = (index, site, closer), 0
            failures += not closer and index > 0
            if failures >= CLOSER_PATIENCE or (closer and index == 0):
                break
        if best is None:
            return len(block.steps)
        index, site, closer = best
        closer = self._pruned(site, closer)
        applied = self._apply(_name_of(closer), site, wrapped(closer.text, site.tail.column))
        return index if applied else len(block.steps)

    def _closers(self, block: Block, index: int, site: Site) -> Iterator[Closer]:
        later = [inner for step in block.steps[index:] for inner in step.with_inner_steps()]
        unavailable = {name for step in later for name in step.locals} - set(site.step.locals)
        mentions = [m for m in self._outline.mentions if site.step.start <= m.start < block.end]
        closers = closers_for(
            site.tail, mentions, unavailable, lambda n: self._suits_grind(site, n)
        )
        seen = set()
        for closer in closers:
            if closer not in seen:
                seen.add(closer)
                yield closer

    def _suits_grind(self, site: Site, lemma: str) -> bool:
        """One lemma in which `grind` finds no pattern would fail the whole call."""
        if lemma not in self._notes.suits_grind:
            tactic = f"have : True := by (repeat clear ‹_›); grind [{lemma}]"
            trial = self._session.attempt(self._command, site.step, tactic, 8 * SMALLEST_CAP)
            self._notes.suits_grind[lemma] = trial.ran
            self._notes.heartbeats_by_move["grind"] += trial.heartbeats
        return self._notes.suits_grind[lemma]

    def _wins(self, site: Site, closer: Closer) -> bool:
        bare = Closer(closer.name, (), closer.before, closer.after).text
        saved = measure(site.tail.text).normalized_loc - measure(bare).normalized_loc
        follows_its_opener = not site.previous and self._starts_line(site.step)
        if saved < 1 or (closer.is_heavy and saved + follows_its_opener < 2):
            return False
        return self._is_good(_name_of(closer), site, closer.text, saved)

    def _starts_line(self, step: Step) -> bool:
        return not self._text[line_start(self._text, step.start) : step.start].strip()

    def _pruned(self, site: Site, closer: Closer) -> Closer:
        if closer.name == "rw":
            return closer
        cost = self._attempt("prune", site, closer.text, 1 << 20)
        cap = coarse(2 * (cost or 0))
        bare = Closer(closer.name, (), closer.before, closer.after)
        if len(closer.arguments) > 1 and self._attempt("prune", site, bare.text, cap) is not None:
            return bare
        for argument in closer.arguments:
            if self._attempt("prune", site, closer.without(argument).text, cap) is not None:
                closer = closer.without(argument)
        return closer

    def _make_move(self, block: Block, index: int, trailing: int, *, only_deletion: bool) -> bool:
        """Deletion is tried before the blocks inside a step, which it would make pointless."""
        site = self._site(block, index, trailing)
        if site is None:
            return False
        size = measure(site.tail.text)
        for move in MOVES[:1] if only_deletion else MOVES[1:]:
            for new in move(site.tail):
                saved = size.normalized_loc - measure(new).normalized_loc
                is_worth_a_trial = measure(new).is_below(size) and self._placed(site, new)
                if is_worth_a_trial and self._is_good(move.__name__, site, new, saved):
                    return self._apply(move.__name__, site, new)
        return False

    def _attempt(self, move: str, site: Site, tactics: str, cap: int) -> int | None:
        """What the tactics cost, if they close the goals."""
        spent = self._session.heartbeats_spent
        text = " " * site.tail.column + tactics
        trial = self._session.attempt(self._command, site.step, text, cap)
        self._notes.heartbeats_by_move[move] += self._session.heartbeats_spent - spent
        return trial.heartbeats if trial.closes else None

    def _is_good(self, move: str, site: Site, new: str, saved: int) -> bool:
        if (site.step.key, move) in self._notes.banned:
            return False
        old, column = site.tail.text, site.tail.column
        if style.brittle_steps(site.previous, new, column) > style.brittle_steps(
            site.previous, old, column
        ):
            return False
        if style.with_comments_kept(site.tail, new) is None:
            return False
        allowance = self._price * saved
        estimate = 2 * self._heartbeats_per_letter * len(old)
        is_rest_kept = "\n" in new
        ceiling = coarse(2 * self._command.heartbeats)
        cap = (
            ceiling
            if is_rest_kept
            else min(coarse(allowance + estimate), max(ceiling, 16 * self._price))
        )
        cost = self._attempt(move, site, new, cap)
        if cost is None or cost <= allowance:
            return cost is not None
        return cost <= allowance + (self._attempt("measure", site, old, ceiling) or 0)

    def _placed(self, site: Site, new: str) -> str | None:
        """The command with the edit, if a reviewer would accept its looks."""
        kept = style.with_comments_kept(site.tail, new)
        if kept is None:
            return None
        start = site.step.start
        text = self._text[:start] + kept + self._text[start + len(site.tail.text) :]
        return None if style.has_new_long_line(self._text, text) else text

    def _apply(self, move: str, site: Site, new: str) -> bool:
        text = self._placed(site, new)
        is_smaller = measure(new).is_below(measure(site.tail.text))
        return bool(text and is_smaller and self._record(move, (site.step.key, move), text))

    def _record(self, move: str, identity: tuple[str, str], text: str) -> bool:
        if text == self._text or identity in self._notes.banned:
            return False
        saved = measure(self._text).normalized_loc - measure(text).normalized_loc
        self._edits.append(Edit(move, identity, text, saved))
        self._text = text
        return True


def _name_of(closer: Closer) -> str:
    return f"{'<;> ' if closer.before else ''}{closer.name}"
