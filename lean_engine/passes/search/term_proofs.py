"""Edits to the parts of a proof that are terms, for which Lean saves no goals."""

from collections import Counter
from collections.abc import Callable, Iterator

from lean_engine.passes.search import style
from lean_engine.passes.search.moves import TERM_MOVES
from lean_engine.passes.search.tail import Tail
from lean_engine.syntax import kinds
from lean_engine.syntax.layout import reindented, wrapped
from lean_engine.syntax.outline import Outline
from lean_engine.syntax.source import comments, line_start, measure
from lean_engine.syntax.tree import Node

FEWEST_LINES = 2

Change = frozenset[str]
"""The lines that an edit takes away. They tell it from others when the text around it changes."""


def term_edits(
    command: Node, outline: Outline, parse: Callable[[str], Node | None], columns: int
) -> Iterator[tuple[str, Change, str]]:
    """Each with its move and the new command. As each costs an elaboration, it saves a line."""
    old = command.source
    for value in command.find(kinds.VALUE, kinds.EQUATIONS):
        tail = Tail([value], command.column, (), outline.data_arguments)
        for move, new in ((each, text) for each in TERM_MOVES for text in each(tail)):
            text = old[: value.start] + new + old[value.end :]
            tree = parse(text) if style.is_shorter(text, old) else None
            text = wrapped(tree, old.split("\n"), columns) if tree else old
            if style.is_shorter(text, old) and not style.has_new_long_line(old, text, columns):
                lost = Counter(old.split("\n")) - Counter(text.split("\n"))
                yield move.__name__, frozenset(lost), text


def _has_steps(term: Node) -> bool:
    """Whether it starts with a `have`, after any number of `fun`s."""
    while body := term.child(kinds.FUN_BODY):
        term = body.children[-1]
    return term.kind == kinds.TERM_HAVE


def _at(column: int, node: Node, end: int) -> str:
    """Its later lines are moved by as much as its first."""
    line = node.source[line_start(node.source, node.start) : node.start]
    return reindented(node.source[node.start : end], len(line) - len(line.lstrip()), column)


def _tactics(term: Node, column: int) -> list[str]:
    steps = []
    while _has_steps(term):
        if body := term.child(kinds.FUN_BODY):
            steps.append(" ".join(["intro", *(name.text for name in body.parts[:-1])]))
            term = body.children[-1]
        else:
            steps.append(_at(column, term, term.parts[-2].end))
            term = term.children[-1]
    if term.kind == kinds.BY:
        block = term.children[-1]
        return [*steps, reindented(block.text, block.column, column)]
    return [*steps, ("" if term.keyword == "calc" else "exact ") + _at(column, term, term.end)]


def as_tactics(command: Node) -> str | None:
    """The command with tactics for a sweep to work on. None if its own blocks are enough."""
    values = command.find(kinds.VALUE)
    term = values[0].parts[0] if len(values) == 1 else None
    if not term or term.kind == kinds.BY or measure(term.text).normalized_loc < FEWEST_LINES:
        return None
    source, assigned = command.source, values[0].children[0].end
    if comments(source[assigned : term.end]) or (term.find(kinds.BLOCK) and not _has_steps(term)):
        return None
    column = command.column + 2
    lines = "".join(f"\n{' ' * column}{step}" for step in _tactics(term, column))
    return f"{source[:assigned]} by{lines}{source[term.end :]}"
