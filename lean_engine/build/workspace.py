"""Builds a checked-out tree and takes its snapshot, paying only for modules that changed."""

import contextlib
import inspect
import json
import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict, replace
from functools import cached_property, partial
from pathlib import Path

import structlog

from lean_engine.build import ilean, module_reader, scope_reader
from lean_engine.build.data_files import remove_outdated_traces
from lean_engine.build.dependencies import BUILD, Dependencies, NotBuilt
from lean_engine.build.lake import Lake, Trace
from lean_engine.build.lean_arguments import stack_variables
from lean_engine.build.module_cache import ModuleCache, imported_interfaces
from lean_engine.build.module_reader import read_module
from lean_engine.build.other_targets import OtherTargets, compile_other_targets
from lean_engine.build.resources import allotted_memory
from lean_engine.probe.process import PROBE_VERSION, Probe, ProbeFailed, compiled_probe
from lean_engine.snapshot import kinds
from lean_engine.snapshot.comparison import Comparison
from lean_engine.snapshot.module import Message, Module
from lean_engine.snapshot.snapshot import Snapshot
from lean_engine.snapshot.targets import LAKEFILES, Targets
from lean_engine.syntax import source as lean_source
from lean_engine.syntax.source import declaration_above, header_of
from plumbing.files import digest
from plumbing.folders import mirror
from plumbing.processes import in_parallel
from state_schemas.config import Config

COMPARE_TIMEOUT = 120
TOLERATED_SLOWDOWN = 5
READERS = (module_reader, scope_reader, ilean, kinds, lean_source)
CACHE_VERSION = digest(PROBE_VERSION, Module.model_json_schema(), *map(inspect.getsource, READERS))
CACHE_FILES_PER_MODULE = 16
SPARE_CACHE_FILES = 200
INSPECTION_FAILED = "it could not be inspected"


class Unreadable(Exception):
    """A module was built, but the probe failed on it."""

    def __init__(self, message: Message) -> None:
        self.message = message


class Workspace:
    """A folder in which Lake builds, with its dependencies and the cache of measured modules."""

    def __init__(
        self, lake: Lake, dependencies: Dependencies, config: Config, cache: Path, jobs: int
    ) -> None:
        self.lake, self.dependencies, self.jobs = lake, dependencies, jobs
        self._config, self._cache = config, ModuleCache(cache)
        self._identity = (CACHE_VERSION, lake.toolchain)
        self._provided = False
        self._headers_seen: set[tuple[str, ...]] = set()

    @cached_property
    def _program(self) -> Path:
        return compiled_probe(self.lake.toolchain)

    def probe(self, lake: Lake | None = None) -> Probe:
        """Starts a probe in the folder of `lake` or in this one, with one job's share of memory."""
        return self.probe_starter(lake)()

    def probe_starter(self, lake: Lake | None = None) -> Callable[[], Probe]:
        """Like `probe`, but as a function that can be pickled and run on another cluster node."""
        lake = lake or self.lake
        environment = lake.environment | stack_variables(lake.targets())
        return partial(
            Probe, self._program, lake.folder, environment, allotted_memory() // self.jobs
        )

    def build(self, files: Mapping[str, str]) -> tuple[list[str], list[Message]]:
        """Runs `lake build` on what is checked out."""
        self.dependencies.lend_to(self.lake.folder)
        first = not self._provided
        if first:
            self.dependencies.provide(self.lake, self._config.setup_command)
            self._provided = True
        sources = [self.lake.folder / file for file in files if file.endswith(".lean")]
        headers = {
            tuple(header_of(path.read_text(errors="replace"))) for path in sources if path.is_file()
        }
        self.lake.remove_orphans(files)
        remove_outdated_traces(self.lake, files)
        # After an agent, nothing has looked yet whether the dependencies are as they were.
        if self._config.has_agent or not headers <= self._headers_seen:
            try:
                self.dependencies.require_built(self.lake)
            except NotBuilt as error:
                if first:
                    raise
                return [], [Message(text=str(error))]
            self._headers_seen = headers
        return self.dependencies.build(self.lake)

    def snapshot(self, bare: Snapshot, check_out: Callable[[], None]) -> Snapshot:
        """Completes `bare`, which only lists files, with its modules or with its build errors.

        `check_out` puts the tree into the folder. It is called only if the cache lacks the tree.
        """
        bare = replace(bare, dependency_folders=self.dependencies.tracked_folders)
        bare = replace(bare, lean_build=self.lake.toolchain.build or str(self.lake.toolchain.root))
        lakefiles = [bare.files.get(name) for name in LAKEFILES]
        tree_key, targets_key = self._key_of(bare), digest(self._identity, lakefiles)
        keys = self._cache.follow(tree_key)
        if keys and (targets := self._cache.noted(targets_key, Targets)):
            return replace(bare, built=True, modules=self._cache.load(keys), targets=targets)
        check_out()
        structlog.get_logger().info("Building", tree=bare.tree[:8])
        jobs, errors = self.build(bare.files)
        if errors:
            return replace(bare, errors=[self._located(error) for error in errors])
        try:
            keys = self._read_all(
                self._module_paths(jobs), digest(self.dependencies.identity, lakefiles)
            )
        except Unreadable as failure:
            return replace(bare, errors=[failure.message])
        targets = self.lake.targets()
        self._cache.note(targets_key, json.dumps(asdict(targets)))
        self._cache.link(tree_key, keys)
        self._cache.prune(kept=CACHE_FILES_PER_MODULE * len(keys) + SPARE_CACHE_FILES)
        return replace(bare, built=True, modules=self._cache.load(keys), targets=targets)

    def _key_of(self, snapshot: Snapshot) -> str:
        return digest(
            self._identity,
            snapshot.tree,
            snapshot.converted,
            self.dependencies.identity,
            self._config.targets,
        )

    def other_targets(self, snapshot: Snapshot, ensure_built: Callable[[], None]) -> OtherTargets:
        """The tests and other modules outside the build. Empty if the user has set `targets`."""
        if self._config.targets:
            return OtherTargets()
        if noted := self._cache.noted(self._key_of(snapshot), OtherTargets):
            return noted
        found = OtherTargets()
        if any(p.endswith(".lean") and p not in snapshot.by_path for p in snapshot.files):
            ensure_built()
            found = compile_other_targets(self.lake, self.dependencies, snapshot)
        self._cache.note(self._key_of(snapshot), found.model_dump_json())
        return found

    def with_errors_elsewhere(
        self, others: OtherTargets, after: Snapshot, ensure_built: Callable[[], None]
    ) -> Snapshot:
        """Adds to `after` the errors in other targets' modules that compiled before the change."""
        modules = {
            module: path
            for module, path in others.compiled.items()
            if path in after.files and module not in after.modules
        }
        known = self._cache.noted(self._key_of(after), OtherTargets)
        if not modules or (known and modules.keys() <= known.compiled.keys()):
            return after
        ensure_built()
        lake = self.lake.building(modules)
        lake.timeout += 0 if self._config.build_timeout else TOLERATED_SLOWDOWN * others.seconds
        try:
            self.dependencies.require_built(lake)
        except NotBuilt as error:
            return replace(after, errors_elsewhere=[Message(text=str(error))])
        _, errors = self.dependencies.build(lake)
        if not errors:
            passed = others.model_copy(update={"compiled": modules})
            self._cache.note(self._key_of(after), passed.model_dump_json())
        return replace(after, errors_elsewhere=[self._located(error) for error in errors])

    def forget(self) -> None:
        """Empties the cache, after a build has overwritten the files that it was measuring."""
        self._cache.prune(kept=0)

    def _located(self, error: Message) -> Message:
        path = self.lake.folder / (error.file or "")
        if not path.is_file():
            return error
        name = declaration_above(path.read_text(errors="replace"), error.line or 1)
        return error.model_copy(update={"declaration": name})

    def _module_paths(self, jobs: list[str]) -> dict[str, str]:
        modules = sorted({job for job in jobs if ":" not in job and self.lake.has_output(job)})
        return {
            module: os.path.relpath(path, self.lake.folder)
            for module, path in self.lake.sources(modules).items()
        }

    def _read_all(self, paths: Mapping[str, str], settings: str) -> list[str]:
        """Measures the modules that the cache lacks, and returns the cache keys of all.

        Lake rebuilds every importer of an edited module. Measuring is slower than building, so an
        importer's old result is reused if its own source and output are the same, and nothing but
        proofs changed in what it imports.
        """
        cache, lake = self._cache, self.lake
        traces = {name: lake.trace(name) for name in paths}
        sources = {name: self._source(paths[name]) for name in paths}
        contents = {
            name: digest(
                self._identity,
                settings,
                name,
                paths[name],
                sources[name],
                trace.output,
                trace.warnings,
            )
            for name, trace in traces.items()
        }
        exact = {name: digest(contents[name], traces[name].inputs) for name in paths}

        def read(names: Iterable[str]) -> None:
            missing = sorted(
                (n for n in names if not cache.has(exact[n])), key=lambda n: -len(sources[n])
            )
            if missing:
                _ = self._program, lake.targets()  # Cached now, not once per thread.
            in_parallel(
                lambda n: self._read(n, exact[n], sources[n], traces[n], paths), missing, self.jobs
            )

        # First the modules whose own content is new. Then every module's interface is known.
        earlier = {name: cache.follow(contents[name]) for name in paths}
        read(name for name in paths if not earlier[name])
        modules = cache.load((earlier[name] or [exact[name]])[0] for name in paths)
        # Then the modules that import a changed interface.
        imported = imported_interfaces(modules)
        reusable = {name: cache.follow(digest(contents[name], imported[name])) for name in paths}
        read(name for name in paths if not reusable[name])
        for name in (name for name in paths if not reusable[name]):
            reusable[name] = [exact[name]]
            cache.link(contents[name], reusable[name])
            cache.link(digest(contents[name], imported[name]), reusable[name])
        return [keys[0] for keys in reusable.values()]

    def read_quickly(self, names: Iterable[str], paths: Mapping[str, str]) -> dict[str, Module]:
        """Some built modules, without heartbeats, axioms or a second look by the kernel.

        `paths` has all modules of the project.
        """
        traces = {name: self.lake.trace(name) for name in names}
        sources = {name: self._source(paths[name]) for name in traces}
        keys = {
            name: digest("quick", self._identity, name, sorted(paths.items()), sources[name], trace)
            for name, trace in traces.items()
        }
        missing = [name for name in keys if not self._cache.has(keys[name])]
        _ = self._program, self.lake.targets()  # Cached now, not once per thread.
        in_parallel(
            lambda n: self._read(n, keys[n], sources[n], traces[n], paths, quick=True),
            sorted(missing, key=lambda name: -len(sources[name])),
            self.jobs,
        )
        self._cache.prune(kept=CACHE_FILES_PER_MODULE * len(paths) + SPARE_CACHE_FILES)
        return self._cache.load(keys.values())

    def copy_in(self, folder: Path) -> Workspace:
        """For another checkout of the project, which gets a copy of the build output."""
        for package in (".", *self.dependencies.tracked_folders):
            mirror(self.lake.folder / package / BUILD, folder / package / BUILD)
        self.dependencies.lend_to(folder)
        lake = self.lake.in_folder(folder)
        return Workspace(lake, self.dependencies, self._config, self._cache.folder, self.jobs)

    def _source(self, path: str) -> str:
        return (self.lake.folder / path).read_bytes().decode().replace("\r\n", "\n")

    def _read(
        self,
        name: str,
        key: str,
        source: str,
        trace: Trace,
        paths: Mapping[str, str],
        *,
        quick: bool = False,
    ) -> None:
        path = paths[name]
        structlog.get_logger().debug("Measuring", module=name)
        examples = self._cache.folder / f"{key}.{os.getpid()}.examples"
        is_top = name in self.lake.targets().top_modules
        shared = {"project": list(paths), "is_top": is_top, "examples": examples, "quick": quick}
        try:
            with contextlib.closing(self.probe()) as probe:
                measured = probe.ask(
                    self.lake.timeout,
                    op="measure",
                    source=self.lake.folder / path,
                    setup=self.lake.setup_file(name),
                    **shared,
                )
            # A fresh process, in which none of the project's code has run.
            with contextlib.closing(self.probe()) as probe:
                inspected = probe.ask(
                    self.lake.timeout,
                    op="inspect",
                    module=name,
                    definitions=self._cache.definitions(key),
                    **shared,
                )
        except ProbeFailed as failure:
            raise Unreadable(
                Message(file=path, line=1, text=f"{INSPECTION_FAILED}: {failure}")
            ) from None
        finally:
            examples.unlink(missing_ok=True)
        owner = self.lake.targets().owner_of(name)
        library = owner.name if owner and owner.is_library else None
        identity = {"name": name, "key": key, "path": path, "library": library}
        references = ilean.read_references(self.lake.ilean(name), source, paths)
        self._cache.store(
            read_module(identity, source, trace.warnings, measured, inspected, references)
        )

    def with_equal_bodies(
        self, before: Snapshot, after: Snapshot, ensure_built: Callable[[], None]
    ) -> Snapshot:
        """Asks the kernel about each definition whose body was rewritten."""
        comparison = Comparison(before, after)
        rewritten: dict[str, list[str]] = {}
        for old, new in comparison.rewritten_definitions():
            rewritten.setdefault(new.module, []).append(old.id)
        if rewritten:
            ensure_built()

        def compare(module: str) -> list[str]:
            olds = [before.constants[identifier] for identifier in rewritten[module]]
            homes = set().union(*(before.imports_of(old.module) for old in olds))
            visible = after.imports_of(module)
            survivors = {
                before.constants[identifier].name: new.name
                for identifier, new in comparison.counterparts.items()
                if before.constants[identifier].module in homes
                and new.module in visible
                and identifier not in comparison.restated_helpers
            }
            files = [self._cache.definitions(before.modules[home].key) for home in homes]
            with contextlib.suppress(ProbeFailed), contextlib.closing(self.probe()) as probe:
                verdicts = probe.ask(
                    COMPARE_TIMEOUT,
                    op="compare",
                    module=module,
                    names=[(old.name, comparison.namesakes[old.id].name) for old in olds],
                    survivors=survivors,
                    sealed={
                        old.name: comparison.sealed_helpers(old, comparison.namesakes[old.id])
                        for old in olds
                    },
                    project=list(after.modules),
                    definitions=files,
                )["equal"]
                return [old.id for old, equal in zip(olds, verdicts, strict=True) if equal]
            return []

        equal = in_parallel(compare, rewritten, self.jobs)
        return replace(after, equal_bodies=frozenset().union(*equal))
