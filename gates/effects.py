"""Part of the `statements` gate: no locked effect is lost or changed, and none is added.

An effect is what a command leaves behind besides constants: an attribute, a notation, a macro, or
whatever a command of an unknown kind does.
"""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from gates.lock import Lock, forbidden_changes
from gates.policy import Policy, finding_at, finding_in, remedy
from lean_engine.snapshot.attributes import INITIALIZERS, acts_only_where_named
from lean_engine.snapshot.comparison import Comparison
from lean_engine.snapshot.module import Effect
from lean_engine.snapshot.snapshot import Snapshot
from state_schemas.history import Finding


class EffectMatch(NamedTuple):
    """A locked effect of the old snapshot, and its copies in the new one (none if it is lost)."""

    old: Effect
    news: list[Effect]


def match_effects(change: Comparison, lock: Lock) -> list[EffectMatch]:
    """Looks for each locked effect in the new snapshot."""
    news = change.after.effects
    places = change.alike([old.shape for old in lock.effects], [new.shape for new in news])
    return [
        EffectMatch(old, [news[p] for p in found])
        for old, found in zip(lock.effects, places, strict=True)
    ]


def finding_about(
    snapshot: Snapshot,
    effect: Effect,
    fault: str,
    action: str = "Restore it",
    key: str | None = None,
) -> Finding:
    """A finding in which `fault` completes a sentence about the effect.

    `key` is what a person would write after `MAY_CHANGE:`, where that is not the effect's own
    declaration or file.
    """
    module, target = snapshot.modules[effect.module], snapshot.target_of(effect)
    if target and not (target.auxiliary or target.is_syntax):
        advice = remedy(key or snapshot.owner(target).label, action)
        message = f"Its attribute `{effect.words}` {fault}. {advice}"
        return finding_at("statements", snapshot, target, message)
    if effect.target and not target:
        subject, key = f"The attribute `{effect.words}` of `{effect.target}`", key or effect.target
    else:
        subject, key = f"`{module.headline(effect.command)}`", key or module.path
    return finding_in(
        "statements", module, effect.command, f"{subject} {fault}. {remedy(key, action)}"
    )


def _subject(snapshot: Snapshot, effect: Effect) -> str:
    """Equal for the old and the new form of an edited command, so that they get one finding."""
    target = snapshot.target_of(effect)
    if effect.target and not (target and (target.auxiliary or target.is_syntax)):
        return f"{effect.name} {target.label if target else effect.target}"
    declaration = snapshot.modules[effect.module].declaration_of(effect.command)
    return f"{effect.module} {declaration.label if declaration else effect.words}"


def _gained(change: Comparison, lock: Lock) -> list[Effect]:
    """The new effects that an importer would notice.

    A command that registers nothing is left out. It can be noticed only through the declarations
    that it adds, and other checks look at those.
    """
    news = [new for new in lock.noticeable_after() if new.kind == "attribute" or new.changes]
    places = change.alike([old.shape for old in change.before.effects], [new.shape for new in news])
    known = {place for found in places for place in found}
    return [new for place, new in enumerate(news) if place not in known]


def _fault(change: Comparison, pair: EffectMatch, copies: int) -> str | None:
    """How an effect that is still there acts differently. `copies` is how often it was there."""
    old, new = pair.old, pair.news[0]
    was, now = change.before.target_of(old), change.after.target_of(new)
    if not any(other.changes == old.changes for other in pair.news):
        return "has changed"
    is_cumulative = old.name in INITIALIZERS or old.kind == "command"
    if is_cumulative and len(pair.news) != copies:
        return f"now runs {len(pair.news)} times instead of {copies}"
    # A `module` keeps the attributes of its private declarations to itself.
    is_hidden = (
        was and was.written and not was.public and change.before.modules[was.module].is_module
    )
    if is_hidden and now and now.public and not acts_only_where_named(new, now):
        return "now acts in importers, since the declaration is no longer private"
    return None


def check(
    change: Comparison, policy: Policy, lock: Lock, pairs: list[EffectMatch]
) -> Iterator[Finding]:
    before, causes = change.before, forbidden_changes(change, policy)
    # gates/declarations.py reports these, so their attributes need no finding of their own.
    named = {constant.id for constant in lock.named}
    broken = {i for i in named if i not in change.namesakes or i in change.changed_meanings}
    copies = Counter(news[0].id for _, news in pairs if news)
    lost = set()
    for pair in pairs:
        old, news, target = pair.old, pair.news, before.target_of(pair.old)
        if target and before.owner(target).id in broken:
            continue
        if not news:
            lost.add(_subject(before, old))
            yield finding_about(before, old, "is gone or changed")
        elif cause := next(filter(None, map(causes.get, change.rests_on(old.shape))), None):
            yield finding_about(change.after, news[0], str(cause), key=cause.culprit.label)
        elif fault := _fault(change, pair, copies[news[0].id]):
            yield finding_about(change.after, news[0], fault)
    for new in _gained(change, lock):
        if _subject(change.after, new) not in lost:
            fault = "is new, and would act in every file that imports it"
            yield finding_about(change.after, new, fault, "Remove it or make it `local`")
