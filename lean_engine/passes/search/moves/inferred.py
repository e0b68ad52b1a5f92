"""Edits that leave out what Lean can infer: arguments, and types that only restate."""

from collections.abc import Iterator, Mapping
from textwrap import wrap

from lean_engine.passes.search.moves.terms import read_term
from lean_engine.passes.search.tail import Tail
from lean_engine.syntax import kinds
from lean_engine.syntax.layout import MAX_COLUMNS, joined, one_line
from lean_engine.syntax.source import comments
from lean_engine.syntax.tactics import own_nodes, read_have
from lean_engine.syntax.tree import Node, replaced, span

Changes = Mapping[Node, str]

SHORTEST_BLANKED = 11
"""A shorter argument reads better than `_`, unless the step then takes a line less."""
FEWEST_BLANKS_FOR_DOTS = 3
MOST_TRIED_ALONE = 4


def _outermost(changes: Changes) -> dict[Node, str]:
    kept, end = {}, 0
    for node in sorted(changes, key=lambda node: (node.start, -node.end)):
        if node.start >= end:
            kept[node], end = changes[node], node.end
    return kept


def _changed(tail: Tail, changes: Changes) -> str:
    """The first step with these changes, on one line if it can be."""
    step, changes = tail.steps[0], _outermost(changes)
    return one_line(step, changes) or replaced(step.source, step.start, step.end, changes)


def _all_then_each(tail: Tail, options: list[Changes]) -> Iterator[str]:
    together = {node: text for changes in reversed(options) for node, text in changes.items()}
    for changes in [together] * (len(options) > 1) + options[:MOST_TRIED_ALONE]:
        yield tail.replacing(1, _changed(tail, changes))


def _own_nodes(tail: Tail, *wanted: str) -> list[Node]:
    """Of the first step, unless they hold a comment or are part of a type that is written out."""
    nodes = own_nodes(tail.steps[0], but=(kinds.TYPE,))
    return [node for node in nodes if node.kind in wanted and not comments(node.text)]


def _with_its_gap(node: Node) -> Node:
    return span(node.source, node.previous.end if node.previous else node.start, node.end)


def _data_of(tail: Tail, application: Node) -> list[Node]:
    """The arguments that are no proofs."""
    head, *arguments = application.children
    return [a for place, a in enumerate(arguments) if (head.text, place) in tail.data_arguments]


def _blanks(application: Node, blanked: list[Node]) -> dict[Node, str]:
    arguments = list(application.children[1:])
    while arguments and arguments[-1] in blanked:
        arguments.pop()
    trailing = application.children[len(arguments) + 1 :]
    changes = {_with_its_gap(node): " _" for node in blanked if node.text != "_"}
    is_listed = application.parent and application.parent.kind in kinds.LIST_ITEMS
    if trailing and (is_listed or len(trailing) >= FEWEST_BLANKS_FOR_DOTS):
        rest = span(application.source, _with_its_gap(trailing[0]).start, application.end)
        changes = {node: text for node, text in changes.items() if node.end <= rest.start}
        changes[rest] = "" if is_listed else " .."
    return changes


def _lines_needed(tail: Tail, text: str) -> int:
    width = max(MAX_COLUMNS // 4, MAX_COLUMNS - tail.column)
    return len(wrap(text, width, subsequent_indent="  ", break_long_words=False))


def _saves_a_line(tail: Tail, changes: Changes) -> bool:
    """Beyond those that only joining the step's lines would save."""
    old, new = _changed(tail, {}), _changed(tail, changes)
    if "\n" in old:
        return new.count("\n") < old.count("\n")
    return "\n" in tail.steps[0].text and _lines_needed(tail, new) < _lines_needed(tail, old)


def drop_arguments(tail: Tail) -> Iterator[str]:
    """`f a b h` is `f _ _ h`, `f a b c` is `f ..`, and `rw [f a b]` is `rw [f]`."""
    every: list[Changes] = []
    long: list[Changes] = []
    for application in _own_nodes(tail, kinds.APPLICATION):
        data = _data_of(tail, application)
        # `grind` refuses a hypothesis on its own.
        is_for_grind = application.parent and application.parent.kind == kinds.GRIND_ITEM
        blanks = (
            {} if is_for_grind and application.children[0].local else _blanks(application, data)
        )
        if not blanks:
            continue
        every.append(blanks)
        wordy = [a for a in data if len(joined(a.text)) >= SHORTEST_BLANKED and a.children]
        if "" in blanks.values() and len(data) == len(application.children) - 1:
            long.append(blanks)
        elif wordy:
            long.append(_blanks(application, wordy))
    if _saves_a_line(tail, {node: text for each in every for node, text in each.items()}):
        yield from _all_then_each(tail, every)
        yield from _pinned_by_proofs(tail)
    yield from _all_then_each(tail, long)


def _pinned_by_proofs(tail: Tail) -> Iterator[str]:
    """With no type to meet, only the arguments that a later proof speaks of can be found."""
    changes: dict[Node, str] = {}
    for application in _own_nodes(tail, kinds.APPLICATION):
        data = _data_of(tail, application)
        proofs = [node for node in application.children[1:] if node not in data]
        changes |= _blanks(application, [a for a in data if proofs and a.end <= proofs[-1].start])
    if changes and _saves_a_line(tail, changes):
        yield tail.replacing(1, _changed(tail, changes))


def drop_implicit_arguments(tail: Tail) -> Iterator[str]:
    """`f (n := 1) h` and `@f 1 h` are `f h`."""
    options: list[Changes] = []
    for application in _own_nodes(tail, kinds.APPLICATION):
        head, *arguments = application.children
        if named := [node for node in arguments if node.kind == kinds.NAMED_ARGUMENT]:
            options.append(_without(application, named, head.text))
        if head.kind == kinds.EXPLICIT and (data := _data_of(tail, application)):
            # Implicit arguments mostly come first, and Lean tells how many there are.
            leading = [a for place, a in enumerate(data) if a is arguments[place]]
            cuts = [data, *(leading[:count] for count in range(len(leading), 0, -1))]
            options += [_without(application, cut, head.text[1:]) for cut in cuts]
    return _all_then_each(tail, options)


def _without(application: Node, dropped: list[Node], head: str) -> Changes:
    holder = application.parent
    if (
        len(dropped) == len(application.children) - 1
        and holder
        and holder.kind == kinds.PARENTHESES
    ):
        return {holder: head}
    return {application.children[0]: head} | {_with_its_gap(node): "" for node in dropped}


def drop_types(tail: Tail) -> Iterator[str]:
    """`(t : T)` and `show T from t` are `t`, and a binder or a pattern needs no type."""
    options: list[Changes] = []
    for node in _own_nodes(tail, kinds.ASCRIPTION, kinds.SHOW):
        if node.kind == kinds.SHOW:
            proof = node.children[-1]
            options += _in_place_of(node, proof.parts[0] if proof.token("from") else proof)
        elif node.parent and node.parent.kind == kinds.FUN_BODY and node.parent.parts[-1] != node:
            options.append({node: node.parts[0].text})
        else:
            options += _in_place_of(node, node.parts[0])
    step = tail.steps[0]
    have = read_have(step)
    if have and have.type and have.type.parent and have.value.kind == kinds.APPLICATION:
        options.append({_with_its_gap(have.type.parent): ""})
    colon, assignment = step.token(":"), step.token(":=")
    if step.keyword == "obtain" and colon and assignment and step.parts[-1].kind != kinds.BY:
        options.append({span(step.source, colon.start, assignment.start): ""})
    return _all_then_each(tail, options)


def _in_place_of(node: Node, inner: Node) -> list[Changes]:
    term = read_term(inner)
    is_listed = node.parent and node.parent.kind in kinds.LIST_ITEMS
    if not term or inner.kind in kinds.LITERALS or (is_listed and inner.token("by")):
        return []
    place = node.parent if node.parent and node.parent.kind == kinds.PARENTHESES else node
    return [{place: term.in_place_of(place)}]
