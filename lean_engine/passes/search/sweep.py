"""One pass over a proof, from its last step to its first.

An edit cannot change the goals before it. Going backwards, the goals saved from one elaboration
therefore stay exact for every trial, however many edits are made on the way.

Moves read the syntax tree of the text as edited so far. After each edit Lean parses the
smallest block around it again. The names in the new part get their binders from the trial that
accepted it, and all others keep theirs.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

from lean_engine.passes.search import style
from lean_engine.passes.search.closers import (
    LONGEST_FOR_ANY,
    Arguments,
    Closer,
    heavy_closers,
    light_closers,
)
from lean_engine.passes.search.comments import with_comments_placed
from lean_engine.passes.search.moves import BRANCH_MOVES, MOVES
from lean_engine.passes.search.moves.deletion import delete_step
from lean_engine.passes.search.tail import Move, Tail
from lean_engine.passes.search.trials import Site, Trials
from lean_engine.snapshot.trust import matches
from lean_engine.syntax import kinds
from lean_engine.syntax.layout import MAX_COLUMNS, wrapped
from lean_engine.syntax.outline import Block, Step
from lean_engine.syntax.remarks import start_with_comments
from lean_engine.syntax.source import comments, measure
from lean_engine.syntax.tactics import is_branch
from lean_engine.syntax.tree import Node, copy_bindings, grafted, identifiers

# The longer a tail, the less likely a closer. Give up on a block after this many misses in a row.
CLOSER_PATIENCE = 2
FEWEST_LINES_FOR_HEAVY = 2
# Each trial runs the rest of its block, so long blocks are tried only for what is likely.
LONGEST_TAIL = {"first": 40, "again": 8}

Kind = Literal["first", "again", "heavy"]
"""Every cheap edit; only what earlier edits may have made possible; only heavy automation."""


@dataclass(frozen=True)
class Edit:
    """One accepted step of a sweep. `identity` names its goals and its move, to ban it by."""

    move: str
    identity: tuple[str, str]
    text: str
    """The whole command after this edit and all before it."""
    lines_saved: int


@dataclass(frozen=True)
class Proposal:
    """A new tail that is shorter, and whose looks a reviewer would accept."""

    tactics: str
    command: str
    """The whole command with these tactics in it, and the comments in their places."""


class Sweep:
    """Edits one command. Only its trials have checked the result."""

    def __init__(
        self, trials: Trials, kind: Kind, first_free: int, columns: int = MAX_COLUMNS
    ) -> None:
        """The text before `first_free` stays as it is."""
        assert trials.command.outline
        self._trials, self._kind, self._heavy = trials, kind, kind == "heavy"
        self._outline, self._first_free = trials.command.outline, first_free
        self._comments = comments(trials.command.text)
        self._columns = columns
        self._edits: list[Edit] = []
        self._adopt(trials.session.resolve(trials.command).tree)

    def _adopt(self, tree: Node) -> None:
        self._tree, self._text, self._blocks = tree, tree.source, tree.find(kinds.BLOCK)

    def run(self) -> list[Edit]:
        for block in reversed(self._outline.blocks):
            self._shorten(block)
        return self._edits

    def _shorten(self, block: Block) -> None:
        edits_before = len(self._edits)
        for index in reversed(range(self._close_early(block))):
            # Deleting a step would make work on the blocks inside it pointless.
            if not self._make_move([delete_step], block, index):
                for inner in reversed(block.steps[index].blocks):
                    self._shorten(inner)
                self._make_move([*MOVES, *BRANCH_MOVES], block, index)
        node = self._node_of(block)
        if not node or block.start < self._first_free:
            return
        tight = style.tightened(node)
        if tight != self._text and (
            len(self._edits) > edits_before or measure(tight).is_below(measure(self._text))
        ):
            holder = self._holder_of(node, tight)
            self._record("tighten", block.steps[0], tight, holder, identifiers(holder))

    def _start_with_comments(self, offset: int) -> int:
        return start_with_comments(self._trials.command.text, self._comments, offset)

    def _node_of(self, block: Block) -> Node | None:
        """The block as it is now. No edit so far has reached the text before its comments."""
        start = self._start_with_comments(block.start)
        return next((node for node in self._blocks if node.start >= start), None)

    def _site(self, block: Block, index: int) -> Site | None:
        step = block.steps[index]
        is_provable = step.proves and step.goals and block.steps[-1].closes
        node = self._node_of(block) if is_provable and step.start >= self._first_free else None
        tail = Tail.of(node, index, step.locals) if node else None
        # An edit may have made Lean read the steps before it in another way.
        return Site(step, tail) if tail and tail.steps and tail.start == step.start else None

    def _close_early(self, block: Block) -> int:
        """Replaces as long a tail as it can by one tactic. Returns how many steps are left."""
        best, misses = None, 0
        for index in [] if self._kind == "again" else [0, *reversed(range(1, len(block.steps)))]:
            site = self._site(block, index)
            # Each bullet of a list keeps its own proof.
            if not site or site.step.goals > 1 or is_branch(site.tail.steps[0]):
                continue
            if not self._is_prize(site, 1):
                continue
            if found := next(self._winners(block, site), None):
                best, misses = (index, site, *found), 0
            elif index > 0:
                misses += 1
            if misses >= CLOSER_PATIENCE or (found and index == 0):
                break
        if best is None:
            return len(block.steps)
        index, site, closer, proposal = best
        is_made = self._replace(closer.move, site, proposal, closer.trial_text)
        return index if is_made else len(block.steps)

    def _is_prize(self, site: Site, new_lines: int) -> bool:
        saved = measure(site.tail.text).normalized_loc - new_lines
        return saved >= (FEWEST_LINES_FOR_HEAVY if self._heavy else 1)

    def _winners(self, block: Block, site: Site) -> Iterator[tuple[Closer, Proposal]]:
        trials, lines = self._trials, measure(site.tail.text).normalized_loc
        if lines > LONGEST_FOR_ANY:
            return
        arguments = Arguments.of(
            site.tail, [m for m in self._outline.mentions if site.step.start <= m.start < block.end]
        )
        if self._heavy:
            closers = heavy_closers(
                site.tail, arguments, lambda name: trials.suits_grind(site, name)
            )
        else:
            closers = light_closers(site.tail, arguments)
        for closer in closers:
            bare = closer.without(closer.arguments)
            saved = lines - measure(bare.text).normalized_loc
            if not self._is_prize(site, lines - saved) or not self._may_suit(site, closer):
                continue
            if (cost := trials.closing_cost(site, closer, saved)) is not None:
                closer, cost = trials.pruned(site, closer, cost)
                proposal = self._proposal(closer.move, site, closer.text)
                if proposal and trials.is_bargain(site, cost, saved):
                    yield closer, proposal

    def _may_suit(self, site: Site, closer: Closer) -> bool:
        """Whether it would be acceptable, and fit on one line, with as few arguments as it can."""
        needed = 1 if closer.name == "rw" else 0
        shortest = replace(closer, arguments=closer.arguments[:needed])
        fits = len(site.indented(shortest.text)) <= self._columns
        return fits and self._proposal(closer.move, site, shortest.text) is not None

    def _make_move(self, moves: list[Move], block: Block, index: int) -> bool:
        site = None if self._heavy else self._site(block, index)
        if site is None:
            return False
        if site.tail.text.count("\n") > LONGEST_TAIL[self._kind]:
            is_new_have = self._kind == "first" and site.tail.steps[0].keyword == "have"
            likely = [*BRANCH_MOVES, delete_step] if is_new_have else BRANCH_MOVES
            moves = [move for move in moves if move in likely]
        for move in moves:
            for tactics in move(site.tail):
                proposal = self._proposal(move.__name__, site, tactics)
                if proposal and self._trials.accepts(move.__name__, site, proposal.tactics):
                    return self._replace(move.__name__, site, proposal, proposal.tactics)
        return False

    def _proposal(self, move: str, site: Site, new: str) -> Proposal | None:
        old, notes = site.tail, self._trials.notes
        if (site.step.key, move) in notes.banned or not style.is_shorter(new, old.text):
            return None
        if any(matches(word, notes.forbidden) for word in {*new.split()} - {*old.text.split()}):
            return None
        block = self._trials.parse(site, new)
        if (
            block
            and (broken := wrapped(block, self._text.split("\n"), self._columns)) != block.source
        ):
            new = broken[old.column :]
            block = self._trials.parse(site, new) if style.is_shorter(new, old.text) else None
        if not block or style.reads_worse(old, block.parts):
            return None
        first = self._start_with_comments(old.start)
        kept = with_comments_placed(self._text[first : old.start], old, block)
        if kept is None:
            return None
        command = style.continued(self._text[:first], old, kept) + self._text[old.end :]
        return (
            None
            if style.has_new_long_line(self._text, command, self._columns)
            else Proposal(new, command)
        )

    def _replace(self, move: str, site: Site, proposal: Proposal, tried: str) -> bool:
        """`tried` is the form in which Lean accepted the proposal."""
        holder = self._holder_of(site.tail.steps[0], proposal.command)
        old = identifiers(holder)
        names = [
            *(name for name in old if name.start < site.tail.start),
            *identifiers(self._trials.resolve(site, tried)),
            *(name for name in old if name.start >= site.tail.end),
        ]
        return self._record(move, site.step, proposal.command, holder, names)

    def _holder_of(self, edited: Node, text: str) -> Node:
        """The smallest block outside which `text` changes nothing, or else the whole command."""
        for node in (edited, *edited.ancestors()):
            before, after = self._text[: node.start], self._text[node.end :]
            if node.kind == kinds.BLOCK and text.startswith(before) and text.endswith(after):
                return node
        return self._tree

    def _record(self, move: str, step: Step, text: str, holder: Node, names: list[Node]) -> bool:
        """`names` has the identifiers of the holder's new text, with their binders."""
        if (step.key, move) in self._trials.notes.banned:
            return False
        growth, session = len(text) - len(self._text), self._trials.session
        if holder is self._tree:
            new = session.parse_command(text)
        else:
            block = " " * holder.column + text[holder.start : holder.end + growth]
            new = session.parse_tactics(self._trials.command, step, block)
        if not new:
            return False
        copy_bindings(names, new)
        # From the `·` or `by` before the block, which a comment may now keep on a line of its own.
        start, end = (holder.parent or holder).start, holder.end
        was, now = measure(self._text[start:end]), measure(text[start : end + growth])
        self._edits.append(
            Edit(move, (step.key, move), text, was.normalized_loc - now.normalized_loc)
        )
        self._adopt(new if holder is self._tree else grafted(self._tree, holder, new, text))
        return True
