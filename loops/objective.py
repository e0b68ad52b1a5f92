"""What differs between the loops. The cycle is the same for all."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from loops.planning.analysis import Analysis
from loops.planning.audit import find_savings, find_violations
from loops.planning.task import Task
from loops.proving.tasks import find_sorries
from loops.state.folder import known_objective
from state_schemas.history import Row


@dataclass(frozen=True)
class Objective:
    name: str
    goal: str
    must_shrink: bool
    audit: Callable[[Analysis, Sequence[Row]], list[Task]]
    proves: bool = False


COMPRESS = Objective(
    name="compress",
    goal="Make it shorter: its lines of code and its tokens must both fall. "
    "Deleting comments, joining lines and moving code earn nothing.",
    must_shrink=True,
    audit=lambda analysis, _: find_savings(analysis),
)
REFACTOR = Objective(
    name="refactor",
    goal="Carry out a reviewer's request. The project may grow.",
    must_shrink=False,
    audit=lambda analysis, _: find_violations(analysis),
)
PROVE = Objective(
    name="prove",
    goal="Replace a `sorry` by a proof. The statement of every open theorem is locked.",
    must_shrink=False,
    audit=find_sorries,
    proves=True,
)
OBJECTIVES = {objective.name: objective for objective in (COMPRESS, REFACTOR, PROVE)}


def objective_named(name: str) -> Objective:
    return OBJECTIVES[known_objective(name)]
