"""The text of the pull request."""

from collections.abc import Sequence

from state_schemas.history import Row

MOST_CYCLES_LISTED = 100


def summary(rows: Sequence[Row]) -> str:
    """Figures and task names only, in a code block, where no text can mention or link."""
    lines = [
        f"{row.loc_delta:+6}  cycle {row.cycle}: {row.tasks[0][:100] if row.tasks else ''}"
        for row in rows
    ]
    changes = [change[:200] for row in rows for change in row.statement_changes]
    listed = lines[-MOST_CYCLES_LISTED:] + changes[:MOST_CYCLES_LISTED]
    return (
        f"{len(rows)} cycles, {sum(row.loc_delta for row in rows):+} normalized lines, and "
        f"{len(changes)} public statements changed, renamed or deleted. Each cycle passed "
        "leanloop's gates.\n\n" + "\n".join(f"    {line}" for line in listed)
    ).strip()
