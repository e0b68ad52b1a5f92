"""The `prose` gate: licence headers and module docs stay word for word.

Docstrings are checked here too, for the `statements` gate. Names in any of this text may follow the
renames of the same change.
"""

from collections.abc import Iterable, Iterator

from gates.effects import EffectMatch, finding_about
from gates.policy import Policy, finding_at, finding_in, remedy
from gates.renames import Renames
from lean_engine.snapshot.comparison import Comparison
from lean_engine.snapshot.kinds import MODULE_DOC
from lean_engine.snapshot.module import Constant, Module
from lean_engine.snapshot.prose import (
    content_of,
    heading_level,
    licence_header,
    section_under,
)
from lean_engine.snapshot.trust import matches
from state_schemas.history import Finding


def _survivors(change: Comparison, module: Module, commands: Iterable[int]) -> set[str]:
    """The modules that hold the declarations and effects of these commands after the change."""
    content, news = content_of(module, commands), change.after.effects
    heirs = (change.heirs.get(d.id) for index in content for d in module.declared_by[index])
    nameless = [
        e.shape
        for e in module.effects
        if e.command in content and not module.declared_by[e.command]
    ]
    places = change.alike(nameless, [new.shape for new in news]) if nameless else []
    return {heir.module for heir in heirs if heir} | {news[p].module for ps in places for p in ps}


def _lost_header(change: Comparison, renames: Renames, module: Module) -> Iterator[Finding]:
    """A header must stay with its file, even if that is renamed.

    It may go with a file that is emptied, if the code was deleted or moved to existing files.
    """
    header = licence_header(module)
    everything = range(len(module.commands))
    later = change.after.modules.get(module.name)
    if not header or (later and later.source == module.source):
        return
    homes = [later] if later else []
    if not later or (
        content_of(module, everything) and not content_of(later, range(len(later.commands)))
    ):
        fresh = _survivors(change, module, everything) - change.before.modules.keys()
        if not fresh:
            return
        homes += [change.after.modules[name] for name in sorted(fresh)]
    for home in homes:
        now = licence_header(home)
        if all(any(renames.same_text(old.text, new.text) for new in now) for old in header):
            return
    message = f"The licence header of {module.path} is gone or changed. {remedy(module.path)}"
    yield Finding(gate="prose", file=homes[0].path, line=1, message=message)


def _described_by(module: Module, index: int) -> range:
    """The commands that a module doc is about.

    A file's first module doc is about the whole file. A later one is about what follows it, up to
    the next.
    """
    docs, end = list(_module_docs(module)), len(module.commands)
    return (
        range(end) if index == docs[0] else range(index, next((d for d in docs if d > index), end))
    )


def _may_go(change: Comparison, module: Module, index: int) -> bool:
    """Whether a module doc may be deleted.

    A heading with no text may go once its section is empty. Other text may go once the code that it
    described is deleted.
    """
    is_heading = heading_level(module, index) is not None
    subject = section_under(module, index) if is_heading else _described_by(module, index)
    homes, later = _survivors(change, module, subject), change.later_module(module)
    is_bare = is_heading and "\n" not in module.text_of(module.commands[index])[3:-2].strip()
    is_emptied = later is None or later.name not in homes if is_bare else not homes
    return is_emptied and bool(content_of(module, subject))


def _module_docs(module: Module) -> dict[int, str]:
    return {i: module.text_of(c) for i, c in enumerate(module.commands) if c.kind == MODULE_DOC}


def check(change: Comparison, policy: Policy) -> Iterator[Finding]:
    before, after, renames = change.before, change.after, Renames(change)
    same = {
        n
        for n, m in before.modules.items()
        if n in after.modules and m.source == after.modules[n].source
    }
    olds = [
        m for m in before.modules.values() if m.name not in same and not policy.may_reword_file(m)
    ]
    free = [
        (m.name, text)
        for m in after.modules.values()
        if m.name not in same
        for text in _module_docs(m).values()
    ]
    lost = [
        (module, index, text) for module in olds for index, text in _module_docs(module).items()
    ]
    lost.sort(key=lambda entry: _may_go(change, *entry[:2]))
    # Several module docs can have the same text. So those that must stay are matched first, and
    # matches within the same file go before matches in another.
    for in_same_file in (True, False):
        for module, index, text in list(lost):
            kept = (
                f
                for f in free
                if (f[0] == module.name) == in_same_file and renames.same_text(text, f[1])
            )
            if found := next(kept, None):
                free.remove(found)
                lost.remove((module, index, text))
    for module, index, _ in lost:
        if not _may_go(change, module, index):
            message = f"The module doc `{module.headline(index)}` is gone or changed."
            yield finding_in("prose", module, index, f"{message} {remedy(module.path)}")
    for module in olds:
        yield from _lost_header(change, renames, module)


def _with_origins(change: Comparison) -> Iterator[tuple[list[Constant], Constant]]:
    """Each new constant, after the old ones that became it. There are several after a merge."""
    merged: dict[str, list[Constant]] = {}
    for old, new in change.heirs.items():
        if new.kind != "example":
            merged.setdefault(new.id, []).append(change.before.constants[old])
    return ((olds, change.after.constants[new]) for new, olds in merged.items())


def changed_docstrings(
    change: Comparison, policy: Policy, pairs: list[EffectMatch]
) -> Iterator[Finding]:
    before, renames = change.before, Renames(change)

    def may_reword(old: Constant) -> bool:
        names = {old.label, before.owner(old).label}
        return any(
            matches(name, [*policy.may_change, *policy.may_reword]) for name in names
        ) or policy.may_reword_file(before.modules[old.module])

    for olds, new in _with_origins(change):
        # Of constants that were merged, one docstring is enough.
        documented = [old for old in olds if old.documented]
        if not documented or any(renames.same_text(old.doc, new.doc) for old in documented):
            continue
        if not may_reword(documented[0]):
            fault = "has changed" if new.documented else "is gone"
            message = f"Its docstring {fault}. {remedy(documented[0].label)}"
            yield finding_at("statements", change.after, new, message)
    for effect, news in pairs:
        module = before.modules[effect.module]
        doc = module.commands[effect.command].doc
        if (
            not (doc and news)
            or module.declared_by[effect.command]
            or policy.may_reword_file(module)
        ):
            continue
        docs = (change.after.modules[new.module].commands[new.command].doc for new in news)
        if not any(renames.same_text(doc, later) for later in docs):
            yield finding_about(change.after, news[0], "has lost or changed its docstring")
