"""What leaves one module in a move."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from lean_engine.passes.change_sets import TextEdit
from lean_engine.passes.drafts.pieces import Refused
from lean_engine.passes.operations.files import contents
from lean_engine.passes.operations.needs import Needs, Site, syntax_words
from lean_engine.passes.operations.project_bench import quoted
from lean_engine.snapshot.module import Constant, Module
from lean_engine.snapshot.snapshot import reach
from lean_engine.syntax.source import DECLARING, code_tokens

ABOUT_THEIR_TARGETS = ("attribute", "deriving", "grindPattern", "addDocString")
PRIVATE = re.compile(r"private\s+")
AFTER_VISIBILITY = ("protected", "meta", "noncomputable", "unsafe", "partial", "nonrec")


@dataclass
class Cargo:
    """The commands that were named, and those that have to go with them."""

    module: Module
    needs: Needs
    commands: set[int] = field(default_factory=set)

    @property
    def sites(self) -> set[Site]:
        return {Site(self.module.name, index) for index in self.commands}

    @property
    def declarations(self) -> list[Constant]:
        declared = (d for index in sorted(self.commands) for d in self.module.declared_by[index])
        return [declaration for declaration in declared if declaration.kind != "example"]

    def needed(self) -> set[Site]:
        """What they need besides themselves. That includes what their scope needs."""
        scope = set(range(len(self.module.commands))) - set(contents(self.module))
        settings = {Site(self.module.name, index) for index in scope}
        direct = {other for site in self.sites for other in self.needs.needs[site]}
        indirect = {other for site in direct & settings for other in self.needs.needs[site]}
        return (direct | indirect) - self.sites - settings

    def users(self) -> set[Site]:
        found = {other for site in self.sites for other in self.needs.users[site]}
        return found - self.sites - self.needs.local_syntax_only_for(self.sites)

    def here(self, sites: Iterable[Site]) -> set[int]:
        return {site.number for site in sites if site.module == self.module.name}

    def complete(self, target: str, *, may_import_source: bool) -> None:
        """Adds their attributes and private helpers. Raises `Refused` if a cycle would remain."""
        everything = set(contents(self.module))
        offered = set(filter(self._is_offered, everything))
        if offered and offered <= self.commands:
            self.commands = everything
        while more := self._followers(may_import_source=may_import_source):
            self.commands |= more
        users = self._staying_users()
        if self.here(self.needed()) and (users or not may_import_source):
            below = self.here(reach(self.needed(), self.needs.needs)) & offered - self.commands
            use = f" for {self._listed(users)}" if users else ""
            raise Refused(
                f"That would make an import cycle: `{self.module.name}` has to import `{target}`"
                f"{use}, but what moves needs {self._listed(below)}. Move those too."
            )

    def _staying_users(self) -> set[int]:
        """If nothing else stays, the scope goes with the file."""
        stays = set(contents(self.module)) - self.commands
        return self.here(self.users()) if stays else set()

    def _listed(self, commands: Iterable[int]) -> str:
        return quoted(self.needs.describe(Site(self.module.name, i)) for i in sorted(commands))

    def _followers(self, *, may_import_source: bool) -> set[int]:
        name, needs = self.module.name, self.needs
        found = set()
        for index in self.here(self.users()) & set(contents(self.module)):
            is_about_them = self.here(needs.needs[Site(name, index)]) <= self.commands
            if is_about_them and self.module.commands[index].kind.endswith(ABOUT_THEIR_TARGETS):
                found.add(index)
        must_be_complete = bool(self.here(self.users()) - found) or not may_import_source
        for index in self.here(self.needed()):
            users = needs.users[Site(name, index)]
            is_theirs = all(u.module == name and u.number in self.commands for u in users)
            is_private = not any(d.public for d in self.module.declared_by[index])
            if not self._is_offered(index) and (must_be_complete or (is_theirs and is_private)):
                found.add(index)
        return found

    def _is_offered(self, index: int) -> bool:
        """Whether a person would think of naming it. Helpers and anonymous commands follow."""
        is_named = any(d.spelled and d.public for d in self.module.declared_by[index])
        return is_named and not syntax_words(self.module, index)

    def made_public(self) -> dict[int, TextEdit]:
        """The private declarations that would end up in another file than one of their users."""
        used_from_outside = {
            index
            for index in self.commands
            if self.here(self.needs.users[Site(self.module.name, index)]) - self.commands
        }
        crossing = used_from_outside | self.here(self.needed())
        private = (i for i in crossing if any(not d.public for d in self.module.declared_by[i]))
        return {index: edit for index in private if (edit := self._publicizing(index))}

    def _publicizing(self, index: int) -> TextEdit | None:
        module, command = self.module, self.module.commands[index]
        labels = tuple(declaration.label for declaration in module.declared_by[index])
        keywords = ("private", *AFTER_VISIBILITY, *DECLARING, "class", "opaque", "axiom")
        depth = 0
        for token in code_tokens(module.text_of(command)):
            depth += (token.text == "[") - (token.text == "]")
            if depth or token.text not in keywords:
                continue
            start = command.start + token.start
            sections = (module.text_of(module.commands[i]).split() for i in command.scope.sections)
            needs_word = module.is_module and not any("public" in words for words in sections)
            old = found[0] if (found := PRIVATE.match(module.source, start)) else ""
            return TextEdit(module.path, start, old, "public " if needs_word else "", labels)
        return None
