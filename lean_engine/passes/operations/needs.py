"""Which commands need which, among the modules that a bench has read."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from lean_engine.passes.drafts.pieces import Refused
from lean_engine.passes.operations.files import contents
from lean_engine.snapshot.module import Constant, Module
from lean_engine.snapshot.references import Mentions
from lean_engine.snapshot.snapshot import Snapshot
from lean_engine.syntax.source import code_tokens

DECLARES_SYNTAX = ("notation", "mixfix", "macro", "syntax", "elab")


class Site(NamedTuple):
    """One command."""

    module: str
    number: int


def site_of(constant: Constant) -> Site:
    assert constant.command is not None
    return Site(constant.module, constant.command)


def require_whole(snapshot: Snapshot, constants: Iterable[Constant]) -> None:
    """A field, a constructor or a generated lemma has no command of its own."""
    for constant in constants:
        if not constant.written:
            owner = snapshot.owner(constant).label
            raise Refused(
                f"`{constant.label}` is part of `{owner}`. Name that, or edit it by hand."
            )


def syntax_words(module: Module, index: int) -> set[str]:
    """The tokens that a `notation`, `macro` or the like introduces."""
    command = module.commands[index]
    if not command.kind.endswith(DECLARES_SYNTAX):
        return set()
    tokens = code_tokens(module.text_of(command))
    arrow = next((n for n, token in enumerate(tokens) if token.text == "=>"), len(tokens))
    return {token.text.strip('" ') for token in tokens[:arrow] if token.kind == "string"}


def uses_syntax(text: str, words: set[str]) -> bool:
    tokens = code_tokens(text)
    names, code = {token.text for token in tokens}, "".join(token.text for token in tokens)
    return bool(words) and all(w in names if w.isidentifier() else w in code for w in words)


def _is_setting(module: Module, index: int) -> bool:
    return index in module.scope_after(index).settings


class Needs:
    """A command needs what its terms use, what its text names, and the notation that it has."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self.needs: dict[Site, set[Site]] = defaultdict(set)
        for module in snapshot.modules.values():
            self._add(module)
        self.users: dict[Site, set[Site]] = defaultdict(set)
        for site, needed in self.needs.items():
            needed.discard(site)
            for other in needed:
                self.users[other].add(site)

    def _add(self, module: Module) -> None:
        snapshot, mentions = self._snapshot, Mentions(self._snapshot, module)
        for index, command in enumerate(module.commands):
            declared = module.declared_by[index]
            used = [other for d in declared for other in snapshot.dependencies_of(d)]
            used += map(snapshot.owner, mentions.constants(command.start, command.end))
            for effect in (effect for effect in module.effects if effect.command == index):
                refs = snapshot.flattened(effect.shape).refs
                used += (
                    snapshot.owner(snapshot.constants[r]) for r in refs if r in snapshot.constants
                )
            self.needs[Site(module.name, index)] |= {
                site_of(c) for c in used if c.command is not None
            }
            if words := syntax_words(module, index):
                self._add_users_of_syntax(Site(module.name, index), words)

    def _add_users_of_syntax(self, site: Site, words: set[str]) -> None:
        home = self._snapshot.modules[site.module]
        is_local = _is_setting(home, site.number)
        for module in [home] if is_local else self._snapshot.modules.values():
            if module is home or site.module in self._snapshot.imports_of(module.name):
                for index in contents(module):
                    command = module.commands[index]
                    follows = module is not home or index > site.number
                    is_in_scope = site.number in command.scope.settings if is_local else follows
                    if is_in_scope and uses_syntax(module.text_of(command), words):
                        self.needs[Site(module.name, index)].add(site)

    def local_syntax_only_for(self, sites: set[Site]) -> set[Site]:
        """Each `local notation` and the like that these commands use, and no other."""
        used = {other for site in sites for other in self.needs[site]} - sites
        modules = self._snapshot.modules
        return {
            site
            for site in used
            if self.users[site] <= sites and _is_setting(modules[site.module], site.number)
            if syntax_words(modules[site.module], site.number)
        }

    def declared(self, site: Site) -> list[Constant]:
        return self._snapshot.modules[site.module].declared_by[site.number]

    def describe(self, site: Site) -> str:
        """A declaration's name, or else how the command starts and where it is."""
        module = self._snapshot.modules[site.module]
        named = (declaration.label for declaration in self.declared(site) if declaration.spelled)
        place = f"{module.path}:{module.commands[site.number].line}"
        return next(named, f"{module.headline(site.number)}` at `{place}")
