"""Where moved commands go in a file, and what a new file looks like."""

from collections.abc import Collection, Iterable, Sequence

from lean_engine.passes.change_sets import TextEdit
from lean_engine.passes.deletion.layout import Layout
from lean_engine.passes.drafts.pieces import Refused
from lean_engine.passes.operations.imports import Import
from lean_engine.passes.operations.moving.scope import Excerpt, closer, is_plain, texts_in_force
from lean_engine.snapshot.kinds import ENDS_A_SECTION
from lean_engine.snapshot.module import Module, Scope
from lean_engine.snapshot.prose import licence_header
from lean_engine.syntax.names import is_within
from lean_engine.syntax.source import line_start

EXPOSING = "@[expose] public section"
# These rarely change what another command means, and Lean is asked afterwards.
MILD = ("open", "universe", "variable", "local")


def new_file(excerpts: Sequence[Excerpt], imports: Iterable[Import]) -> str:
    """It has the licence of the first excerpt's file, and is a `module` if that is one."""
    first, licence = excerpts[0].module, licence_header(excerpts[0].module)
    header = [first.source[licence[0].start : licence[-1].end]] if licence else []
    header += ["module\n"] if first.is_module else []
    header += map(str, sorted(imports, key=lambda line: line.module))
    blocks = _blocks(excerpts, first, Scope(), is_last=True)
    return "\n\n".join(filter(None, ["\n".join(header).rstrip(), *blocks])) + "\n"


def insertion(
    target: Module, excerpts: Sequence[Excerpt], needed: Collection[int], users: Collection[int]
) -> TextEdit:
    """After the target's commands that are `needed`, and before its `users`."""
    commands, source = target.commands, target.source
    index = _best_place(target, excerpts, needed, users)
    is_at_end = index == len(commands)
    scope = target.final_scope if is_at_end else commands[index].scope
    closers, openers = [], []
    if not _allows(scope, excerpts):
        inside = [i for i in scope.commands if i >= scope.sections[0]]
        sections = reversed(dict.fromkeys(scope.sections))
        closers = [closer(target.text_of(commands[i])) for i in sections]
        openers = [] if is_at_end else [target.text_of(commands[i]) for i in inside]
        scope = Scope(settings=tuple(i for i in scope.settings if i not in inside))
    is_last = is_at_end or (commands[index].kind == ENDS_A_SECTION and not closers)
    text = "\n\n".join([*closers, *_blocks(excerpts, target, scope, is_last=is_last), *openers])
    start = len(source) if is_at_end else Layout(target, ()).with_comments(index)[0]
    above = source if is_at_end else source[: line_start(source, start)]
    gap = "\n\n"[len(above) - len(above.rstrip("\n")) :] if above.strip() else ""
    return TextEdit(target.path, len(above), "", gap + text + ("\n" if is_at_end else "\n\n"))


def _best_place(
    target: Module, excerpts: Sequence[Excerpt], needed: Collection[int], users: Collection[int]
) -> int:
    """The index of the command that will follow. Its scope is most like the old one."""
    first, last = max(needed, default=-1) + 1, min(users, default=len(target.commands))
    if first > last:
        raise Refused(
            f"In {target.path}, it would have to come both after line "
            f"{target.commands[first - 1].line} and before line {target.commands[last].line}. "
            "Reorder that file first."
        )
    scopes = [command.scope for command in target.commands] + [target.final_scope]
    own = ((e.module, e.module.commands[i].scope) for e in excerpts for i in e.commands)
    shared = set.intersection(*(set(texts_in_force(*pair)) for pair in own))

    def rank(index: int) -> tuple[int, ...]:
        scope = scopes[index]
        foreign = [t for t in texts_in_force(target, scope) if t not in shared and not is_plain(t)]
        harmful = [text for text in foreign if not text.startswith(MILD)]
        distance = len(foreign) if users else 0
        return _allows(scope, excerpts), -len(harmful), len(scope.namespace), -distance, index

    return max(range(first, last + 1), key=rank)


def _allows(scope: Scope, excerpts: Sequence[Excerpt]) -> bool:
    """Whether the namespaces of the excerpts can be opened there."""
    own = (e.module.commands[index].scope.namespace for e in excerpts for index in e.commands)
    return all(is_within(namespace, scope.namespace) for namespace in own)


def _blocks(
    excerpts: Sequence[Excerpt], target: Module, scope: Scope, *, is_last: bool
) -> list[str]:
    in_force, blocks = texts_in_force(target, scope), []
    for excerpt in excerpts:
        text = excerpt.text(scope.namespace, in_force, is_last=is_last and excerpt is excerpts[-1])
        # In a `module`, it takes this section to be as visible as in an ordinary file.
        is_hidden = target.is_module and not excerpt.module.is_module and EXPOSING not in in_force
        blocks += [EXPOSING, text, "end"] if is_hidden else [text]
    return blocks
