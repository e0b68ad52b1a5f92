"""Turns the declarations to delete into patches that leave nothing of them behind."""

from collections.abc import Collection, Iterator

from lean_engine.passes.deletion.headings import bare_banners, remove_bare_headings
from lean_engine.passes.deletion.layout import Layout, Span
from lean_engine.passes.deletion.variables import trimmed_variables
from lean_engine.passes.patches import Patch, replacing
from lean_engine.snapshot.module import Module
from lean_engine.snapshot.prose import MODULE_DOC
from lean_engine.snapshot.scopes import Namespaces, scopes_of


def deletions(
    module: Module, doomed: Collection[int], deleted: Collection[str], namespaces: Namespaces
) -> list[Patch]:
    """`doomed` are commands of this module, and `deleted` the declarations that go anywhere."""
    layout = Layout(module, doomed)
    remove_bare_headings(layout)
    emptied = list(_remove_empty_scopes(layout, deleted, namespaces))
    trimmed = trimmed_variables(layout)
    layout.gone |= {index for index, text in trimmed.items() if not text}
    spans = [*emptied, *map(layout.with_comments, layout.gone), *bare_banners(layout)]
    labels = tuple(d.label for index in sorted(doomed) for d in module.declared_by[index])
    return [
        *(replacing(module, index, text) for index, text in trimmed.items() if text),
        *(
            Patch(module.path, start, module.source[start:end], text, labels)
            for start, end, text in layout.cuts(spans)
        ),
    ]


def _remove_empty_scopes(
    layout: Layout, deleted: Collection[str], namespaces: Namespaces
) -> Iterator[Span]:
    """Adds their commands to those that are gone, and yields the text that they cover."""
    module = layout.module
    staying: set[int] = set()

    def remove_settings(commands: range) -> None:
        if layout.is_emptied(commands, but_for=MODULE_DOC):
            layout.gone |= {i for i in commands if layout.is_setting(i) and i not in staying}

    for scope in (scope for scope in scopes_of(module) if scope.is_whole):
        commands = scope.commands
        may_go = layout.is_emptied(commands) and staying.isdisjoint(commands)
        if may_go and not any(
            namespaces.would_be_missed(name, module, commands, deleted) for name in scope.namespaces
        ):
            layout.gone |= set(commands)
            yield module.commands[scope.opener].start, module.commands[scope.last].end
        else:
            remove_settings(commands)
            staying |= set(commands)
    remove_settings(range(len(module.commands)))
