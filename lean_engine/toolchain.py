"""Finds the Lean that a project names, or installs it into the user's cache."""

import os
import re
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

import platformdirs

from plumbing.errors import SetupError
from plumbing.processes import run
lazy from lean_engine.conda_forge import NotInstalled, install_from_conda_forge

TOOLCHAIN_FILE = "lean-toolchain"
# Lean runs the project's code, so it gets these variables and no others: no keys, no tokens.
INHERITED = re.compile(
    r"PATH|HOME|USER|LANG|LC_\w+|TMPDIR|ELAN_(HOME|TOOLCHAIN)|(DY)?LD_LIBRARY_PATH|LIBRARY_PATH"
    r"|CPATH|PKG_CONFIG_PATH|SDKROOT|LEAN_(CC|AR|NUM_THREADS|STACK_SIZE_KB)"
)
# Lake's shared artifact cache could serve output that a worker wrote. A lakefile can overrule the
# first variable, so the second moves the cache into the `.lake` of the folder that is built.
NO_SHARED_CACHE = {"LAKE_ARTIFACT_CACHE": "false", "LAKE_CACHE_DIR": ""}
RELEASE = re.compile(r"(?:[^:]+:\s*)?[vV]?(\d+\.\d+[\w.-]*)(?:\s.*)?")
OTHER_BUILD = re.compile(r"(?:[^:]+:)?((?:nightly|pr-release)-\d[\w-]*)")
ELAN_ADVICE = "Install elan (https://github.com/leanprover/elan), so that `lake` is on PATH."


def cache_folder() -> Path:
    return platformdirs.user_cache_path("leanloop")


def inherited_environment() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if INHERITED.fullmatch(name)}


@dataclass(frozen=True)
class Toolchain:
    """One installation of Lean and Lake."""

    root: Path
    build: str
    """The git commit from which this Lean was built."""
    version: str
    """Such as `4.33.0`, `4.34.0-rc1` or `4.34.0-nightly-2026-08-01`."""

    @property
    def lake(self) -> Path:
        return self.root / "bin" / "lake"

    @property
    def search_path(self) -> str:
        return f"{self.root / 'bin'}{os.pathsep}{os.environ.get('PATH', os.defpath)}"

    @property
    def variables(self) -> dict[str, str]:
        """What any program must be told that runs `lake` in one of leanloop's worktrees."""
        return {"PATH": self.search_path, **NO_SHARED_CACHE}

    def environment(self) -> dict[str, str]:
        # A Lean built without mimalloc spends a fifth of its time in glibc's allocator.
        tuning = {"GLIBC_TUNABLES": "glibc.malloc.tcache_count=16384"}
        return inherited_environment() | self.variables | tuning


def toolchain_name(text: str | None) -> str:
    """What the text of a `lean-toolchain` names, or nothing."""
    return (text or "").removeprefix("\ufeff").strip().partition("\n")[0].strip()


def find_toolchain(pinned: str, project: Path) -> Toolchain:
    """The Lean that `lake` runs in the project, when its `lean-toolchain` names `pinned`."""
    by_path = shutil.which("lake", path=project / pinned / "bin") if "/" in pinned else None
    lake = Path(by_path or shutil.which("lake") or _install(pinned)).absolute()
    with tempfile.TemporaryDirectory() as name:
        empty = Path(name)
        if pinned:
            (empty / TOOLCHAIN_FILE).write_text(pinned + "\n")
        # elan goes by the working folder, which may have an override. But the user's checkout can
        # name another version than the commit does. With `--dir`, Lake writes nothing to it.
        folder = project if _named_in_checkout(project) == pinned else empty
        asked = run([lake, "--dir", empty, "env"], folder, os.environ)
    variables = parse_variables(asked.stdout)
    if asked.exit_code or "LEAN_SYSROOT" not in variables:
        raise SetupError(f"`{lake} env` failed:\n{asked.output}\nRepair Lean. {ELAN_ADVICE}")
    root = Path(variables["LEAN_SYSROOT"])
    toolchain = Toolchain(root, variables.get("LEAN_GITHASH", ""), _version_of(root))
    if not is_named_by(pinned, toolchain.version, variables.get("ELAN_TOOLCHAIN", "")):
        raise SetupError(
            f"{TOOLCHAIN_FILE} names {pinned}, but `{lake}` runs Lean {toolchain.version}. What "
            f"one version accepts, another may not. {_remedy_for_mismatch(lake)}"
        )
    return toolchain


def is_named_by(pinned: str, version: str, own_name: str) -> bool:
    """A channel such as `stable`, a path or a linked toolchain stands for whichever Lean it is."""
    if release := RELEASE.fullmatch(pinned):
        return version == release[1]
    if build := OTHER_BUILD.fullmatch(pinned):
        return version.endswith(build[1]) or own_name.endswith(build[1])
    return True


def is_elan(lake: Path) -> bool:
    """Whether this `lake` is elan's, which runs whichever version a folder names."""
    return lake.with_name("elan").exists()


def _remedy_for_mismatch(lake: Path) -> str:
    if not is_elan(lake):
        return f"{ELAN_ADVICE} Or put the right `lake` first on PATH, or commit another version."
    if "ELAN_TOOLCHAIN" in os.environ:
        return "Unset the variable ELAN_TOOLCHAIN."
    return "Run `elan override unset` in the project, or commit another version."


def _named_in_checkout(project: Path) -> str:
    files = (folder / TOOLCHAIN_FILE for folder in (project, *project.parents))
    nearest = next(filter(Path.is_file, files), None)
    return toolchain_name(nearest.read_text("utf-8", errors="replace") if nearest else None)


def _version_of(root: Path) -> str:
    asked = run([root / "bin" / "lean", "--version"], root, os.environ)
    if not (found := re.search(r"version ([^\s,)]+)", asked.stdout)):
        raise SetupError(f"The Lean in {root} does not run:\n{asked.output}\nInstall it again.")
    return found[1]


def parse_variables(text: str) -> dict[str, str]:
    return dict(line.split("=", 1) for line in text.splitlines() if "=" in line)


def _install(pinned: str) -> Path:
    problem = "There is no `lake` on PATH, and"
    if not (release := RELEASE.fullmatch(pinned)) or "-" in release[1]:
        raise SetupError(f"{problem} conda-forge has no Lean {pinned!r}. {ELAN_ADVICE}")
    try:
        prefix = cache_folder() / f"lean-{release[1]}"
        return install_from_conda_forge("lean4", f"=={release[1]}", prefix) / "bin" / "lake"
    except NotInstalled as error:
        raise SetupError(f"{problem} {error}. {ELAN_ADVICE}") from None
