"""The tactics that are tried on an open goal, cheapest first.

One that the file does not import fails to parse, at no cost.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from lean_engine.passes.search.closers import BY_ARITHMETIC, BY_CONGRUENCE, BY_EVALUATION, BY_SEARCH
from lean_engine.syntax.tactics import call_text

MOST_VARIABLES = 4
MOST_FUNCTIONS = 3


@dataclass(frozen=True)
class Goal:
    """What the cascade knows of the goal at one sorry, to choose tactics for it."""

    definitions: Sequence[str]
    """The project's definitions that the statement mentions."""
    deeper_definitions: Sequence[str]
    """With those that their bodies mention."""
    variables: Sequence[str]
    runs: Callable[[str], bool]
    """Whether a tactic applies, though it may leave goals."""
    suits_grind: Callable[[str], bool]


def _unfolding(goal: Goal) -> Iterator[str]:
    yield call_text("simp_all", goal.definitions)
    for names in (goal.definitions, goal.deeper_definitions):
        yield call_text("grind", [name for name in names if goal.suits_grind(name)])


def _evaluation(_: Goal) -> Iterator[str]:
    yield from ("rfl", *BY_EVALUATION, "intros <;> rfl")


def _simp(goal: Goal) -> Iterator[str]:
    yield from (
        "simp",
        "simp_all",
        call_text("simp", goal.definitions),
        call_text("simp_all", goal.definitions),
    )
    yield call_text("simp_all", goal.deeper_definitions)


def _arithmetic(goal: Goal) -> Iterator[str]:
    yield from (*BY_ARITHMETIC, *BY_CONGRUENCE, "norm_num", call_text("norm_num", goal.definitions))
    if goal.definitions:
        yield f"{call_text('simp only', goal.definitions)} at * <;> omega"


def _grind(goal: Goal) -> Iterator[str]:
    yield "grind"
    yield from list(_unfolding(goal))[1:]
    yield "grind +locals"
    for opening in (
        "ext",
        "constructor",
        *(f"unfold {name}" for name in goal.definitions[:MOST_FUNCTIONS]),
    ):
        if goal.runs(opening):
            yield f"{opening} <;> {list(_unfolding(goal))[1]}"


def _induction(goal: Goal) -> Iterator[str]:
    functions = [f"fun_induction {name}" for name in goal.definitions]
    variables = list(reversed(goal.variables))
    for openings, most in (
        (functions, MOST_FUNCTIONS),
        ([f"induction {name}" for name in variables], MOST_VARIABLES),
        (
            [f"cases {name}" for name in variables if not goal.runs(f"induction {name}")],
            MOST_VARIABLES,
        ),
    ):
        for opening in [opening for opening in openings if goal.runs(opening)][:most]:
            others = [
                name for name in goal.variables if goal.runs(f"{opening} generalizing {name}")
            ]
            general = f"{opening} generalizing {' '.join(others)}" if others else opening
            simp = call_text("simp", [*goal.definitions, "*"])
            for closer in ["rfl", simp, *list(_unfolding(goal))[:2]]:
                yield f"{opening} <;> {closer}"
            yield from (f"{general} <;> {closer}" for closer in list(_unfolding(goal))[:2])


LIBRARY_SEARCH = "exact?"
STAGES: dict[str, Callable[[Goal], Iterator[str]]] = {
    "evaluation": _evaluation,
    "simp": _simp,
    "arithmetic": _arithmetic,
    "grind": _grind,
    "aesop": lambda _: iter(BY_SEARCH),
    LIBRARY_SEARCH: lambda _: iter([LIBRARY_SEARCH]),
    "induction": _induction,
}


def with_hints(goal: Goal, names: Sequence[str]) -> Iterator[str]:
    for chosen in (names, *([name] for name in names)):
        yield call_text("simp_all", chosen)
        yield call_text("simp_all", [*chosen, *goal.definitions])
        yield call_text(
            "grind", [name for name in (*chosen, *goal.definitions) if goal.suits_grind(name)]
        )
