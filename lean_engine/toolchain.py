"""Finds Lean, or installs it into the user's cache."""

import asyncio
import os
import re
import shutil
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import platformdirs
import structlog
from flufl.lock import Lock
lazy import rattler
lazy from rattler.exceptions import SolverError

from plumbing.errors import SetupError
from plumbing.processes import run

# Lean runs the project's code, so it gets these variables and no others: no keys, no tokens.
INHERITED = re.compile(
    r"PATH|HOME|USER|LANG|LC_\w+|TMPDIR|ELAN_(HOME|TOOLCHAIN)|(DY)?LD_LIBRARY_PATH|LIBRARY_PATH"
    r"|CPATH|PKG_CONFIG_PATH|SDKROOT|LEAN_(CC|AR|NUM_THREADS)"
)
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

    @property
    def lake(self) -> Path:
        return self.root / "bin" / "lake"

    @property
    def search_path(self) -> str:
        return f"{self.root / 'bin'}{os.pathsep}{os.environ.get('PATH', os.defpath)}"

    def environment(self) -> dict[str, str]:
        return inherited_environment() | {
            "PATH": self.search_path,
            # Lake's shared artifact cache could serve output that a worker wrote.
            "LAKE_ARTIFACT_CACHE": "false",
            # A Lean built without mimalloc spends a fifth of its time in glibc's allocator.
            "GLIBC_TUNABLES": "glibc.malloc.tcache_count=16384",
        }


def find_toolchain(pinned: str) -> Toolchain:
    """`pinned` is the text of the project's `lean-toolchain`."""
    lake = shutil.which("lake") or _install(pinned)
    with tempfile.TemporaryDirectory() as folder:
        # elan picks the version from this file. In an empty folder, `lake env` writes nothing.
        if pinned:
            Path(folder, "lean-toolchain").write_text(pinned + "\n")
        asked = run([Path(lake).absolute(), "env"], Path(folder), os.environ)
    variables = parse_variables(asked.stdout)
    if asked.exit_code or "LEAN_SYSROOT" not in variables:
        raise SetupError(f"`{lake} env` failed:\n{asked.output}\nRepair Lean. {ELAN_ADVICE}")
    return Toolchain(Path(variables["LEAN_SYSROOT"]), variables.get("LEAN_GITHASH", ""))


def parse_variables(text: str) -> dict[str, str]:
    return dict(line.split("=", 1) for line in text.splitlines() if "=" in line)


class NotOnCondaForge(Exception):
    """conda-forge has no such version of the package."""


def install_from_conda_forge(package: str, version: str, prefix: Path) -> Path:
    complete = prefix / "installed"
    if not complete.exists():

        async def download() -> None:
            system = rattler.VirtualPackage.detect()
            records = await rattler.solve(
                ["conda-forge"], [f"{package} {version}"], virtual_packages=system
            )
            await rattler.install(records, prefix, show_progress=True)

        prefix.mkdir(parents=True, exist_ok=True)
        with Lock(f"{prefix}.lock", lifetime=900):
            if not complete.exists():
                structlog.get_logger().info(f"Installing {package} {version}", to=prefix)
                try:
                    # On its own thread, since the caller's may be running an event loop.
                    with ThreadPoolExecutor(1) as pool:
                        pool.submit(asyncio.run, download()).result()
                except SolverError:
                    raise NotOnCondaForge from None
                complete.touch()
    return prefix


def _install(pinned: str) -> Path:
    release = re.fullmatch(r"(?:leanprover/lean4:)?v?(\d+\.\d+\.\d+)", pinned)
    try:
        if not release:
            raise NotOnCondaForge
        prefix = install_from_conda_forge(
            "lean4", f"=={release[1]}", cache_folder() / f"lean-{release[1]}"
        )
    except NotOnCondaForge:
        raise SetupError(
            f"There is no `lake` on PATH, and conda-forge has no Lean {pinned!r}. {ELAN_ADVICE}"
        ) from None
    except Exception as error:  # rattler's errors share no base class.
        raise SetupError(
            f"Could not install Lean from conda-forge: {error}\n{ELAN_ADVICE}"
        ) from None
    return prefix / "bin" / "lake"
