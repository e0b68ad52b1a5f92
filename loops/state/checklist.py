"""The checklist file. It belongs to the user, so leanloop only changes markers and appends."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from loops.state.checklist_syntax import MARKERS, Item, State, parse
from plumbing.errors import SetupError
from plumbing.files import decode_typed, plain, read_if_present

BOX = re.compile(rb"\[(?:.|\xc2\xa0)\]")
HEADING = "# Added by leanloop"


class Checklist:
    """A Markdown file of tasks, which a person may edit at any time."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._parsed: tuple[str, list[Item]] = ("", [])

    def text(self) -> str:
        return decode_typed(read_if_present(self.path) or b"", self.path.name)

    def items(self, text: str | None = None) -> list[Item]:
        text = self.text() if text is None else text
        if text != self._parsed[0]:
            self._parsed = (text, parse(text))
        return self._parsed[1]

    def mark(self, states: Mapping[str, State]) -> None:
        """Writes only the markers, in place, so that an edit made meanwhile survives."""
        while states and self.path.exists():
            with self.path.open("r+b", buffering=0) as file:
                data = file.readall()
                items = self.items(decode_typed(data, self.path.name))
                starts = [0, *(match.end() for match in re.finditer(rb"\r\n|\r|\n", data))]
                if self.path.read_bytes() != data:
                    continue  # Someone saved the file while it was being parsed.
                for item in items:
                    if states.get(item.text, item.state) != item.state:
                        box = BOX.search(data, starts[item.line])
                        assert box
                        # A no-break space takes two bytes, so its marker is padded.
                        marked = f"[{MARKERS[states[item.text]]}]".encode().ljust(len(box[0]))
                        os.pwrite(file.fileno(), marked, box.start())
                return

    def append(self, entries: Sequence[str]) -> None:
        """Adds open tasks under a heading of their own.

        What a person's heading unlocks for the tasks below it must not reach these.
        """
        if not entries:
            return
        old = self.text()
        addition = "".join(f"- [ ] {entry}\n" for entry in entries)
        if re.findall(r"^#.*", plain(old), re.MULTILINE)[-1:] != [HEADING]:
            blank_line = "\n" if old else ""
            addition = f"{blank_line}{HEADING}\n\n{addition}"
        if old and not plain(old).endswith("\n"):
            addition = "\n" + addition
        if len(parse(old + addition)) != len(self.items(old)) + len(entries):
            raise SetupError(f"{self.path} ends inside a code block or comment. Close it.")
        with self.path.open("ab") as file:
            file.write(addition.replace("\n", "\r\n" if "\r\n" in old else "\n").encode())
