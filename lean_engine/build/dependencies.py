"""Lends a project's built dependencies to worktrees, and notices when one is changed."""

import json
import os
import posixpath
import re
import shutil
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import structlog

from lean_engine.build.lake import Lake
from lean_engine.build.watch import Watch, marks_below
from lean_engine.snapshot.module import Message
from lean_engine.snapshot.targets import LAKEFILES, module_path
from plumbing.errors import SetupError
from plumbing.files import digest, write_atomically
from plumbing.processes import run

MANIFEST = "lake-manifest.json"
OVERRIDES = ".lake/package-overrides.json"
BUILD = ".lake/build"
PACKAGES = ".lake/packages"
MATHLIB = "mathlib"
MATHLIB_SETUP = "lake exe cache get"
NATIVE_JOB = re.compile(r":(c\.o|dynlib|shared|static)")


class NotBuilt(SetupError):
    """A build would have to compile Mathlib, or write into the user's own dependencies."""


@dataclass(eq=False)
class Package:
    """One dependency."""

    entry: dict[str, Any]
    """Its entry in Lake's manifest."""
    original: Path | None
    """The user's own copy, if there is one at the right revision."""
    folder: Path | None
    """The copy that builds use: the user's own, or a private one."""

    @property
    def name(self) -> str:
        return str(self.entry["name"]).strip("«»")

    @property
    def borrowed(self) -> bool:
        return self.folder is not None and self.folder == self.original

    def requires(self, other: Package) -> bool:
        configs = self.folder.glob("lake[-f]*.*") if self.folder else ()
        word = re.compile(rf"\b{re.escape(other.name)}\b".encode())
        return other is not self and any(word.search(path.read_bytes()) for path in configs)


class Dependencies:
    """The packages that a project requires.

    One that the user has built is borrowed: used in place, and never written to. Any other gets a
    private copy in `store`, which leanloop may build.
    """

    def __init__(
        self, project: Path, manifest: str | None, files: Collection[str], store: Path
    ) -> None:
        self._project, self._store, self._manifest = project, store, manifest
        self.tracked_folders: list[str] = []
        """Path dependencies that git tracks. A worktree has and builds its own."""
        self._packages: list[Package] = []
        self._version = "1.1.0"
        try:
            self._read_manifest(files)
        except (ValueError, KeyError, TypeError) as error:
            raise SetupError(f"{MANIFEST} is damaged ({error}). Run `lake update`.") from None
        self._watch = Watch(skip=project, own=store)
        self._watch.accept(self.folders)
        self.identity = digest(manifest, sorted(self._watch.known.items()))

    def _read_manifest(self, files: Collection[str]) -> None:
        if self._manifest is None:
            return
        manifest = json.loads(self._manifest)
        self._version = manifest["version"]
        entries = manifest["packages"]
        if (self._project / OVERRIDES).exists():
            entries += json.loads((self._project / OVERRIDES).read_bytes())["packages"]
        for entry in {entry["name"]: entry for entry in entries}.values():
            if entry["type"] == "path":
                folder = posixpath.normpath(entry["dir"])
                if any(f"{folder}/{name}".removeprefix("./") in files for name in LAKEFILES):
                    self.tracked_folders.append(folder)
                    continue
                original: Path | None = (self._project / folder).resolve()
            else:
                clone = self._project / manifest["packagesDir"] / entry["name"].strip("«»")
                original = clone.resolve() if _head(clone) == entry["rev"] else None
            self._packages.append(Package(entry, original, original))

    @property
    def folders(self) -> list[Path]:
        return [package.folder for package in self._packages if package.folder]

    @property
    def _private(self) -> list[Package]:
        return [package for package in self._packages if not package.borrowed]

    def changed_files(self) -> list[str]:
        """Looks at every file of every dependency, so it is slow."""
        return self._watch.changed_files(self.folders)

    def build(self, lake: Lake) -> tuple[list[str], list[Message]]:
        """`Lake.build`, which may compile the private copies."""
        with self._watch.own_build():
            return lake.build()

    def discard_copies(self) -> None:
        shutil.rmtree(self._store, ignore_errors=True)

    def lend_to(self, worktree: Path) -> None:
        """Makes Lake in that worktree use these copies."""
        if self._manifest is not None and not (worktree / MANIFEST).exists():
            (worktree / MANIFEST).write_text(self._manifest, "utf-8")
        # Each is declared as a path dependency, so that Lake never runs `git checkout` in it.
        overrides = [
            {key: package.entry[key] for key in ("name", "inherited", "configFile", "manifestFile")
             if key in package.entry}
            | {"type": "path", "dir": str(package.folder / (package.entry.get("subDir") or ""))}
            for package in self._packages
            if package.folder
        ]  # fmt: skip
        content = json.dumps({"version": self._version, "packages": overrides})
        write_atomically(worktree / OVERRIDES, content, durable=False)

    def provide(self, lake: Lake, setup_command: str | None) -> None:
        """Borrows what the user has built, and sets up a private copy of the rest."""
        lacking = [package for package in self._packages if not package.folder]
        while True:
            for package in lacking:
                self._copy(package)
            self.lend_to(lake.folder)
            self._link_into(lake.folder, self._packages)
            lake.forget_environment()
            unbuilt = list(self._unbuilt(lake))
            lacking = [p for p in self._packages if p.borrowed and self._needs_copy(p, unbuilt)]
            if not lacking:
                break
        mathlib_is_missing = any(package.name == MATHLIB for package in self._private)
        if unbuilt and (setup_command or mathlib_is_missing):
            self._link_into(lake.folder, self._private)
            self._set_up(lake, setup_command or MATHLIB_SETUP)
            self._link_into(lake.folder, self._packages)
        self._watch.keep_only(self.folders)
        self._watch.accept([package.folder for package in self._private if package.folder])

    def _needs_copy(self, package: Package, unbuilt: list[Package]) -> bool:
        """Whether Lake, or Mathlib's `cache`, would write to it."""
        private = unbuilt + self._private
        return package in unbuilt or any(
            package.requires(other) or (other.name == MATHLIB and other.requires(package))
            for other in private
        )

    def _link_into(self, worktree: Path, packages: list[Package]) -> None:
        """Shows just these where Lake would keep them.

        Mathlib's `cache` unpacks to those paths, and a lakefile may name a library by one.
        """
        folder = worktree / PACKAGES
        folder.mkdir(exist_ok=True)
        for link in filter(Path.is_symlink, folder.iterdir()):
            link.unlink()
        for package in packages:
            if package.folder:
                # Lake cloned it there if an earlier commit had no manifest.
                shutil.rmtree(folder / package.name, ignore_errors=True)
                (folder / package.name).symlink_to(package.folder)

    def require_built(self, lake: Lake) -> None:
        for package, lacks_modules in self._unbuilt(lake).items():
            if package.borrowed or (package.name == MATHLIB and lacks_modules):
                raise NotBuilt(
                    f"The imported modules of `{package.name}` are not all built, and leanloop "
                    "does not compile them unasked. Import only what is built, run "
                    "`lake build` in your checkout, or set `setup_command` in leanloop.toml."
                )

    def _unbuilt(self, lake: Lake) -> dict[Package, bool]:
        """The packages that a build would write to, and whether for more than native code."""
        if not self._packages:
            return {}
        absent = [f / BUILD for f in self.folders if not (f / BUILD).exists()]
        with self._watch.own_build():
            jobs = lake.unbuilt()
            # Lake 4.28 leaves notes there, and fetches no release for a package with that folder.
            for folder in absent:
                if not marks_below([folder], self._project):
                    shutil.rmtree(folder, ignore_errors=True)
        found: dict[Package, bool] = {}
        for job in jobs:
            if package := self._owner_of(job, lake):
                found[package] = found.get(package, False) or not NATIVE_JOB.search(job)
        return found

    def _owner_of(self, job: str, lake: Lake) -> Package | None:
        """A job's name starts with that of a package, or of a module."""
        start = re.split("[:/]", job)[0]
        if named := next((p for p in self._packages if p.name == start.strip("«»")), None):
            return named
        file = f"{module_path(start)}.lean"
        source = next(filter(Path.is_file, (folder / file for folder in lake.source_folders)), None)
        owners = (p for p in self._packages if source and source.is_relative_to(p.folder or ""))
        return max(owners, key=lambda package: len(str(package.folder)), default=None)

    def _copy(self, package: Package) -> None:
        entry, original = package.entry, package.original
        if original and not original.is_dir():
            raise SetupError(f"The dependency `{package.name}` is not at {original}. Put it there.")
        version = entry.get("rev") or sorted(
            marks_below([original], skip=original / ".lake").items() if original else ()
        )
        package.folder = self._store / package.name / digest(version)
        if package.folder.exists():
            return
        structlog.get_logger().info("Setting up a private copy of", dependency=package.name)
        shutil.rmtree(package.folder.parent, ignore_errors=True)
        package.folder.parent.mkdir(parents=True)
        draft = package.folder.with_name("draft")
        if original:
            shutil.copytree(original, draft, symlinks=True, ignore=shutil.ignore_patterns(".lake"))
        else:
            for arguments in (
                ["clone", "--quiet", "--no-checkout", "--", entry["url"], str(draft)],
                ["-C", str(draft), "checkout", "--quiet", "--detach", entry["rev"]],
            ):
                done = run(["git", *arguments], self._project, os.environ)
                if done.exit_code:
                    raise SetupError(
                        f"Could not fetch the dependency `{package.name}`. Run `lake build` in "
                        "your checkout, on a machine that can reach it."
                    )
        draft.rename(package.folder)

    def _set_up(self, lake: Lake, command: str) -> None:
        structlog.get_logger().info("Providing dependencies", command=command)
        environment = os.environ | lake.toolchain.variables
        done = run(["sh", "-c", command], lake.folder, environment)
        if done.exit_code:
            raise SetupError(
                f"The dependencies are not built, and `{command}` failed:\n{done.output[-2000:]}\n"
                "Build them in your checkout, or set `setup_command` in leanloop.toml."
            )


def _head(clone: Path) -> str | None:
    if not (clone / ".git").exists():
        return None
    return run(["git", "rev-parse", "HEAD"], clone, os.environ).stdout.strip()
