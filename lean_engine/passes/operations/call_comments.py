"""Makes the comments that quote a deleted declaration quote the one that takes its place."""

import re
from collections.abc import Collection, Iterator

from lean_engine.passes.change_sets import TextEdit
from lean_engine.passes.deletion.layout import Layout
from lean_engine.passes.drafts.draft import Draft
from lean_engine.passes.operations.callee import namespaces_at
from lean_engine.passes.operations.inline_values import Place
from lean_engine.syntax.names import last
from lean_engine.syntax.source import comments

QUOTED = re.compile(r"(?<=`)[^`\s]+(?=`)")


def _reworded(comment: str, old: str, new: str, namespaces: Collection[str]) -> str:
    place = Place(namespaces, ())
    names = {place.spelling(old): place.spelling(new), old: new}
    return QUOTED.sub(lambda name: names.get(name[0], name[0]), comment)


def with_comments_reworded(draft: Draft, old: str, new: str) -> Draft:
    """Those inside its commands. `old` and `new` are full names."""
    texts = {piece: text for piece, text in draft.texts.items() if last(old) in text}
    for piece, text in texts.items():
        for comment in reversed(comments(text)):
            reworded = _reworded(comment.text, old, new, namespaces_at(draft, piece))
            texts[piece] = texts[piece][: comment.start] + reworded + texts[piece][comment.end :]
    return draft.with_texts(texts)


def edits_between_commands(draft: Draft, old: str, new: str) -> Iterator[TextEdit]:
    """None for a comment that goes with a deleted command."""
    module, layout = draft.module, Layout(draft.module, ())
    gone = [layout.with_comments(i) for i, p in enumerate(draft.originals) if p not in draft.texts]
    kept = [(p, module.commands[p.index]) for p in draft.texts if p.index is not None]
    for comment in layout.loose_comments:
        if last(old) not in comment.text or any(a <= comment.start < b for a, b in gone):
            continue
        below = next((piece for piece, command in kept if command.start > comment.start), None)
        text = _reworded(comment.text, old, new, namespaces_at(draft, below) if below else ())
        if text != comment.text:
            yield TextEdit(module.path, comment.start, comment.text, text)
