"""The `axioms` gate: nothing newly depends on a forbidden axiom, and the kernel saw every proof."""

from collections.abc import Iterator

from gates.options import new_options
from gates.policy import Policy, finding_at
from lean_engine.snapshot.comparison import Comparison
from lean_engine.snapshot.trust import axiom_sources, matches, resting_on
from state_schemas.history import Finding


def _new_dependences(change: Comparison, allowed: list[str]) -> Iterator[Finding]:
    before, after = change.before, change.after
    old_axioms = resting_on(before, axiom_sources(before, allowed))
    for identifier, axioms in resting_on(after, axiom_sources(after, allowed)).items():
        old = change.predecessors.get(identifier)
        new = axioms - old_axioms.get(old.id if old else identifier, set())
        if new:
            names = ", ".join(sorted({f"`{axiom.split(' ')[0]}`" for axiom in new}))
            message = (
                f"This now depends on the axiom {names}, which is not among the allowed axioms. "
                "Prove it without that axiom."
            )
            yield finding_at("axioms", after, after.constants[identifier], message)


def _restated_axioms(change: Comparison, allowed: list[str]) -> Iterator[Finding]:
    """An entry in `allowed_axioms` permits the project's axiom only as it was stated before."""
    for axiom in change.after.declarations:
        old = change.predecessors.get(axiom.id)
        is_allowed = axiom.kind == "axiom" and matches(axiom.label, allowed)
        if is_allowed and (old is None or old.id in change.changed_meanings):
            message = "This axiom is new, or its statement has changed. Undo that change."
            yield finding_at("axioms", change.after, axiom, message)


def check(change: Comparison, policy: Policy) -> Iterator[Finding]:
    yield from _new_dependences(change, policy.config.allowed_axioms)
    yield from _restated_axioms(change, policy.config.allowed_axioms)
    for module in change.after.modules.values():
        old = change.before.modules.get(module.name)
        if module.replay_error and not (old and old.key == module.key):
            culprit = next(
                (c for c in module.constants if f"'{c.name}'" in module.replay_error), None
            )
            yield Finding(
                gate="axioms",
                file=module.path,
                line=culprit.line if culprit else 1,
                declaration=culprit.label if culprit else None,
                message="The kernel rejects this module. Add declarations only through Lean's "
                f"own commands: {module.replay_error[:1000]}",
            )
    for option in new_options(change):
        if option.name.startswith("debug."):
            message = f"The option `{option.name}` can switch Lean's checks off. Remove it."
            yield option.finding("axioms", message)
