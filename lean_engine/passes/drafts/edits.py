"""Turns a draft into edits of its module's source."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping

from lean_engine.passes.change_sets import ChangeSet, TextEdit, replacing
from lean_engine.passes.deletion.layout import Layout
from lean_engine.passes.drafts.draft import Draft
from lean_engine.passes.drafts.pieces import Piece
from lean_engine.passes.inputs import words_of
from lean_engine.passes.walk import whole_text
from lean_engine.snapshot.snapshot import reach
from lean_engine.syntax.source import line_end, line_start


def edits_of(draft: Draft) -> list[TextEdit]:
    """A deleted command gets a bare edit. Its leftovers go when the edits are written."""
    return list(dict.fromkeys(_edits_by_piece(draft).values()))


def change_sets_of(draft: Draft, earlier: Mapping[Piece, ChangeSet]) -> Iterator[ChangeSet]:
    """As many as can land without one another. `earlier` gave pieces the texts that it began with.

    A change set supersedes those that wrote one of its proofs, and needs those that deleted.
    """
    edits = _edits_by_piece(draft)
    ties = _ties(draft, edits)
    seen: set[Piece] = set()
    for first in (piece for step in draft.steps for piece in step.pieces):
        if first in seen:
            continue
        tied = list(reach([first], ties))
        seen.update(tied)
        steps = [step for step in draft.steps if step.pieces[0] in tied]
        revised = {piece for step in steps for piece in step.pieces}
        superseded = tuple(earlier[piece] for piece in tied if piece in revised & earlier.keys())
        lines: Counter[str] = Counter()
        for change in superseded:
            lines.update(change.lines_by_move)
        for step in steps:
            lines[step.move] += step.lines_saved
        if own := tuple(dict.fromkeys(edits[p] for p in tied if p in revised and p in edits)):
            yield ChangeSet(
                steps[0].move,
                own,
                needs=tuple(earlier[piece] for piece in tied if piece in earlier.keys() - revised),
                extra_heartbeats=sum(change.extra_heartbeats for change in superseded)
                + sum(step.extra_heartbeats for step in steps),
                smaller_moves=dict(lines),
                supersedes=superseded,
            )


def _ties(draft: Draft, edits: Mapping[Piece, TextEdit]) -> Mapping[Piece, list[Piece]]:
    """For each revised piece, the edited ones that it cannot land without."""
    groups: list[Collection[Piece]] = [step.pieces for step in draft.steps]
    sharing = defaultdict(list)
    for piece, edit in edits.items():
        sharing[edit].append(piece)
    groups += sharing.values()
    words = {piece: words_of(edit.replaced) | words_of(edit.text) for piece, edit in edits.items()}
    revised = dict.fromkeys(piece for step in draft.steps for piece in step.pieces)
    ties: dict[Piece, list[Piece]] = defaultdict(list)
    for piece in revised:
        if piece in draft.statements or piece not in draft.texts:
            groups += [(piece, other) for other in edits if piece.words & words[other]]
    for group in groups:
        for piece in (piece for piece in group if piece in revised):
            ties[piece] += group
    return ties


def _edits_by_piece(draft: Draft) -> dict[Piece, TextEdit]:
    """New pieces that follow each other share an edit."""
    module, edits = draft.module, {}
    for index, piece in enumerate(draft.originals):
        if (text := draft.texts.get(piece, "")) != whole_text(module, module.commands[index]):
            edits[piece] = replacing(module, index, text)
    layout, added, previous = Layout(module, ()), [], 0
    for following in [*draft.texts, None]:
        if following and following.index is None:
            added.append(following)
            continue
        count = max((i for i, piece in enumerate(added, 1) if piece.closes), default=0)
        if below := added[:count]:
            edits |= dict.fromkeys(below, _appendix(draft, below, previous, layout))
        if above := added[count:]:
            edits |= dict.fromkeys(above, _insertion(draft, above, following, layout))
        added, previous = [], (following and following.index) or 0
    return edits


def _appendix(draft: Draft, added: list[Piece], index: int, layout: Layout) -> TextEdit:
    """Below a command, and the comments that end it."""
    start = line_end(draft.module.source, layout.with_comments(index)[1])
    text = "".join(f"\n\n{draft.texts[piece]}" for piece in added)
    labels = tuple(label for piece in added for label in piece.labels)
    return TextEdit(draft.module.path, start, "", text, labels)


def _insertion(draft: Draft, added: list[Piece], anchor: Piece | None, layout: Layout) -> TextEdit:
    """Above the comments of the command that follows."""
    source, text = draft.module.source, "\n\n".join(draft.texts[piece] for piece in added)
    if anchor is None or anchor.index is None:
        start, text = len(source), ("\n" if source.endswith("\n") else "\n\n") + f"{text}\n"
    else:
        start = line_start(source, layout.with_comments(anchor.index)[0])
        is_set_apart = not source[:start].strip() or source[:start].endswith("\n\n")
        text = f"{text}\n\n" if is_set_apart else f"\n{text}\n\n"
    labels = tuple(label for piece in added for label in piece.labels)
    return TextEdit(draft.module.path, start, "", text, labels)
