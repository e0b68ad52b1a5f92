"""Reads what a snapshot does not describe: other Lean files, documents and git's attributes."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePosixPath
from posixpath import normpath

from lean_engine.snapshot.documents import (
    BLUEPRINT_NAMES,
    as_read,
    blueprint_citations,
    is_document,
    is_tex,
)
from lean_engine.snapshot.generated import says_it_is_generated
from lean_engine.snapshot.snapshot import Snapshot
from loops.repository.project import Project
from plumbing.files import plain

GENERATED = "linguist-generated"
NOT_GENERATED = ("unset", "false")


@dataclass(frozen=True)
class Tracked:
    """The files that git tracks in a snapshot's tree, read from git and not from a checkout."""

    project: Project
    snapshot: Snapshot

    def _texts(self, is_wanted: Callable[[str], bool]) -> dict[str, str]:
        """The wanted files by path. They are only searched for names, so bad UTF-8 is tolerated."""
        files = self.snapshot.files
        ids = {p: files[p].split()[-1] for p in files if is_wanted(p) and " blob " in files[p]}
        blobs = self.project.git.blobs(ids.values()) if ids else {}
        return {
            path: plain(blobs[blob].decode(errors="replace").replace("\0", "") + "\n")
            for path, blob in ids.items()
            if blob in blobs
        }

    def _is_own(self, path: str) -> bool:
        return not any(map(PurePosixPath(path).is_relative_to, self.snapshot.dependency_folders))

    @cached_property
    def other_sources(self) -> dict[str, str]:
        """The text of each Lean file that the targets do not build, such as tests and scripts."""
        built = self.snapshot.by_path
        return self._texts(lambda path: path.endswith(".lean") and path not in built)

    @cached_property
    def documents(self) -> list[str]:
        texts = self._texts(lambda path: is_document(path) and self._is_own(path))
        return [as_read(path, text) for path, text in texts.items()]

    @cached_property
    def blueprint_names(self) -> list[str]:
        names = list(self.project.blueprint_names)
        for path, text in self._texts(lambda p: is_tex(p) or p.endswith(BLUEPRINT_NAMES)).items():
            names += blueprint_citations(as_read(path, text)) if is_tex(path) else text.split()
        return names

    @cached_property
    def generated(self) -> set[str]:
        """The paths of the modules that a program writes, or that belong to a submodule."""
        modules = self.snapshot.by_path
        from_top = {path: normpath(self.project.prefix + path) for path in modules}
        with self.project.git.with_index_of(self.snapshot.tree) as git:
            attributes = git.attributes(from_top.values(), GENERATED)
        return {
            path
            for path, module in modules.items()
            if attributes[from_top[path]].get(GENERATED, "unset") not in NOT_GENERATED
            or says_it_is_generated(module)
            or path not in self.snapshot.files
        }
