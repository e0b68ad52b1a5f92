"""Change sets: edits to any number of files, which are made together or not at all."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal

from lean_engine.snapshot.module import Module
from lean_engine.syntax.source import line_of, measure


class Misfit(Exception):
    """An edit was made for other text than it is applied to, or it overlaps another."""


@dataclass(frozen=True)
class TextEdit:
    """New text for one stretch of a file. Offsets and texts have LF line endings."""

    path: str
    """From the project's folder."""
    start: int
    replaced: str
    text: str
    declarations: tuple[str, ...] = ()
    """The full names of those that stand there."""
    action: Literal["replace", "create file", "delete file"] = "replace"

    @property
    def end(self) -> int:
        return self.start + len(self.replaced)

    @property
    def lines_saved(self) -> int:
        return measure(self.replaced).normalized_loc - measure(self.text).normalized_loc

    def require_fit(self, source: str | None, others: Iterable[TextEdit]) -> None:
        """`source` is None if there is no such file. `others` are made to the same file."""
        if self.action == "create file" and source is not None:
            fault = "creates a file that exists"
        elif self.action != "create file" and not self._finds_its_text(source):
            fault = "no longer finds the text that it replaces"
        elif any(map(self._overlaps, others)):
            fault = "overlaps another"
        else:
            return
        raise Misfit(f"The edit at {self.path}:{line_of(source or '', self.start)} {fault}.")

    def _finds_its_text(self, source: str | None) -> bool:
        if self.action == "delete file":
            return source == self.replaced
        return source is not None and source.startswith(self.replaced, self.start)

    def _overlaps(self, other: TextEdit) -> bool:
        # Two insertions at one place share no text, but nothing says which comes first.
        return (
            {self.action, other.action} != {"replace"}
            or (self.start, self.end) == (other.start, other.end)
            or (self.start < other.end and other.start < self.end)
        )


@dataclass(frozen=True, eq=False)
class ChangeSet:
    """Edits that only make sense together. They land, or are blamed and banned, as one."""

    move: str
    """What kind of change it is, such as `cite`."""
    edits: tuple[TextEdit, ...]
    needs: tuple[ChangeSet, ...] = field(default=(), repr=False)
    """Other change sets, without which this one cannot work."""
    extra_heartbeats: int = 0
    """How much slower Lean gets, if the pass has measured that."""
    smaller_moves: Mapping[str, int] = field(default_factory=dict)
    """If a series of smaller moves led to it, the lines that each of them saved."""
    supersedes: tuple[ChangeSet, ...] = field(default=(), repr=False)
    """Earlier change sets that it was built upon, and whose edits it contains."""
    is_in_place_of_others: bool = False
    """Later passes had work where it edits, and will have it again if this one is banned."""

    @property
    def paths(self) -> list[str]:
        return list(dict.fromkeys(edit.path for edit in self.edits))

    @property
    def declarations(self) -> list[str]:
        return list(dict.fromkeys(name for edit in self.edits for name in edit.declarations))

    @property
    def lines_saved(self) -> int:
        return sum(edit.lines_saved for edit in self.edits)

    @property
    def lines_by_move(self) -> Mapping[str, int]:
        return self.smaller_moves or {self.move: self.lines_saved}


def replacing(module: Module, index: int, text: str) -> TextEdit:
    """New text for a command. An empty text deletes it."""
    command = module.commands[index]
    labels = tuple(declaration.label for declaration in module.declared_by[index])
    return TextEdit(module.path, command.start, module.text_of(command), text.lstrip(" "), labels)


def creating_file(path: str, text: str, declarations: Iterable[str] = ()) -> TextEdit:
    return TextEdit(path, 0, "", text, tuple(declarations), "create file")


def deleting_file(module: Module) -> TextEdit:
    labels = tuple(declaration.label for each in module.declared_by for declaration in each)
    return TextEdit(module.path, 0, module.source, "", labels, "delete file")


def by_path(edits: Iterable[TextEdit]) -> defaultdict[str, list[TextEdit]]:
    found = defaultdict(list)
    for edit in edits:
        found[edit.path].append(edit)
    return found
