"""The new constants that an old one may have become, judged by the form of their terms."""

from collections import defaultdict
from collections.abc import Hashable, Mapping

from lean_engine.snapshot.module import Constant
from lean_engine.snapshot.snapshot import Snapshot


def _can_merge(constant: Constant) -> bool:
    """Two types, axioms or opaque values of one form are still two things. Two loops are not."""
    is_partial = constant.kind == "opaque" and bool(constant.companions)
    return constant.kind in ("def", "theorem") or is_partial


def _form(snapshot: Snapshot, constant: Constant) -> Hashable:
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
    """For each constant whose name is gone. They may still mention different constants."""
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
