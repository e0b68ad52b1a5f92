"""New text for the names that mean a renamed constant, though the build has no record of them.

Lean resolves no name in a quotation, or in a tactic that did not run. And the names of fields and
constructors also serve as labels.
"""

from collections.abc import Iterator

from lean_engine.passes.operations.renaming.place import Place
from lean_engine.passes.operations.renaming.uses import Replacement
from lean_engine.snapshot.module import Constant
from lean_engine.snapshot.snapshot import Snapshot
from lean_engine.syntax import kinds
from lean_engine.syntax.names import NAME, enclosing, label_of, last, parent, parts
from lean_engine.syntax.tree import IDENTIFIER, Node

# Only after these can Lean pass over a name without resolving it.
MAY_NOT_RUN = {"first", "try", "repeat", "repeat'", "all_goals", "any_goals", "iterate", "stop"}
BINDS = ("fun", "λ", "∀", "∃", "let", "have", "intro", "intros", "rintro", "obtain", "for")


def unresolved_replacements(
    place: Place, snapshot: Snapshot, renamed: Constant
) -> Iterator[Replacement]:
    word = last(renamed.label)
    starts = {token.start for token in place.unresolved() if word in parts(token.text)}
    for name in place.tree.find(IDENTIFIER) if starts else ():
        if (start := name.start + place.shift) not in starts:
            continue
        if not renamed.written and _is_label(place, name, snapshot, renamed):
            offset = start + f".{name.text}.".index(f".{word}.")
            yield offset, offset + len(word), last(place.plan.new)
        elif _is_unread(name) and start not in place.local_starts:
            for written in enclosing(name.text)[:-1]:
                if label := place.meant_by(written):
                    yield start, start + len(written), place.respelled(label, written)
                    break


def _is_unread(name: Node) -> bool:
    """Whether it is in a quotation that does not bind it, or in a tactic that may not have run."""
    if name.previous and name.previous.text in ("$", "."):
        return False
    for holder in name.ancestors():
        if holder.keyword.startswith("`(") or holder.kind.endswith(("quot", "notation", "mixfix")):
            return not _binds(holder, parts(name.text)[0])
        if holder.keyword in MAY_NOT_RUN or holder.kind in kinds.MAY_NOT_RUN:
            return True
    return False


def _binds(quotation: Node, word: str) -> bool:
    is_binding, line = False, 0
    for leaf in quotation.leaves():
        if leaf.text == word and is_binding and "\n" not in leaf.source[line : leaf.start]:
            return True
        if leaf.text in BINDS:
            is_binding, line = True, leaf.end
        elif not NAME.fullmatch(leaf.text) and leaf.text not in "({⟨":
            is_binding = False
    return False


def _is_label(place: Place, name: Node, snapshot: Snapshot, member: Constant) -> bool:
    """Whether it stands for a field or constructor as a case, a named argument or a local."""
    if not name.parent or last(member.label) not in parts(name.text):
        return False
    owner, declared = parent(member.label), place.module.declared_by[place.index]
    used = {label_of(u) for d in declared for part in snapshot.parts[d.id] for u in part.uses}
    if any(node.kind == kinds.CASE_LABEL for node in name.ancestors()):
        is_tag = name.parent.previous is None and name.previous is None
        return is_tag and any(label.startswith(f"{owner}.") for label in used)
    if member.kind == "constructor" or parts(name.text)[0] != last(member.label):
        return False
    if name.parent.kind == kinds.NAMED_ARGUMENT and name.previous and name.previous.text == "(":
        function = name.parent.parent.children[0].text if name.parent.parent else ""
        constructors = (
            c for c in snapshot.members(snapshot.owner(member)) if c.kind == "constructor"
        )
        return any(last(function) == last(c.label) for c in constructors)
    # The fields of a structure are locals in those that follow, and in structures that extend it.
    has_the_field = any(d.kind == "inductive" for d in declared) and (
        owner in used or any(d.label == owner for d in declared)
    )
    return has_the_field and not any(
        _binds(holder, last(member.label)) for holder in name.ancestors() if holder.keyword in BINDS
    )
