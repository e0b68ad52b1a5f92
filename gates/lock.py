"""Works out what a change must leave as it is.

It starts from the declarations that are locked by name. To those it adds the constants that their
meaning depends on, and the effects (attributes, notation, macros) that a file which uses all this
could notice.
"""

from collections.abc import Iterable

from gates.importing_file import ImportingFile
from gates.policy import Policy
from lean_engine.snapshot.attributes import HINTS, is_shown_by_traits
from lean_engine.snapshot.comparison import Cause, Comparison
from lean_engine.snapshot.module import Effect
from lean_engine.snapshot.snapshot import Snapshot
from lean_engine.snapshot.trust import matches


class Lock:
    """The constants and effects of the old snapshot that are locked for one change."""

    def __init__(self, change: Comparison, policy: Policy) -> None:
        self._change, self._policy = change, policy
        self.named = policy.locked(change.before)
        self.reached: set[str] = set()
        """The named constants, and all that they and the locked effects depend on."""
        self.effects: list[Effect] = []
        self._extend(constant.id for constant in self.named)
        tested = (ref for e in change.before.effects if e.kind == "test" for ref in e.shape.refs)
        self._extend(ref for ref in tested if change.before.constants[ref].is_syntax)
        undecided = self._candidates(change.before)
        # Locking an effect can lock more. With roots, a locked notation locks its parser, and the
        # parser locks the other macros for that syntax.
        while found := self._locked_among(undecided):
            self.effects += found
            taken = {effect.id for effect in found}
            undecided = [effect for effect in undecided if effect.id not in taken]
            self._extend(r for effect in found for r in change.before.flattened(effect.shape).refs)

    def _extend(self, starts: Iterable[str]) -> None:
        """Adds these constants to `reached`, with all that their meaning depends on."""
        before, pending = self._change.before, list(starts)
        for identifier in pending:
            constant = before.constants.get(identifier)
            if constant and identifier not in self.reached:
                self.reached.add(identifier)
                pending += before.mentions(constant) + [m.id for m in before.members(constant)]

    def _candidates(self, snapshot: Snapshot) -> list[Effect]:
        """The effects that could be locked: not unlocked, and not left to another check."""
        return [
            effect
            for effect in snapshot.effects
            if (effect.kind != "test" or effect.changes)
            and not is_shown_by_traits(effect, snapshot.target_of(effect))
            and not self._is_unlocked(snapshot, effect)
        ]

    def _is_unlocked(self, snapshot: Snapshot, effect: Effect) -> bool:
        """An effect is unlocked with its declaration, or with its file if it declares nothing."""
        policy, module = self._policy, snapshot.modules[effect.module]
        target, declaration = snapshot.target_of(effect), module.declaration_of(effect.command)
        if target and not target.auxiliary:
            is_separate_command = declaration is None and not policy.is_root(target)
            return policy.unlocks(snapshot, target) or (
                is_separate_command and policy.unlocks_file(module)
            )
        return (
            policy.unlocks_file(module)
            or bool(effect.target and not target and matches(effect.target, policy.may_change))
            or (declaration is not None and policy.unlocks(snapshot, declaration))
        )

    def _locked_among(self, effects: list[Effect]) -> list[Effect]:
        before = self._change.before
        importer = ImportingFile(before, self.reached, has_roots=bool(self._policy.config.roots))

        def goes_with_its_target(effect: Effect) -> bool:
            target = before.target_of(effect)
            return bool(
                target and effect.name in HINTS and target.id not in self._change.counterparts
            )

        return [e for e in effects if importer.notices(e) and not goes_with_its_target(e)]

    def noticeable_after(self) -> list[Effect]:
        """The effects of the new snapshot that an importer notices. None of them may be new."""
        after, counterparts = self._change.after, self._change.counterparts
        reached = {counterparts[old].id for old in self.reached if old in counterparts}
        importer = ImportingFile(after, reached, has_roots=bool(self._policy.config.roots))
        return [
            effect for effect in self._candidates(after) if importer.notices(effect, is_new=True)
        ]


def forbidden_changes(change: Comparison, policy: Policy) -> dict[str, Cause]:
    """The old constants whose meaning has changed, other than through an unlocked declaration.

    A notation or a test may change its meaning along with a declaration that a person has unlocked,
    but not along with any other.
    """
    return change.changed_by(lambda old: not policy.unlocks(change.before, old))
