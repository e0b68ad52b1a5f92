"""Finds pinned theorems: those whose axioms the project states, by `#print axioms` or in prose."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from lean_engine.snapshot.documents import Spellings, passages
from lean_engine.snapshot.module import Constant
from lean_engine.snapshot.scopes import namespaces_named
from lean_engine.snapshot.snapshot import Snapshot
from lean_engine.syntax.source import code_tokens, comments

# Matches code whose tokens were joined by single spaces.
PRINT_AXIOMS = re.compile(
    r"(?P<guard># guard_msgs (?:\( [^)]*\) )?in (?:(?:open|set_option) [^#]*?in )*)?"
    r"# print axioms (?P<name>(?:«[^»]*»|\S)+)"
)
ABOUT_LEANS_AXIOMS = re.compile(
    r"(?:axiom|choice)[- ]free|(?:no|any|without|print|on|standard|classical)\s+axioms?\b"
    r"|axiom\s+of\s+choice|without\s+choice|constructive|intuitionistic|excluded\s+middle"
    r"|classical\s+(?:logic|reasoning)|Classical\.(?:choice|em)|propext|Quot\.sound",
    re.IGNORECASE,
)
# In Lean's comments, "the axioms" are mostly those of a ring or the like.
ABOUT_AXIOMS = re.compile(rf"axiom|{ABOUT_LEANS_AXIOMS.pattern}", re.IGNORECASE)


@dataclass(frozen=True)
class Pin:
    """A declaration that may gain no axiom."""

    constant: Constant
    is_guarded: bool = False
    """A test compares the list of its axioms, so it may lose none either."""


def _printed(source: str, spellings: Spellings) -> Iterator[Pin]:
    """The names after `#print axioms`. If one could mean several constants, all are pinned."""
    if "axioms" not in source:
        return
    visible = {
        part for name in namespaces_named(source, ("namespace", "open")) for part in name.split(".")
    }
    for match in PRINT_AXIOMS.finditer(" ".join(token.text for token in code_tokens(source))):
        name = match["name"].removeprefix("_root_.")
        found = spellings.ending_in(name)
        in_scope = [c for c in found if {*c.label.removesuffix(name).split(".")} <= {"", *visible}]
        yield from (Pin(constant, bool(match["guard"])) for constant in in_scope or found)


def _described(text: str, about: re.Pattern[str], spellings: Spellings) -> Iterator[Constant]:
    """The constants named in passages about axioms.

    A passage that names none, like "All of these are constructive", refers to the one before it.
    """
    if not about.search(text):
        return
    earlier: list[Constant] = []
    for headings, passage in passages(text):
        named = spellings.named_in(passage)
        if about.search(passage):
            yield from named or earlier
        elif any(map(about.search, headings)):
            yield from named
        earlier = named


def _documented(snapshot: Snapshot) -> Iterator[Constant]:
    """The declarations whose own docstring speaks of axioms."""
    for module in snapshot.modules.values():
        for command, declared in zip(module.commands, module.declared_by, strict=True):
            head = module.source[command.start : command.body_start or command.end]
            if any(ABOUT_LEANS_AXIOMS.search(comment.text) for comment in comments(head)):
                yield from declared


def find_pins(
    snapshot: Snapshot, other_sources: Iterable[str], documents: Iterable[str]
) -> list[Pin]:
    spellings = Spellings(snapshot)
    sources = [*(module.source for module in snapshot.modules.values()), *other_sources]
    described = list(_documented(snapshot))
    for text in documents:
        described += _described(text, ABOUT_AXIOMS, spellings)
    for comment in (comment for source in sources for comment in comments(source)):
        described += _described(comment.text, ABOUT_LEANS_AXIOMS, spellings)
    return [*map(Pin, described), *(pin for text in sources for pin in _printed(text, spellings))]
