"""Savings that no search of single proofs can find, for agents."""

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
COMMON_BLOCK = 12
FEWEST_REPEATED_BINDERS = 4
BINDER = re.compile(r"[({\[][^(){}\[\]]*(?:\([^()]*\)[^(){}\[\]]*)*[)}\]]")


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
    """A line without the names and numbers that differ between copies."""
    first, *rest = code_tokens(line)
    return " ".join(
        [
            first.text,
            *(
                "_" if token.kind == "name" or token.text.isdigit() else token.text
                for token in rest
            ),
        ]
    )


def repeated_proofs(snapshot: Snapshot, theorems: Sequence[Constant]) -> Iterator[Task]:
    """Pairs of theorems that are nearly the same, and blocks that several share word for word."""
    exact: dict[tuple[str, ...], list[Constant]] = defaultdict(list)
    alike: dict[tuple[str, ...], list[int]] = defaultdict(list)
    sizes = []
    for number, theorem in enumerate(theorems):
        lines = [
            line.strip() for line in snapshot.text_of(theorem).split("\n") if code_tokens(line)
        ]
        windows = range(len(lines) - BLOCK_LINES + 1)
        outlines = [_outline(line) for line in lines]
        shapes = {tuple(outlines[i : i + BLOCK_LINES]) for i in windows}
        sizes.append(len(shapes))
        for block in dict.fromkeys(tuple(lines[i : i + BLOCK_LINES]) for i in windows):
            exact[block].append(theorem)
        for shape in shapes:
            alike[shape].append(number)
    shared = Counter(
        pair
        for group in alike.values()
        if len(group) <= COMMON_BLOCK
        for pair in combinations(group, 2)
    )
    twins = set()
    for (a, b), count in sorted(shared.items()):
        pair = [theorems[a], theorems[b]]
        if count >= max(
            BLOCK_LINES, NEARLY_THE_SAME * max(sizes[a], sizes[b])
        ) and snapshot.statement(pair[0]) != snapshot.statement(pair[1]):
            twins.add((pair[0].id, pair[1].id))
            yield _task(
                snapshot,
                f"Derive the near-duplicates {_listed(pair)} from one lemma",
                pair,
                0.6 * count,
            )
    blocks = defaultdict(list)
    for block, group in exact.items():
        if len(group) > 1:
            blocks[tuple(theorem.id for theorem in group)].append(block)
    for identifiers, found in blocks.items():
        group, length = exact[found[0]], len(found) + BLOCK_LINES - 1
        if (saving := (length - 1) * (len(group) - 1) - 3) > 0 and identifiers not in twins:
            details = "It begins:\n\n" + "\n".join(f"    {line}" for line in found[0])
            yield _task(
                snapshot,
                f"Factor out the lines that {_listed(group)} repeat",
                group,
                saving,
                details,
            )


def repeated_binders(snapshot: Snapshot, theorems: Sequence[Constant]) -> Iterator[Task]:
    """Lines of a statement that hold only binders, and recur in a file."""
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
