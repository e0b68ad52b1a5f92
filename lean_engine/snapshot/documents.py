"""Reads the names of declarations in a project's documents: its README, manual and blueprint."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import PurePosixPath

from lean_engine.snapshot.module import Constant
from lean_engine.snapshot.snapshot import Snapshot
from lean_engine.syntax.names import NAME

BLUEPRINT_NAMES = "blueprint/lean_decls"
TEX = (".tex", ".ltx")
PROSE = (".md", ".markdown", ".mdx", ".qmd", ".rst", ".txt", ".adoc", ".org", ".typ", ".html")
LISTS = (".yaml", ".yml")
# As in TeX, a comment takes the line break with it.
TEX_COMMENT = re.compile(
    r"(\\(?:url|href)\{[^}]*\}|\\verb([^\w\s]).*?\2|\\.)|%.*(?:\n[ \t]*(?=\S))?"
)
BLUEPRINT_CITATION = re.compile(r"\\lean\s*\{([^{}]*)\}")
PLAIN_WORD = re.compile(r"[A-Za-z][a-z]*(?:'[a-z]+)?")
CODE = re.compile(
    r"""(?P<fence>`{3,}|~{3,}).*?(?:(?P=fence)|\Z)
    |(?P<ticks>`{1,2})(?:[^`'\n]|\n(?!\n)|'(?!'))+(?P=ticks)
    |<(?P<tag>code|tt|pre)\b.*?</(?P=tag)>
    |\\(?:lean\w*|texttt|code|lstinline|mintinline\{\w+\})\s*\{[^}]*\}
    |\\(?:verb|lstinline)(?P<edge>[^\w\s{])[^\n]*?(?P=edge)
    |\\begin\{(?P<listing>[vV]erbatim|lstlisting|minted|lean\w*)\}.*?\\end\{(?P=listing)\}
    |(?<=\n\n)(?:(?:[ ]{3}|\t)[^\n]*(?:\n|\Z))+""",
    re.VERBOSE | re.DOTALL,
)
# An English word counts as a name if it stands alone in a table cell, list item, YAML value, link
# or quotes, or if it follows a word like "theorem".
SET_APART = re.compile(
    r"""(?:^[ \t]*(?:[-+]|\d+\.)?|[|:\[{*"'‘“])[ \t]*(\w+)[ \t]*(?=$|[|\]}*"”\#]|['’](?!\w))
    |(?<!\w)(?:[Tt]heorem|[Ll]emma|def|[Dd]efinition|\#check|\#print(?:[ ]axioms)?)[ ~]+(\w+)
    |(?<=[\[,])[ ]*(\w+)(?=[\w.', ]{0,400}\])""",
    re.VERBOSE | re.MULTILINE,
)
HEADING = re.compile(r"(#+) |\\(?:chapter|((?:sub)*)section)\b|[^\n]+\n([=~^-])\3\3+$", re.M)
# The start of a list, table or code block, which belongs to the paragraph before it.
GOES_ON = re.compile(
    r"[-*+] |\d+[.)] |[| \t]|```|~~~|\.\. |\\item|\\begin\{(item|enum|tab|verb|lst)"
)
# Fenced code is one block, whatever it holds.
BLOCK = re.compile(r"(?:[ \t]*(```|~~~)(?s:.*?)(?:\1|\Z).*\n?|(?:.*\S.*\n?)(?!#+ ))+.*|.*\S.*")


def is_document(path: str) -> bool:
    name = PurePosixPath(path.lower())
    return name.suffix in (*TEX, *PROSE, *LISTS) or name.name == "readme"


def is_tex(path: str) -> bool:
    return path.lower().endswith(TEX)


def as_read(path: str, text: str) -> str:
    """The text without TeX comments, and with escaped underscores turned into plain ones."""
    if is_tex(path):
        text = TEX_COMMENT.sub(lambda match: match[1] or "", text)
    return text.replace("\\_", "_")


def blueprint_citations(tex: str) -> list[str]:
    return [name for cited in BLUEPRINT_CITATION.findall(tex) for name in NAME.findall(cited)]


def names_in(text: str) -> set[str]:
    """Every word of its code, and the words of its prose that are not plain English."""
    code = " ".join(match[0] for match in CODE.finditer(text))
    return {
        *NAME.findall(code),
        *(word for groups in SET_APART.findall(text) for word in groups if word),
        *(word for word in NAME.findall(text) if not PLAIN_WORD.fullmatch(word)),
    }


def passages(text: str) -> Iterator[tuple[list[str], str]]:
    """Each paragraph with the lists, tables and code after it, and the headings above it."""
    headings: dict[int, str] = {}
    passage = ""
    for block in (match[0] for match in BLOCK.finditer(text)):
        if not GOES_ON.match(block):
            yield list(headings.values()), passage
            passage = ""
        if heading := HEADING.match(block):
            rank = _rank(heading)
            headings = {r: h for r, h in headings.items() if r < rank}
            headings[rank] = block.partition("\n")[0]
        passage += f"\n\n{block}"
    yield list(headings.values()), passage


def _rank(heading: re.Match[str]) -> int:
    hashes, subs, underline = heading.groups()
    if underline:
        return "=-~^".index(underline) + 1
    return len(hashes) if hashes else 0 if subs is None else subs.count("sub") + 1


class Spellings:
    """Finds declarations by their names as people write them, with or without namespaces."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._by_ending: dict[str, list[Constant]] = defaultdict(list)
        for label, namesakes in snapshot.by_label.items():
            parts = label.split(".")
            for first in range(len(parts)):
                self._by_ending[".".join(parts[first:])] += namesakes

    def ending_in(self, name: str) -> list[Constant]:
        return self._by_ending.get(name, [])

    def named_in(self, text: str) -> list[Constant]:
        # Quotes, emphasis and the end of a sentence all look like part of a Lean name.
        names = {
            spelling
            for name in names_in(text)
            for spelling in (name, name.strip("_'!?"), re.sub(r"('s|['!?])$", "", name))
        }
        return [constant for name in names for constant in self._meant_by(name)]

    def _meant_by(self, name: str) -> list[Constant]:
        """Allows for dot notation: `Tree.size_pos.le` names one, and `t.mirror.size` names two."""
        parts = name.split(".")
        for last in range(len(parts), 1, -1):
            if found := self.ending_in(".".join(parts[:last])):
                return found
        return [constant for part in parts for constant in self.ending_in(part)]
