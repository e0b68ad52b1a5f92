"""Git, as far as leanloop needs it: run a command, and list a tree."""

import contextlib
import io
import json
import os
import posixpath
import tempfile
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import batched
from pathlib import Path

import git

from loops.state.folder import CHECKLISTS
from plumbing.errors import SetupError

STATE_FOLDERS = tuple(f".{name}-state" for name in CHECKLISTS)
# Inside a git hook these would point every command at the user's own index.
LOCATION_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX")
LONGEST_REFLOG = 2000
PLAIN_FILE, PROGRAM, SUBMODULE = "100644", "100755", "160000"
# These hold whatever the user has set.
SETTINGS = {
    "core.hooksPath": os.devnull,
    "core.fsmonitor": "false",
    "core.quotePath": "false",
    "core.safecrlf": "false",
    "core.splitIndex": "false",  # A temporary index would leave a part in the user's git folder.
    "core.ignoreStat": "false",
    "index.sparse": "false",
    "i18n.commitEncoding": "UTF-8",
    "i18n.logOutputEncoding": "UTF-8",
    "apply.whitespace": "nowarn",
    "apply.ignoreWhitespace": "no",
}

Commits = Iterable[str | None]


def is_state(path: str) -> bool:
    """Whether the path is in a state folder or in `.lake`, and so not part of the project."""
    return any(part in STATE_FOLDERS or part == ".lake" for part in path.split("/"))


def is_regular_file(path: Path) -> bool:
    return path.is_file() and not path.is_symlink()


def nul_terminated(items: Iterable[str]) -> str:
    """A list as git reads it with `-z`."""
    return "".join(f"{item}\0" for item in items)


@dataclass(frozen=True)
class Entry:
    """What a tree has at one path."""

    mode: str
    id: str

    @property
    def is_file(self) -> bool:
        """Whether it is neither a symbolic link nor a submodule."""
        return self.mode.startswith("100")

    @property
    def is_submodule(self) -> bool:
        return self.mode == SUBMODULE


@dataclass(frozen=True)
class Git:
    """Runs git in one folder, with hooks off. Calling it gives the output, or raises on failure."""

    folder: Path
    environment: Mapping[str, str] = field(default_factory=dict)
    settings: Mapping[str, str] = field(default_factory=dict)

    def with_environment(self, **more: str | Path) -> Git:
        added = {name: str(value) for name, value in more.items()}
        return replace(self, environment={**self.environment, **added})

    def with_settings(self, more: Mapping[str, str]) -> Git:
        return replace(self, settings={**self.settings, **more})

    @contextlib.contextmanager
    def with_index_of(self, tree: str) -> Iterator[Git]:
        """Git with a temporary index that holds the whole tree."""
        with tempfile.TemporaryDirectory() as folder:
            indexed = self.with_environment(GIT_INDEX_FILE=Path(folder, "index"))
            indexed = indexed.with_settings({"core.sparseCheckout": "false"})
            indexed("read-tree", "--no-recurse-submodules", tree)
            yield indexed

    def command_line(self, *arguments: str | Path) -> list[str]:
        settings = {**SETTINGS, **self.settings}
        options = [word for key, value in settings.items() for word in ("-c", f"{key}={value}")]
        return ["git", *options, *map(str, arguments)]

    def attempt(self, *arguments: str | Path, stdin: str = "") -> tuple[int, bytes, str]:
        """The exit status, the output and the error output."""
        for name in LOCATION_VARIABLES:
            os.environ.pop(name, None)
        with tempfile.TemporaryFile() as given:
            given.write(os.fsencode(stdin))
            given.seek(0)
            status, output, errors = git.Git(self.folder).execute(
                self.command_line(*arguments),
                istream=given,
                env={"GIT_OPTIONAL_LOCKS": "0", "GIT_TERMINAL_PROMPT": "0", **self.environment},
                with_extended_output=True,
                with_exceptions=False,
                stdout_as_string=False,
                strip_newline_in_stdout=False,
                start_new_session=True,  # Ctrl-C must not cut a ref update short.
            )
        return status, output, errors

    def __call__(self, *arguments: str | Path, stdin: str = "") -> str:
        status, output, errors = self.attempt(*arguments, stdin=stdin)
        if status:
            raise SetupError(f"`git {arguments[0]}` failed in {self.folder}: {errors}")
        return os.fsdecode(output).removesuffix("\n")

    def optional(self, *arguments: str | Path) -> str | None:
        """The output, or None if the command fails."""
        status, output, _ = self.attempt(*arguments)
        return None if status else os.fsdecode(output).removesuffix("\n")

    def paths(self, command: str, *arguments: str) -> list[str]:
        return [path for path in self(command, "-z", *arguments).split("\0") if path]

    def untracked(self) -> list[str]:
        """New files. Lake writes a manifest where there is none, so that does not count as one."""
        ignored = [f"--exclude={name}" for name in (".lake", "lake-manifest.json", *STATE_FOLDERS)]
        found = self.paths("ls-files", "--others", "--exclude-standard", *ignored)
        return [path for path in found if not path.endswith("/")]

    def stage(self, paths: Iterable[str]) -> None:
        listed = nul_terminated(paths)
        self("update-index", "--add", "--remove", "--replace", "-z", "--stdin", stdin=listed)

    def put_in_index(self, entries: Mapping[str, Entry]) -> None:
        listed = nul_terminated(f"{one.mode} {one.id}\t{path}" for path, one in entries.items())
        self("update-index", "--add", "--replace", "-z", "--index-info", stdin=listed)

    def index(self) -> dict[str, Entry]:
        lines = (line.split("\t", 1) for line in self.paths("ls-files", "--stage"))
        return {path: Entry(*fields.split()[:2]) for fields, path in lines}

    def attributes(self, paths: Iterable[str], *names: str) -> dict[str, dict[str, str]]:
        """By path, the attributes that are not unspecified. `.gitattributes` is the index's."""
        listed = self(
            "check-attr", "--cached", "-z", "--stdin", *names, stdin=nul_terminated(paths)
        )
        found: dict[str, dict[str, str]] = {}
        for path, name, value in batched(listed.split("\0")[:-1], 3, strict=True):
            found.setdefault(path, {}).update({} if value == "unspecified" else {name: value})
        return found

    def is_set(self, setting: str) -> bool:
        return self.optional("config", "--type=bool", setting) == "true"

    def hashes(self, paths: Collection[str], *options: str) -> dict[str, str]:
        """The id of each file as it is, with no conversion."""
        quoted = "".join(f"{json.dumps(path, ensure_ascii=False)}\n" for path in paths)
        ids = self("hash-object", "--no-filters", *options, "--stdin-paths", stdin=quoted)
        return dict(zip(paths, ids.split(), strict=True))

    def absent_from_checkout(self) -> set[str]:
        """The paths that a sparse checkout leaves out."""
        return {line[2:] for line in self.paths("ls-files", "-t") if line.startswith("S")}

    def blobs(self, identifiers: Collection[str]) -> dict[str, bytes]:
        """The contents of those that git has."""
        listed = "".join(f"{identifier}\n" for identifier in identifiers)
        stream = io.BytesIO(self.attempt("cat-file", "--batch=%(objectsize)", stdin=listed)[1])
        return {
            identifier: stream.read(int(size) + 1)[:-1]
            for identifier in identifiers
            if (size := stream.readline().strip()).isdigit()
        }

    def commit_of(self, revision: str) -> str | None:
        return self.optional("rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}")

    def tree_of(self, commit: str) -> str:
        return self("rev-parse", f"{commit}^{{tree}}")

    def is_ancestor(self, older: str, newer: str) -> bool:
        return self.optional("merge-base", "--is-ancestor", older, newer) is not None

    def walk(self, tips: Commits, without: Commits, *options: str) -> list[str]:
        """The commits that `tips` reach and `without` do not, as the lines of `rev-list`.

        A commit that is None, or that git has pruned, is ignored.
        """
        wanted = [tip for tip in tips if tip]
        given = "".join(f"{name}\n" for name in [*wanted, *(f"^{c}" for c in without if c)])
        if not wanted:
            return []
        listed = self("rev-list", "--ignore-missing", *options, "--stdin", stdin=given)
        return listed.split("\n") if listed else []

    def reflog(self, ref: str) -> list[tuple[str, str]]:
        """Where a ref has been, each time with the note of the command that put it there."""
        options = [f"--max-count={LONGEST_REFLOG}", "--no-show-signature", "--format=%H %gs"]
        listed = self.optional("log", "--walk-reflogs", *options, ref, "--") or ""
        return [line.partition(" ")[::2] for line in listed.split("\n") if line]

    def read(self, revision: str, path: str) -> bytes | None:
        status, content, _ = self.attempt(
            "cat-file", "--batch=", "--follow-symlinks", stdin=f"{revision}:{path}\n"
        )
        return content[1:-1] if not status and content.startswith(b"\n") else None

    def files(self, tree: str, prefix: str) -> dict[str, str]:
        """The mode and blob of each file, by its path from `prefix`. State folders are left out."""
        entries = (entry.split("\t", 1) for entry in self.paths("ls-tree", "-r", tree))
        return {relative(path, prefix): blob for blob, path in entries if not is_state(path)}


def relative(path: str, prefix: str) -> str:
    if path.startswith(prefix):
        return path[len(prefix) :]
    return posixpath.relpath(f"/{path}", f"/{prefix}")
