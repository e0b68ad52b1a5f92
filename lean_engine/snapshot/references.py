"""Where the project's source names each of its constants, according to the build.

Lean records a name once it has resolved it. So it records nothing for what instance search or
`simp` finds without a name; `Constant.uses` has those. It may also skip a name in a quotation,
in a default tactic, or in a tactic that failed or never ran. `Mentions.unresolved` has those.
"""

import re
from bisect import bisect_left
from collections.abc import Iterator
from typing import NamedTuple

from lean_engine.snapshot.module import Constant, Module
from lean_engine.snapshot.snapshot import Snapshot
from lean_engine.syntax.source import Token, scan

QUOTED = re.compile(r"[`{]([^`{}\n]+)[`}]")


class Reference(NamedTuple):
    """A name in the source. It may be the full name or only its end, as in `tree.size`."""

    module: Module
    start: int
    end: int
    is_declaration: bool


def references_to(snapshot: Snapshot, constant: Constant) -> Iterator[Reference]:
    """The places that name a constant in any built module, its declaration included."""
    for module in snapshot.modules.values():
        declared = module.references.declarations.get(constant.id)
        if declared:
            yield Reference(module, *declared, is_declaration=True)
        for span in module.references.uses.get(constant.id, ()):
            if span != declared:
                yield Reference(module, *span, is_declaration=False)


def words_in(text: str) -> set[str]:
    """The parts of each name in the code, and of each name that a comment or string quotes."""
    return {word for token in scan(text) for word in _words_of(token)}


def _words_of(token: Token) -> list[str]:
    if token.kind == "name":
        return token.text.split(".")
    if token.kind in ("comment", "string"):
        return re.findall(r"[^.\s()]+", " ".join(QUOTED.findall(token.text)))
    return []


class Mentions:
    """What the stretches of one built module's source mention."""

    def __init__(self, snapshot: Snapshot, module: Module) -> None:
        references, self._source = module.references, module.source
        self._constants = snapshot.constants
        # A lemma that Lean generated for an `example` is in no snapshot. It counts as unresolved.
        self._uses = sorted(
            (start, end, identifier)
            for identifier, spans in references.uses.items()
            if identifier in snapshot.constants
            for start, end in spans
        )
        spans = [*references.declarations.values(), *references.to_libraries]
        spans += [(start, end) for start, end, _ in self._uses]
        self._is_resolved = bytearray(len(module.source))
        for start, end in spans:
            self._is_resolved[start:end] = b"\1" * (end - start)

    def constants(self, start: int, end: int) -> list[Constant]:
        """The project's constants that Lean found named there."""
        first, last = (bisect_left(self._uses, (offset,)) for offset in (start, end))
        named = dict.fromkeys(identifier for _, _, identifier in self._uses[first:last])
        return [self._constants[identifier] for identifier in named]

    def unresolved(self, start: int, end: int) -> set[str]:
        """Like `words_in`, but without the words that Lean resolved to a constant."""
        words = set()
        for token in scan(self._source[start:end]):
            offset = start + token.start
            for word in _words_of(token):
                if token.kind != "name" or not self._is_resolved[offset]:
                    words.add(word)
                offset += len(word) + 1
        return words
