"""Plans changes to the imports of a project's modules."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from lean_engine.passes.change_sets import TextEdit
from lean_engine.snapshot.prose import LEGAL
from lean_engine.snapshot.snapshot import reach
from lean_engine.snapshot.sources import Sources
from lean_engine.syntax.header import import_lines, is_module
from lean_engine.syntax.source import header_tokens, line_end, line_start, scan


class Import(NamedTuple):
    keywords: str
    module: str

    def __str__(self) -> str:
        return f"{self.keywords} {self.module}"


class Imports:
    """The project's imports as they will be."""

    def __init__(self, sources: Sources) -> None:
        self._sources = sources
        self.of = {name: self._original(name) for name in sources.paths}
        self._modular = {name for name in sources.paths if is_module(sources.text_of(name))}

    def _original(self, module: str) -> list[Import]:
        lines = import_lines(self._sources.text_of(module))
        return [Import(line.keywords, line.module) for line in lines]

    def create(self, module: str, *, is_modular: bool) -> None:
        self.of[module] = []
        self._modular |= {module} if is_modular else set()

    def loads(self, module: str) -> set[str]:
        """Itself, and all that it imports, directly or not."""
        return set(reach([module], {name: [i.module for i in self.of[name]] for name in self.of}))

    def sees(self, module: str, *, as_exported: bool = False) -> set[str]:
        """The modules whose declarations it can use. In a `module`, imports may be private."""
        if module not in self._modular:
            return self.loads(module)
        public = {n: [i.module for i in self.of[n] if "public" in i.keywords] for n in self.of}
        direct = [] if as_exported else [i.module for i in self.of[module]]
        return set(reach([module, *direct], public))

    def in_order(self, modules: Iterable[str]) -> list[str]:
        """Each after those that it imports."""
        return sorted(modules, key=lambda module: (len(self.loads(module)), module))

    def add(self, module: str, imported: str, keywords: str = "public import") -> None:
        keywords = keywords if module in self._modular else "import"
        if (line := Import(keywords, imported)) not in self.of[module]:
            self.of[module].append(line)

    def remove(self, gone: str, heirs: Iterable[str] = ()) -> None:
        """Its importers get the heirs instead, and what they saw only through it."""
        exported = self.sees(gone, as_exported=True)
        passed_on = [line.module for line in self.of.pop(gone) if line.module in exported]
        importers = [name for name in self.of if any(i.module == gone for i in self.of[name])]
        for module in self.in_order(importers):
            lines = [line for line in self.of[module] if line.module == gone]
            self.of[module] = [line for line in self.of[module] if line.module != gone]
            for line in lines:
                for other in (*heirs, *passed_on):
                    is_public = "public" in line.keywords
                    is_seen = other in self.sees(module, as_exported=is_public)
                    if not is_seen and module not in self.loads(other):
                        self.add(module, other, line.keywords)

    def edits(self) -> Iterator[TextEdit]:
        """For the old modules that stay."""
        for module in sorted(self.of.keys() & self._sources.paths.keys()):
            if self.of[module] != self._original(module):
                yield self._edit(module)

    def _edit(self, module: str) -> TextEdit:
        path, text = self._sources.paths[module], self._sources.text_of(module)
        olds, wanted = import_lines(text), self.of[module]
        added = [line for line in wanted if line not in self._original(module)]
        if not olds:
            return _first_imports(path, text, "\n".join(map(str, added)))
        start, end = line_start(text, olds[0].start), line_end(text, olds[-1].name.end)
        lines = text[start:end].split("\n")
        gone = [line for line in self._original(module) if line not in wanted]
        is_sorted = len(olds) > 1 and [i.module for i in olds] == sorted(i.module for i in olds)
        for new in added:
            own = [(n, i) for n, line in enumerate(lines) for i in import_lines(line)]
            later = (n for n, i in own if i.module > new.module)
            replaced = (n for n, i in own if (i.keywords, i.module) in gone)
            lines.insert(next(later if is_sorted else replaced, len(lines)), str(new))
        kept = [
            x for x in lines if not any((i.keywords, i.module) in gone for i in import_lines(x))
        ]
        if not kept:
            is_set_apart = not start or text[:start].endswith("\n\n")
            following = len(text) - len(text[end:].lstrip("\n"))
            end = following if is_set_apart else min(end + 1, following)
        return TextEdit(path, start, text[start:end], "\n".join(kept))


def _first_imports(path: str, text: str, lines: str) -> TextEdit:
    """Below `module` and the licence, and above all else."""
    end = max((token.end for token in header_tokens(text) if token.text == "module"), default=0)
    for token in scan(text) if not end else ():
        if token.kind != "comment" or token.text.startswith(("/--", "/-!")):
            break
        goes_on = end and text[end : token.start + 2] == "\n--"
        end = token.end if goes_on or LEGAL.search(token.text) else end
    if not end:
        return TextEdit(path, 0, "", f"{lines}\n\n" if text else f"{lines}\n")
    gap = "\n\n" if is_module(text) else "\n"
    return TextEdit(path, line_end(text, end), "", gap + lines)
