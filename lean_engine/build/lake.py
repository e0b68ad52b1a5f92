"""Runs Lake in a worktree, and reads what it says."""

import contextlib
import copy
import hashlib
import json
import os
import re
import tempfile
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from lean_engine.build.lean_arguments import completed_setup
from lean_engine.snapshot.module import Message
from lean_engine.snapshot.targets import Targets, module_path
from lean_engine.toolchain import Toolchain, parse_variables
from plumbing.errors import SetupError
from plumbing.files import digest, read_record, write_atomically
from plumbing.processes import Finished, run
from plumbing.scratch import require_room

LONGEST_BUILD = 48 * 3600.0
JOB = re.compile(r"^(\S) \[\d+/\d+\] (?:\(Optional\) )?\w+ (.+?)(?: \([\d.]+m?s\))?$", re.M)
ERROR = re.compile(
    r"^error: (.*?)(?=^(?:error|warning|info|trace): |^\S \[\d+/\d+\] |\Z)", re.M | re.S
)
PLACE = re.compile(r"(.+?\.lean):(?:(\d+):\d+:)? (.*)", re.S)
FAILED = "✖"
SUMMARIES = ("Lean exited with code 1", "build failed")


def parse_message(text: str) -> Message:
    place = PLACE.match(text)
    if not place:
        return Message(text=text)
    return Message(file=place[1], line=int(place[2] or 1), text=place[3].strip())


@dataclass(frozen=True)
class Trace:
    """Lake's record of one module's build."""

    inputs: str
    """Lake's hash of the source and of all that it imports."""
    output: str
    """A hash of the `.olean` files."""
    warnings: list[Message]


@dataclass(frozen=True)
class _LogEntry:
    """A message of one module's build."""

    level: str
    message: str


@dataclass(frozen=True)
class _TraceFile:
    """The fields of Lake's `.trace` file that leanloop reads."""

    depHash: str | int
    log: list[_LogEntry]


class Lake:
    """Lake in one folder, set to build the given targets or else the default ones."""

    def __init__(
        self, toolchain: Toolchain, folder: Path, targets: Sequence[str], jobs: int
    ) -> None:
        self.toolchain = toolchain
        self.folder = folder
        self.timeout = LONGEST_BUILD
        self._targets = targets
        self._environment = toolchain.environment() | {"LEAN_NUM_THREADS": str(jobs)}
        self._sources: dict[str, Path] = {}
        self._declared: dict[str, Targets] = {}

    def in_folder(self, folder: Path) -> Lake:
        jobs = int(self._environment["LEAN_NUM_THREADS"])
        other = Lake(self.toolchain, folder, self._targets, jobs)
        other._declared = self._declared
        return other

    def building(self, modules: Iterable[str]) -> Lake:
        """A copy that compiles just these modules, and links no executable."""
        narrowed = copy.copy(self)
        narrowed._targets = [f"+{module}:olean" for module in modules]
        return narrowed

    def rebuilding(self, modules: Iterable[str], sources: Iterable[str]) -> Lake:
        """A copy that compiles these modules again, and no other module that has output.

        `sources` are the paths of all modules.
        """
        narrowed = self.building(modules := list(modules))
        # With `--old`, Lake keeps any output that is newer than its own source.
        narrowed._targets = ["--old", *narrowed._targets]
        for source in sources:
            os.utime(self.folder / source, (1, 1), follow_symlinks=False)
        for module in modules:
            for suffix in ("trace", "olean"):
                (self.library / f"{module_path(module)}.{suffix}").unlink(missing_ok=True)
        return narrowed

    def _run(self, *arguments: str) -> Finished:
        command = [str(self.toolchain.lake), "--keep-toolchain", "--no-ansi", *arguments]
        return run(command, self.folder, self._environment, timeout=self.timeout)

    def _build(self, flag: str) -> Finished:
        """If the lakefile turns the artifact cache on, that keeps only what is built here now.

        A module that Lake took from the cache would lack its warnings and its `setup.json`.
        """
        for folder, _, names in (self.folder / ".lake" / "cache").walk():
            for file in (folder / name for name in names):
                if file.lstat().st_nlink == 1:  # Lake links build output into the cache.
                    file.unlink()
        return self._run("build", flag, *self._targets)

    def _output_of(self, *arguments: str) -> str:
        finished = self._run(*arguments)
        if finished.exit_code:
            raise SetupError(
                f"Lake cannot load the project:\n{finished.output[-2000:]}\n"
                "Make `lake build` work in your checkout, and commit the fix."
            )
        return finished.stdout

    @cached_property
    def environment(self) -> dict[str, str]:
        """What Lean needs to import this workspace's modules."""
        return self._environment | parse_variables(self._output_of("env"))

    def targets(self) -> Targets:
        """The targets of the root package, whether its lakefile is TOML or Lean."""
        lakefiles = digest([path.read_bytes() for path in sorted(self.folder.glob("lakefile.*"))])
        if lakefiles not in self._declared:
            with tempfile.TemporaryDirectory() as folder:
                translated = Path(folder, "lakefile.toml")
                self._output_of("translate-config", "toml", str(translated))
                self._declared[lakefiles] = Targets.parse(translated.read_text("utf-8"))
        return self._declared[lakefiles]

    def forget_environment(self) -> None:
        vars(self).pop("environment", None)
        self._sources.clear()

    @property
    def library(self) -> Path:
        """The folder of the project's `.olean` files. `LEAN_PATH` has it after dependencies."""
        folders = [Path(entry) for entry in self.environment["LEAN_PATH"].split(":")]
        return [folder for folder in folders if folder.is_relative_to(self.folder)][-1]

    @property
    def source_folders(self) -> list[Path]:
        """Those of the project and of its dependencies."""
        return [Path(entry).resolve() for entry in self.environment["LEAN_SRC_PATH"].split(":")]

    def build(self) -> tuple[list[str], list[Message]]:
        """The names of the jobs that succeeded, and the build's errors."""
        finished = self._build("--verbose")
        # On a full disk Lake may fail as if the sources were wrong, or succeed with empty files.
        require_room(self.folder)
        output = finished.stdout.split("Some required ")[0] + finished.stderr
        jobs = [job[2] for job in JOB.finditer(output) if job[1] != FAILED]
        if finished.exit_code == 0 and not finished.timed_out:
            return jobs, []
        if finished.timed_out:
            return jobs, [Message(text=f"the build did not end within {self.timeout:.0f} s")]
        texts = [text.strip().replace(f"{self.folder}/", "") for text in ERROR.findall(output)]
        errors = [parse_message(text) for text in texts if text not in SUMMARIES]
        errors = [error for error in errors if error.file] or errors
        return jobs, errors or [Message(text=finished.output[-2000:] or "Lake was killed")]

    def unbuilt(self) -> list[str]:
        """The jobs that a build would have to run first. Lake does not list those that follow."""
        finished = self._build("--no-build")
        return [job[2] for job in JOB.finditer(finished.output) if job[1] == FAILED]

    def sources(self, modules: Collection[str]) -> dict[str, Path]:
        unknown = [module for module in modules if module not in self._sources]
        if unknown:
            lines = self._output_of("query", "--json", *(f"+{name}:lean" for name in unknown))
            paths = [Path(json.loads(line)).resolve() for line in lines.splitlines()]
            self._sources.update(zip(unknown, paths, strict=True))
        return {module: self._sources[module] for module in modules}

    def has_output(self, module: str) -> bool:
        return (self.library / f"{module_path(module)}.trace").exists()

    def compiled_parts(self, module: str) -> Iterator[bytes]:
        """The contents of a module's `.olean` files."""
        for part in ("olean", "olean.server", "olean.private"):
            with contextlib.suppress(FileNotFoundError):  # Only a `module` file has all three.
                yield (self.library / f"{module_path(module)}.{part}").read_bytes()

    def ilean(self, module: str) -> Path:
        return self.library / f"{module_path(module)}.ilean"

    def _read[Record](self, path: Path, form: type[Record]) -> Record:
        remedy = f"Delete the build output in {self.library.parents[1]}, and run leanloop again."
        if (record := read_record(path, form, remedy)) is None:
            raise SetupError(f"{path} is missing. {remedy}")
        return record

    def trace(self, module: str) -> Trace:
        record = self._read(self.library / f"{module_path(module)}.trace", _TraceFile)
        logged = [entry.message for entry in record.log if entry.level == "warning"]
        output = hashlib.sha256()
        for part in self.compiled_parts(module):
            output.update(part)
        return Trace(
            str(record.depHash), output.hexdigest(), [parse_message(text) for text in logged]
        )

    def setup_file(self, module: str) -> Path:
        """Lake's `setup.json` for a module, with the arguments that Lake passes beside it."""
        own = self.library.parents[1] / "ir" / f"{module_path(module)}.setup.json"
        setup, target = self._read(own, dict[str, Any]), self.targets().owner_of(module)
        if not (target and target.arguments):
            return own
        completed = own.with_suffix(".complete.json")
        text = json.dumps(completed_setup(setup, target.arguments))
        write_atomically(completed, text, durable=False)
        return completed

    def remove_orphans(self, files: Collection[str]) -> None:
        """Deletes the `.olean` of each deleted module. Otherwise it could still be imported."""
        stems = [Path(file).with_suffix("").parts for file in files if file.endswith(".lean")]
        alive = {parts[start:] for parts in stems for start in range(len(parts))}
        for olean in list(self.library.rglob("*.olean")):
            if olean.relative_to(self.library).with_suffix("").parts not in alive:
                olean.unlink()
                olean.with_suffix(".trace").unlink(missing_ok=True)
