"""The `import` lines of a source file."""

from typing import NamedTuple

from lean_engine.syntax.names import bare
from lean_engine.syntax.source import Token, header_tokens


class ImportLine(NamedTuple):
    keywords: str
    """All before the name, such as `public import` or `import all`."""
    name: Token
    start: int

    @property
    def module(self) -> str:
        return bare(self.name.text)


def import_lines(text: str) -> list[ImportLine]:
    found: list[ImportLine] = []
    pending: list[Token] = []
    for token in header_tokens(text):
        if pending and pending[-1].text in ("import", "all") and token.text != "all":
            found.append(ImportLine(" ".join(t.text for t in pending), token, pending[0].start))
            pending = []
        elif token.text not in ("module", "prelude"):
            pending.append(token)
    return found


def is_module(text: str) -> bool:
    return [token.text for token in header_tokens(text)[:1]] == ["module"]
