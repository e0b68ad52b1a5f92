"""The libraries and executables that a lakefile declares, and the modules of each."""

import posixpath
import re
import tomllib
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Self

from lean_engine.syntax.source import NAME_PART, header_of

LAKEFILES = ("lakefile.toml", "lakefile.lean")
LEAN_ARGUMENTS = ("weakLeanArgs", "moreLeanArgs")


def module_path(module: str) -> str:
    return "/".join(part.strip("«»") for part in re.findall(r"«[^»]*»|[^.]+", module))


def imported_paths(source: str) -> list[str]:
    """Names are compared as paths, since `«A»` is `A`."""
    words = pairwise(header_of(source))
    return [module_path(name) for word, name in words if word in ("import", "all")]


def _is_within(module: str, root: str) -> bool:
    return module == root or module.startswith(f"{root}.")


@dataclass(frozen=True)
class Target:
    """A `lean_lib` or a `lean_exe`."""

    name: str
    is_library: bool
    folder: str
    roots: list[str]
    globs: list[str]
    arguments: list[str]
    """What Lake passes to `lean` for its modules, in Lake's order."""

    def builds(self, module: str) -> bool:
        """`A.*` stands for `A` and all below it, and `A.+` for those below only."""
        return any(
            module == glob.removesuffix(".*")
            or (glob.endswith((".*", ".+")) and module.startswith(glob[:-1]))
            for glob in self.globs
        )

    def owns(self, module: str) -> bool:
        """Whether it builds the module, or would if one of its modules imported it."""
        return self.builds(module) or any(_is_within(module, root) for root in self.roots)

    def modules_among(self, paths: Iterable[str]) -> dict[str, str]:
        """The path of each of its modules."""
        found = {}
        for path in (path for path in paths if path.endswith(".lean")):
            parts = (
                posixpath.relpath(f"/{path}", f"/{self.folder}").removesuffix(".lean").split("/")
            )
            module = ".".join(p if re.fullmatch(NAME_PART, p) else f"«{p}»" for p in parts)
            if self.owns(module):
                found[module] = path
        return found


@dataclass(frozen=True)
class Targets:
    """The targets of the root package."""

    all: list[Target]
    default: list[str]
    """What a plain `lake build` builds."""

    @classmethod
    def parse(cls, lakefile: str) -> Self:
        """From TOML as Lake itself writes it."""
        package = tomllib.loads(lakefile)

        def target(table: dict[str, Any], *, is_library: bool) -> Target:
            roots = table.get("roots", [table.get("root", table["name"])])
            globs = table.get("globs", roots)
            folder = posixpath.join(package.get("srcDir", "."), table.get("srcDir", "."))
            globs = [globs] if isinstance(globs, str) else globs
            arguments = [
                word for key in LEAN_ARGUMENTS for t in (package, table) for word in t.get(key, ())
            ]
            return Target(
                table["name"], is_library, posixpath.normpath(folder), roots, globs, arguments
            )

        return cls(
            [target(table, is_library=True) for table in package.get("lean_lib", ())]
            + [target(table, is_library=False) for table in package.get("lean_exe", ())],
            package.get("defaultTargets", []),
        )

    @property
    def top_modules(self) -> set[str]:
        return {root for target in self.all if target.is_library for root in target.roots}

    def owner_of(self, module: str) -> Target | None:
        """As in Lake, a library goes before an executable, and a later one before an earlier."""
        owners = [target for target in reversed(self.all) if target.owns(module)]
        return max(owners, key=lambda target: target.is_library, default=None)
