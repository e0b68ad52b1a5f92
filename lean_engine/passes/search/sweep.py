"""One pass over a proof, from its last step to its first.

An edit cannot change the goals before it. Going backwards, the goals saved from one elaboration
therefore stay exact for every trial, however many edits are made on the way.

Moves read the syntax tree of the text as edited so far. After each edit Lean parses the
steps around it again. The names in the new part get their binders from the trial that
accepted it, and all others keep theirs.
"""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal

from lean_engine.passes.search import style
from lean_engine.passes.search.closers import Closer
from lean_engine.passes.search.closing import Closing
from lean_engine.passes.search.comments import with_comments_placed
from lean_engine.passes.search.moves import BRANCH_MOVES, MOVES, TRIMS
from lean_engine.passes.search.moves.deletion import delete_step
from lean_engine.passes.search.rejoining import Checked, Rejoining, lasting_binders
from lean_engine.passes.search.tail import Move, Tail
from lean_engine.passes.search.trials import Site, Trials
from lean_engine.syntax import kinds
from lean_engine.syntax.layout import MAX_COLUMNS, wrapped
from lean_engine.syntax.outline import Block, Step
from lean_engine.syntax.remarks import start_with_comments
from lean_engine.syntax.source import comments, line_start, measure
from lean_engine.syntax.tree import Node, copied, copy_bindings, graft, identifiers

MOST_STEPS_IN_VIEW = 20
"""A move sees no more of a long block, so that its cost does not grow with the block."""
MOST_MOVES_AT_A_STEP = 4
LONGEST_DELETED_AGAIN = 8
"""A later sweep tries to delete a step only if so few lines follow it."""
FEWEST_TOKENS_TRIMMED = 2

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

    block: Node
    command: str
    """The whole command with these tactics in it, and the comments in their places."""


def is_leaner(new: str, old: str) -> bool:
    """Whether it saves a line, or saves tokens and costs no line."""
    size, before = measure(new), measure(old)
    is_trimmed = size.tokens <= before.tokens - FEWEST_TOKENS_TRIMMED
    return style.is_shorter(new, old) or (
        is_trimmed and size.normalized_loc <= before.normalized_loc
    )


class Sweep:
    """Edits one command. Only its trials have checked the result."""

    def __init__(
        self,
        trials: Trials,
        kind: Kind,
        first_free: int,
        columns: int = MAX_COLUMNS,
        searched: str = "",
    ) -> None:
        """The text before `first_free` stays as it is.

        `searched` is an earlier text of the command. Moves are made only near what is new since.
        """
        assert trials.command.outline
        self._trials, self._kind, self._rejoining = trials, kind, Rejoining(trials)
        self._outline, self._first_free = trials.command.outline, first_free
        self._comments = comments(trials.command.text)
        self._columns, self._searched = columns, " ".join(searched.split())
        self._edits: list[Edit] = []
        self._adopt(copied(trials.session.resolve(trials.command).tree))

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
                for _ in range(MOST_MOVES_AT_A_STEP):
                    if not self._make_move([*MOVES, *BRANCH_MOVES, *TRIMS], block, index):
                        break
        node = self._node_of(block)
        if not node or block.start < self._first_free:
            return
        tight = style.tightened(node)
        if tight != self._text and (
            len(self._edits) > edits_before or measure(tight).is_below(measure(self._text))
        ):
            run = self._run_around(node.children, tight)
            self._record("tighten", block.steps[0], tight, run, identifiers(*run))

    def _start_with_comments(self, offset: int) -> int:
        return start_with_comments(self._trials.command.text, self._comments, offset)

    def _node_of(self, block: Block) -> Node | None:
        """The block as it is now. No edit so far has reached the text before its comments."""
        start = self._start_with_comments(block.start)
        found = bisect_left(self._blocks, start, key=lambda node: node.start)
        return self._blocks[found] if found < len(self._blocks) else None

    def _site(self, block: Block, index: int, most_steps: int | None = None) -> Site | None:
        step = block.steps[index]
        is_provable = step.proves and step.goals and block.steps[-1].closes
        node = self._node_of(block) if is_provable and step.start >= self._first_free else None
        steps = node.parts[index:] if node else []
        # An edit may have made Lean read the steps before it in another way.
        if not node or not steps or steps[0].start != step.start:
            return None
        tail = Tail(steps[:most_steps], node.column, step.locals, self._outline.data_arguments)
        return Site(step, tail, block.end, steps[len(tail.steps) :])

    def _close_early(self, block: Block) -> int:
        """Replaces as long a tail as it can by one tactic. Returns how many steps are left."""

        def proposal_of(site: Site, closer: Closer) -> Proposal | None:
            return self._proposal(closer.move, site, closer.text)

        count = len(block.steps)
        closing = Closing(self._trials, self._kind == "heavy", lambda *it: bool(proposal_of(*it)))
        found = self._kind != "again" and closing.earliest(count, partial(self._site, block))
        if not found or not (proposal := proposal_of(found.site, found.closer)):
            return count
        checked = Checked(found.closer.trial_text, found.site.tail.end)
        is_made = self._replace(found.closer.move, found.site, proposal, checked)
        return block.steps.index(found.site.step) if is_made else count

    def _make_move(self, moves: list[Move], block: Block, index: int) -> bool:
        part = None if self._kind == "heavy" else self._site(block, index, MOST_STEPS_IN_VIEW)
        if part is None or self._is_searched(part):
            return False
        whole = self._site(block, index) if part.rest else part
        for move in moves:
            site = (whole or part) if move in BRANCH_MOVES else part
            if move is delete_step and not self._may_delete(site):
                continue
            for tactics in move(site.tail):
                proposal = self._proposal(move.__name__, site, tactics, is_trim=move in TRIMS)
                if proposal and (checked := self._checked(move, site, proposal)):
                    return self._replace(move.__name__, site, proposal, checked)
        return False

    def _is_searched(self, site: Site) -> bool:
        lines = site.tail.text.split("\n", LONGEST_DELETED_AGAIN)[:LONGEST_DELETED_AGAIN]
        return " ".join(" ".join(lines).split()) in self._searched

    def _may_delete(self, site: Site) -> bool:
        if self._kind == "again" and site.tail.text.count("\n") > LONGEST_DELETED_AGAIN:
            return False
        return (site.step.key, site.tail.steps[0].text) not in self._trials.notes.needed

    def _checked(self, move: Move, site: Site, proposal: Proposal) -> Checked | None:
        is_likely = move in BRANCH_MOVES
        checked = self._rejoining.check(move.__name__, site, proposal.block, is_likely=is_likely)
        # Unlike a `have`, a step that was needed once stays needed when later ones are shortened.
        first = site.tail.steps[0]
        if not checked and move is delete_step and first.keyword != "have":
            self._trials.notes.needed.add((site.step.key, first.text))
        return checked

    def _proposal(
        self, move: str, site: Site, new: str, *, is_trim: bool = False
    ) -> Proposal | None:
        old, notes = site.tail, self._trials.notes
        is_gain = is_leaner if is_trim else style.is_shorter
        if (site.step.key, move) in notes.banned or not is_gain(new, old.text):
            return None
        if notes.forbids(old.text, new):
            return None
        block = self._trials.parse(site, new)
        if (
            block
            and (broken := wrapped(block, self._text.split("\n"), self._columns)) != block.source
        ):
            new = broken[old.column :]
            block = self._trials.parse(site, new) if is_gain(new, old.text) else None
        if not block or style.reads_worse(old, block.parts):
            return None
        first = self._start_with_comments(old.start)
        kept = with_comments_placed(self._text[first : old.start], old, block)
        if kept is None:
            return None
        command = style.continued(self._text[:first], old, kept) + self._text[old.end :]
        is_too_wide = style.has_new_long_line(self._text, command, self._columns)
        return None if is_too_wide else Proposal(block, command)

    def _replace(self, move: str, site: Site, proposal: Proposal, checked: Checked) -> bool:
        new = self._trials.resolve(site, checked.tactics)
        # The steps that did not run again still use the old locals, so new binders take those over.
        replaced = [step for step in site.tail.steps if step.start < checked.end]
        old, fresh = lasting_binders(replaced), lasting_binders(new.parts)
        locals_ = {fresh[name].local: old[name].local for name in old.keys() & fresh.keys()}
        for name in identifiers(new):
            name.local = locals_.get(name.local, name.local)
        run = self._run_around(site.tail.steps, proposal.command)
        names = [
            *(name for name in identifiers(*run) if name.start < site.tail.start),
            *identifiers(new),
            *(name for name in identifiers(*run) if name.start >= checked.end),
        ]
        return self._record(move, site.step, proposal.command, run, names)

    def _run_around(self, edited: Sequence[Node], text: str) -> Sequence[Node]:
        """The fewest steps outside which `text` changes nothing, or else the whole command."""
        for run in _runs_around(edited):
            before, after = self._text[: run[0].start], self._text[run[-1].end :]
            if text.startswith(before) and text.endswith(after):
                return run
        return [self._tree]

    def _record(
        self, move: str, step: Step, text: str, run: Sequence[Node], names: list[Node]
    ) -> bool:
        """`names` has the identifiers of the run's new text, with their binders."""
        if (step.key, move) in self._trials.notes.banned:
            return False
        growth, session = len(text) - len(self._text), self._trials.session
        first, end, block = run[0], run[-1].end, run[0].parent
        if block:
            steps = " " * first.column + text[first.start : end + growth]
            new = session.parse_tactics(self._trials.command, step, steps)
        else:
            new = session.parse_command(text)
        if not new:
            return False
        copy_bindings(names, new)
        # From the start of the line, as a comment may now keep a `·` on a line of its own.
        start = line_start(text, first.start)
        was, now = measure(self._text[start:end]), measure(text[start : end + growth])
        self._edits.append(
            Edit(move, (step.key, move), text, was.normalized_loc - now.normalized_loc)
        )
        if block:
            graft(run, new, text)
        self._adopt(self._tree if block else new)
        return True


def _runs_around(steps: Sequence[Node]) -> Iterator[Sequence[Node]]:
    """From the inside out. Each starts at the column of its block, so it can be parsed alone."""
    first, last = steps[0], steps[-1]
    for node in first.ancestors():
        if node.kind == kinds.BLOCK:
            if first.column == node.column:
                yield [child for child in node.children if first.start <= child.start < last.end]
            yield node.children
        first = last = node
