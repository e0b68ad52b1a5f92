"""Reads what a snapshot does not describe: other Lean files, documents and git's attributes."""

import io
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath
from posixpath import normpath

from lean_engine.snapshot.documents import as_read, blueprint_citations, is_document, is_tex
from lean_engine.snapshot.generated import says_it_is_generated
from lean_engine.snapshot.snapshot import Snapshot
from loops.repository.project import BLUEPRINT_NAMES, Project
from plumbing.files import plain

NOT_GENERATED = ("unspecified", "unset", "false")


@dataclass(frozen=True)
class Tracked:
    """The files that git tracks in a snapshot's tree, read from git and not from a checkout."""

    project: Project
    snapshot: Snapshot

    def _texts(self, is_wanted: Callable[[str], bool]) -> dict[str, str]:
        """The wanted files by path. They are only searched for names, so bad UTF-8 is tolerated."""
        files = self.snapshot.files
        paths = [path for path in files if is_wanted(path) and " blob " in files[path]]
        if not paths:
            return {}
        blobs = "".join(files[path].split()[-1] + "\n" for path in paths)
        output = self.project.git.attempt("cat-file", "--batch=%(objectsize)", stdin=blobs)[1]
        stream, texts = io.BytesIO(output), {}
        for path in paths:
            if (size := stream.readline().strip()).isdigit():
                text = stream.read(int(size) + 1).decode(errors="replace")
                texts[path] = plain(text.replace("\0", ""))
        return texts

    def _is_own(self, path: str) -> bool:
        return not any(map(PurePosixPath(path).is_relative_to, self.snapshot.dependency_folders))

    @cached_property
    def other_sources(self) -> list[str]:
        """The text of each Lean file that the targets do not build, such as tests and scripts."""
        built = self.snapshot.by_path
        return list(self._texts(lambda path: path.endswith(".lean") and path not in built).values())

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
        """The paths of the modules that a program writes."""
        modules = self.snapshot.by_path
        paths = "".join(f"{normpath(self.project.prefix + path)}\0" for path in modules)
        with tempfile.TemporaryDirectory() as folder:
            git = self.project.git.with_environment(GIT_INDEX_FILE=Path(folder, "index"))
            git("read-tree", self.snapshot.tree)
            fields = git(
                "check-attr", "--cached", "-z", "--stdin", "linguist-generated", stdin=paths
            )
        return {
            path
            for path, value in zip(modules, fields.split("\0")[2::3], strict=True)
            if value not in NOT_GENERATED or says_it_is_generated(modules[path])
        }
