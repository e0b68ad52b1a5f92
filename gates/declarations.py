"""Part of the `statements` gate: a locked declaration keeps its meaning and how it is used."""

from collections.abc import Iterator
from itertools import zip_longest

from gates.lock import Lock
from gates.policy import Policy, finding_at, remedy
from lean_engine.snapshot.comparison import Comparison
from lean_engine.snapshot.module import Constant
from lean_engine.snapshot.snapshot import Snapshot
from state_schemas.history import Finding

# Users lose nothing when a declaration gains one of these.
FREE_TO_GAIN = {"defeq", "exposed", "computable"}
# These traits do not matter for a private declaration: no importer can name it or its fields.
ABOUT_NAMES = ("protected", "fields ", "extends ", "a default for ", "universe order ")


def _changed_meaning(change: Comparison, old: Constant) -> str | None:
    """How the meaning differs, as the end of a sentence. None if it is the same."""
    if old.id not in change.namesakes:
        return change.own_change(old)
    cause = change.changed_meanings.get(old.id)
    return cause and (cause.change if cause.culprit is old else str(cause))


def _traits_that_count(before: Snapshot, old: Constant, traits: list[str]) -> set[str]:
    """Leaves out the traits that make no difference to any user of this declaration."""
    ignored = [] if old.public else list(ABOUT_NAMES)
    if old.is_proof and old.kind == "def":
        ignored += ["exposed", "computable", "universe order "]
    # Exposure matters only to a `module`, and no `module` could import the old file.
    if not before.modules[old.module].is_module:
        ignored.append("exposed")
    return {trait for trait in traits if not trait.startswith(tuple(ignored))}


def _changed_use(before: Snapshot, old: Constant, new: Constant) -> str:
    """What a user would notice although the meaning is the same. Empty if nothing."""
    if old.public and not new.public:
        return "is no longer public"
    # A type may rely on a private field or constructor to keep its invariant.
    if new.public and not (old.public or old.written) and before.owner(old).public:
        return "is no longer private"
    had, has = (_traits_that_count(before, old, constant.traits) for constant in (old, new))
    differences = [f"lost `{name}`" for name in sorted(had - has)]
    differences += [f"gained `{name}`" for name in sorted(has - had - FREE_TO_GAIN)]
    pairs = zip_longest(old.arguments, new.arguments) if old.public else ()
    if names := [f"`{was}`" for was, now in pairs if was and was != now]:
        differences.append(f"no longer takes {', '.join(names)} by that name in that place")
    return " and ".join(differences)


def _was_renamed(change: Comparison, old: Constant) -> bool:
    """Whether a public name is gone that users may have written.

    An abbreviation does not count, since it stands for its body. Nor does a change of namespace, so
    that equal definitions in two namespaces can be merged.
    """
    new = change.renamed.get(old.id)
    keeps_its_name = new is None or new.label.split(".")[-1] == old.label.split(".")[-1]
    return old.written and old.public and not (keeps_its_name or old.is_abbreviation)


def _faults(change: Comparison, policy: Policy, lock: Lock) -> Iterator[tuple[Constant, str]]:
    before = change.before
    by_name = {c.id for named in lock.named for c in [named, *before.members(named)]}
    in_statements = {ref for named in lock.named for ref in before.flattened(named.type).refs}
    for old in before.constants.values():
        if old.id not in by_name and (old.id not in lock.reached or policy.unlocks(before, old)):
            continue
        # If a helper changes its meaning, the locked declaration that uses it gets the finding.
        if old.id in by_name and (fault := _changed_meaning(change, old)):
            yield old, fault
        elif old.id in in_statements and _was_renamed(change, old):
            yield old, "was renamed"
        elif (new := change.counterparts.get(old.id)) and (fault := _changed_use(before, old, new)):
            yield old, fault


def check(change: Comparison, policy: Policy, lock: Lock) -> Iterator[Finding]:
    before = change.before
    faults = list(_faults(change, policy, lock))
    at_fault = {old.label for old, _ in faults}
    for old, fault in faults:
        owner = before.owner(old)
        # What Lean generates for a type or constructor changes with it. One finding is enough.
        if not old.written and {owner.label, old.label.rpartition(".")[0]} & at_fault - {old.label}:
            continue
        new = change.namesakes.get(old.id)
        place = (change.after, new) if new else (before, old)
        key = before.path_of(old) if old.is_syntax else owner.label
        yield finding_at("statements", *place, f"This locked declaration {fault}. {remedy(key)}")
