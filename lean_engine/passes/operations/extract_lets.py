"""Restates a `have` that depends on the values of `let`s, which a lemma cannot see."""

from collections.abc import Iterator, Mapping

from lean_engine.syntax import kinds
from lean_engine.syntax.layout import is_atomic, one_line, reindented
from lean_engine.syntax.source import line_start
from lean_engine.syntax.tactics import steps_in
from lean_engine.syntax.tree import Local, Node, bound_in, identifiers, replaced, used_in


def without_lets(have: Node) -> Iterator[str]:
    """Its command, with values for their names in its type. The proof repeats the `let`s it needs.

    The most readable comes first. `have` is the part from the name on.
    """
    stated, value, lets = have.child(kinds.TYPE), have.parts[-1], _lets_used_by(have)
    if not lets or not stated or have.kind != kinds.NAMED_DECLARATION:
        return
    proofs = [] if used_in(value) & lets.keys() else [value.text]
    proofs.append(_proof_under(lets, stated.parts[0], value))
    types = dict.fromkeys(_written_out(stated, lets, is_bracketed=each) for each in (False, True))
    for type_ in types:
        for proof in proofs:
            yield replaced(have.source, 0, len(have.source), {stated: type_, value: proof})


def _lets_used_by(have: Node) -> dict[Local, Node]:
    """Directly or through each other, in the order of the text."""
    wanted, found = used_in(have) - bound_in(have), {}
    for node in reversed([*have.ancestors()][-1].find(kinds.NAMED_DECLARATION)):
        local = next(iter(bound_in(node.parts[0])), None)
        if local and local in wanted and [*node.ancestors()][1].keyword == "let":
            found[local] = node
            wanted |= used_in(node)
    return dict(reversed(found.items()))


def _written_out(term: Node, lets: Mapping[Local, Node], *, is_bracketed: bool) -> str:
    changes = {}
    for name in identifiers(term):
        if name.local and (let := lets.get(name.local)):
            *binders, value = (part for part in let.parts[1:] if part.kind != kinds.TYPE)
            text = _written_out(value, lets, is_bracketed=is_bracketed)
            if binders:
                text = f"fun {' '.join(binder.text for binder in binders)} => {text}"
            fields = name.text.removeprefix(name.local.name)
            is_argument = name.parent and name.parent.kind == kinds.APPLICATION
            is_tight = is_bracketed or fields or is_argument
            needs_brackets = binders or (is_tight and not is_atomic(value))
            changes[name] = (f"({text})" if needs_brackets else text) + fields
    return replaced(term.source, term.start, term.end, changes)


def _proof_under(lets: Mapping[Local, Node], stated: Node, value: Node) -> str:
    source, steps = value.source, steps_in(value)
    line = source[line_start(source, value.start) : value.start]
    column = steps[0].column if steps else len(line)
    lines = [
        reindented(f"let {let.text}", [*let.ancestors()][1].column, column) for let in lets.values()
    ]
    if used_in(stated) & lets.keys():
        lines.append(f"show {one_line(stated) or stated.text}")
    lines.append(source[steps[0].start : value.end] if steps else f"exact {value.text}")
    return ("\n" + " " * column).join(["by", *lines])
