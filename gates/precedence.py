"""Of two instances or macros that could both apply, Lean tries the later. That one stays later."""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from itertools import pairwise

from gates.effects import Pair, finding_about
from lean_engine.attributes import acts_only_where_named
from lean_engine.meaning import Comparison
from lean_engine.snapshot import Effect, Snapshot
from state_schemas.history import Finding

DEFAULT_PRIORITY = " 1000"
ALWAYS_IN_ORDER = ("init", "builtin_init", "default_instance")


def _contest(snapshot: Snapshot, effect: Effect) -> Hashable:
    """Equal for effects that may compete; None where the order makes no difference."""
    target, words = snapshot.by_name.get(effect.target or ""), effect.words
    if effect.name == "instance":
        return (words.removesuffix(DEFAULT_PRIORITY), *effect.rivalry) if effect.rivalry else None
    if effect.name in ALWAYS_IN_ORDER:
        return effect.name if effect.name.endswith("init") else words
    is_code = target and not (
        target.is_proof or target.is_syntax or acts_only_where_named(effect, target)
    )
    # Code is registered under a key, such as the syntax that it expands.
    return words if is_code and not words.endswith(effect.name) else None


def _ranks(snapshot: Snapshot, module: str) -> dict[str, int]:
    """The effects that importing a module brings in the order in which they act."""
    effects = (e for name in snapshot.import_order(module) for e in snapshot.modules[name].effects)
    return {effect.id: rank for rank, effect in enumerate(effects)}


def _swaps(
    change: Comparison, rivals: list[Pair], was: dict[str, int], now: dict[str, int]
) -> Iterator[tuple[Effect, Effect]]:
    """Each new effect that no longer comes after one that it did, with that one."""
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


def check(change: Comparison, pairs: list[Pair]) -> Iterator[Finding]:
    before, after = change.before, change.after
    contests = defaultdict(list)
    for pair in pairs:
        if contest := _contest(before, pair.old):
            contests[contest].append(pair)
    imported = {i.module for module in before.modules.values() for i in module.imports}
    for module in before.modules.values():
        later = change.later_module(module)
        if later is None or (module.name in imported and module.gives is None):
            continue
        was, now = _ranks(before, module.name), _ranks(after, later.name)
        for rivals in (rivals for rivals in contests.values() if len(rivals) > 1):
            for loser, winner in _swaps(change, rivals, was, now):
                home = after.modules[winner.module]
                fault = (
                    f"no longer comes after `{home.headline(winner.command)}` in {home.path}, "
                    "and the order decides which of the two Lean uses"
                )
                yield finding_about(after, loser, fault, "Restore the order")
