"""The `heartbeats` gate: no limit is raised, and nothing gets much slower than the baseline."""

import math
from collections.abc import Iterator

from gates.baseline import Baseline, limit
from gates.options import NewOption, new_options
from gates.policy import Policy
from lean_engine.snapshot.comparison import Comparison
from lean_engine.snapshot.module import Module
from lean_engine.snapshot.snapshot import Snapshot
from state_schemas.history import Finding

LEANS_LIMITS = {
    "maxHeartbeats": "200000",
    "maxRecDepth": "512",
    "synthInstance.maxHeartbeats": "20000",
}


def _amount(value: str) -> float:
    """The number in an option's value, or infinity if it cannot be read as one."""
    try:
        return int(value.lstrip("0") if value.isdigit() else value, 0)
    except ValueError:
        return math.inf


def _is_raised(option: NewOption) -> bool:
    """Whether it exceeds the default and all earlier values. Zero switches a limit off."""
    default = option.module.options.get(option.name, LEANS_LIMITS[option.name])
    ceiling = max(_amount(value) or math.inf for value in [default, *option.earlier_values])
    return (_amount(option.value) or math.inf) > ceiling


def _slowdown(module: Module, baseline: Baseline, what: str, now: int, allowed: int) -> Finding:
    """Points at the declaration that slowed down most."""
    was = {e.label: e.heartbeats for e in baseline.entries if e.module == module.name}
    growth = [
        (command.heartbeats - was.get(declared[0].label, 0), declared[0].line, declared[0].label)
        for command, declared in zip(module.commands, module.declared_by, strict=True)
        if declared
    ]
    _, line, label = max(growth, default=(0, 1, None))
    message = f"{what} takes {now} heartbeats, but only {allowed} are allowed. Use faster proofs."
    return Finding(
        gate="heartbeats", file=module.path, line=line, declaration=label, message=message
    )


def check(change: Comparison, policy: Policy) -> Iterator[Finding]:
    for option in new_options(change):
        if option.name in LEANS_LIMITS and _is_raised(option):
            message = f"`{option.name}` was raised. Split the proof into lemmas instead."
            yield option.finding("heartbeats", message)
    before, after, slowdown = change.before, change.after, policy.config.max_slowdown
    baseline = policy.baseline.following(after, admit_new=not policy.must_shrink)
    totals = baseline.by_module()
    for name, module in after.modules.items():
        allowed = limit(totals[name], slowdown)
        # A module can be over its limit already, if `max_slowdown` was lowered. That must not
        # block edits which leave it no slower.
        was_no_faster = (
            name in before.modules and module.heartbeats <= before.modules[name].heartbeats
        )
        if module.heartbeats > allowed and not was_no_faster:
            yield _slowdown(module, baseline, "This module", module.heartbeats, allowed)
    allowed = limit(totals.total(), slowdown)
    if after.heartbeats > max(allowed, before.heartbeats):
        worst = max(after.modules.values(), key=lambda m: m.heartbeats - totals[m.name])
        yield _slowdown(worst, baseline, "The project", after.heartbeats, allowed)


def headroom(snapshot: Snapshot, policy: Policy) -> dict[str, int]:
    """How many heartbeats each module may gain, such that the project passes even if all do."""
    slowdown = policy.config.max_slowdown
    totals = policy.baseline.following(snapshot, admit_new=False).by_module()
    total = max(1, totals.total())
    project_limit = limit(total, slowdown)
    # Each module gets a fixed share of the project's limit, so that it does not matter which
    # module is searched first.
    room = {
        name: max(0, project_limit * totals[name] // total - module.heartbeats)
        for name, module in snapshot.modules.items()
    }
    left = max(0, project_limit - snapshot.heartbeats) / max(1, sum(room.values()))
    return {name: int(share * min(1, left)) for name, share in room.items()}
