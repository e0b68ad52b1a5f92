"""Converts files between the form that git stores and their form in the user's checkout.

The two differ through LFS and other filters, `ident`, `working-tree-encoding` and line ends.
leanloop's worktrees convert nothing by themselves. All conversions are made here, with the user's
settings and the attributes of the tree at hand.
"""

import contextlib
import filecmp
import os
import re
import shlex
import stat
import tempfile
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

from loops.repository import lfs
from loops.repository.git import LOCATION_VARIABLES, PLAIN_FILE, PROGRAM, Entry, Git, nul_terminated
from loops.repository.project import Project
from loops.repository.user_index import untouched_files, unwatched_files
from plumbing.errors import SetupError, warn_once
from plumbing.files import digest
from plumbing.processes import run_until_stopped

ENCODING = "working-tree-encoding"
FILTER_COMMAND = re.compile(r"filter\..+\.(clean|smudge|process)")
# No such filter exists. In a worker's worktree it marks the files that are converted already.
AS_IT_IS = "leanloop"
SMUDGE_TIMEOUT = 60

Attributes = Mapping[str, str]

# The conversions that this process does not try again. The next run does.
_failed: set[Path] = set()


def _is_on(attributes: Attributes, name: str) -> bool:
    return attributes.get(name, "unset") != "unset"


class Conversions:
    """The conversions of one repository."""

    def __init__(self, project: Project, objects: Path) -> None:
        self._project = project
        self._git = project.git.with_environment(GIT_OBJECT_DIRECTORY=objects)
        listed = project.git.optional(
            "config", "-z", "--get-regexp", r"^(filter\.|core\.(autocrlf|eol)$)"
        )
        self._settings = dict(one.partition("\n")[::2] for one in (listed or "").split("\0"))
        self._has_crlf = project.git.is_set("core.autocrlf") or (
            self._settings.get("core.eol") == "crlf"
        )

    def _attributes(self, git: Git, paths: Collection[str]) -> dict[str, dict[str, str]]:
        return git.attributes(paths, "filter", ENCODING, "ident", "eol")

    def _may_differ(self, path: str, attributes: Attributes) -> bool:
        if _is_on(attributes, "filter") or _is_on(attributes, ENCODING):
            return True
        # Lean reads either line end, and an id that changes with each edit would look like one.
        return not path.endswith(".lean") and (
            _is_on(attributes, "ident") or attributes.get("eol") == "crlf" or self._has_crlf
        )

    def checked_out(self, tree: str, among: Collection[str]) -> dict[str, Path]:
        """For those of these paths that a checkout may convert, a file with the result.

        What is already on this machine comes first, since a filter can be slow or need a server.
        A file is missing from the result if its content cannot be had.
        """
        if not among:
            return {}
        with self._git.with_index_of(tree) as git:
            entries = git.index()
            files = {path: entries[path] for path in among if entries[path].is_file}
            attributes = self._attributes(git, files)
            wanted = {p: files[p] for p in files if self._may_differ(p, attributes[p])}
            in_lfs = {p: files[p] for p in wanted if attributes[p].get("filter") == lfs.FILTER}
            keys = {p: digest(p, files[p], attributes[p], self._settings) for p in wanted}
            # A Lean file in the checkout may have more than was committed, if its filter strips.
            sources = [p for p in wanted if p.endswith(".lean") and self._can_smudge(attributes[p])]
            found = lfs.stored_contents(self._project, git, in_lfs)
            found |= self._smudged(git, {p: keys[p] for p in sources if p not in in_lfs})
            left = wanted.keys() - found
            private = unwatched_files(self._project.git) if left else set()
            private -= {path for path in left if attributes[path].get("filter") == AS_IT_IS}
            found |= self._in_checkout({path: wanted[path] for path in left - private})
            rest = wanted.keys() - found - in_lfs.keys()
            return found | self._smudged(git, {path: keys[path] for path in rest})

    def _can_smudge(self, attributes: Attributes) -> bool:
        name = attributes.get("filter")
        return any(key.startswith(f"filter.{name}.") for key in self._settings)

    def fingerprint(self, tree: str) -> str:
        """Changes when content for the tree's files arrives on this machine, or goes."""
        git = self._git
        paths = set(git.paths("ls-tree", "-r", "--name-only", tree)) - git.absent_from_checkout()
        sources = self.checked_out(tree, among=paths)
        return digest(sorted((path, file.stat().st_size) for path, file in sources.items()))

    def _in_checkout(self, entries: Mapping[str, Entry]) -> dict[str, Path]:
        git = self._project.git
        untouched = untouched_files(git) if entries else {}
        return {
            path: git.folder / path
            for path, entry in entries.items()
            if untouched.get(path) == entry and (git.folder / path).is_file()
        }

    def _smudged(self, git: Git, keys: Mapping[str, str]) -> dict[str, Path]:
        """Has git convert the files. Each result is kept under its key, so a filter runs once."""
        cache = self._project.scratch / "converted"
        places = {path: cache / key for path, key in keys.items() if cache / key not in _failed}
        if new := {path: place for path, place in places.items() if not place.exists()}:
            cache.mkdir(parents=True, exist_ok=True)
            self._smudge(git, new)
            _failed.update(place for place in new.values() if not place.exists())
        return {path: place for path, place in places.items() if place.exists()}

    def _smudge(self, indexed: Git, places: Mapping[str, Path]) -> None:
        """Writes each converted file to its place, unless its filter fails."""
        # Git then goes on after a failure, and writes that file as it is stored.
        optional = {key: "false" for key in self._settings if key.endswith(".required")}
        with self._in_empty_folder(indexed.with_settings(optional)) as git:
            done = run_until_stopped(
                git.command_line("checkout-index", "-z", "--stdin"),
                git.folder,
                {**os.environ, **git.environment},
                stdin=nul_terminated(places),
                timeout=SMUDGE_TIMEOUT,
            )
            written = [path for path in places if (git.folder / path).is_file()]
            if done.exit_code or done.stderr:
                entries = git.index()
                written = [p for p, blob in git.hashes(written).items() if blob != entries[p].id]
            for path in written:
                (git.folder / path).replace(places[path])
        if unconverted := sorted(places.keys() - written):
            warn_once("Git's filter failed or took too long", file=unconverted[0])

    @contextlib.contextmanager
    def _in_empty_folder(self, git: Git) -> Iterator[Git]:
        """The user's git with another work tree, so that attributes come from the index.

        Filters still start in the user's checkout. They may name a script there, and a copy that a
        worker has edited must never be run.
        """
        project = self._project
        variables = " ".join(LOCATION_VARIABLES)
        go_home = f"unset {variables}; cd {shlex.quote(str(project.git.folder))} || exit; "
        commands = {
            key: (go_home if key.endswith(".process") else go_home.replace("%", "%%")) + command
            for key, command in self._settings.items()
            if command and FILTER_COMMAND.fullmatch(key)
        }
        git_folder = project.git("rev-parse", "--absolute-git-dir")
        project.scratch.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=project.scratch) as folder:
            moved = Git(Path(folder), git.environment, git.settings).with_settings(commands)
            yield moved.with_environment(GIT_DIR=git_folder, GIT_WORK_TREE=folder)

    def stored(
        self, tree: str, work: Git, paths: Collection[str], *, may_land: bool
    ) -> tuple[dict[str, Entry], dict[str, str]]:
        """The entries that `git add` would make on top of the tree for these files of `work`.

        A file keeps its blob if it is as the tree stores it, or as a checkout of the tree has it.
        The second result has git's error for each file that it refuses.
        """
        if not paths:
            return {}, {}
        # Without git-lfs, git would store the content where a pointer belongs.
        settings = {f"filter.{lfs.FILTER}.required": "true"}
        if not may_land:
            settings["lfs.storage"] = str(lfs.private_store(self._project))
        with self._git.with_settings(settings).with_index_of(tree) as git:
            before = git.index()
            known = {p: before[p] for p in paths if p in before and before[p].is_file}
            edited = set(paths) - self._unedited(tree, work, known)
            failures = self._add(git, work.folder, edited)
            after = git.index() if edited else before
        has_modes = work.optional("config", "--type=bool", "core.fileMode") != "false"

        def mode(path: str) -> str:
            if not has_modes:
                return known[path].mode if path in known else PLAIN_FILE
            return PROGRAM if (work.folder / path).stat().st_mode & stat.S_IXUSR else PLAIN_FILE

        return {p: Entry(mode(p), after[p].id) for p in paths if p not in failures}, failures

    def _unedited(self, tree: str, work: Git, entries: Mapping[str, Entry]) -> set[str]:
        same = {path for path, blob in work.hashes(entries).items() if blob == entries[path].id}
        sources = self.checked_out(tree, among=entries.keys() - same)
        return same | {
            path
            for path, source in sources.items()
            if filecmp.cmp(source, work.folder / path, shallow=False)
        }

    def _add(self, indexed: Git, root: Path, paths: set[str]) -> dict[str, str]:
        """Stages files from below `root`, and gives the error for each on which that fails."""
        if not paths:
            return {}
        failures = {}
        with self._in_empty_folder(indexed) as git:
            for path in paths:
                (git.folder / path).parent.mkdir(parents=True, exist_ok=True)
                (root / path).copy(git.folder / path)
            attributes = self._attributes(git, paths)
            can_fail = {path for path in paths if {"filter", ENCODING} & attributes[path].keys()}
            git.stage(paths - can_fail)
            for path in can_fail:
                try:
                    git.stage([path])
                except SetupError as error:
                    failures[path] = str(error).strip().rpartition("fatal: ")[2] + "."
        return failures
