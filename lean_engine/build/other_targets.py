"""Tests, executables and the like: modules outside the build that an edit can still break."""

import contextlib
import re
import time
from collections import defaultdict
from collections.abc import Collection, Mapping

import structlog
from pydantic import BaseModel

from lean_engine.build.dependencies import Dependencies, NotBuilt
from lean_engine.build.lake import Lake
from lean_engine.snapshot.snapshot import Snapshot, reach
from lean_engine.snapshot.targets import imported_paths, module_path

MOST_NAMED = 50
IMPORT_LINE = re.compile(r"^(?:public |meta )*import (?:all )?(\S+) *\r?\n", re.MULTILINE)


class OtherTargets(BaseModel):
    """The modules of other targets that import the project, by what became of them."""

    compiled: dict[str, str] = {}
    """The path of each module that compiles."""
    broken: list[str] = []
    unbuilt: list[str] = []
    """They import a dependency that is not built, and that leanloop will not build."""
    seconds: float = 0


def _imports(lake: Lake, path: str) -> list[str]:
    file = lake.folder / path
    return imported_paths(file.read_text(errors="replace")) if file.is_file() else []


def _importers(lake: Lake, paths: Mapping[str, str], project: Collection[str]) -> set[str]:
    """The modules that import the project."""
    users = defaultdict(list)
    for module, path in paths.items():
        for imported in _imports(lake, path):
            users[imported].append(module_path(module))
    reached = set(reach(map(module_path, project), users))
    return {module for module in paths if module_path(module) in reached}


def compile_other_targets(
    lake: Lake, dependencies: Dependencies, snapshot: Snapshot
) -> OtherTargets:
    """Compiles the other targets' modules. The snapshot's tree must be checked out and built."""
    targets = lake.targets().all
    paths = {m: p for target in targets for m, p in target.modules_among(snapshot.files).items()}
    paths = {module: path for module, path in paths.items() if module not in snapshot.modules}
    importers = _importers(lake, paths, snapshot.modules)
    wanted = {module for module in importers for target in targets if target.builds(module)}
    if not wanted:
        return OtherTargets()
    ready: set[str] = set()
    for modules in [wanted, *(set(filter(target.builds, wanted)) for target in targets)]:
        with contextlib.suppress(NotBuilt):
            if not modules <= ready:
                dependencies.require_built(lake.building(sorted(modules)))
                ready |= modules
    started = time.monotonic()
    jobs, _ = dependencies.build(lake.building(sorted(ready))) if ready else ([], [])
    return OtherTargets(
        compiled={module: paths[module] for module in sorted(importers.intersection(jobs))},
        broken=sorted(ready.difference(jobs)),
        unbuilt=sorted(wanted - ready),
        seconds=time.monotonic() - started,
    )


def without_imports_of(snapshot: Snapshot, source: bytes) -> str:
    """A source without its imports of the project, which may change when a module is renamed."""
    return IMPORT_LINE.sub(
        lambda line: "" if line[1] in snapshot.modules else line[0], source.decode(errors="replace")
    )


def announce(others: OtherTargets) -> None:
    def listed(modules: Collection[str]) -> str:
        more = len(modules) - MOST_NAMED
        named = ", ".join(sorted(modules)[:MOST_NAMED])
        return f"{named} and {more} more" if more > 0 else named

    log = structlog.get_logger()
    if others.compiled:
        log.info(
            "These modules of other targets must still compile", modules=listed(others.compiled)
        )
    if others.broken:
        log.warning(
            "These modules of other targets do not compile, and are not checked",
            modules=listed(others.broken),
        )
    if others.unbuilt:
        log.warning(
            "These modules of other targets are not checked, as they import a dependency that is "
            "not built. Build their targets in your checkout",
            modules=listed(others.unbuilt),
        )
