"""What one change must leave as it is: all that the locked declarations let an importer observe."""

from collections.abc import Iterable

from gates.observer import Observer
from gates.policy import Policy
from lean_engine.snapshot.attributes import HINTS, is_shown_by_traits
from lean_engine.snapshot.comparison import Cause, Comparison
from lean_engine.snapshot.module import Effect
from lean_engine.snapshot.snapshot import Snapshot
from lean_engine.snapshot.trust import matches


class Lock:
    """The old constants and effects that are locked, and the new effects that disturb them."""

    def __init__(self, change: Comparison, policy: Policy) -> None:
        self._change, self._policy = change, policy
        self.named = policy.locked(change.before)
        self.reached: set[str] = set()
        """The constants that the named ones and the locked effects rest on."""
        self.effects: list[Effect] = []
        self._extend(constant.id for constant in self.named)
        tested = (ref for e in change.before.effects if e.kind == "test" for ref in e.shape.refs)
        self._extend(ref for ref in tested if change.before.constants[ref].is_syntax)
        free = self._candidates(change.before)
        # With roots, a notation brings its parser into reach, and that the parser's other macros.
        while found := self._locked_among(free):
            self.effects += found
            taken = {effect.id for effect in found}
            free = [effect for effect in free if effect.id not in taken]
            self._extend(r for effect in found for r in change.before.flattened(effect.shape).refs)

    def _extend(self, starts: Iterable[str]) -> None:
        before, pending = self._change.before, list(starts)
        for identifier in pending:
            constant = before.constants.get(identifier)
            if constant and identifier not in self.reached:
                self.reached.add(identifier)
                pending += before.mentions(constant) + [m.id for m in before.members(constant)]

    def _candidates(self, snapshot: Snapshot) -> list[Effect]:
        return [
            effect
            for effect in snapshot.effects
            if (effect.kind != "test" or effect.changes)
            and not is_shown_by_traits(effect, snapshot.target_of(effect))
            and not self._is_unlocked(snapshot, effect)
        ]

    def _is_unlocked(self, snapshot: Snapshot, effect: Effect) -> bool:
        """By the name of what it is on or declares, or by its file if it declares nothing."""
        policy, module = self._policy, snapshot.modules[effect.module]
        target, declaration = snapshot.target_of(effect), module.declaration_of(effect.command)
        if target and not target.auxiliary:
            is_apart = declaration is None and not policy.is_root(target)
            return policy.unlocks(snapshot, target) or (is_apart and policy.unlocks_file(module))
        return (
            policy.unlocks_file(module)
            or bool(effect.target and not target and matches(effect.target, policy.may_change))
            or (declaration is not None and policy.unlocks(snapshot, declaration))
        )

    def _locked_among(self, effects: list[Effect]) -> list[Effect]:
        before = self._change.before
        observer = Observer(before, self.reached, has_roots=bool(self._policy.config.roots))

        def goes_with_its_target(effect: Effect) -> bool:
            target = before.target_of(effect)
            return bool(
                target and effect.name in HINTS and target.id not in self._change.counterparts
            )

        return [e for e in effects if observer.notices(e) and not goes_with_its_target(e)]

    def disturbances(self) -> list[Effect]:
        """The effects of the new snapshot that must have been there before."""
        after, counterparts = self._change.after, self._change.counterparts
        reached = {counterparts[old].id for old in self.reached if old in counterparts}
        observer = Observer(after, reached, has_roots=bool(self._policy.config.roots))
        return [
            effect for effect in self._candidates(after) if observer.notices(effect, is_new=True)
        ]


def changed_without_leave(change: Comparison, policy: Policy) -> dict[str, Cause]:
    """A notation or a test follows a declaration that a person unlocked, and no other."""
    return change.changed_by(lambda old: not policy.unlocks(change.before, old))
