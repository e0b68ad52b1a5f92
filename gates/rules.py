"""No new violation of a reviewer's rule."""

from collections import Counter
from collections.abc import Iterator

from gates.policy import Policy, finding_at
from lean_engine.meaning import Comparison
from lean_engine.snapshot import Constant, Snapshot
from lean_engine.trust import matches
from state_schemas.history import Finding
from state_schemas.rules import Rule, Selector


def names_constant(name: str, patterns: list[str]) -> bool:
    """A pattern may leave out leading namespaces, as Lean source does."""
    return matches(name, patterns + [f"*.{pattern}" for pattern in patterns])


def selects(selector: Selector, declaration: Constant) -> bool:
    count = sum(
        binder.role != "data" and names_constant(binder.head, selector.hypothesis)
        for binder in declaration.binders
    )
    wanted = selector.hypothesis_count
    return (
        declaration.kind != "example"
        and (not selector.name or names_constant(declaration.label, selector.name))
        and selector.visibility in (None, "public" if declaration.public else "private")
        and (not selector.hypothesis or (count > 0 if wanted is None else count == wanted))
    )


def selected(rule: Rule, snapshot: Snapshot) -> list[Constant]:
    return [d for d in snapshot.declarations if any(selects(s, d) for s in rule.select)]


def _keeps_the_form(rule: Rule, old: Constant, new: Constant) -> bool:
    """Bundling trades an object and its hypothesis for an object of another type."""

    def objects(declaration: Constant) -> Counter[str]:
        return Counter(binder.head for binder in declaration.binders if binder.role == "data")

    return (
        any(selects(selector, old) and selects(selector, new) for selector in rule.select)
        and objects(old) <= objects(new)
        and old.conclusion == new.conclusion
    )


def _lost(rule: Rule, change: Comparison) -> Iterator[Constant]:
    before, after = change.before, change.after
    for old in selected(rule, before):
        new = change.successors.get(old.id)
        is_intact = (
            new and before.statement(old) == after.statement(new) and new.public >= old.public
        )
        if not is_intact and not (new and _keeps_the_form(rule, old, new)):
            yield old


def check(change: Comparison, policy: Policy) -> Iterator[Finding]:
    for rule in policy.rules:
        for old in _lost(rule, change):
            message = (
                f"Rule `{rule.id}` keeps this declaration, but it was deleted, hidden or bundled. "
                f"Restore it. The reviewer's reason: {rule.reason}"
            )
            yield finding_at("rules", change.before, old, message)
