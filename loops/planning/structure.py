"""Finds savings that involve several declarations, and words them as tasks for an agent."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations

from lean_engine.snapshot.module import Constant
from lean_engine.snapshot.snapshot import Snapshot
from lean_engine.syntax.source import code_tokens, measure
from loops.planning.task import Task
from plumbing.files import digest

BLOCK_LINES = 4
NEARLY_THE_SAME = 0.7
MOST_HOLDERS_OF_A_COPY = 12
SAVING_PER_SHARED_BLOCK = 0.6
LINES_OF_A_NEW_LEMMA = 3
FEWEST_REPEATED_BINDERS = 4
BINDER = re.compile(r"[({\[][^(){}\[\]]*(?:\([^()]*\)[^(){}\[\]]*)*[)}\]]")

Block = tuple[str, ...]
"""Consecutive lines of a proof."""


def _task(
    snapshot: Snapshot, text: str, about: Sequence[Constant], lines: float, details: str = ""
) -> Task:
    users = [user for declaration in about for user in snapshot.users_of(declaration)]
    return Task(
        text,
        files=tuple(sorted({snapshot.path_of(declaration) for declaration in [*about, *users]})),
        declarations=tuple(declaration.label for declaration in about),
        expected_lines=lines,
        examined=digest([snapshot.text_of(declaration) for declaration in about]),
        details=details,
    )


def _lines(snapshot: Snapshot, declaration: Constant) -> int:
    return measure(snapshot.text_of(declaration)).normalized_loc


def _listed(declarations: Sequence[Constant]) -> str:
    return ", ".join(f"`{declaration.label}`" for declaration in declarations[:6])


def duplicate_groups(snapshot: Snapshot) -> list[list[Constant]]:
    return [group for group in snapshot.theorems_by_statement.values() if len(group) > 1]


def duplicates(snapshot: Snapshot, needed: set[str], generated: set[str]) -> Iterator[Task]:
    """Tasks for theorems that have the same statement."""
    for copies in duplicate_groups(snapshot):
        group = [copy for copy in copies if snapshot.path_of(copy) not in generated]
        # A locked copy must stay, but its proof can cite the other.
        gains = [
            max(0, snapshot.proof_lines(t) - 1) if t.id in needed else _lines(snapshot, t)
            for t in group
        ]
        if saving := sum(gains) - min(gains, default=0):
            yield _task(
                snapshot,
                f"Keep one proof of the identical statements {_listed(group)}",
                group,
                saving,
            )


def thin_wrappers(
    snapshot: Snapshot, theorems: Sequence[Constant], needed: set[str]
) -> Iterator[Task]:
    """Tasks for theorems that have a proof of one line and are used at most twice."""
    for theorem in theorems:
        if (
            theorem.id in needed
            or snapshot.proof_lines(theorem) > 1
            or snapshot.attributes.get(theorem.name, set()) - {"defeq"}
        ):
            continue
        if 1 <= len(snapshot.users_of(theorem)) <= 2:
            text = f"Replace the thin wrapper `{theorem.label}` by its proof where it is used"
            yield _task(snapshot, text, [theorem], _lines(snapshot, theorem))


def _outline(line: str) -> str:
    """A line without the names and numbers that differ between copies. Its first word stays."""
    first, *rest = code_tokens(line)
    blanked = [
        "_" if token.kind == "name" or token.text.isdigit() else token.text for token in rest
    ]
    return " ".join([first.text, *blanked])


def _blocks(lines: list[str]) -> list[Block]:
    """Each distinct run of `BLOCK_LINES` lines, in order."""
    starts = range(len(lines) - BLOCK_LINES + 1)
    return list(dict.fromkeys(tuple(lines[start : start + BLOCK_LINES]) for start in starts))


def _near_duplicates(
    snapshot: Snapshot, theorems: Sequence[Constant], code: list[list[str]]
) -> Iterator[tuple[list[Constant], int]]:
    """Pairs of theorems that differ mostly in names, each with the number of blocks it shares."""
    outlines = [_blocks([_outline(line) for line in lines]) for lines in code]
    holders: dict[Block, list[int]] = defaultdict(list)
    for number, blocks in enumerate(outlines):
        for block in blocks:
            holders[block].append(number)
    # A block that very many proofs have is an idiom, and no sign of copying.
    groups = (group for group in holders.values() if len(group) <= MOST_HOLDERS_OF_A_COPY)
    shared = Counter(pair for group in groups for pair in combinations(group, 2))
    for (one, other), count in sorted(shared.items()):
        pair = [theorems[one], theorems[other]]
        longer = max(len(outlines[one]), len(outlines[other]))
        if count < max(BLOCK_LINES, NEARLY_THE_SAME * longer):
            continue
        # Identical statements have a task of their own.
        if snapshot.statement(pair[0]) != snapshot.statement(pair[1]):
            yield pair, count


def _shared_blocks(
    theorems: Sequence[Constant], code: list[list[str]]
) -> Iterator[tuple[list[Constant], list[Block]]]:
    """Groups of theorems, each with the blocks that exactly its theorems have word for word."""
    holders: dict[Block, list[int]] = defaultdict(list)
    for number, lines in enumerate(code):
        for block in _blocks(lines):
            holders[block].append(number)
    by_group: dict[tuple[int, ...], list[Block]] = defaultdict(list)
    for block, numbers in holders.items():
        if len(numbers) > 1:
            by_group[tuple(numbers)].append(block)
    for group, blocks in by_group.items():
        yield [theorems[number] for number in group], blocks


def repeated_proofs(snapshot: Snapshot, theorems: Sequence[Constant]) -> Iterator[Task]:
    """Tasks for pairs of theorems that are nearly the same, and for lines that several repeat."""
    code = [
        [line.strip() for line in snapshot.text_of(theorem).split("\n") if code_tokens(line)]
        for theorem in theorems
    ]
    pairs = set()
    for pair, count in _near_duplicates(snapshot, theorems, code):
        pairs.add(tuple(theorem.id for theorem in pair))
        text = f"Derive the near-duplicates {_listed(pair)} from one lemma"
        yield _task(snapshot, text, pair, SAVING_PER_SHARED_BLOCK * count)
    for group, blocks in _shared_blocks(theorems, code):
        repeated_lines = len(blocks) + BLOCK_LINES - 1
        # Each copy but one shrinks to a line that cites the new lemma.
        saving = (repeated_lines - 1) * (len(group) - 1) - LINES_OF_A_NEW_LEMMA
        if saving > 0 and tuple(theorem.id for theorem in group) not in pairs:
            text = f"Factor out the lines that {_listed(group)} repeat"
            details = "It begins:\n\n" + "\n".join(f"    {line}" for line in blocks[0])
            yield _task(snapshot, text, group, saving, details)


def repeated_binders(snapshot: Snapshot, theorems: Sequence[Constant]) -> Iterator[Task]:
    """Tasks for files in which many statements have the same line of binders."""
    holders = defaultdict(list)
    for theorem in theorems:
        for line in set(snapshot.text_of(theorem, with_body=False).split("\n")):
            if line.strip() and BINDER.sub("", line).strip() in ("", ":"):
                holders[snapshot.path_of(theorem), line.strip(" :")].append(theorem)
    by_file = defaultdict(list)
    for (path, binders), group in sorted(holders.items()):
        if len(group) >= FEWEST_REPEATED_BINDERS:
            by_file[path].append((binders, len(group)))
    for path, found in by_file.items():
        yield Task(
            f"Move the binders that statements in `{path}` repeat into `variable`",
            files=(path,),
            expected_lines=sum(count - 2 for _, count in found),
            examined=digest(found),
            details="\n".join(f"- {count} times: {binders}" for binders, count in found),
        )
