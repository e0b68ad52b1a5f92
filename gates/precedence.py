"""Part of the `statements` gate: instances and macros that compete keep their order.

Where two could both apply, Lean tries the later one first. Swapping them can therefore change what
an importer's code means.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from itertools import pairwise, permutations

from gates.effects import EffectMatch, finding_about
from lean_engine.snapshot.attributes import INITIALIZERS, acts_only_where_named
from lean_engine.snapshot.comparison import Comparison
from lean_engine.snapshot.module import Effect, Module
from lean_engine.snapshot.snapshot import Snapshot
from state_schemas.history import Finding

DECIDES = "and the order decides which of the two Lean uses"


def _competition_key(snapshot: Snapshot, effect: Effect) -> Hashable:
    """A key that is equal for effects that may compete. None if the order makes no difference."""
    target, words = snapshot.target_of(effect), effect.words
    if effect.rivalry:
        return words, *effect.rivalry
    if effect.name in ("instance", "export_as"):
        return None
    if effect.name in INITIALIZERS:
        return INITIALIZERS
    is_code = target and not (
        target.is_proof or target.is_syntax or acts_only_where_named(effect, target)
    )
    # Code is registered under a key, such as the syntax that it expands.
    return words if is_code and not words.endswith(effect.name) else None


def _ranks(snapshot: Snapshot, module: str) -> dict[str, int]:
    """The position of each effect, in the order in which importing the module applies them."""
    effects = (e for name in snapshot.import_order(module) for e in snapshot.modules[name].effects)
    return {effect.id: rank for rank, effect in enumerate(effects)}


def _swaps(
    rivals: list[EffectMatch], was: dict[str, int], now: dict[str, int]
) -> Iterator[tuple[Effect, Effect]]:
    """Pairs of new effects, of which the first used to come after the second and no longer does."""
    # The last registration of an instance is the one that counts.
    latest: dict[int, Effect] = {}
    for _, news in sorted((p for p in rivals if p.old.id in was), key=lambda p: was[p.old.id]):
        if seen := [new for new in news if new.id in now]:
            new = max(seen, key=lambda effect: now[effect.id])
            latest.pop(now[new.id], None)
            latest[now[new.id]] = new
    for (rank, earlier), (later_rank, later) in pairwise(latest.items()):
        if later_rank < rank:
            yield later, earlier


def _goes_before(top: Module | None) -> dict[tuple[str | None, str], bool]:
    """For each two competing instances that the top module brings, whether the first is earlier."""
    groups = top.rivals if top else []
    return {
        (a, b): i < j for group in groups for (i, a), (j, b) in permutations(enumerate(group), 2)
    }


def _against_dependencies(
    change: Comparison, pairs: list[EffectMatch], top: Module
) -> Iterator[Finding]:
    """The order of the imports decides between the project's instance and a dependency's."""
    now = _goes_before(change.after.modules.get(top.name))
    instances = {old.target: news[0] for old, news in pairs if news and old.name == "instance"}
    for (own, other), was in _goes_before(top).items():
        new = instances.get(own)
        if new and other not in change.before.by_name and now.get((new.target, other), was) != was:
            fault = f"has changed places with `{other}`, {DECIDES}"
            yield finding_about(change.after, new, fault, "Restore the order of the imports")


def check(change: Comparison, pairs: list[EffectMatch]) -> Iterator[Finding]:
    before, after = change.before, change.after
    for top in (module for module in before.modules.values() if module.rivals):
        yield from _against_dependencies(change, pairs, top)
    groups = defaultdict(list)
    for pair in pairs:
        if key := _competition_key(before, pair.old):
            groups[key].append(pair)
    competing = [rivals for rivals in groups.values() if len(rivals) > 1]
    imported = {i.module for module in before.modules.values() for i in module.imports}
    for module in before.modules.values() if competing else ():
        later = change.later_module(module)
        if later is None or (module.name in imported and module.gives is None):
            continue
        was, now = _ranks(before, module.name), _ranks(after, later.name)
        for rivals in competing:
            for loser, winner in _swaps(rivals, was, now):
                home = after.modules[winner.module]
                rival = f"`{home.headline(winner.command)}` in {home.path}"
                fault = f"no longer comes after {rival}, {DECIDES}"
                yield finding_about(after, loser, fault, "Restore the order")
