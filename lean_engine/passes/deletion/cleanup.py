"""Turns the declarations to delete into edits that leave nothing of them behind."""

from collections.abc import Collection, Iterator

from lean_engine.passes.change_sets import TextEdit, replacing
from lean_engine.passes.deletion.headings import bare_banners, remove_bare_headings
from lean_engine.passes.deletion.layout import Layout
from lean_engine.passes.deletion.variables import trimmed_variables
from lean_engine.snapshot.kinds import MODULE_DOC
from lean_engine.snapshot.module import Module, Span
from lean_engine.snapshot.scopes import Namespaces, sections_of


def deletions(
    module: Module, requested: Collection[int], deleted: Collection[str], namespaces: Namespaces
) -> list[TextEdit]:
    """Deletes the `requested` commands of a module, and their leftovers.

    `deleted` are the ids of all declarations that go at the same time, in any module.
    """
    layout = Layout(module, requested)
    remove_bare_headings(layout)
    emptied = list(_remove_empty_sections(layout, deleted, namespaces))
    trimmed = trimmed_variables(layout)
    layout.gone |= {index for index, text in trimmed.items() if not text}
    spans = [*emptied, *map(layout.with_comments, layout.gone), *bare_banners(layout)]
    labels = tuple(d.label for index in sorted(requested) for d in module.declared_by[index])
    return [
        *(replacing(module, index, text) for index, text in trimmed.items() if text),
        *(
            TextEdit(module.path, start, module.source[start:end], text, labels)
            for start, end, text in layout.cuts(spans)
        ),
    ]


def _remove_empty_sections(
    layout: Layout, deleted: Collection[str], namespaces: Namespaces
) -> Iterator[Span]:
    """Adds the commands of emptied sections to `layout.gone`, and yields the text of each.

    An emptied section that has to stay still loses its `open`s, `variable`s and other settings.
    """
    module = layout.module
    staying: set[int] = set()

    def remove_settings(commands: range) -> None:
        if layout.is_emptied(commands, but_for=MODULE_DOC):
            layout.gone |= {i for i in commands if layout.is_setting(i) and i not in staying}

    for section in sections_of(module):
        if section.shares_its_end:
            continue
        commands = section.commands
        may_go = layout.is_emptied(commands) and staying.isdisjoint(commands)
        if may_go and not any(
            namespaces.is_still_needed(name, module, commands, deleted)
            for name in section.namespaces
        ):
            layout.gone |= set(commands)
            yield module.commands[section.opener].start, module.commands[section.last].end
        else:
            remove_settings(commands)
            staying |= set(commands)
    remove_settings(range(len(module.commands)))
