"""The gates: the checks that an edit must pass before it lands.

Each gate is a pure function. It takes a change (snapshots of the compiled project before and after
the edit) and a policy (what to protect), and yields a finding for each fault. The terms are defined
in docs/glossary.md.
"""

from collections.abc import Callable, Iterable, Sequence

from gates import (
    axioms,
    compiles,
    finished_tasks,
    heartbeats,
    prose,
    rules,
    scope,
    size,
    sorry,
    statements,
    tests,
)
from gates.policy import Policy
from lean_engine.snapshot.comparison import Comparison
from state_schemas.history import Finding

Gate = Callable[[Comparison, Policy], Iterable[Finding]]

WITHOUT_A_BUILD: dict[str, Gate] = {"scope": scope.check, "compile": compiles.check}
GATES: dict[str, Gate] = WITHOUT_A_BUILD | {
    "sorry": sorry.check,
    "axioms": axioms.check,
    "statements": statements.check,
    "tests": tests.check,
    "prose": prose.check,
    "size": size.check,
    "heartbeats": heartbeats.check,
    "rules": rules.check,
}


def run_gates(
    change: Comparison,
    policy: Policy,
    leaks: Sequence[Finding] = (),
    finished: Iterable[finished_tasks.FinishedTask] = (),
) -> dict[str, list[Finding] | None]:
    """The findings of each gate, or None for one that could not run, and so has failed.

    `leaks` come from `gates.secrets`, which has to run before there is a tree.
    """
    runnable = GATES if change.after.built else WITHOUT_A_BUILD
    results = {
        name: list(gate(change, policy)) if name in runnable else None
        for name, gate in GATES.items()
        if name != "size" or policy.must_shrink
    }
    results["scope"] = [*leaks, *(results["scope"] or ())]
    # A task's check may be a slow shell command, so it waits until nothing else is wrong.
    if all(findings == [] for findings in results.values()):
        results["rules"] = list(finished_tasks.check(change, finished))
    return results
