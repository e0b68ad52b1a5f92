"""Finds the commands that name a declaration, and keeps the first new text that Lean accepts."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from lean_engine.passes.change_sets import ChangeSet, TextEdit
from lean_engine.passes.drafts.draft import Draft
from lean_engine.passes.drafts.edits import edits_of
from lean_engine.passes.drafts.pieces import Piece, Refused, Revision
from lean_engine.passes.inputs import words_of
from lean_engine.passes.operations.bench import Bench
from lean_engine.passes.operations.call_comments import (
    edits_between_commands,
    with_comments_reworded,
)
from lean_engine.passes.operations.callee import Callee
from lean_engine.passes.operations.calls import Call, calls_in
from lean_engine.snapshot.module import Constant, Module
from lean_engine.snapshot.references import Mentions
from lean_engine.snapshot.snapshot import Snapshot
from lean_engine.syntax.tree import Node


def other_modules_naming(snapshot: Snapshot, declaration: Constant) -> list[Module]:
    word = declaration.label.rpartition(".")[2]
    own = {part.id for part in snapshot.parts[declaration.id]}

    def names_it(module: Module) -> bool:
        if not own.isdisjoint(module.references.uses):
            return True
        return (
            word in module.source
            and declaration.module in snapshot.imports_of(module.name)
            and word in Mentions(snapshot, module).unresolved(0, len(module.source))
        )

    return [m for m in snapshot.modules.values() if m.name != declaration.module and names_it(m)]


def drafts_naming(bench: Bench, home: Draft, declaration: Constant) -> list[Draft]:
    """`home` is that of its own module, and comes first."""
    return [home, *map(bench.draft, other_modules_naming(bench.snapshot, declaration))]


def callers(
    callee: Callee, draft: Draft, *, guessing: bool = False
) -> Iterator[tuple[Piece, Node, list[Call]]]:
    """Each with its tree. The callee is among them if it is recursive.

    With `guessing` no proof is run, so a local of the same name counts as a call.
    """
    pieces, constant = list(draft.texts), callee.constant
    if draft.module.name == constant.module and constant.command is not None:
        own = draft.originals[constant.command]
        pieces = pieces[pieces.index(own) :] if own in pieces else pieces
    for piece in pieces:
        text = draft.texts[piece]
        if callee.word not in text or callee.word not in words_of(text):
            continue
        is_bound = not guessing and not draft.elaborated(piece).errors
        tree = draft.resolved(piece) if is_bound else draft.parsed(piece)
        if tree and (calls := calls_in(callee, draft, piece, tree)):
            yield piece, tree, calls


def first_accepted(draft: Draft, piece: Piece, texts: Iterable[str], *, restates: bool) -> Draft:
    """Raises `Refused` with the reason for the first text if Lean accepts none."""
    reasons = []
    for text in texts:
        try:
            return draft.revised(Revision("", {piece: text}, restated=[piece] * restates))
        except Refused as refusal:
            reasons.append(refusal)
    raise (
        reasons[0]
        if reasons
        else Refused(f"{place_of(draft, piece)} uses it in a way that cannot be rewritten.")
    )


def unchecked(draft: Draft, piece: Piece, text: str) -> Draft:
    """For a text that depends on an edit in another module, which only a build can check."""
    return draft.with_texts({piece: text}).with_layout(piece, draft.texts[piece])


def place_of(draft: Draft, piece: Piece) -> str:
    """For a message."""
    if piece.labels or piece.index is None:
        return f"`{piece.labels[0]}`"
    return f"`{draft.module.headline(piece.index)}` in {draft.module.path}"


def change_set(
    move: str,
    drafts: Iterable[Draft],
    more: Iterable[TextEdit] = (),
    replaces: tuple[str, str] | None = None,
) -> ChangeSet:
    """`replaces` are the full name that goes, and the one that comments are to quote instead."""
    if replaces:
        drafts = [with_comments_reworded(draft, *replaces) for draft in drafts]
        more = [*more, *(e for draft in drafts for e in edits_between_commands(draft, *replaces))]
    # A deleted command takes its leftovers along only if its edit has a name.
    edits = (edit for draft in drafts for edit in edits_of(draft))
    named = (
        e if e.declarations or e.text else replace(e, declarations=(e.replaced,)) for e in edits
    )
    return ChangeSet(move, (*named, *more))
