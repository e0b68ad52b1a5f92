"""Git, as far as leanloop needs it: run a command, and list a tree."""

import os
import posixpath
import tempfile
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import git

from loops.state.folder import CHECKLISTS
from plumbing.errors import SetupError

STATE_FOLDERS = tuple(f".{name}-state" for name in CHECKLISTS)
# Inside a git hook these would point every command at the user's own index.
LOCATION_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX")
LONGEST_REFLOG = 2000

Commits = Iterable[str | None]


def is_state(path: str) -> bool:
    """Whether the path is in a state folder or in `.lake`, and so not part of the project."""
    return any(part in STATE_FOLDERS or part == ".lake" for part in path.split("/"))


@dataclass(frozen=True)
class Git:
    """Runs git in one folder, with hooks off. Calling it gives the output, or raises on failure."""

    folder: Path
    environment: Mapping[str, str] = field(default_factory=dict)

    def with_environment(self, **more: str | Path) -> Git:
        return Git(self.folder, {**self.environment, **{k: str(v) for k, v in more.items()}})

    def attempt(self, *arguments: str | Path, stdin: str = "") -> tuple[int, bytes, str]:
        """The exit status, the output and the error output."""
        for name in LOCATION_VARIABLES:
            os.environ.pop(name, None)
        with tempfile.TemporaryFile() as given:
            given.write(os.fsencode(stdin))
            given.seek(0)
            status, output, errors = git.Git(self.folder).execute(
                ["git", "-c", "core.hooksPath=/dev/null", *map(str, arguments)],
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

    def stage(self, paths: list[str]) -> None:
        listed = "".join(f"{path}\0" for path in paths)
        self("update-index", "--add", "--remove", "--replace", "-z", "--stdin", stdin=listed)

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
