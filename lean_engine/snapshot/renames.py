"""Finds the new constants that an old one may have been renamed to, or merged into."""

from collections import defaultdict
from collections.abc import Hashable, Mapping

from lean_engine.snapshot.module import Constant
from lean_engine.snapshot.snapshot import Snapshot


def _can_merge(constant: Constant) -> bool:
    """Whether another constant with the same type and body can replace it.

    That holds for definitions, `partial` ones included, and for theorems. Two inductive types,
    axioms or opaque values are different things even if they are written alike.
    """
    is_partial = constant.kind == "opaque" and bool(constant.companions)
    return constant.kind in ("def", "theorem") or is_partial


def _form(snapshot: Snapshot, constant: Constant) -> Hashable:
    """All of a constant that a rename leaves as it is."""
    fields = tuple(
        trait for trait in constant.traits if trait.startswith("fields ") and constant.public
    )
    own_name = (
        constant.label.rpartition(".")[2]
        if constant.kind == "constructor" and constant.public
        else ""
    )
    digests = tuple(shape.digest for shape in snapshot.shapes_of(constant))
    return constant.kind, constant.unsafe, fields, own_name, digests


def rename_candidates(
    before: Snapshot, after: Snapshot, namesakes: Mapping[str, Constant]
) -> dict[str, list[Constant]]:
    """For each old constant whose name is gone, the new ones of the same form.

    The caller must still check that they mention corresponding constants.
    """
    gone = [c for same in before.by_label.values() for c in same if c.id not in namesakes]
    old_names = {new.id for new in namesakes.values()}
    by_form = defaultdict(list)
    for new in (c for same in after.by_label.values() for c in same) if gone else ():
        if _can_merge(new) or new.id not in old_names:
            by_form[_form(after, new)].append(new)
    found = {}
    for old in gone:
        candidates = by_form[_form(before, old)]
        found[old.id] = candidates if _can_merge(old) else candidates[:1]
        if not _can_merge(old):
            del candidates[:1]
    return found
