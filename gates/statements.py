"""The `statements` gate: all that an importer can observe of locked declarations stays the same."""

from collections.abc import Iterator

from gates import declarations, effects, imports, precedence, prose
from gates.lock import Lock
from gates.policy import Policy
from lean_engine.snapshot.comparison import Comparison
from state_schemas.history import Finding


def check(change: Comparison, policy: Policy) -> Iterator[Finding]:
    lock = Lock(change, policy)
    pairs = effects.match_effects(change, lock)
    yield from declarations.check(change, policy, lock)
    yield from effects.check(change, policy, lock, pairs)
    yield from precedence.check(change, pairs)
    yield from imports.check(change, policy, lock, pairs)
    yield from prose.changed_docstrings(change, policy, pairs)
