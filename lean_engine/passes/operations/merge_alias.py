"""Has Lean state a duplicate in terms of the declaration that survives a merge."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice, permutations

from lean_engine.passes.drafts.draft import Draft
from lean_engine.passes.drafts.pieces import Refused
from lean_engine.passes.inputs import words_of
from lean_engine.passes.operations.callee import Callee, piece_of, read_callee
from lean_engine.passes.operations.inline_values import Place
from lean_engine.snapshot.module import Constant
from lean_engine.snapshot.snapshot import Snapshot
from lean_engine.syntax import kinds
from lean_engine.syntax.layout import joined

MOST_ORDERS = 24
PRINT_AS_A_CALL = "set_option pp.proofs true in set_option pp.fieldNotation false in\n"
SEARCHES = (
    "exact {0}",
    "apply {0} <;> assumption",
    "solve_by_elim only [{0}, *]",
    "intros; apply {0} <;> assumption",
    "symm; apply {0} <;> assumption",
    "intros; apply {0} <;> first | assumption | rfl | trivial",
)


def as_alias(snapshot: Snapshot, duplicate: Callee, survivor: Constant, home: Draft) -> Callee:
    """The duplicate, with a call of the survivor for its body. `home` must know the survivor."""
    own, tree = piece_of(home, duplicate.constant), duplicate.tree
    value = tree.find(kinds.VALUE, kinds.EQUATIONS, kinds.WHERE_FIELDS)[0]
    head = tree.source[: value.start].rstrip()
    place = Place(duplicate.namespaces, ())
    name = place.spelling(survivor.label, is_protected="protected" in survivor.traits)
    bodies = (
        _proofs(duplicate, name, head, home)
        if survivor.is_proof
        else _bodies(snapshot, duplicate, survivor, name, home)
    )
    for body in bodies:
        draft = home.with_texts({own: f"{head} :=\n{' ' * (tree.column + 2)}{body}"})
        if not draft.elaborated(own).errors:
            alias = read_callee(draft, duplicate.constant)
            pairs = zip(duplicate.constant.arguments, survivor.arguments, strict=False)
            return replace(alias, labels={old: new for old, new in pairs if old and new})
    label = duplicate.constant.label
    if survivor.is_proof:
        raise Refused(f"`{label}` does not follow from `{survivor.label}` by applying it.")
    raise Refused(f"`{label}` and `{survivor.label}` are not equal by definition.")


def _proofs(duplicate: Callee, name: str, head: str, home: Draft) -> Iterator[str]:
    yield " ".join([name, *(parameter.name for parameter in duplicate.explicit)])
    for search in SEARCHES:
        home.go_before(piece_of(home, duplicate.constant))
        text = f"{PRINT_AS_A_CALL}{head} := by show_term ({search.format(name)})"
        result = home.session.elaborate(text, outline=False)
        for shown in [] if result.errors else result.infos[:1]:
            if words_of(name.rpartition(".")[2]) <= words_of(shown):
                yield joined(re.sub(r"(?s)^.*?\bexact\s", "", shown))


def _bodies(
    snapshot: Snapshot, duplicate: Callee, survivor: Constant, name: str, home: Draft
) -> Iterator[str]:
    names = [parameter.name for parameter in duplicate.explicit]
    if _is_copy(snapshot, duplicate.constant, survivor):
        yield " ".join([name, *names])
    home.go_before(own := piece_of(home, duplicate.constant))
    state = home.session.skip(home.texts[own]).state
    binders = dict.fromkeys(p.binder.text for p in duplicate.parameters if p.binder)
    call = " ".join([f"_root_.{duplicate.constant.label}", *names])
    for order in islice(permutations(names), MOST_ORDERS):
        body = " ".join([name, *order])
        claim = f"example {' '.join(binders)} : {call} = {body} := rfl"
        if not home.session.elaborate(claim, outline=False, state=state).errors:
            yield body


def _is_copy(snapshot: Snapshot, first: Constant, second: Constant) -> bool:
    """`rfl` does not show that of two recursive definitions."""

    def shapes(constant: Constant) -> list[object]:
        flat = [snapshot.flattened(shape) for shape in (constant.type, constant.body)]
        return [(s.digest, [ref for ref in s.refs if ref != constant.id]) for s in flat]

    return shapes(first) == shapes(second)
