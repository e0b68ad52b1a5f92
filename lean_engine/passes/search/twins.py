"""A theorem that repeats an earlier statement can cite it, instead of proving it again."""

from collections.abc import Collection, Iterator
from itertools import pairwise

from lean_engine.passes.search.syntax import MAX_COLUMNS
from lean_engine.snapshot.module import Module
from lean_engine.snapshot.snapshot import Snapshot
from lean_engine.syntax.source import code_tokens, comments, line_start, outermost


def earlier_twins(snapshot: Snapshot, module: Module, excluded: Collection[str]) -> dict[int, str]:
    """By command, the name of a theorem with the same statement, as short as it can be spelled."""
    below = snapshot.imports_of(module.name)
    twins: dict[int, str] = {}
    for index, declared in enumerate(module.declared_by):
        for theorem in (first for first in declared[:1] if first.kind == "theorem"):
            for other in snapshot.theorems_by_statement[snapshot.statement(theorem)]:
                is_earlier = (
                    other.line < theorem.line
                    if other.module == module.name
                    else other.module in below
                )
                if is_earlier and other.label not in excluded:
                    twins.setdefault(
                        index, other.label.removeprefix(theorem.label.rpartition(".")[0] + ".")
                    )
    return twins


def citing(text: str, body_start: int, twin: str) -> Iterator[str]:
    """The command with its proof replaced, clearest first. One with comments is left alone."""
    head = text[:body_start].rstrip()
    if comments(text[body_start:]):
        return
    arguments = []
    for opening, closing in pairwise(outermost(head)):
        if opening.text == ":":
            break
        if opening.text == "(":
            names = code_tokens(head[opening.end : closing.start].partition(":")[0])
            arguments += [name.text for name in names]
    for proof in (" ".join([twin, *arguments]), f"by apply {twin} <;> assumption"):
        fits = len(head) - line_start(head, len(head)) + len(proof) + 4 <= MAX_COLUMNS
        if len(proof) + 2 <= MAX_COLUMNS:
            yield f"{head} := {proof}" if fits else f"{head} :=\n  {proof}"
