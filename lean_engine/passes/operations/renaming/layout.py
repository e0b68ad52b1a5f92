"""Keeps the layout of code right when names in it change their length."""

from collections import Counter
from collections.abc import Iterator, Sequence

from lean_engine.passes.change_sets import TextEdit
from lean_engine.passes.drafts.draft import Draft
from lean_engine.syntax.layout import columns_kept_by, wrapped
from lean_engine.syntax.source import line_end, line_start, scan
from lean_engine.syntax.tree import replaced, span

DEEPEST_CONTINUATION = 4


def realigned(source: str, edits: Sequence[TextEdit]) -> list[TextEdit]:
    """Adds edits so that a line stays under the text that it was aligned with. Lean needs that."""
    on_line: dict[int, list[TextEdit]] = {}
    for edit in (edit for edit in edits if "\n" not in edit.replaced + edit.text):
        on_line.setdefault(line_start(source, edit.start), []).append(edit)
    found, holders = [*edits], [(-1, -1, 0)]
    for start, column in _indentations(source) if on_line else ():
        while holders[-1][1] >= column:
            holders.pop()
        above, depth, shift = holders[-1]
        if column > depth + DEEPEST_CONTINUATION:
            shift += sum(_growth(e) for e in on_line.get(above, ()) if e.end - above <= column)
        holders.append((start, column, shift))
        if shift:
            found.append(TextEdit(edits[0].path, start, " " * column, " " * (column + shift)))
    return sorted(found, key=lambda edit: (edit.start, edit.end))


def _indentations(source: str) -> Iterator[tuple[int, int]]:
    """The start and indentation of each line, unless it is inside a string or a comment."""
    for token in scan(source):
        start = line_start(source, token.start)
        if not source[start : token.start].strip(" "):
            yield start, token.start - start


def _growth(edit: TextEdit) -> int:
    return len(edit.text) - len(edit.replaced)


def overflowing(source: str, edits: Sequence[TextEdit]) -> list[int]:
    """The end of each line that the edits take past the file's limit."""
    growth: Counter[int] = Counter()
    for edit in (edit for edit in edits if "\n" not in edit.text):
        growth[line_end(source, edit.start)] += _growth(edit)
    limit = columns_kept_by(source)
    return [end for end in growth if 0 <= limit - (end - line_start(source, end)) < growth[end]]


def rewrapped(draft: Draft, edits: Sequence[TextEdit]) -> list[TextEdit]:
    """A command in which a line gets too long is laid out anew, in one edit."""
    source, found = draft.module.source, [*edits]
    ends = overflowing(source, edits)
    for command, piece in zip(draft.module.commands, draft.originals, strict=True):
        start, end = line_start(source, command.start), command.end
        if not any(start < each <= end for each in ends):
            continue
        inside = [e for e in found if start <= e.start < end and e.end <= end]
        text = replaced(source, start, end, {span(source, e.start, e.end): e.text for e in inside})
        if tree := draft.parsed(piece, text):
            old = source[start:end]
            text = wrapped(tree, old.split("\n"), columns_kept_by(source))
            found = [edit for edit in found if edit not in inside]
            found.append(TextEdit(draft.module.path, start, old, text, piece.labels))
    return found
