"""Finds the headings that have nothing left under them after a deletion."""

import re
from collections.abc import Iterator

from lean_engine.passes.deletion.layout import Layout
from lean_engine.snapshot.kinds import MODULE_DOC
from lean_engine.snapshot.module import Span
from lean_engine.snapshot.prose import heading_level, section_under
from lean_engine.snapshot.scopes import sections_of

# A caption is a comment of a few words, such as `-- Small helpers`, that is not a sentence or TODO.
CAPTION = re.compile(r"(?:--|/-) *(?!TODO|FIXME|NOTE|XXX)[A-Z][\w`'&/,-]*(?: [\w`'&/,-]+){0,5}")


def remove_bare_headings(layout: Layout) -> None:
    """Removes module docs, last first, since removing one can leave the one above it empty."""
    module = layout.module
    for index in reversed(range(len(module.commands))):
        under = section_under(module, index)
        if layout.is_emptied(under) and not _is_title(layout, index, under):
            layout.gone.add(index)


def _is_title(layout: Layout, index: int, under: list[int]) -> bool:
    """A file keeps its title, even if all its declarations go."""
    module = layout.module
    is_first = not any(module.declared_by[:index]) and all(
        command.kind != MODULE_DOC for command in module.commands[:index]
    )
    return is_first and (heading_level(module, index) == 1 or under[-1] == len(module.commands) - 1)


def _captions(layout: Layout) -> dict[Span, str]:
    """A short comment with a blank line below it is a heading too."""
    return {
        (first.start, first.end): ""
        for first, *rest in layout.paragraphs
        if not rest
        and CAPTION.fullmatch(first.text.removesuffix("-/").rstrip())
        and layout.is_set_apart(first)
    }


def bare_banners(layout: Layout) -> Iterator[Span]:
    """The banners and captions with nothing left under them.

    One reaches to the next of equal or higher rank. As in reStructuredText, the style that comes
    first in the file ranks highest. Captions rank lowest.
    """
    module, commands = layout.module, layout.module.commands
    banners = _captions(layout) | layout.banners
    ranks = [*dict.fromkeys(layout.banners.values()), ""]
    headings = [c.start for index, c in enumerate(commands) if heading_level(module, index)]
    sections = sections_of(module)
    for (start, end), mark in banners.items():
        stops = [
            *(
                other
                for (other, _), its in banners.items()
                if ranks.index(its) <= ranks.index(mark)
            ),
            *headings,
            *(commands[s.last].end for s in sections if commands[s.opener].start < start),
        ]
        stop = min((stop for stop in stops if stop > start), default=len(module.source))
        under = [index for index, command in enumerate(commands) if start < command.start < stop]
        is_title = start < commands[0].start and len(under) == len(commands)
        if layout.is_emptied(under) and not is_title:
            yield start, end
