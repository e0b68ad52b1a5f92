"""Source files outside the build. Lean has not seen them, so their sorries are read from text."""

import posixpath
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from lean_engine.snapshot.snapshot import Snapshot, reach
from lean_engine.snapshot.targets import LAKEFILES, Target, imported_paths, module_path
from lean_engine.syntax.source import code_tokens, declaration_above, line_of

SORRIES = ("sorry", "admit", "sorryAx")
MOST_LISTED = 20


@dataclass(frozen=True)
class Sorry:
    """The first `sorry` of a declaration."""

    line: int
    declaration: str | None

    def __str__(self) -> str:
        place = f"line {self.line}"
        return f"`{self.declaration}` ({place})" if self.declaration else place


@dataclass(frozen=True)
class UnbuiltFile:
    """A source file of the project that leanloop neither measures nor edits."""

    file: str
    target: str | None
    """A target that would build it, though it is not one of those that leanloop works on."""
    sorries: list[Sorry]

    def __str__(self) -> str:
        places = ", ".join(map(str, self.sorries[:MOST_LISTED]))
        why = f"only the target {self.target} builds it" if self.target else "no target builds it"
        return f"{self.file}: {why}" + (f"; sorry in {places}" if places else "")


def unbuilt_files(
    snapshot: Snapshot, texts: Mapping[str, str], named: Collection[str] = ()
) -> list[UnbuiltFile]:
    """Those with sorries come first.

    `texts` holds the Lean files that are not the snapshot's modules. The modules in `named` count
    as built, with their imports.
    """
    own = {path: text for path, text in texts.items() if _is_own(path, snapshot)}
    targets = snapshot.targets.all
    paths = {m: path for target in targets for m, path in target.modules_among(own).items()}
    by_stem = {module_path(module): path for module, path in paths.items()}
    imports = {
        path: [by_stem[stem] for stem in imported_paths(own[path]) if stem in by_stem]
        for path in paths.values()
    }

    def built_by(target: Target) -> list[str]:
        return [*reach((path for module, path in paths.items() if target.builds(module)), imports)]

    builder = {path: target.name for target in reversed(targets) for path in built_by(target)}
    built = set(reach((paths[module] for module in named if module in paths), imports))
    found = [UnbuiltFile(p, builder.get(p), _sorries(own[p])) for p in own if p not in built]
    return sorted(found, key=lambda file: (not file.sorries, bool(file.target), file.file))


def lines_about(files: Sequence[UnbuiltFile]) -> list[str]:
    lines = [*map(str, files[:MOST_LISTED])]
    if len(files) > MOST_LISTED:
        lines.append(f"and {len(files) - MOST_LISTED} more; `leanloop audit --json` lists all")
    return lines


def listing(files: Sequence[UnbuiltFile]) -> str:
    """One indented line each, after a line break."""
    return "".join(f"\n  {line}" for line in lines_about(files))


def _is_own(path: str, snapshot: Snapshot) -> bool:
    """A file below another lakefile belongs to that package."""
    if path.startswith("../") or path in LAKEFILES:
        return False
    while path := posixpath.dirname(path):
        if any(f"{path}/{lakefile}" in snapshot.files for lakefile in LAKEFILES):
            return False
    return True


def _sorries(text: str) -> list[Sorry]:
    if not any(word in text for word in SORRIES):
        return []
    found: dict[str | int, Sorry] = {}
    for token in code_tokens(text):
        if token.text in SORRIES:
            line = line_of(text, token.start)
            name = declaration_above(text, line)
            found.setdefault(name or line, Sorry(line, name))
    return list(found.values())
