"""What one change must leave as it is: all that the locked declarations let an importer observe."""

from collections.abc import Collection, Iterable
from functools import cached_property

from gates.policy import Policy
from lean_engine.attributes import HINTS, SHOWN_BY_TRAITS, acts_only_where_named
from lean_engine.meaning import Cause, Comparison
from lean_engine.snapshot import Effect, Snapshot
from lean_engine.trust import matches


class Lock:
    """The old constants and effects that are locked, and the new effects that disturb them."""

    def __init__(self, change: Comparison, policy: Policy) -> None:
        self._change, self._policy = change, policy
        self._has_roots = bool(policy.config.roots)
        self.named = policy.locked(change.before)
        self.reached: set[str] = set()
        """The constants that the named ones and the locked effects rest on."""
        self.effects: list[Effect] = []
        self._extend(constant.id for constant in self.named)
        free = self._candidates(change.before)
        # With roots, a notation brings its parser into reach, and that the parser's other macros.
        while found := [effect for effect in free if self._is_locked(effect)]:
            self.effects += found
            taken = {effect.id for effect in found}
            free = [effect for effect in free if effect.id not in taken]
            self._extend(r for effect in found for r in change.before.flattened(effect.shape).refs)

    def _extend(self, starts: Iterable[str]) -> None:
        before, pending = self._change.before, list(starts)
        vars(self).pop("_vocabulary", None)
        for identifier in pending:
            constant = before.constants.get(identifier)
            if constant and identifier not in self.reached:
                self.reached.add(identifier)
                pending += before.mentions(constant) + [m.id for m in before.members(constant)]

    @cached_property
    def _vocabulary(self) -> set[str]:
        """The dependencies' constants that the locked declarations speak of."""
        constants = (self._change.before.constants[identifier] for identifier in self.reached)
        return {
            n for c in constants for n in (c.library_mentions if c.is_proof else c.library_uses)
        }

    def _candidates(self, snapshot: Snapshot) -> list[Effect]:
        return [
            effect
            for effect in snapshot.effects
            if effect.kind != "test"
            and effect.name not in SHOWN_BY_TRAITS
            and not self.unlocks(snapshot, effect)
        ]

    def unlocks(self, snapshot: Snapshot, effect: Effect) -> bool:
        """By the name of what it is on or declares, or by its file if it has no name."""
        policy, module = self._policy, snapshot.modules[effect.module]
        target = snapshot.by_name.get(effect.target or "")
        if target and not target.auxiliary:
            return policy.unlocks(snapshot, target)
        declaration = module.declaration_of(effect.command)
        return (
            policy.unlocks_file(module)
            or bool(effect.target and not target and matches(effect.target, policy.may_change))
            or (declaration is not None and policy.unlocks(snapshot, declaration))
        )

    def _is_locked(self, effect: Effect) -> bool:
        before = self._change.before
        target = before.by_name.get(effect.target or "")
        if target and effect.name in HINTS:
            return target.id in self.reached and target.id in self._change.counterparts
        return self._is_about(before, effect, self.reached)

    def _is_about(self, snapshot: Snapshot, effect: Effect, reached: Collection[str]) -> bool:
        """Whether it can act in a file that speaks only of what is reached."""
        target = snapshot.by_name.get(effect.target or "")
        mentioned = snapshot.flattened(effect.shape).refs
        if effect.kind == "command":
            return not (self._has_roots and mentioned) or any(r in reached for r in mentioned)
        if target is None or target.id in reached:
            return True
        declared = snapshot.modules[effect.module].declared_by[effect.command]
        if types := [d.id for d in declared if d.kind == "inductive" and not effect.pattern]:
            return any(identifier in reached for identifier in types)
        if acts_only_where_named(effect, target):
            return False
        if effect.pattern:
            names = effect.pattern
            own = [snapshot.by_name[name].id for name in names if name in snapshot.by_name]
            return all(ref in reached for ref in own) if own else self._speaks_of(names)
        if not self._has_roots:
            return True
        if target.is_proof:
            own = snapshot.mentions(target)
            return (
                any(r in reached for r in own) if own else self._speaks_of(target.library_mentions)
            )
        # What is left is code, such as a macro. It is about what it names, and what that says.
        named = [snapshot.constants[ref] for ref in mentioned if ref in snapshot.constants]
        return any(name not in snapshot.by_name for name in effect.arguments) or any(
            ref in reached
            for constant in named
            for ref in [constant.id, *snapshot.mentions(constant)]
        )

    def _speaks_of(self, library_names: Iterable[str]) -> bool:
        return not self._has_roots or self._vocabulary.issuperset(library_names)

    def disturbances(self) -> list[Effect]:
        """The effects of the new snapshot that must have been there before."""
        after, counterparts = self._change.after, self._change.counterparts
        reached = {counterparts[old].id for old in self.reached if old in counterparts}
        old = {constant.id for constant in counterparts.values()}
        candidates = self._candidates(after)

        def new_premises(effect: Effect) -> set[str]:
            return {after.by_name[p].id for p in effect.premises if p in after.by_name} - old

        # An instance that needs a new class acts only through that class's own instances.
        found = [effect for effect in candidates if self._is_about(after, effect, reached)]
        while needed := {premise for effect in found for premise in new_premises(effect)} - reached:
            reached |= needed
            found += [
                e for e in candidates if e.name == "instance" and self._is_about(after, e, reached)
            ]
        return list({effect.id: effect for effect in found if not new_premises(effect)}.values())


def changed_without_leave(change: Comparison, policy: Policy) -> dict[str, Cause]:
    """A notation or a test follows a declaration that a person unlocked, and no other."""
    return change.changed_by(lambda old: not policy.unlocks(change.before, old))
