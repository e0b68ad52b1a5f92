"""One pass over a proof, from its last step to its first.

An edit cannot change the goals before it. Going backwards, the goals saved from one elaboration
therefore stay exact for every trial, however many edits are made on the way.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from lean_engine.passes.search import style
from lean_engine.passes.search.closers import Arguments, Closer, heavy_closers, light_closers
from lean_engine.passes.search.comments import with_comments_placed
from lean_engine.passes.search.moves import BRANCH_MOVES, MOVES
from lean_engine.passes.search.moves.deletion import delete_step
from lean_engine.passes.search.syntax import BULLET, Move, Tail, keyword, wrapped
from lean_engine.passes.search.trials import Site, Trials
from lean_engine.snapshot.trust import matches
from lean_engine.syntax.outline import Block
from lean_engine.syntax.remarks import start_with_comments
from lean_engine.syntax.source import comments, line_start, measure

# The longer a tail, the less likely a closer. Give up on a block after this many misses in a row.
CLOSER_PATIENCE = 2
FEWEST_LINES_FOR_HEAVY = 2
# Each trial runs the rest of its block, so long blocks are tried only for what is likely.
LONGEST_TAIL = {"first": 40, "again": 8}

Kind = Literal["first", "again", "heavy"]
"""Every cheap edit; only what earlier edits may have made possible; only heavy automation."""


@dataclass(frozen=True)
class Edit:
    move: str
    identity: tuple[str, str]
    text: str
    """The whole command after this edit and all before it."""
    lines_saved: int


class Sweep:
    def __init__(self, trials: Trials, kind: Kind, first_free: int) -> None:
        """The text before `first_free` stays as it is."""
        assert trials.command.outline
        self._trials, self._kind, self._heavy = trials, kind, kind == "heavy"
        self._outline = trials.command.outline
        self._text, self._first_free = trials.command.text, first_free
        self._comments = comments(self._text)
        self._edits: list[Edit] = []

    def run(self) -> list[Edit]:
        for block in reversed(self._outline.blocks):
            self._shorten(block)
        return self._edits

    def _shorten(self, block: Block) -> None:
        # Edits inside the block move its end, but not what follows it.
        trailing = len(self._text) - block.end
        start, edits_before = self._start_with_comments(block.start), len(self._edits)
        for index in reversed(range(self._close_early(block, trailing))):
            # Deleting a step would make work on the blocks inside it pointless.
            if not self._make_move([delete_step], block, index, trailing):
                for inner in reversed(block.steps[index].blocks):
                    self._shorten(inner)
                self._make_move([*MOVES, *BRANCH_MOVES], block, index, trailing)
        if block.start < self._first_free:
            return
        tight = style.tightened(self._text, start, len(self._text) - trailing)
        if tight != self._text and (
            len(self._edits) > edits_before or measure(tight).is_below(measure(self._text))
        ):
            self._record("tighten", block.steps[0].key, tight)

    def _start_with_comments(self, offset: int) -> int:
        return start_with_comments(self._trials.command.text, self._comments, offset)

    def _indentation(self, offset: int) -> str:
        return self._text[line_start(self._text, offset) : offset]

    def _site(self, block: Block, index: int, trailing: int) -> Site | None:
        step, previous = block.steps[index], block.steps[index - 1]
        if step.start < self._first_free or not (
            step.proves and step.goals and block.steps[-1].closes
        ):
            return None
        text = self._text[step.start : len(self._text) - trailing]
        tail = Tail(text, len(self._indentation(block.start)))
        return Site(step, tail, self._text[previous.start : previous.end] if index else "")

    def _close_early(self, block: Block, trailing: int) -> int:
        """Replaces as long a tail as it can by one tactic. Returns how many steps are left."""
        best, misses = None, 0
        for index in [] if self._kind == "again" else [0, *reversed(range(1, len(block.steps)))]:
            site = self._site(block, index, trailing)
            # Each bullet of a list keeps its own proof.
            if not site or site.step.goals > 1 or BULLET.match(site.tail.text):
                continue
            if not self._is_prize(site, 1):
                continue
            if found := next(self._winners(block, index, site), None):
                best, misses = (index, site, *found), 0
            misses += not found and index > 0
            if misses >= CLOSER_PATIENCE or (found and index == 0):
                break
        if best is None:
            return len(block.steps)
        index, site, closer, text = best
        self._record(closer.move, site.step.key, text)
        return index

    def _is_prize(self, site: Site, new_lines: int) -> bool:
        saved = measure(site.tail.text).normalized_loc - new_lines
        return saved >= (FEWEST_LINES_FOR_HEAVY if self._heavy else 1)

    def _winners(self, block: Block, index: int, site: Site) -> Iterator[tuple[Closer, str]]:
        trials, lines = self._trials, measure(site.tail.text).normalized_loc
        later = [inner for step in block.steps[index:] for inner in step.with_inner_steps()]
        arguments = Arguments.of(
            site.tail,
            [m for m in self._outline.mentions if site.step.start <= m.start < block.end],
            unavailable={name for step in later for name in step.locals} - set(site.step.locals),
        )
        if self._heavy:
            closers = heavy_closers(
                site.tail, arguments, lambda name: trials.suits_grind(site, name)
            )
        else:
            closers = light_closers(site.tail, arguments)
        for closer in closers:
            bare = closer.without(closer.arguments).text
            saved = lines - measure(bare).normalized_loc
            if not self._is_prize(site, lines - saved) or not self._placed(closer.move, site, bare):
                continue
            if (cost := trials.closing_cost(site, closer, saved)) is not None:
                closer, cost = trials.pruned(site, closer, cost)
                text = self._placed(closer.move, site, wrapped(closer.text, site.tail.column))
                if text and trials.is_bargain(site, cost, saved):
                    yield closer, text

    def _make_move(self, moves: list[Move], block: Block, index: int, trailing: int) -> bool:
        site = None if self._heavy else self._site(block, index, trailing)
        if site is None:
            return False
        if site.tail.text.count("\n") > LONGEST_TAIL[self._kind]:
            is_new_have = self._kind == "first" and keyword(site.tail.text) == "have"
            likely = [*BRANCH_MOVES, delete_step] if is_new_have else BRANCH_MOVES
            moves = [move for move in moves if move in likely]
        for move in moves:
            for new in move(site.tail):
                text = self._placed(move.__name__, site, new)
                if text and self._trials.accepts(move.__name__, site, new):
                    self._record(move.__name__, site.step.key, text)
                    return True
        return False

    def _placed(self, move: str, site: Site, new: str) -> str | None:
        """The command with the edit, if that is smaller and a reviewer would accept its looks."""
        old, start = site.tail, site.step.start
        if (site.step.key, move) in self._trials.notes.banned:
            return None
        if any(
            matches(word, self._trials.notes.forbidden)
            for word in {*new.split()} - {*old.text.split()}
        ):
            return None
        if not style.is_shorter(new, old.text) or style.is_more_brittle(site.previous, old, new):
            return None
        first = self._start_with_comments(start)
        kept = with_comments_placed(self._text[first:start], old, new)
        if kept is None:
            return None
        text = style.continued(self._text[:first], old, kept) + self._text[start + len(old.text) :]
        return None if style.has_new_long_line(self._text, text) else text

    def _record(self, move: str, key: str, text: str) -> None:
        if (key, move) not in self._trials.notes.banned:
            saved = measure(self._text).normalized_loc - measure(text).normalized_loc
            self._edits.append(Edit(move, (key, move), text, saved))
            self._text = text
