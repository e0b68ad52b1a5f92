"""The checklist belongs to the user. leanloop changes single markers, and appends."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from state_schemas.files import decode_typed, plain

State = Literal["open", "wip", "done", "parked"]
MARKERS: dict[State, str] = {"open": " ", "wip": ">", "done": "x", "parked": "!"}
STATES: dict[str, State] = {mark: state for state, mark in MARKERS.items()} | {"X": "done"}
BOX = re.compile(r"\[([ >xX!])\](?=\s|$)")
AUDIT_TAG = "<!-- audit -->"


@dataclass
class Item:
    text: str
    state: State
    line: int
    from_audit: bool
    children: list["Item"] = field(default_factory=list)


def _items(node: SyntaxTreeNode) -> Iterator[Item]:
    for child in node.children:
        first = child.children[0] if child.type == "list_item" and child.children else None
        content = first.children[0].content if first and first.type == "paragraph" else ""
        box = BOX.match(content)
        if not (box and first and first.map):
            yield from _items(child)
            continue
        text = " ".join(content[box.end() :].replace(AUDIT_TAG, "").split())
        yield Item(text, STATES[box[1]], first.map[0], AUDIT_TAG in content, list(_items(child)))


def parse(text: str) -> list[Item]:
    """All items, each before its children."""

    def flattened(items: Iterable[Item]) -> Iterator[Item]:
        for item in items:
            yield item
            yield from flattened(item.children)

    tokens = MarkdownIt().disable("inline").parse(plain(text))
    return list(flattened(_items(SyntaxTreeNode(tokens))))


class Checklist:
    def __init__(self, path: Path) -> None:
        self.path = path

    def text(self) -> str:
        return decode_typed(self.path.read_bytes(), self.path.name) if self.path.exists() else ""

    def items(self) -> list[Item]:
        return parse(self.text())

    def mark(self, states: Mapping[str, State]) -> None:
        """Writes one byte per change, in place, so that an edit made meanwhile survives."""
        while states and self.path.exists():
            with self.path.open("r+b", buffering=0) as file:
                data = file.readall()
                items = parse(decode_typed(data, self.path.name))
                starts = [0, *(match.end() for match in re.finditer(rb"\r\n|\r|\n", data))]
                if os.pread(file.fileno(), len(data) + 1, 0) != data:
                    continue
                for item in items:
                    if states.get(item.text, item.state) != item.state:
                        box = data.index(b"[", starts[item.line])
                        os.pwrite(file.fileno(), MARKERS[states[item.text]].encode(), box + 1)
                return

    def append(self, lines: Iterable[str]) -> None:
        old = self.text()
        addition = "".join(f"{line}\n" for line in lines)
        if not addition:
            return
        if not plain(old).endswith(f"{AUDIT_TAG}\n"):
            addition = (
                "\n" * (2 - old.endswith("\n") if old else 0)
                + f"## Found by leanloop\n\n{addition}"
            )
        with self.path.open("ab") as file:
            file.write(addition.replace("\n", "\r\n" if "\r\n" in old else "\n").encode())
