"""A module's commands and the comments between them, and how to cut some out tidily."""

import re
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property

from lean_engine.snapshot.kinds import ENDS_A_SECTION, OPENS_A_SECTION, SETTINGS
from lean_engine.snapshot.module import Module, Span
from lean_engine.snapshot.prose import licence_header
from lean_engine.syntax.remarks import column_of, end_with_comments, start_with_comments
from lean_engine.syntax.source import Token, code_tokens, comments, line_end, line_start

# A banner is a comment that is drawn as a heading: `-- ## Sums`, `-- Part II` or `-- =====`.
BANNER = re.compile(r"(?:--|/-)\s*(#+(?= (?!of ))|§|(?:Section|Part|Chapter)(?= [\dIVX]+\b))", re.I)
RULE = re.compile(r"(?:--|/-)\s*([-=*#~_─━═/+])\1{2,}|--(-)-|--.*([-=─━═])\3{3,}$")
BLANK_LINE_BELOW = re.compile(r"[ \t]*\n[ \t]*\n")


class Layout:
    """A module from which commands are being deleted.

    `requested` are the commands whose deletion was asked for. `gone` starts as those, and grows
    as their leftovers are found.
    """

    def __init__(self, module: Module, requested: Collection[int]) -> None:
        self.module, self.requested, self.gone = module, set(requested), set(requested)

    def is_setting(self, index: int) -> bool:
        return self.module.commands[index].kind in SETTINGS

    def is_emptied(self, commands: Collection[int], but_for: str | None = None) -> bool:
        """Whether one of them was requested, and only settings and empty sections remain.

        Commands of the kind `but_for` may remain too.
        """
        kinds = {self.module.commands[index].kind for index in commands if index not in self.gone}
        is_bare = kinds <= {*SETTINGS, *OPENS_A_SECTION, ENDS_A_SECTION, but_for}
        return is_bare and not self.requested.isdisjoint(commands)

    def is_set_apart(self, comment: Token) -> bool:
        return bool(BLANK_LINE_BELOW.match(self.module.source, comment.end))

    @cached_property
    def loose_comments(self) -> list[Token]:
        """The comments between commands, except the licence and those above an import."""
        source, commands = self.module.source, self.module.commands
        ends = [0, *(command.end for command in commands)]
        starts = [*(command.start for command in commands), len(source)]
        found: list[Token] = []
        for end, start in zip(ends, starts, strict=True):
            found += [c._replace(start=end + c.start) for c in comments(source[end:start])]
        header = [token.end for token in licence_header(self.module)]
        header += [token.end for token in code_tokens(source[: starts[0]])]
        return [comment for comment in found if comment.start >= max(header, default=0)]

    @cached_property
    def paragraphs(self) -> list[list[Token]]:
        """The runs of comments that have their lines to themselves."""
        source = self.module.source
        found: list[list[Token]] = []
        for comment in self.loose_comments:
            if column_of(source, comment.start) is None:
                continue
            if found and re.fullmatch(r"[ \t]*\n[ \t]*", source[found[-1][-1].end : comment.start]):
                found[-1].append(comment)
            else:
                found.append([comment])
        return found

    @cached_property
    def banners(self) -> dict[Span, str]:
        """The comments that are drawn as headings, each with the mark that it is drawn with."""
        found = {}
        for lines in self.paragraphs:
            marks = [(line, mark) for line in lines if (mark := _mark_of(line.text))]
            if marks:
                last = lines[-1] if self.is_set_apart(lines[-1]) else marks[-1][0]
                found[lines[0].start, last.end] = marks[0][1]
        return found

    @cached_property
    def _attachable_comments(self) -> list[Token]:
        """The comments that may belong to one command. A banner belongs to all under it."""
        return [
            comment
            for comment in self.loose_comments
            if not any(start <= comment.start < end for start, end in self.banners)
        ]

    def with_comments(self, index: int) -> Span:
        """The text of a command together with the comments that belong to it."""
        source, command = self.module.source, self.module.commands[index]
        column = command.start - line_start(source, command.start)
        start = start_with_comments(source, self._attachable_comments, command.start)
        is_file_header = not self.module.declared_by[index] and not source[:start].strip()
        end = end_with_comments(source, self._attachable_comments, command.end, column)
        return command.start if is_file_header else start, end

    def cuts(self, spans: Iterable[Span]) -> Iterator[tuple[int, int, str]]:
        """The start, end and new text of edits that remove the spans and leave no extra blanks."""
        source = self.module.source
        merged: list[Span] = []
        for start, end in sorted(spans):
            if merged and not source[merged[-1][1] : start].strip():
                merged[-1] = (merged[-1][0], max(merged[-1][1], end))
            else:
                merged.append((start, end))
        return (self._cut(start, end) for start, end in merged)

    def _cut(self, start: int, end: int) -> tuple[int, int, str]:
        source = self.module.source
        before, after = len(source[:start].rstrip()), len(source) - len(source[end:].lstrip())
        if source[end : line_end(source, end)].strip():
            return start, after, ""
        if column_of(source, start) is None:
            return before, line_end(source, end), ""
        first = line_end(source, before) + 1 if before else 0
        if after == len(source):
            return first, after, ""
        last = line_start(source, after)
        above, below = (
            source[first : line_start(source, start)],
            source[line_end(source, end) + 1 : last],
        )
        commands = self.module.commands
        if not before:
            gap = ""
        elif any(c.start == after and c.kind == ENDS_A_SECTION for c in commands):
            gap = below
        elif any(c.end == before and c.kind in OPENS_A_SECTION for c in commands):
            gap = above
        else:
            gap = max(above, below, key=len)
        return first, last, gap


def _mark_of(comment: str) -> str | None:
    mark = RULE.match(comment) or BANNER.match(comment)
    return mark[mark.lastindex or 0] if mark else None
