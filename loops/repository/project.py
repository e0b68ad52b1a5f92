"""The user's side: their checkout, settings and principles. Nothing here writes to it."""

import os
import shutil
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from gates.principles import Principles, parse_principles
from lean_engine.build.resources import default_jobs
from lean_engine.snapshot.documents import BLUEPRINT_NAMES
from lean_engine.snapshot.targets import LAKEFILES
from lean_engine.toolchain import cache_folder
from loops.repository.git import Git
from loops.state.folder import require_lake_project
from plumbing.errors import SetupError
from plumbing.files import decode_typed, digest, plain
from state_schemas.config import CONFIG_FILE, PRINCIPLES_FILE, Config


@dataclass(frozen=True)
class Project:
    """A Lake project in the user's checkout, with its settings and principles."""

    folder: Path
    git: Git
    """Runs at the top of the repository."""
    prefix: str
    """The path from there to the project, empty or ending in a slash."""
    config: Config
    principles: Principles
    blueprint_names: list[str]

    @property
    def jobs(self) -> int:
        return self.config.jobs or default_jobs()

    @property
    def scratch(self) -> Path:
        root = self.config.scratch or cache_folder() / "scratch"
        return self.scratch_for(self.folder, self.folder / root.expanduser())

    @staticmethod
    def scratch_for(folder: Path, root: Path) -> Path:
        return root.resolve() / digest(folder)[:12]

    @cached_property
    def git_folder(self) -> Path:
        return (self.git.folder / self.git("rev-parse", "--git-common-dir")).resolve()

    @property
    def objects(self) -> Path:
        return self.git_folder / "objects"

    def require_commit(self, revision: str) -> str:
        """A name means the branch, though git would prefer a tag of the same name."""
        commit = self.git.commit_of(f"refs/heads/{revision}") or self.git.commit_of(revision)
        if commit is None:
            raise SetupError(
                f"There is no commit `{revision}`. Commit the project, or name another."
            )
        if not any(self.git.read(commit, self.prefix + name) for name in LAKEFILES):
            raise SetupError(f"`{revision}` has no lakefile in {self.folder}. Commit the project.")
        return commit

    def read_typed(self, name: str, revision: str | None = None) -> str | None:
        """A file that a person writes, from the checkout or a revision. None if it is missing."""
        path = self.folder / name
        if revision:
            data = self.git.read(revision, self.prefix + name)
        else:
            data = path.read_bytes() if path.exists() else None
        return None if data is None else plain(decode_typed(data, name))

    def earlier_principles(self, state_folder: str) -> str:
        """A `principles.md` in the state folder, where the scripts before leanloop kept it."""
        text = self.read_typed(f"{state_folder}/{PRINCIPLES_FILE}")
        return f"\n{text}" if text else ""

    def with_settings(self, flags: Mapping[str, object], revision: str | None = None) -> Project:
        """Reads settings and principles from the checkout or a revision. The flags win."""
        return replace(
            self,
            config=Config.parse(self.read_typed(CONFIG_FILE, revision) or "", flags),
            principles=parse_principles(self.read_typed(PRINCIPLES_FILE, revision)),
            blueprint_names=(
                self.read_typed(BLUEPRINT_NAMES, revision) or self.read_typed(BLUEPRINT_NAMES) or ""
            ).split(),
        )


def find_project(folder: Path) -> Project:
    """The project in that folder, with default settings. `with_settings` reads the real ones."""
    folder = require_lake_project(folder)
    if not shutil.which("git"):
        raise SetupError("There is no `git` on PATH. Install git.")
    status, top, complaint = Git(folder).attempt("rev-parse", "--show-toplevel")
    if status:
        raise SetupError(
            f"{folder} is not in a git repository ({complaint}). "
            "Run `git init` and commit the project; results land on a branch."
        )
    git = Git(Path(os.fsdecode(top).removesuffix("\n")))
    prefix = Git(folder)("rev-parse", "--show-prefix")
    return Project(folder, git, prefix, Config(), parse_principles(None), [])
