"""A whole project as text, which is known without asking Lean."""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Self

from lean_engine.snapshot.documents import BLUEPRINT_NAMES, is_tex
from lean_engine.snapshot.snapshot import Snapshot, reach
from lean_engine.snapshot.targets import LAKEFILES, Targets
from lean_engine.syntax.header import import_lines
from state_schemas.config import CONFIG_FILE


@dataclass(frozen=True)
class Sources:
    """The project's Lean files, its blueprint, its lakefile and its settings."""

    folder: Path
    texts: Mapping[str, str]
    """By path, with LF line endings."""
    targets: Targets

    @classmethod
    def read(
        cls, folder: Path, files: Iterable[str], targets: Targets, dependencies: Collection[str]
    ) -> Self:
        """Leaves out the folders in `dependencies`, and files that are not UTF-8."""
        texts = {}
        for path in files:
            is_wanted = path.endswith((".lean", BLUEPRINT_NAMES)) or is_tex(path)
            is_own = not any(map(PurePosixPath(path).is_relative_to, dependencies))
            if is_own and (is_wanted or path in (*LAKEFILES, CONFIG_FILE)):
                try:
                    texts[path] = (folder / path).read_bytes().decode().replace("\r\n", "\n")
                except OSError, UnicodeDecodeError:
                    continue
        return cls(folder, texts, targets)

    @classmethod
    def of(cls, snapshot: Snapshot, folder: Path = Path()) -> Self:
        """Only its modules."""
        return cls(folder, {p: m.source for p, m in snapshot.by_path.items()}, snapshot.targets)

    @cached_property
    def paths(self) -> dict[str, str]:
        """Of each module that some target has, whether or not it builds it."""
        targets = self.targets.all
        return {m: p for target in targets for m, p in target.modules_among(self.texts).items()}

    @cached_property
    def imports(self) -> dict[str, list[str]]:
        """What each module imports directly, from libraries too."""
        return {name: [i.module for i in import_lines(self.text_of(name))] for name in self.paths}

    def text_of(self, module: str) -> str:
        return self.texts[self.paths[module]]

    def with_line_ends_of(self, path: str, text: str) -> str:
        """For a new file."""
        is_crlf = (self.folder / path).read_bytes().partition(b"\n")[0].endswith(b"\r")
        return text.replace("\n", "\r\n") if is_crlf else text

    def importers_of(self, modules: Iterable[str]) -> set[str]:
        """The modules themselves, and all that import one, directly or not."""
        importers: dict[str, list[str]] = {}
        for name, imported in self.imports.items():
            for other in imported:
                importers.setdefault(other, []).append(name)
        return set(reach(modules, importers))

    def mentioning(self, words: Collection[str]) -> set[str]:
        """The modules whose text has one of the words, in code or not."""
        words = [word.strip("«»") for word in words]
        pattern = re.compile(rf"(?<![^\WλΠΣ])(?:{'|'.join(map(re.escape, words))})(?![^\WλΠΣ])")
        return {
            name
            for name in self.paths
            if any(word in self.text_of(name) for word in words)
            and pattern.search(self.text_of(name))
        }
