"""The figures that a row starts with."""

from loops.planning.analysis import Analysis
from state_schemas.history import Row


def measure_from(row: Row, analysis: Analysis) -> None:
    """Before and after are the same until something lands."""
    snapshot = analysis.snapshot
    row.sorry_before = row.sorry_after = len(snapshot.sorried)
    row.loc_before = row.loc_after = snapshot.size.normalized_loc
    row.raw_loc_before = row.raw_loc_after = snapshot.size.raw_loc
    row.violations_before = row.violations_after = analysis.violations_by_rule
