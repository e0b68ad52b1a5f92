"""Part of the `statements` gate: importing the library gives what it gave before.

Users import a library's top module (`import MyLib`), so that must bring the same declarations,
effects and dependencies. Any two modules must also remain importable together.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations

from gates.effects import EffectMatch, finding_about
from gates.lock import Lock
from gates.policy import Policy, finding_at, remedy
from lean_engine.snapshot.comparison import Comparison
from lean_engine.snapshot.module import Constant, Effect, Module
from lean_engine.snapshot.snapshot import Snapshot
from state_schemas.history import Finding

META = "meta "
MOST_MODULES_NAMED = 3


@dataclass(frozen=True)
class ImportView:
    """The modules that one way of importing a top module brings, before and after."""

    importer: str
    """That way of importing, in words for a message."""
    was: set[str]
    now: set[str]
    is_for_running: bool = False


def _top_modules(snapshot: Snapshot) -> list[Module]:
    """The top module of each library that has a public declaration.

    Where a library has none, each file that holds only imports and that no other file imports
    stands in for it.
    """
    offering = {snapshot.modules[d.module].library for d in snapshot.declarations if d.public}
    modules = [m for m in snapshot.modules.values() if m.library and m.library in offering]
    with_a_top = {module.library for module in modules if module.gives is not None}
    imported = {i.module for module in modules for i in module.imports}
    return [
        module
        for module in modules
        if module.gives is not None
        or not (
            module.library in with_a_top
            or module.name in imported
            or any(module.declared_by)
            or module.effects
        )
    ]


def _views(change: Comparison, top: Module) -> Iterator[ImportView]:
    """A plain import, an import from a `module`, and an import to run code at compile time."""

    def runnable(snapshot: Snapshot) -> set[str]:
        module = snapshot.modules.get(top.name)
        return {m.removeprefix(META) for m in (module and module.gives) or () if m.startswith(META)}

    for public_only in (False, True) if top.is_module else (False,):
        was, now = (
            s.imports_of(top.name, public_only=public_only) for s in (change.before, change.after)
        )
        where = " in a `module`" if public_only else ""
        yield ImportView(f"`import {top.name}`{where}", was, now)
    yield ImportView(
        f"`import {top.name}` for use at compile time",
        runnable(change.before),
        runnable(change.after),
        is_for_running=True,
    )


def _hidden_declarations(change: Comparison, lock: Lock, view: ImportView) -> Iterator[Constant]:
    """Locked declarations that still exist, but that this import no longer brings."""
    for old in change.before.declarations:
        new = change.counterparts.get(old.id) if old.public and old.id in lock.reached else None
        if new and old.module in view.was and new.module not in view.now:
            yield new


def _shifted_effects(pairs: list[EffectMatch], view: ImportView) -> Iterator[tuple[Effect, str]]:
    """Effects that this import brings only before or only after the change.

    An attribute that is applied in several modules comes with any one of them.
    """
    came = {new.id for old, news in pairs if old.module in view.was for new in news}
    for _, news in pairs:
        if news and (news[0].id in came) != any(new.module in view.now for new in news):
            yield news[0], "no longer comes" if news[0].id in came else "now comes"


def _no_longer_imported(
    change: Comparison, lock: Lock, pairs: list[EffectMatch], top: Module
) -> Iterator[Finding]:
    after, reported = change.after, set[str]()
    for view in _views(change, top):
        for new in _hidden_declarations(change, lock, view):
            if new.id not in reported:
                reported.add(new.id)
                message = f"This locked declaration no longer comes with {view.importer}."
                yield finding_at("statements", after, new, f"{message} {remedy(top.path)}")
        for effect, verb in () if view.is_for_running else _shifted_effects(pairs, view):
            declaration = after.modules[effect.module].declaration_of(effect.command)
            if reported.isdisjoint([effect.id, declaration.id if declaration else ""]):
                reported.add(effect.id)
                fault = f"{verb} with {view.importer}"
                yield finding_about(after, effect, fault, "Restore the import", top.path)


def _lost_from_top(change: Comparison, policy: Policy, top: Module) -> Iterator[Finding]:
    """The top module is no longer a `module`, or no longer passes a dependency's module on."""
    later = change.after.modules.get(top.name)
    if later is None or top.gives is None:
        return
    faults = []
    if top.is_module and not later.is_module:
        faults.append("is no longer a `module`, so no `module` can import it")
    lost = {name.removeprefix(META) for name in {*top.gives} - {*(later.gives or ())}}
    lost -= change.before.modules.keys()
    if lost and not faults and not policy.config.roots:
        direct = {i.module for module in change.before.modules.values() for i in module.imports}
        names = ", ".join(
            f"`{name}`" for name in sorted(lost & direct or lost)[:MOST_MODULES_NAMED]
        )
        faults.append(f"no longer gives its importers {names}")
    for fault in faults:
        message = f"`{top.name}` {fault}. {remedy(top.path)}"
        yield Finding(gate="statements", file=top.path, line=1, message=message)


def _clashes(snapshot: Snapshot) -> Iterator[tuple[Constant, Constant]]:
    """Pairs of constants with one name, whose modules cannot be imported together.

    Lean lets two imports share a name only if both are theorems with the same statement.
    """
    by_name = defaultdict(list)
    for constant in snapshot.constants.values():
        if constant.kind != "example":
            by_name[constant.name].append(constant)
    for namesakes in by_name.values():
        for first, second in combinations(namesakes, 2):
            if not (
                first.kind == second.kind == "theorem" and first.exact_type == second.exact_type
            ):
                yield first, second


def _new_clashes(change: Comparison) -> Iterator[Finding]:
    before, after = change.before, change.after

    def later_name(constant: Constant) -> str:
        later = change.later_module(before.modules[constant.module])
        return later.name if later else ""

    known = {frozenset(map(later_name, pair)) for pair in _clashes(before)}
    for pair in _clashes(after):
        if (modules := frozenset(constant.module for constant in pair)) not in known:
            known.add(modules)
            other, culprit = sorted(pair, key=lambda constant: constant.id not in before.constants)
            home = after.modules[culprit.module]
            declaration = None if culprit.command is None else home.declaration_of(culprit.command)
            message = (
                f"`{culprit.module}` cannot be imported together with `{other.module}` any more, "
                f"as both now declare `{culprit.name}`. Rename it, or have it declared in a module "
                "that both import."
            )
            yield finding_at("statements", after, declaration or culprit, message)


def check(
    change: Comparison, policy: Policy, lock: Lock, pairs: list[EffectMatch]
) -> Iterator[Finding]:
    for top in _top_modules(change.before):
        if not policy.unlocks_file(top):
            yield from _no_longer_imported(change, lock, pairs, top)
            yield from _lost_from_top(change, policy, top)
    yield from _new_clashes(change)
