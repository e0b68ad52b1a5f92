"""A lemma as a `have` in the proof that calls it."""

from collections.abc import Collection, Iterator
from itertools import groupby
from typing import NamedTuple

from lean_engine.passes.inputs import words_of
from lean_engine.passes.operations.call_edits import (
    Patch,
    applied,
    column_below,
    dedented,
    indented,
    named,
)
from lean_engine.passes.operations.callee import BRACKETS, Callee, Parameter
from lean_engine.passes.operations.calls import Call
from lean_engine.passes.operations.inline_forms import Site
from lean_engine.passes.operations.inline_tactics import needs_a_name, varied_by
from lean_engine.passes.operations.inline_values import Instance, Place
from lean_engine.syntax import kinds
from lean_engine.syntax.layout import MAX_COLUMNS
from lean_engine.syntax.tree import Node, bound_in, used_in

LONGEST_NAME = 24
SHORT_NAMES = ("key", "claim", "fact")


class LocalLemma(NamedTuple):
    """A caller with the `have` in it."""

    text: str
    is_general: bool
    """It still takes arguments, so it is more than a step of that proof."""


def as_haves(
    callee: Callee, calls: list[Call], place: Place, *, any_size: bool
) -> Iterator[LocalLemma]:
    """First for just the arguments of the one call, and with `any_size` at last for all."""
    host = _host(calls)
    if not host or not callee.statement or not callee.body or not callee.constant.is_proof:
        return
    site = Site(callee, calls[0], Patch(host.source), place)
    in_sight = words_of(host.source[: host.start])
    types = [p for p in callee.parameters if _is_type(p) and not p.is_explicit]
    choices = [_closed(callee, types), []] * any_size
    if len(calls) == 1:
        only_types = {parameter.name for parameter in callee.parameters if _is_type(parameter)}
        choices = [_fixed(site, host, in_sight), _fixed(site, host, only_types), *choices]
    for fixed in choices:
        is_general = len(fixed) < len(callee.parameters)
        yield LocalLemma(_with_have(site, calls, host, fixed).result, is_general)


def _host(calls: list[Call]) -> Node | None:
    """The innermost step or body that holds all the calls, and that a `have` can precede."""
    start, end = min(c.node.start for c in calls), max(c.node.end for c in calls)
    for node in (calls[0].node, *calls[0].node.ancestors()):
        parent = node.parent
        if not parent or node.start > start or node.end < end:
            continue
        is_in_brackets = any(
            outer.kind in (kinds.PARENTHESES, kinds.TUPLE) for outer in node.ancestors()
        )
        is_body = parent.kind in (kinds.VALUE, kinds.MATCH_ALTERNATIVE) and node.kind != kinds.BLOCK
        if (parent.kind == kinds.BLOCK or is_body) and not is_in_brackets:
            return node
    return None


def _is_type(parameter: Parameter) -> bool:
    type_ = parameter.type.text if parameter.type else parameter.printed_type
    return parameter.bracket == "[" or type_.startswith(("Type", "Sort"))


def _fixed(site: Site, host: Node, in_sight: Collection[str]) -> list[Parameter]:
    """The parameters that can have the call's argument already where the `have` stands."""
    callee, call = site.callee, site.call
    assert callee.body
    varying = varied_by(callee.body)

    def is_fixed(parameter: Parameter) -> bool:
        if not (given := call.arguments.get(parameter)):
            is_found = call.is_open and not parameter.is_hypothesis
            is_inferred = not parameter.is_explicit or is_found or _is_type(parameter)
            return parameter.bracket == "[" or (is_inferred and parameter.name in in_sight)
        too_early = (used_in(given) - bound_in(given)) & bound_in(host)
        if too_early or given.find(kinds.HOLE, kinds.NEW_GOAL):
            return False
        assert callee.body
        proof = site.patch.term(given)
        return not (parameter.is_hypothesis and needs_a_name(parameter, proof, callee.body))

    return _closed(callee, [p for p in callee.parameters if p.local not in varying and is_fixed(p)])


def _closed(callee: Callee, chosen: Collection[Parameter]) -> list[Parameter]:
    """Those whose types mention no parameter that is not chosen."""
    fixed, free = [], set[str]()
    for parameter in callee.parameters:
        mentioned = words_of(parameter.type.text if parameter.type else parameter.printed_type)
        if parameter in chosen and free.isdisjoint(mentioned):
            fixed.append(parameter)
        else:
            free.add(parameter.name)
    return fixed


def _with_have(site: Site, calls: list[Call], host: Node, fixed: list[Parameter]) -> Patch:
    callee, patch = site.callee, site.patch.copy()
    locals_ = [parameter.local for parameter in fixed]
    instance = site.instance({k: v for k, v in site.values().items() if k in locals_})
    name = _local_name(callee, host)
    for call in calls:
        arguments = _left(callee, call, fixed, patch)
        if call.listed and call.listed[0].keyword == "grind" and not arguments:
            # It uses every hypothesis, and refuses to be given one.
            patch.put_items(call.listed[0], {call.listed[1]: []})
        else:
            patch.put_term(call.node, applied(named(name), arguments), call.fields)
    is_step = host.parent is not None and host.parent.kind == kinds.BLOCK
    column = host.column if is_step else column_below(host)
    have = _have(callee, name, instance, [p for p in callee.parameters if p not in fixed], column)
    if is_step and host.parent:
        last = host.parent.parts[-1]
        return patch.put_steps(host, last, f"{have}\n{patch.steps(host, last)}")
    assert host.previous
    rest = dedented(patch.of(host), min(host.column, column))
    patch.texts[host.previous.end, host.end] = indented(f"\n{have}\n{rest}", column)
    return patch


def _local_name(callee: Callee, host: Node) -> str:
    """The lemma's own, unless that is too long for a step."""
    taken = words_of(host.source) | words_of(callee.tree.source)
    free = [name for name in SHORT_NAMES if name not in taken]
    return free[0] if free and len(callee.word) > LONGEST_NAME else callee.word


def _left(callee: Callee, call: Call, fixed: list[Parameter], patch: Patch) -> list[str]:
    """The arguments that the `have` still takes."""
    arguments, is_in_order = [], True
    for parameter in (p for p in callee.parameters if p not in fixed):
        if given := call.arguments.get(parameter):
            term = patch.term(given)
            if parameter.is_explicit and is_in_order:
                arguments.append(term.as_argument)
            elif parameter.name and term.text != "_":
                arguments.append(f"({parameter.name} := {term.text})")
        elif parameter.is_explicit:
            is_in_order = False
    while call.is_open and not call.extra and arguments[-1:] == ["_"]:
        arguments.pop()
    return [*arguments, *map(patch.of, call.extra), *[".."] * call.leaves_the_rest]


def _have(callee: Callee, name: str, instance: Instance, free: list[Parameter], column: int) -> str:
    assert callee.statement
    assert callee.body
    lines = [f"have {name}"]
    claim = instance.term(callee.statement).text
    for part in [*_binders(instance, free), ":", claim]:
        room = MAX_COLUMNS - column - len(lines[-1]) - len(" := by")
        if part == ":" or (len(part) < room and "\n" not in part):
            lines[-1] += f" {part}"
        else:
            lines.append(indented(f"    {part}", 4))
    head = "\n".join(lines)
    if callee.body.kind == kinds.MATCH_ALTERNATIVES:
        return head + indented(f"\n{instance.steps(callee.body.parts)}", 2)
    lead = " :=" if callee.term else " := by"
    proof = instance.term(callee.term).text if callee.term else instance.steps(callee.steps)
    fits = "\n" not in proof and column + len(f"{lines[-1]}{lead} {proof}") <= MAX_COLUMNS
    return f"{head}{lead} {proof}" if fits else head + lead + indented(f"\n{proof}", 2)


def _binders(instance: Instance, free: list[Parameter]) -> Iterator[str]:
    for _, group in groupby(free, key=lambda parameter: parameter.binder or parameter):
        first, *rest = group
        names = " ".join(instance.name_of(p.local, p.name) for p in (first, *rest))
        type_ = instance.term(first.type).text if first.type else first.printed_type
        yield first.bracket + " : ".join(filter(None, [names, type_])) + BRACKETS[first.bracket]
