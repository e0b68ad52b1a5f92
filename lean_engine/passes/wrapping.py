"""Breaks the long lines in a module's text that a model has edited."""

from itertools import pairwise

from lean_engine.passes.change_sets import TextEdit
from lean_engine.passes.search.finishing import Finisher
from lean_engine.passes.search.style import has_new_long_line
from lean_engine.passes.walk import whole_text
from lean_engine.probe.session import Session
from lean_engine.snapshot.module import Module
from lean_engine.syntax.source import code_tokens


def wrapping_edits(session: Session, module: Module, text: str, columns: int) -> list[TextEdit]:
    """`session` is at the start of the module as it was. What Lean cannot parse stays as it is."""
    edits, pending = [], [whole_text(module, command) for command in module.commands]
    for start, command in _commands_in(text):
        if not has_new_long_line(module.source, command, columns):
            continue
        # The commands above it bring their notation and their open namespaces.
        above = max((i + 1 for i, old in enumerate(pending) if old in text[:start]), default=0)
        for _ in range(above):
            session.move_past(session.skip(pending.pop(0)))
        new = Finisher(session, module.source, columns).printed(command, is_thorough=False)
        if new != command:
            edits.append(TextEdit(module.path, start, command, new))
    return edits


def _commands_in(text: str) -> list[tuple[int, str]]:
    """A guess, as the text has not been compiled: each starts with code in the first column."""
    tokens = code_tokens(text)
    firsts = [
        index
        for index, token in enumerate(tokens)
        if text[token.start - 1 : token.start] in ("", "\n") and token.text != "|"
    ]
    spans = ((tokens[a].start, tokens[b - 1].end) for a, b in pairwise([*firsts, len(tokens)]))
    return [(start, text[start:end]) for start, end in spans]
