"""New text for the names that Lean resolved to a constant."""

from collections.abc import Iterator

from lean_engine.passes.drafts.pieces import Refused
from lean_engine.passes.operations.renaming.place import Place
from lean_engine.snapshot.module import Constant, Span
from lean_engine.syntax import kinds
from lean_engine.syntax.names import last, omitted, parent
from lean_engine.syntax.tree import Node

Replacement = tuple[int, int, str]
"""The start and end of some text in a module, and what takes its place."""
LABELS = (kinds.FIELD_NAME, kinds.ALTERNATIVE_PATTERN)


def replacements_for(
    place: Place, span: Span, label: str, constant: Constant | None
) -> Iterator[Replacement]:
    """`constant` is None for one that the snapshot lacks, such as a library's."""
    plan, source = place.plan, place.module.source
    start, end = span
    written, new = source[start:end], plan.name(label)
    if source[start - 1] == "." and source[start - 2] != ".":
        if constant and not plan.keeps_its_parent(label):
            yield from _without_dot_notation(place, span, constant)
        elif last(new) != last(label) and omitted(label, written) is not None:
            yield start, end, last(new)
        return
    spelling = place.respelled(label, written, constant)
    if spelling == written:
        return
    is_member = constant is not None and not constant.written and not parent(written)
    name = place.identifier_at(start) if is_member else None
    if name and _is_short_field(name) and last(new) != written:
        spelling = f"{last(new)} := {written}"
    elif name and name.parent and name.parent.kind in LABELS:
        spelling = last(new)
    yield start, end, spelling


def _is_short_field(name: Node) -> bool:
    """As in `{ x }`, which stands for `{ x := x }`."""
    field = next((node for node in name.ancestors() if node.kind == kinds.FIELD), None)
    # Of the two readings of `{ x }`, the tree may have the set.
    is_in_braces = name.parent is not None and name.parent.kind == kinds.COLLECTION
    return is_in_braces or (field is not None and field.text == name.text)


def _without_dot_notation(place: Place, span: Span, constant: Constant) -> Iterator[Replacement]:
    """`t.size` becomes `size t`, as the function has left the namespace of its argument's type."""
    start, end = span
    function = place.shortest(place.plan.name(constant.label), constant)
    name = place.identifier_at(start)
    if not name or not name.parent:
        raise Refused(f"The dot notation at {place.module.path}:{place.command.line} would break.")
    is_field = name.previous and name.parent.kind in (kinds.PROJECTION, kinds.PIPE, kinds.DOT_NAME)
    term, shift = name.parent if is_field else name, place.shift
    if term.start + shift == start - 1:
        yield start - 1, end, function
        return
    is_piped = term.kind == kinds.PIPE and name.start + shift == start
    receiver_end = term.children[0].end + shift if is_piped else start - 1
    opening, closing = _argument_brackets(constant, is_atomic=not is_piped)
    if name.end + shift > end or _needs_parentheses(term, is_cautious=place.plan.is_cautious):
        function, closing = f"({function}", f"{closing})"
    yield term.start + shift, term.start + shift, f"{function} {opening}"
    yield receiver_end, end, closing


def _argument_brackets(function: Constant, *, is_atomic: bool) -> tuple[str, str]:
    """Dot notation fills the first argument of that type, which need not be the first of all."""
    for binder, name in zip(function.binders, function.arguments, strict=False):
        if binder.head == parent(function.label):
            explicit = [each for each in function.binders if each.is_explicit]
            if name and not (explicit and explicit[0] is binder):
                return f"({name} := ", ")"
            break
    return ("", "") if is_atomic else ("(", ")")


def _needs_parentheses(term: Node, *, is_cautious: bool) -> bool:
    holder = term.parent
    if holder is None or term.kind == kinds.PIPE:
        return False
    if holder.kind == kinds.APPLICATION:
        return term.previous is not None
    is_under_a_tight_operator = len(holder.children) == 2 and " " not in holder.text
    return is_cautious or holder.kind == kinds.PROJECTION or is_under_a_tight_operator
