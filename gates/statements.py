"""Every locked declaration still exists, in sight, and means what it meant."""

from collections.abc import Iterator

from gates.policy import Policy, finding_at
from lean_engine.meaning import Comparison
from lean_engine.snapshot import Constant, Snapshot
from state_schemas.history import Finding

# Users lose nothing when a declaration gains one of these.
FREE_TO_GAIN = {"defeq", "exposed", "computable"}
REMEDY = "Restore it; only a maintainer can unlock it."


def _attributes(snapshot: Snapshot, constant: Constant) -> set[str]:
    applied = snapshot.attributes.get(constant.name, set())
    return {a for a in applied if not a.startswith("local ")} | set(constant.traits)


def _umbrellas(snapshot: Snapshot) -> list[str]:
    """Files like `MyLibrary.lean`, through which users import the rest."""
    imported = {i.module for module in snapshot.modules.values() for i in module.imports}
    return [
        name
        for name, module in snapshot.modules.items()
        if name not in imported and ("." not in name or not any(module.declared_by))
    ]


def _fault(change: Comparison, old: Constant, views: list[tuple[str, set[str], set[str]]]) -> str:
    new = change.namesakes.get(old.id)
    if cause := change.changed_meanings.get(old.id):
        culprit, what = cause
        return what if culprit is old else f"means something else, since `{culprit.label}` {what}"
    assert new
    if old.public and not new.public:
        return "is no longer public"
    for umbrella, shown, now_shown in views:
        if old.public and old.module in shown and new.module not in now_shown:
            return f"no longer comes with `import {umbrella}`"
    had, has = _attributes(change.before, old), _attributes(change.after, new)
    differences = [f"lost `{name}`" for name in sorted(had - has)]
    differences += [f"gained `{name}`" for name in sorted(has - had - FREE_TO_GAIN)]
    return " and ".join(differences)


def check(change: Comparison, policy: Policy) -> Iterator[Finding]:
    before, after = change.before, change.after
    views = [
        (
            name,
            before.imported_by(name, public_only=True),
            after.imported_by(name, public_only=True),
        )
        for name in _umbrellas(before)
        if name in after.modules or not any(before.modules[name].declared_by)
    ]
    for old in policy.locked(before):
        if fault := _fault(change, old, views):
            new = change.namesakes.get(old.id)
            place = (after, new) if new else (before, old)
            yield finding_at("statements", *place, f"This locked declaration {fault}. {REMEDY}")
    for identifier, new in change.successors.items():
        if before.constants[identifier].documented and not new.documented:
            yield finding_at("statements", after, new, "Its docstring is gone. Put it back.")
