"""Edits that do away with a step which only repeats a hypothesis, or the step before it."""

from collections.abc import Iterator

from lean_engine.passes.search.tail import Tail
from lean_engine.syntax import kinds
from lean_engine.syntax.tactics import (
    call_text,
    exact_term,
    is_local_name,
    read_call,
    read_have,
    steps_in,
)
from lean_engine.syntax.tree import Node, uses

CONVERT_BY_THEMSELVES = ("grind", "simp_all", "cases")


def _source_of(value: Node) -> Node | None:
    """`h`, if the proof is `h`, `by exact h` or `by simpa using h`."""
    if value.kind == kinds.BY and len(steps := steps_in(value)) == 1:
        call = read_call(steps[0])
        value = (call.using if call else exact_term(steps[0])) or value
    return value if is_local_name(value) else None


def use_hypothesis(tail: Tail) -> Iterator[str]:
    """A `have` that puts a hypothesis in other words gives way to that hypothesis."""
    have = read_have(tail.steps[0])
    found = uses(have.local, *tail.steps[1:]) if have and not have.binders else []
    if (
        not have
        or not found
        or any(use.parent and use.parent.kind == kinds.LOCATED for use in found)
    ):
        return
    source = _source_of(have.value)
    name = source.text if source else None
    # `simp` takes `¬b = true` as well as `b = false`, which is often derived just after a split.
    is_listed = all(use.parent and use.parent.kind in kinds.LIST_ITEMS for use in found)
    is_converted = any(step.keyword in CONVERT_BY_THEMSELVES for step in steps_in(have.value))
    if not name and is_listed and is_converted:
        name = [None, *tail.in_scope][-1]
    if name and name != have.name:
        yield tail.without_first({use: name + use.text.removeprefix(have.name) for use in found})


def merge_locations(tail: Tail) -> Iterator[str]:
    """The same rewrite, at one place after another."""
    calls = [read_call(step) for step in tail.steps[:2]]
    first, second = calls[0], calls[-1]
    if not first or not second or first is second or first.using or second.using:
        return
    places = [call.rest.removeprefix("at ") or "⊢" for call in (first, second)]
    if (first.name, first.arguments) == (second.name, second.arguments) and places[0] != places[1]:
        ordered = " ".join(sorted(places, key=lambda place: "⊢" in place))
        yield tail.replacing(2, call_text(first.name, first.arguments, f"at {ordered}"))
