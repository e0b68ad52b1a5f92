"""The declarations that `compress` may shed, and what outside their proofs still holds them."""

from collections import defaultdict
from functools import lru_cache

from lean_engine.passes.deletion.layout import Layout
from lean_engine.passes.drafts.draft import Draft
from lean_engine.passes.drafts.pieces import Piece
from lean_engine.passes.inputs import words_of
from lean_engine.passes.interface import Context, Resources
from lean_engine.passes.unnamed_uses import acts_only_by_name
from lean_engine.passes.unused import Unused, declares_an_opened_namespace
from lean_engine.snapshot.module import Constant, Module
from lean_engine.snapshot.references import Mentions, words_in
from lean_engine.snapshot.scopes import Namespaces
from lean_engine.syntax.source import comments


class Helpers:
    """The unlocked declarations that are in use, and that act only where they are named."""

    def __init__(self, context: Context) -> None:
        snapshot = self._snapshot = context.snapshot
        unused = {d.id for each in context.unused for d in each.declarations}
        unbuilt = {word for source in context.other_sources for word in words_in(source)}

        def is_free(declaration: Constant) -> bool:
            is_held = declaration.id in context.needed or word_of(declaration) in unbuilt
            return not (is_held or declaration.id in unused or declaration.sorries)

        self._by_module = {
            module.name: [
                declared[0]
                for index, declared in enumerate(module.declared_by)
                if len(declared) == 1 and is_free(declared[0])
                if acts_only_by_name(snapshot, module, index)
            ]
            for module in context.editable
        }
        namespaces = Namespaces(snapshot, context.other_sources)
        may_go = unused | {helper.id for helpers in self._by_module.values() for helper in helpers}
        for name, helpers in self._by_module.items():
            commands = (Unused(snapshot.modules[name], helper.command or 0) for helper in helpers)
            self._by_module[name] = [
                command.declarations[0]
                for command in commands
                if not declares_an_opened_namespace(command, may_go, namespaces)
            ]
        self._far_users: dict[str, set[str]] = defaultdict(set)
        by_word = defaultdict(list)
        for helper in (helper for helpers in self._by_module.values() for helper in helpers):
            by_word[word_of(helper)].append(helper)
            self._far_users[helper.id] |= {user.module for user in snapshot.users_of(helper)}
        for module in snapshot.modules.values() if by_word else ():
            mentions, imports = Mentions(snapshot, module), snapshot.imports_of(module.name)
            named = [snapshot.owner(c) for c in mentions.constants(0, len(module.source))]
            words = mentions.unresolved(0, len(module.source)) & by_word.keys()
            named += [h for word in words for h in by_word[word] if h.module in imports]
            # A comment may quote a declaration that its file does not import.
            quoted = {
                word for comment in comments(module.source) for word in words_in(comment.text)
            }
            named += [helper for word in quoted & by_word.keys() for helper in by_word[word]]
            for helper in named:
                self._far_users[helper.id].add(module.name)

    def declared_in(self, module: Module) -> list[Constant]:
        return self._by_module.get(module.name, [])

    def other_modules_using(self, helper: Constant) -> list[Module]:
        names = sorted(self._far_users[helper.id] - {helper.module})
        return [self._snapshot.modules[name] for name in names]

    def local_to(self, module: Module) -> list[Constant]:
        return [h for h in self.declared_in(module) if not self.other_modules_using(h)]


@lru_cache(maxsize=1)
def helpers_of(context: Context) -> Helpers:
    """The audit and each refactoring ask about the same snapshot in turn."""
    return Helpers(context)


def word_of(declaration: Constant) -> str:
    return declaration.label.rpartition(".")[2]


def is_newly_named(helper: Constant, resources: Resources, but_in: str = "") -> bool:
    """Whether an earlier pass has brought its name into a command outside the file `but_in`."""
    word = word_of(helper)
    edits = (edit for change in resources.earlier for edit in change.edits if edit.path != but_in)
    return any(
        word in edit.text and word in words_of(edit.text) - words_of(edit.replaced)
        for edit in edits
    )


def is_in_prose(helper: Constant, draft: Draft, own: Piece | None) -> bool:
    """Whether a comment or docstring that would stay quotes its name."""
    module, word = draft.module, word_of(helper)
    texts = [text for piece, text in draft.texts.items() if piece is not own and word in text]
    quoting = [comment.text for text in texts for comment in comments(text)]
    layout = Layout(module, ())
    start, end = layout.with_comments(own.index) if own and own.index is not None else (0, 0)
    quoting += [c.text for c in layout.loose_comments if not start <= c.start < end]
    return any(word in text and word in words_in(text) for text in quoting)
