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
    count = sum(is_named(head, patterns) for head in heads)
    return not patterns or (count > 0 if wanted is None else count == wanted)


def _kind(snapshot: Snapshot, declaration: Constant) -> str:
    attributes = snapshot.attributes.get(declaration.name, ())
    return "instance" if any("instance" in a.split()[:2] for a in attributes) else declaration.kind


def _labels(snapshot: Snapshot, identifiers: list[str]) -> list[str]:
    return [snapshot.constants[i].label for i in identifiers if i in snapshot.constants]


def evidence_for(
    selector: Selector, snapshot: Snapshot, declaration: Constant
) -> Counter[str] | None:
    """None unless it is selected. Otherwise what was found in it, and how much of each."""
    s, d = selector, declaration
    hypotheses = [binder.head for binder in d.binders if binder.role != "data"]
    if not (
        (not s.name or is_named(d.label, s.name))
        and (not s.module or is_named(d.module, s.module))
        and (not s.kind or _kind(snapshot, d) in s.kind)
        and s.visibility in (None, "public" if d.public else "private")
        and s.documented in (None, d.documented)
        and s.let_in_statement in (None, d.has_let)
        and (not s.conclusion or is_named(d.conclusion, s.conclusion))
        and _fits_count(hypotheses, s.hypothesis, s.hypothesis_count)
        and _fits_count([binder.head for binder in d.binders], s.binder, s.binder_count)
    ):
        return None
    command, parts = snapshot.command_of(d), snapshot.parts[d.id]
    options = command.own_options + command.inherited_options if command else []
    searches: list[tuple[list[str], Callable[[], Iterable[str]]]] = [
        (
            s.mentions,
            lambda: {*d.library_mentions, *_labels(snapshot, snapshot.flattened(d.type).refs)},
        ),
        (s.uses, lambda: {n for p in parts for n in p.library_uses + _labels(snapshot, p.uses)}),
        (s.unfolds, lambda: set(command.unfolds if command else ())),
        (s.tactic, lambda: command.tactics if command else ()),
        (s.option, lambda: {name for name, _ in options}),
    ]
    found: Counter[str] = Counter()
    for patterns, names in searches:
        if patterns:
            hits = Counter(name for name in names() if is_named(name, patterns))
            if not hits:
                return None
            found += hits
    if s.proof_longer_than is not None:
        if (excess := snapshot.proof_lines(d) - s.proof_longer_than) <= 0:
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
