"""New text for the names that comments, the blueprint and the settings quote."""

import re
from collections.abc import Callable, Iterator

from lean_engine.passes.operations.renaming.place import Place
from lean_engine.passes.operations.renaming.plan import Plan
from lean_engine.passes.operations.renaming.uses import Replacement
from lean_engine.snapshot.documents import BLUEPRINT_CITATION, BLUEPRINT_NAMES, PLAIN_WORD, is_tex
from lean_engine.syntax.names import NAME, below, enclosing, last, omitted, parts
from lean_engine.syntax.source import comments
from state_schemas.config import CONFIG_FILE

CODE = re.compile(r"(`+)[^`]+\1")
TEX_NAME = re.compile(r"[^\s,{}]+")
ROOTS = re.compile(r"^\s*roots\s*=\s*\[(.*?)\]", re.MULTILINE | re.DOTALL)


def comment_replacements(
    plan: Plan, text: str, place_at: Callable[[int], Place | None]
) -> Iterator[Replacement]:
    """For names in backticks, and all names in the messages that `#guard_msgs` expects."""
    for comment in (comment for comment in comments(text) if last(plan.old) in comment.text):
        place = place_at(comment.start)
        is_message = text[comment.end :].lstrip().startswith("#guard_msgs")
        quoted = (
            [(0, len(comment.text))]
            if is_message
            else map(re.Match.span, CODE.finditer(comment.text))
        )
        for name in (m for span in quoted for m in NAME.finditer(comment.text, *span)):
            is_in_quotes = comment.text[name.start() - 1] == "'"
            whole = name[0].removesuffix("'") if is_in_quotes else name[0]
            if last(plan.old) in parts(whole) and (found := _followed(plan, whole, place)):
                start = comment.start + name.start()
                yield start, start + len(found[0]), found[1]


def _followed(plan: Plan, name: str, place: Place | None) -> tuple[str, str] | None:
    """The start of a quoted name that stands for a renamed constant, and its new text."""
    if place and parts(name)[0] in place.locals and parts(name)[0] == last(plan.old):
        return None
    for written in enclosing(name)[:-1]:
        meant = [place.meant_by(written)] if place else []
        if not any(meant) and not PLAIN_WORD.fullmatch(written):
            meant = [label for label in plan.declared if omitted(label, written) is not None]
        if label := written if written in plan.declared and not any(meant) else _only(meant):
            new, left_out = plan.name(label), omitted(label, written) or ""
            return written, below(new, plan.name(left_out)) or new
    return None


def _only(labels: list[str | None]) -> str | None:
    return labels[0] if len(labels) == 1 else None


def citations(path: str, text: str) -> Iterator[tuple[int, int, str]]:
    """Where a file that is not Lean gives a full name, and that name."""
    if is_tex(path):
        spans = [citation.span(1) for citation in BLUEPRINT_CITATION.finditer(text)]
    elif path == CONFIG_FILE:
        spans = [roots.span(1) for roots in ROOTS.finditer(text)]
    else:
        spans = [(0, len(text))] if path.endswith(BLUEPRINT_NAMES) else []
    pattern = TEX_NAME if is_tex(path) else NAME
    found = (name for span in spans for name in pattern.finditer(text, *span))
    return ((*name.span(), name[0].replace("\\_", "_")) for name in found)


def citation_replacements(plan: Plan, path: str, text: str) -> Iterator[Replacement]:
    for start, end, name in citations(path, text):
        new = plan.name(name)
        if new != name:
            yield start, end, new.replace("_", "\\_") if "\\_" in text[start:end] else new
