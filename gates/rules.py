"""The `rules` gate: no rule of `principles.md` is newly broken.

An old violation may stay. Fixing one does not make up for adding another.
"""

from collections import Counter
from collections.abc import Iterator

from gates.policy import Policy, finding_at
from gates.selection import picks, selected
from gates.violations import Violation, violations
from lean_engine.snapshot.comparison import Comparison
from lean_engine.snapshot.module import Constant
from state_schemas.history import Finding
from state_schemas.rules import Rule


def _keeps_the_form(rule: Rule, change: Comparison, old: Constant, new: Constant) -> bool:
    """Whether the new declaration still has the form that a `keep` rule protects.

    The types of its arguments are compared in order to notice bundling, which replaces an object
    and a hypothesis about it by one object of another type.
    """

    def objects(declaration: Constant) -> Counter[str]:
        return Counter(binder.head for binder in declaration.binders if binder.role == "data")

    if change.before.statement(old) == change.after.statement(new):
        return new.public or not old.public
    return (
        any(picks([s], change.before, old) and picks([s], change.after, new) for s in rule.select)
        and objects(old) <= objects(new)
        and old.conclusion == new.conclusion
    )


def _lost(rule: Rule, change: Comparison) -> Iterator[Finding]:
    """The declarations that a `keep` rule protects and the change does not keep."""
    for old in selected(rule, change.before):
        new = change.successors.get(old.id)
        if old.kind != "example" and not (new and _keeps_the_form(rule, change, old, new)):
            message = (
                f"Rule `{rule.id}` keeps this declaration, but it was deleted, made private or "
                f"restated in another form. Restore it. The reviewer's reason: {rule.reason}"
            )
            yield finding_at("rules", change.before, old, message)


def _new(rule: Rule, change: Comparison) -> Iterator[Violation]:
    """The violations that are new or worse. An old one is followed through renames."""

    def key(violation: Violation, *, is_old: bool) -> tuple[str, str]:
        declaration, module = violation.declaration, violation.module
        if declaration:
            later = change.successors.get(declaration.id) if is_old else declaration
            return violation.fault, later.id if later else ""
        if violation.line_text or not module:
            return violation.fault, violation.line_text
        home = change.later_module(module) if is_old else module
        return violation.fault, home.name if home else ""

    allowed: Counter[tuple[str, str]] = Counter()
    for violation in violations(rule, change.before):
        allowed[key(violation, is_old=True)] += violation.amount
    for violation in violations(rule, change.after):
        allowed[key(violation, is_old=False)] -= violation.amount
        if allowed[key(violation, is_old=False)] < 0:
            yield violation


def check(change: Comparison, policy: Policy) -> Iterator[Finding]:
    for rule in policy.rules:
        if rule.kind == "keep":
            yield from _lost(rule, change)
        yield from (violation.finding() for violation in _new(rule, change))
