"""Parses the Markdown of a checklist, and makes a model's text safe to put into one.

A directive is a line such as `MAY_CHANGE: foo` under a task or a heading. A tag is a comment after
a task that says who added it: the audit, a model, or a planner that split another task.
"""

import re
from dataclasses import dataclass, field
from typing import Literal

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from plumbing.files import digest, plain

State = Literal["open", "wip", "done", "parked"]
MARKERS: dict[State, str] = {"open": " ", "wip": ">", "done": "x", "parked": "!"}
STATES: dict[str, State] = {mark: state for state, mark in MARKERS.items()} | {"X": "done"}
BOX = re.compile(r"\[([ >xX!])\](?![(\[])")
PASTED_BULLET = re.compile(r"^([ \t]*)[•◦–](?= +\[)", re.MULTILINE)
DIRECTIVE_NAME = r"COMPLETE[_ -]IF|DONE[_ -]WHEN|MAY[_ -]CHANGE|WAIVE"
# With a space or a hyphen it could be prose, so only capitals make it a directive.
DIRECTIVE = re.compile(
    rf"\s*\**({DIRECTIVE_NAME}|(?i:complete_if|done_when|may_change|waive))\**:\**\s*(.*)"
)
TAG = re.compile(r"<!-- (audit|model|part of (\w+)) -->")
AUDIT_TAG, MODEL_TAG = "<!-- audit -->", "<!-- model -->"


@dataclass(frozen=True)
class Check:
    """How a program can tell that a task is done."""

    directive: Literal["COMPLETE_IF", "DONE_WHEN"]
    """COMPLETE_IF is a person's shell command, and DONE_WHEN a built-in predicate."""
    text: str

    def __str__(self) -> str:
        return f"{self.directive}: {self.text}"


@dataclass
class Item:
    """One entry of a checklist, as it is written."""

    text: str
    state: State
    line: int
    tag: str
    directives: list[tuple[str, str]] = field(default_factory=list)
    parent: Item | None = field(default=None, repr=False, compare=False)
    children: list[Item] = field(default_factory=list)
    headings: list[list[tuple[str, str]]] = field(default_factory=list)
    """The directives of each section that it is in."""

    @property
    def checks(self) -> tuple[Check, ...]:
        # A model cannot write a COMPLETE_IF, so one under a model's task was put there by a person.
        return tuple(
            Check("COMPLETE_IF" if name == "COMPLETE_IF" else "DONE_WHEN", value)
            for name, value in self.directives
            if name in ("COMPLETE_IF", "DONE_WHEN") and value
        )

    @property
    def complete_if(self) -> str | None:
        return " && ".join(c.text for c in self.checks if c.directive == "COMPLETE_IF") or None

    def granted(self, directive: str) -> tuple[str, ...]:
        """The names after MAY_CHANGE or WAIVE, here, under a heading, or on a parent."""
        lines = [
            value
            for scope in (*self.headings, self.directives)
            for name, value in scope
            if name == directive
        ]
        own = tuple(re.findall(r"[^\s,`]+", " ".join(lines)))
        return tuple(dict.fromkeys(own + (self.parent.granted(directive) if self.parent else ())))

    @property
    def depth(self) -> int:
        """How many times a planner split tasks to arrive at this one."""
        if self.parent is None:
            return 0
        return self.parent.depth + 1 if self.tag.startswith("part") else self.parent.depth


def part_tag(parent: str) -> str:
    return f"<!-- part of {digest(parent)[:8]} -->"


def as_text(text: str) -> str:
    """One line, in which nothing reads as a directive or a tag, even if it is wrapped later."""
    line = " ".join("".join(c if c.isprintable() else " " for c in text).split())
    return re.sub(rf"(?i)({DIRECTIVE_NAME})\**:", r"\1 -", line).replace("<!--", "< !--")


def _split(content: str) -> tuple[list[str], list[tuple[str, str]]]:
    """The lines of prose, and the directives. An unfinished directive goes on in the next line."""
    prose: list[str] = []
    directives: list[tuple[str, str]] = []
    for line in re.sub(r"\\\n\s*", " ", content).split("\n"):
        if match := DIRECTIVE.fullmatch(line):
            value = re.sub(r"^`([^`]*)`$", r"\1", match[2].strip())
            directives.append((re.sub("[ -]", "_", match[1].upper()), value))
        elif directives and (not directives[-1][1] or directives[-1][1].endswith((",", "|", "&&"))):
            directives[-1] = (directives[-1][0], f"{directives[-1][1]} {line.strip()}".strip())
        else:
            prose.append(line)
    return prose, directives


class _Reader:
    """Walks a Markdown tree and collects its items, each with the directives that apply to it."""

    def __init__(self) -> None:
        self.items: list[Item] = []
        self._sections: list[tuple[int, list[tuple[str, str]]]] = [(0, [])]

    def read(self, node: SyntaxTreeNode, item: Item | None) -> None:
        for child in node.children:
            first = child.children[0] if child.type == "list_item" and child.children else None
            # A line of dashes under an item makes Markdown read its text as a heading.
            is_text = first and first.type in ("paragraph", "heading")
            box = BOX.match(first.children[0].content) if first and is_text else None
            if box and first and first.map:
                self.read(child, self._start_item(STATES[box[1]], first.map[0], item))
            elif child.type == "heading" and not item:
                level = int(child.tag[1])
                enclosing = [section for section in self._sections if section[0] < level]
                self._sections = [*enclosing, (level, [])]
            elif child.type == "inline" or (child.type == "code_block" and item):
                self._add_text(child.content, item)
            else:
                self.read(child, item)

    def _start_item(self, state: State, line: int, parent: Item | None) -> Item:
        item = Item(
            "", state, line, "", parent=parent, headings=[lines for _, lines in self._sections]
        )
        self.items.append(item)
        return item

    def _add_text(self, content: str, item: Item | None) -> None:
        prose, directives = _split(content)
        (item.directives if item else self._sections[-1][1]).extend(directives)
        if item:
            item.text += " " + " ".join(prose)


def parse(text: str) -> list[Item]:
    """All items, in the order of the file."""
    reader = _Reader()
    markdown = MarkdownIt(options_update={"maxNesting": 100}).disable("inline")
    reader.read(SyntaxTreeNode(markdown.parse(PASTED_BULLET.sub(r"\1-", plain(text)))), None)
    by_tag: dict[str, Item] = {}
    for item in reader.items:
        tag = TAG.search(item.text)
        item.tag = tag[1] if tag else ""
        item.text = " ".join(TAG.sub("", item.text.lstrip()[3:]).split())
        item.parent = item.parent or by_tag.get(tag[0] if tag else "")
        if item.parent:
            item.parent.children.append(item)
        by_tag[part_tag(item.text)] = item
    # Tasks are known by their text, so two with the same words need telling apart.
    seen: dict[str, int] = {}
    for item in reader.items:
        seen[item.text] = count = seen.get(item.text, 0) + 1
        if count > 1 and item.tag != "audit":
            item.text += f" ({count})"
    return reader.items
