"""Which declarations a rule's selectors pick."""

from collections import Counter
from collections.abc import Callable, Iterable

from lean_engine.snapshot.module import Constant
from lean_engine.snapshot.snapshot import Snapshot
from lean_engine.snapshot.trust import matches
from state_schemas.rules import Rule, Selector


def is_named(name: str, patterns: list[str]) -> bool:
    """A pattern may leave out leading namespaces, as Lean source does."""
    return matches(name, patterns + [f"*.{pattern}" for pattern in patterns])


def _fits_count(heads: list[str], patterns: list[str], wanted: int | None) -> bool:
    """Whether `wanted` of the heads match the patterns, or at least one if no number is given."""
    count = len([head for head in heads if is_named(head, patterns)])
    return not patterns or (count > 0 if wanted is None else count == wanted)


def _kind(snapshot: Snapshot, declaration: Constant) -> str:
    attributes = snapshot.attributes.get(declaration.name, ())
    return "instance" if any("instance" in a.split()[:2] for a in attributes) else declaration.kind


def _labels(snapshot: Snapshot, identifiers: list[str]) -> list[str]:
    return [snapshot.constants[i].label for i in identifiers if i in snapshot.constants]


def evidence_for(
    selector: Selector, snapshot: Snapshot, declaration: Constant
) -> Counter[str] | None:
    """What the selector found in the declaration, and how often. None if it is not selected.

    A selector that searches for nothing, such as one by name alone, finds the empty string once.
    """
    hypotheses = [binder.head for binder in declaration.binders if binder.role != "data"]
    if not (
        (not selector.name or is_named(declaration.label, selector.name))
        and (not selector.module or is_named(declaration.module, selector.module))
        and (not selector.kind or _kind(snapshot, declaration) in selector.kind)
        and selector.visibility in (None, "public" if declaration.public else "private")
        and selector.documented in (None, declaration.documented)
        and selector.let_in_statement in (None, declaration.has_let)
        and (not selector.conclusion or is_named(declaration.conclusion, selector.conclusion))
        and _fits_count(hypotheses, selector.hypothesis, selector.hypothesis_count)
        and _fits_count(
            [binder.head for binder in declaration.binders], selector.binder, selector.binder_count
        )
    ):
        return None
    command, parts = snapshot.command_of(declaration), snapshot.parts[declaration.id]
    options = command.own_options + command.inherited_options if command else []
    searches: list[tuple[list[str], Callable[[], Iterable[str]]]] = [
        (
            selector.mentions,
            lambda: {
                *declaration.library_mentions,
                *_labels(snapshot, snapshot.flattened(declaration.type).refs),
            },
        ),
        (
            selector.uses,
            lambda: {n for p in parts for n in p.library_uses + _labels(snapshot, p.uses)},
        ),
        (selector.unfolds, lambda: set(command.unfolds if command else ())),
        (selector.tactic, lambda: command.tactics if command else ()),
        (selector.option, lambda: {name for name, _ in options}),
    ]
    found: Counter[str] = Counter()
    for patterns, names in searches:
        if patterns:
            hits = Counter(name for name in names() if is_named(name, patterns))
            if not hits:
                return None
            found += hits
    if selector.proof_longer_than is not None:
        if (excess := snapshot.proof_lines(declaration) - selector.proof_longer_than) <= 0:
            return None
        found["a long proof"] = excess
    return found or Counter([""])


def picks(selectors: list[Selector], snapshot: Snapshot, declaration: Constant) -> bool:
    return any(evidence_for(selector, snapshot, declaration) for selector in selectors)


def selected(rule: Rule, snapshot: Snapshot) -> list[Constant]:
    return [
        declaration
        for declaration in snapshot.declarations
        if picks(rule.select, snapshot, declaration)
        and not picks(rule.unless, snapshot, declaration)
    ]
