"""Chooses the runs of neighbouring declarations whose binders go into a `variable` command."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property

from lean_engine.passes.drafts.pieces import Piece
from lean_engine.passes.structure.hoist_binders import Binder, Declaration, Group
from lean_engine.snapshot.snapshot import reach
from lean_engine.syntax.source import measure

FEWEST_USERS = 3
TOKENS_PER_LINE = 10
LEAST_WORTH = 30
"""In tokens. A section has to be worth twice that."""
MOST_BYSTANDERS = 5
"""Declarations in a row that take none of the variables."""
MOST_PARTIAL_USERS = 12
"""Declarations in a row that do not take them all."""


@dataclass(frozen=True)
class Stretch:
    """Declarations with no other command between them, apart from module docs."""

    declarations: Sequence[Declaration]
    variables: frozenset[str]
    """The names of those in force."""
    ends_scope: bool

    def part(self, start: int, stop: int) -> Stretch:
        ends_scope = self.ends_scope and stop == len(self.declarations)
        return Stretch(self.declarations[start:stop], self.variables, ends_scope)


@dataclass(frozen=True)
class Hoist:
    """A run of declarations, and the commands that replace it."""

    run: Stretch
    texts: dict[Piece, str]


@dataclass(frozen=True)
class Variables:
    """What one `variable` command would declare."""

    groups: Sequence[Group]
    columns: int
    outer: frozenset[str]
    """The names of those that are in force already."""
    included: frozenset[str]
    """Those that no statement mentions, such as hypotheses. They need an `include`."""

    @classmethod
    def of(cls, seed: Declaration, count: int, outer: frozenset[str]) -> Variables:
        mentioned = cls(seed.groups[:count], seed.columns, outer, frozenset())
        drawn = mentioned.drawn_into(seed, count)
        left = {b.name for b in mentioned.binders if b not in drawn and b.bracket != "["}
        return replace(mentioned, included=frozenset(left if seed.is_theorem else ()))

    @cached_property
    def binders(self) -> list[Binder]:
        return _binders(self.groups)

    @cached_property
    def mentions(self) -> dict[str, frozenset[str]]:
        """By the name of each variable, the others that its type names."""
        names = {binder.name for binder in self.binders if binder.name}
        return {binder.name: binder.mentions & names for binder in self.binders if binder.name}

    def drawn_into(self, declaration: Declaration, count: int) -> list[Binder]:
        """What Lean would add to a declaration that lost so many groups."""
        named = declaration.free_names[count] & self.mentions.keys()
        names = set(
            reach([*named, *(self.included if declaration.is_theorem else ())], self.mentions)
        )
        absent = self.mentions.keys() - names
        absent |= {name for name in self.outer if not declaration.takes_variable(name)}
        return [
            binder
            for binder in self.binders
            if binder.name in names
            or (binder.bracket == "[" and absent.isdisjoint(binder.mentions))
        ]

    def taken_from(self, declaration: Declaration) -> int | None:
        """How many groups it can lose. None if these variables would change it in any case."""
        words, groups = declaration.piece.words, declaration.movable
        if any(name in binder.mentions for binder in self.binders for name in words):
            return None
        shared = (i for i, g in enumerate(groups) if any(b not in self.binders for b in g.binders))
        for count in range(next(shared, len(groups)), -1, -1):
            if self.drawn_into(declaration, count) == _binders(groups[:count]):
                return count
        return None

    def commands(self, indentation: str) -> list[str]:
        lines = [f"{indentation}variable"]
        for group in self.groups:
            if len(lines[-1]) + 1 + len(group.text) > self.columns:
                lines.append(f"{indentation} ")
            lines[-1] += f" {group.text}"
        included = " ".join(b.name for b in self.binders if b.name in self.included)
        return ["\n".join(lines), *([f"{indentation}include {included}"] if included else [])]


def _binders(groups: Sequence[Group]) -> list[Binder]:
    return [binder for group in groups for binder in group.binders]


@dataclass(frozen=True)
class Run:
    """One way to hoist."""

    variables: Variables
    places: range
    worth: int


def hoists(stretch: Stretch) -> Iterator[Hoist]:
    """From front to back. Nothing more can be hoisted between them, or inside them."""
    chosen: list[Run] = []
    taken: set[int] = set()
    for run in sorted(Runs(stretch), key=lambda run: -run.worth):
        if taken.isdisjoint(run.places):
            chosen.append(run)
            taken.update(run.places)
    start = 0
    for run in sorted(chosen, key=lambda run: run.places.start):
        yield from hoists(stretch.part(start, run.places.start))
        yield _hoist(stretch.part(run.places.start, run.places.stop), run.variables)
        start = run.places.stop
    if chosen:
        yield from hoists(stretch.part(start, len(stretch.declarations)))


def _hoist(run: Stretch, variables: Variables) -> Hoist:
    first = run.declarations[0].text
    indentation = first[: len(first) - len(first.lstrip(" "))]
    shortened = [
        replace(each, text=each.without(variables.taken_from(each) or 0))
        for each in run.declarations
    ]
    inside = Stretch(shortened, run.variables.union(variables.mentions), ends_scope=True)
    nested = {hoist.run.declarations[0].piece: hoist.texts for hoist in hoists(inside)}
    texts = {} if run.ends_scope else {Piece(): f"{indentation}section"}
    texts |= {Piece(): command for command in variables.commands(indentation)}
    for each in shortened:
        if each.piece not in texts:
            texts |= nested.get(each.piece, {each.piece: each.text})
    if not run.ends_scope:
        texts[Piece(closes=True)] = f"{indentation}end"
    return Hoist(run, texts)


class Runs:
    """All those in a stretch that are worth it. They may overlap."""

    def __init__(self, stretch: Stretch) -> None:
        self._stretch, self._declarations = stretch, stretch.declarations
        self._saving = cache(self._saved_by)

    def __iter__(self) -> Iterator[Run]:
        users: dict[tuple[Binder, ...], dict[int, int]] = defaultdict(dict)
        for place, declaration in enumerate(self._declarations):
            for count, group in enumerate(declaration.movable, 1):
                if any(binder.name in self._stretch.variables for binder in group.binders):
                    break
                users[tuple(_binders(declaration.groups[:count]))][place] = count
        for counts in (counts for counts in users.values() if len(counts) >= FEWEST_USERS):
            for crosses_headings in (False, True):
                stop = 0
                for place, count in counts.items():
                    if place >= stop:
                        variables = Variables.of(
                            self._declarations[place], count, self._stretch.variables
                        )
                        taken = self._around(place, variables, crosses_headings=crosses_headings)
                        stop = max(taken, default=place) + 1
                        yield from self._if_worthwhile(variables, taken)

    def _around(self, seed: int, variables: Variables, *, crosses_headings: bool) -> dict[int, int]:
        """By place, the groups that each declaration loses, as far as the variables can reach."""
        declarations, taken = self._declarations, {}
        for places in (range(seed, len(declarations)), range(seed - 1, -1, -1)):
            last_user = last_full_user = seed
            for place in places:
                below = declarations[place + (place < seed)]
                is_cut_off = place != seed and below.follows_heading and not crosses_headings
                count = variables.taken_from(declarations[place])
                if count is None or is_cut_off or (place == seed and not count):
                    break
                taken[place] = count
                last_user = place if count else last_user
                last_full_user = (
                    place if self._takes_all(place, count, variables) else last_full_user
                )
                is_stale = abs(place - last_full_user) > MOST_PARTIAL_USERS
                if is_stale or abs(place - last_user) > MOST_BYSTANDERS:
                    break
        return taken

    def _takes_all(self, place: int, count: int, variables: Variables) -> bool:
        return len(_binders(self._declarations[place].groups[:count])) == len(variables.binders)

    def _if_worthwhile(self, variables: Variables, taken: dict[int, int]) -> Iterator[Run]:
        if sum(self._takes_all(p, count, variables) for p, count in taken.items()) < FEWEST_USERS:
            return
        declarations, users = self._declarations, [place for place in taken if taken[place]]
        needs_section = not self._stretch.ends_scope or len(declarations) - 1 not in taken
        places = range(min(users), max(users) + 1 if needs_section else len(declarations))
        # A section may hold headings, but then only with all that is under them.
        edges = [p for p in (places.start, places.stop) if 0 < p < len(declarations)]
        has_heading = any(declarations[place].follows_heading for place in places[1:])
        if (
            needs_section
            and has_heading
            and not all(declarations[p].follows_heading for p in edges)
        ):
            return
        added = measure("\n".join(variables.commands("") + ["section", "end"] * needs_section))
        savings = [self._saving(place, taken[place]) for place in users]
        lines = sum(lines for lines, _ in savings) - added.normalized_loc
        worth = lines * TOKENS_PER_LINE + sum(tokens for _, tokens in savings) - added.tokens
        if lines > 0 and worth >= LEAST_WORTH * (1 + needs_section):
            yield Run(variables, places, worth)

    def _saved_by(self, place: int, count: int) -> tuple[int, int]:
        """Lines and tokens."""
        declaration = self._declarations[place]
        lines = declaration.text.count("\n") - declaration.without(count).count("\n")
        return lines, sum(measure(group.text).tokens for group in declaration.groups[:count])
