"""A built checkout, whose modules are read only when they are asked for."""

import contextlib
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace

import structlog

from lean_engine.build.dependencies import NotBuilt
from lean_engine.build.ilean import read_references
from lean_engine.build.workspace import Unreadable, Workspace
from lean_engine.snapshot.module import Import, Message, Module, References
from lean_engine.snapshot.snapshot import Snapshot
from lean_engine.snapshot.sources import Sources
from lean_engine.syntax.header import import_lines, is_module
from lean_engine.syntax.names import label_of
from plumbing.errors import SetupError

MOST_ERRORS = 5


def listed(errors: list[Message]) -> str:
    lines = (f"{e.file}:{e.line}: {e.text}" if e.file else e.text for e in errors[:MOST_ERRORS])
    return "\n".join(lines)


def read_modules(
    workspace: Workspace, names: Iterable[str], paths: Mapping[str, str]
) -> dict[str, Module]:
    try:
        return workspace.read_quickly(names, paths)
    except Unreadable as failure:
        raise SetupError(f"{listed([failure.message])}\nRun the same command again.") from None


def _imports(text: str) -> list[Import]:
    lines, are_public = import_lines(text), not is_module(text)
    return [Import(module=i.module, public=are_public or "public" in i.keywords) for i in lines]


class BuiltTree:
    """Its snapshot starts with no module, and grows with each `read`."""

    def __init__(self, workspace: Workspace, bare: Snapshot) -> None:
        """Builds the default targets. `bare` lists the files that are checked out."""
        self.workspace = workspace
        jobs, errors = workspace.build(bare.files)
        if errors:
            raise SetupError(f"The project does not build. Fix these errors:\n{listed(errors)}")
        lake, dependencies = workspace.lake, workspace.dependencies.tracked_folders
        self.sources = Sources.read(lake.folder, bare.files, lake.targets(), dependencies)
        self.snapshot = replace(
            bare,
            built=True,
            targets=self.sources.targets,
            dependency_folders=dependencies,
            all_imports={name: _imports(self.sources.text_of(name)) for name in self.sources.paths},
        )
        self.built_by_default = self.sources.paths.keys() & set(jobs)
        self._compiled, self._tried = set(self.built_by_default), set(self.built_by_default)
        self._references: dict[str, References] = {}

    def compiling(self, modules: Iterable[str]) -> set[str]:
        """Those of the modules that compile. Tests and the like are built now, if need be."""
        wanted = self.sources.paths.keys() & set(modules)
        if untried := sorted(wanted - self._tried):
            self._tried.update(untried)
            if not self._compile(untried):
                for module in untried:
                    self._compile([module])
            if broken := [module for module in untried if module not in self._compiled]:
                structlog.get_logger().warning(
                    "These modules do not compile as they are, and are not checked",
                    modules=", ".join(broken),
                )
        return wanted & self._compiled

    def _compile(self, modules: list[str]) -> bool:
        """False if one of them needs a dependency that is not built."""
        lake, dependencies = self.workspace.lake.building(modules), self.workspace.dependencies
        with contextlib.suppress(NotBuilt):
            dependencies.require_built(lake)
            self._compiled.update(dependencies.build(lake)[0])
            return True
        return False

    def read(self, modules: Iterable[str]) -> Snapshot:
        """Adds those of the modules that compile to the snapshot."""
        known = self.snapshot.modules
        if missing := sorted(self.compiling(modules) - known.keys()):
            added = read_modules(self.workspace, missing, self.sources.paths)
            self.snapshot = replace(self.snapshot, modules={**known, **added})
        return self.snapshot

    def references(self, module: str) -> References:
        """Of a module that compiles. Its `uses` include the constants of libraries."""
        if module not in self._references:
            ilean, source = self.workspace.lake.ilean(module), self.sources.text_of(module)
            self._references[module] = read_references(ilean, source, None)
        return self._references[module]

    def declared_in(self, modules: Iterable[str]) -> dict[str, str]:
        """The full name of each declaration, by its id."""
        found = (self.references(module).declarations for module in sorted(self.compiling(modules)))
        return {identifier: label_of(identifier) for own in found for identifier in own}

    def involving(self, words: Collection[str], modules: Iterable[str]) -> set[str]:
        """Those of the modules that have one of the words in their text or in a compiled term."""
        named, lake = self.sources.mentioning(words), self.workspace.lake
        encoded = [word.strip("«»").encode() for word in words]
        return {
            module
            for module in self.compiling(modules)
            if module in named
            or any(word in part for part in lake.compiled_parts(module) for word in encoded)
        }
