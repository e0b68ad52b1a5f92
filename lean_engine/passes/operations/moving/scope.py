"""Writes moved commands inside as much of their old scope as they need."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from lean_engine.passes.change_sets import TextEdit
from lean_engine.passes.deletion.layout import Layout
from lean_engine.passes.deletion.variables import Binder, binders_of, variable_text
from lean_engine.passes.operations.needs import syntax_words, uses_syntax
from lean_engine.snapshot.kinds import MODULE_DOC
from lean_engine.snapshot.module import Module, References, Scope
from lean_engine.snapshot.references import words_in
from lean_engine.syntax.names import below, is_within, label_of, omitted, parent
from lean_engine.syntax.source import code_tokens, line_start

# The instance that `open Classical` is for, which nobody names.
BY_CHOICE = "Classical.propDecidable"


def texts_in_force(module: Module, scope: Scope) -> list[str]:
    return [module.text_of(module.commands[index]) for index in scope.commands]


def is_plain(opener: str) -> bool:
    """Unlike `public section` or `noncomputable section`."""
    return opener.startswith(("section", "namespace"))


def closer(opener: str) -> str:
    words = [token.text for token in code_tokens(opener)]
    keyword = max(n for n, word in enumerate(words) if word in ("section", "namespace"))
    return " ".join(["end", *words[keyword + 1 :]])


@dataclass(frozen=True)
class Excerpt:
    """Some commands of a module. `references` include those to libraries."""

    module: Module
    commands: Collection[int]
    references: References
    edits: Mapping[int, TextEdit] = field(default_factory=dict)
    """To be made to some of the commands."""
    is_generous: bool = False
    """Keep each `open` and local attribute, since what it does may not show in any name."""
    is_whole: bool = False
    """Its file goes, so the module docs come along."""

    @cached_property
    def settings(self) -> dict[int, str]:
        """The text of each that is needed. One may need another, so the last is looked at first."""
        module = self.module
        found: dict[int, str] = {}
        in_force = {i for index in self.commands for i in module.commands[index].scope.settings}
        for index in sorted(in_force, reverse=True):
            kept = [*self.commands, *found]
            under = [i for i in kept if index in module.commands[i].scope.settings]
            texts = [found.get(i) or module.text_of(module.commands[i]) for i in under]
            if text := self._needed_part(index, under, "\n".join(texts)):
                found[index] = text
        return found

    def named(self, commands: Collection[int]) -> Iterator[tuple[str, str]]:
        """The id of each constant that these commands name, and its spelling, as `f` or `.f`."""
        source = self.module.source
        spans = [(self.module.commands[i].start, self.module.commands[i].end) for i in commands]
        for identifier, uses in self.references.uses.items():
            for start, end in uses:
                if any(first <= start < last for first, last in spans):
                    yield identifier, source[start - (source[start - 1] == ".") : end]

    def _needed_part(self, index: int, under: list[int], text: str) -> str:
        module, command = self.module, self.module.commands[index]
        whole = module.text_of(command)
        if command.variables:
            return _needed_variables(module, index, words_in(text))
        if self.is_generous:
            return whole
        if words := syntax_words(module, index):
            return whole if uses_syntax(text, words) else ""
        if command.opens and "scoped" not in whole.split():
            # `open A` also lets a later `open B` mean `A.B`.
            spaces = {omitted(label_of(i), written) for i, written in self.named(under)}
            spaces |= {n.rpartition(".")[0] for i in under for n in module.commands[i].opens}
            spaces |= {parent(BY_CHOICE)} if BY_CHOICE in self._used_by(under) else set()
            is_listed = "renaming" in whole.split() and words_in(text) & words_in(whole)
            return whole if spaces & set(command.opens) or is_listed else ""
        if whole.startswith("attribute"):
            named = {name for i, _ in self.named([index]) for name in (i, label_of(i))}
            return whole if self._used_by(under) & named else ""
        return whole

    def _used_by(self, commands: Collection[int]) -> set[str]:
        declared = (d for index in commands for d in self.module.declared_by[index])
        return {used for d in declared for used in d.uses + d.library_uses}

    def text(self, namespace: str, in_force: Collection[str], *, is_last: bool) -> str:
        """For a place in that namespace, where commands with these texts are in force already."""
        module, layout = self.module, Layout(self.module, ())
        settings = {i: text for i, text in self.settings.items() if text not in in_force}
        docs = [i for i, c in enumerate(module.commands) if self.is_whole and c.kind == MODULE_DOC]
        blocks: list[str] = []
        opened: dict[int, str] = {}
        previous, leaks = None, False
        for index in sorted({*self.commands, *settings, *docs}):
            command = module.commands[index]
            around = dict.fromkeys(command.scope.sections)
            for section in [section for section in reversed(opened) if section not in around]:
                blocks += [closer(opener)] if (opener := opened.pop(section)) else []
            for section in (section for section in around if section not in opened):
                opened[section] = self._opener(section, namespace, in_force, settings)
                blocks += filter(None, [opened[section]])
                previous = section if opened[section] else previous
            start, end = layout.with_comments(index)
            text = settings.get(index) or self._text_between(index, start, end)
            leaks |= index in settings and not any(opened.values())
            gap = module.source[module.commands[index - 1].end : start]
            if previous == index - 1 and "\n\n" not in gap:
                blocks[-1] += f"\n{text}"
            else:
                blocks.append(text)
            previous = index
        blocks += [closer(opener) for opener in reversed(opened.values()) if opener]
        return "\n\n".join(["section", *blocks, "end"] if leaks and not is_last else blocks)

    def _opener(
        self, section: int, namespace: str, in_force: Collection[str], settings: Collection[int]
    ) -> str:
        """Empty if the section is of no use in the new place."""
        module = self.module
        text, inner = (
            module.text_of(module.commands[section]),
            module.scope_after(section).namespace,
        )
        if text.startswith("namespace"):
            if is_within(namespace, inner):
                return ""
            is_partly_open = is_within(namespace, module.commands[section].scope.namespace)
            return f"namespace {below(inner, namespace)}" if is_partly_open else text
        has_settings = any(module.commands[i].scope.sections[-1:] == (section,) for i in settings)
        return text if has_settings or not (is_plain(text) or text in in_force) else ""

    def _text_between(self, index: int, start: int, end: int) -> str:
        source, edit = self.module.source, self.edits.get(index)
        indentation = " " * (start - line_start(source, start))
        if edit:
            return indentation + source[start : edit.start] + edit.text + source[edit.end : end]
        return indentation + source[start:end]


def _needed_variables(module: Module, index: int, words: set[str]) -> str:
    """An instance is needed once all the variables that it is about are."""
    binders = binders_of(module, index)
    earlier = [b for i in module.commands[index].scope.settings for b in binders_of(module, i)]
    variables = {name for binder in (*earlier, *binders) for name in binder.names}
    live = set(words)
    kept: list[Binder] = []
    for _ in binders:
        kept = []
        for binder in binders:
            about = (binder.mentions if binder.names else words_in(binder.text)) & variables
            is_implied = binder.is_instance and about <= live
            if is_implied or live & set(binder.names) or not (binder.names or binder.is_instance):
                own = binder if binder.is_instance else binder.without(variables - live)
                kept += [own] if own else []
                live |= about
    return variable_text(module, index, kept)
