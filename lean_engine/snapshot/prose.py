"""The prose of a module: its licence header, and the headings of its module docs."""

import re
from collections.abc import Iterable
from itertools import takewhile

from lean_engine.snapshot.kinds import MODULE_DOC
from lean_engine.snapshot.module import Module
from lean_engine.syntax.source import Token, comments

HEADING = re.compile(r"/-!\s*(#+)\s")
LEGAL = re.compile(
    r"copyright|©|licen[cs]e|spdx-|rights reserved|released under|public domain|\bauthors?:"
    r"|permission (is|to)|warrant(y|ies)|redistribut|liability",
    re.IGNORECASE,
)


def licence_header(module: Module) -> list[Token]:
    """The comments above the first command that state a licence or its holders."""
    top = module.source[: module.commands[0].start] if module.commands else module.source
    paragraphs: list[list[Token]] = []
    for comment in comments(top):
        last = paragraphs[-1][-1] if paragraphs else None
        if last and last.text.startswith("--") and top[last.end : comment.start + 2] == "\n--":
            paragraphs[-1].append(comment)
        else:
            paragraphs.append([comment])
    legal = [n for n, lines in enumerate(paragraphs) if any(LEGAL.search(x.text) for x in lines)]
    return (
        [line for lines in paragraphs[legal[0] : legal[-1] + 1] for line in lines] if legal else []
    )


def heading_level(module: Module, index: int) -> int | None:
    """None unless the command is a module doc that starts with a heading."""
    command = module.commands[index]
    heading = HEADING.match(module.text_of(command)) if command.kind == MODULE_DOC else None
    return len(heading[1]) if heading else None


def section_under(module: Module, index: int) -> list[int]:
    """The commands after a heading, up to an equal or higher heading or its section's `end`."""
    level, depth = heading_level(module, index), len(module.commands[index].scope.sections)

    def belongs(later: int) -> bool:
        rank = heading_level(module, later)
        is_inside = len(module.scope_after(later).sections) >= depth
        return level is not None and is_inside and (rank is None or rank > level)

    return list(takewhile(belongs, range(index + 1, len(module.commands))))


def content_of(module: Module, commands: Iterable[int]) -> list[int]:
    """Those of the commands that declare, register or test something."""
    with_effects = {effect.command for effect in module.effects}
    return [index for index in commands if module.declared_by[index] or index in with_effects]
