"""Where a new module's file goes, and whether an old one may go."""

import posixpath
from collections.abc import Collection

from lean_engine.passes.drafts.pieces import Refused
from lean_engine.snapshot.kinds import ENDS_A_SECTION, MODULE_DOC, OPENS_A_SECTION
from lean_engine.snapshot.module import Module
from lean_engine.snapshot.sources import Sources
from lean_engine.snapshot.targets import Target, module_path


def path_in(target: Target, module: str, sources: Sources) -> str:
    """For a new module. Raises `Refused` if that path is taken."""
    path = posixpath.normpath(f"{target.folder}/{module_path(module)}.lean")
    if module in sources.paths or (sources.folder / path).exists():
        raise Refused(f"{path} exists already. Choose another name, or `move` declarations to it.")
    return path


def owner_of(module: str, sources: Sources) -> Target:
    if not (target := sources.targets.owner_of(module)):
        roots = sorted(sources.targets.top_modules) or ["MyLib"]
        raise Refused(
            f"No library of the lakefile would build `{module}`. "
            f"Choose a name such as `{roots[0]}.{module}`, or add a library first."
        )
    return target


def is_named_by_lakefile(module: str, sources: Sources) -> bool:
    named = (name for target in sources.targets.all for name in (*target.roots, *target.globs))
    return any(name.removesuffix(".*") == module for name in named)


def contents(module: Module) -> list[int]:
    """The commands that are neither scope nor prose."""
    settings = {
        i for index in range(len(module.commands)) for i in module.scope_after(index).settings
    }
    frame = (*OPENS_A_SECTION, ENDS_A_SECTION, MODULE_DOC)
    return [i for i, c in enumerate(module.commands) if i not in settings and c.kind not in frame]


def goes_when_emptied(module: Module, gone: Collection[int], sources: Sources) -> bool:
    return set(contents(module)) <= set(gone) and not is_named_by_lakefile(module.name, sources)
