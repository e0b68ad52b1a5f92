"""The `size` gate: the project gets smaller, both in normalized lines and in tokens."""

from collections.abc import Iterator

from gates.policy import Policy
from gates.scope import changed_paths
from lean_engine.snapshot.comparison import Comparison
from state_schemas.history import Finding


def check(change: Comparison, policy: Policy) -> Iterator[Finding]:
    before, after = change.before.size, change.after.size
    if not after.is_below(before):
        path = next(iter(changed_paths(change.before, change.after)), None)
        yield Finding(
            gate="size",
            file=path,
            line=1 if path else None,
            message=f"Normalized lines went from {before.normalized_loc} to "
            f"{after.normalized_loc}, and tokens from {before.tokens} to {after.tokens}. Both must "
            "fall. Remove code: deleting comments, joining lines or moving code does not count.",
        )
