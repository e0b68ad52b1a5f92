"""Real Lake projects in real git repositories, and leanloop as a user runs it."""

import functools
import json
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import jsonschema
import pytest

from lean_engine.toolchain import find_toolchain, toolchain_name

ROOT = Path(__file__).parents[1]
EXAMPLE = ROOT / "loops" / "example"
LAKEFILE = 'name = "lib"\ndefaultTargets = ["Lib"]\n\n[[lean_lib]]\nname = "Lib"\n'
HISTORY_SCHEMA = json.loads((ROOT / "state_schemas" / "history.schema.json").read_text())
ROW_VALIDATOR = jsonschema.Draft202012Validator(HISTORY_SCHEMA)

VERBOSE = """\
/-- Addition commutes. -/
theorem swap (a b : Nat) : a + b = b + a := by
  have first : a = a := rfl
  have second : b = b := rfl
  omega
"""


@functools.cache
def toolchain():
    """The Lean on PATH, or else the example's."""
    example = toolchain_name((EXAMPLE / "lean-toolchain").read_text())
    return find_toolchain("" if shutil.which("lake") else example, ROOT)


def pinned():
    """What the tests' projects write in `lean-toolchain`. Without Lean, any version will do."""
    if not shutil.which("lake"):
        return (EXAMPLE / "lean-toolchain").read_text()
    return f"leanprover/lean4:v{toolchain().version}\n"


def is_before(release):
    """Whether the Lean on PATH is older than a release such as "4.27"."""
    ours, theirs = ([*map(int, text.split(".")[:2])] for text in (toolchain().version, release))
    return ours < theirs


def skip_from(release, reason):
    if not is_before(release):
        pytest.skip(f"From Lean {release} on, {reason}")


def allowing_modules(lakefile):
    """Before Lean 4.27, a `module` file needs an option."""
    if not shutil.which("lake") or not is_before("4.27") or "weakLeanArgs" in lakefile:
        return lakefile
    return f'weakLeanArgs = ["-Dexperimental.module=true"]\n{lakefile}'


def read_files(folder):
    """Without `lean-toolchain`, so that the project is tested with the Lean on PATH."""
    paths = (path for path in folder.rglob("*") if path.is_file() and ".lake" not in path.parts)
    files = {str(path.relative_to(folder)): path.read_text() for path in paths}
    return {path: text for path, text in files.items() if path != "lean-toolchain"}


@dataclass
class Repository:
    folder: Path
    scratch: Path

    @classmethod
    def create(cls, parent, files, name="project", below=""):
        repository = cls(parent / name / below, parent / "scratch")
        defaults = {
            "lakefile.toml": LAKEFILE,
            "lean-toolchain": pinned(),
            ".gitignore": ".lake\n",
        }
        repository.write({k: v for k, v in (defaults | files).items() if v is not None})
        repository.git("init", "--quiet", "--initial-branch=main", str(parent / name))
        repository.git("config", "user.name", "Test")
        repository.git("config", "user.email", "test@localhost")
        repository.commit()
        return repository

    def write(self, files):
        for name, text in files.items():
            path = self.folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if text and name == "lakefile.toml":
                text = allowing_modules(text)
            path.unlink() if text is None else path.write_bytes(text.encode())

    def git(self, *arguments):
        done = subprocess.run(["git", *arguments], cwd=self.folder, capture_output=True)
        assert done.returncode == 0, done.stderr.decode()
        return done.stdout.decode().removesuffix("\n")

    def commit(self, files=None, message="Edit"):
        self.write(files or {})
        self.git("add", "--all")
        self.git("commit", "--quiet", "--allow-empty", "--message", message)
        return self.git("rev-parse", "HEAD")

    def lake(self, *arguments):
        done = subprocess.run(["lake", *arguments], cwd=self.folder, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr

    def command(self, name, *arguments):
        builds = name not in ("tasks", "status", "report")
        scratch = ["--scratch", str(self.scratch)] if builds else []
        return [sys.executable, "-m", "loops", name, str(self.folder), *scratch, *arguments]

    def leanloop(self, name, *arguments, expect=0, env=None):
        done = subprocess.run(
            self.command(name, *arguments),
            capture_output=True,
            text=True,
            env=os.environ if env is None else env,
            timeout=600,
        )
        done.output = done.stdout + done.stderr
        assert done.returncode == expect, done.output
        assert "Traceback" not in done.output, done.output
        return done

    def after(self, prelude, *arguments, loop="compress", expect=0, env=None):
        """Runs a loop in a Python that has first run `prelude`."""
        program = f"{prelude}\nfrom loops.cli import app\napp.main()"
        command = [sys.executable, "-c", program, *self.command(loop, *arguments)[3:]]
        done = subprocess.run(command, capture_output=True, text=True, env=env, timeout=600)
        assert done.returncode == expect, done.stderr
        return done

    def with_worker(self, script, *arguments, loop="compress", **options):
        worker = ["--worker", "command", "--worker-command", script, "--no-golf", "--backoff", "0"]
        return self.leanloop(loop, *worker, *arguments, **options)

    def on_wip(self, path):
        return self.git("show", f"wip/main:./{path}") + "\n"

    def commits_on_wip(self):
        return self.git("rev-list", "--no-merges", "main..wip/main").split()

    def state(self, loop="compress"):
        return self.folder / f".{loop}-state"

    def rows(self, loop="compress"):
        path = self.state(loop) / "history.jsonl"
        rows = [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []
        for row in rows:
            ROW_VALIDATOR.validate(row)
        return rows

    def outcomes(self, loop="compress"):
        return [row["outcome"] for row in self.rows(loop)]

    def tasks(self, loop="compress"):
        listed = json.loads(self.leanloop("tasks", "--json", "--objective", loop).stdout)
        return {task["text"]: task["state"] for task in listed}


def project_with_old_state(parent):
    """The project of tests/old_state, as the earlier release left it."""
    source, project = ROOT / "tests" / "old_state", Repository(parent / "old", parent / "scratch")
    project.folder.mkdir()
    project.git("init", "--quiet", "--initial-branch=main")
    project.git("config", "user.name", "Test")
    project.git("config", "user.email", "test@localhost")
    with (source / "repository.fast-export").open("rb") as stream:
        subprocess.run(["git", "fast-import", "--quiet"], cwd=project.folder, stdin=stream, check=True)  # fmt: skip
    project.git("reset", "--quiet", "--hard")
    shutil.copytree(source / "git-folder", project.folder / ".git/leanloop/wip%2Fmain")
    for loop in ("compress", "refactor", "prove"):
        shutil.copytree(source / loop, project.state(loop))
        (project.state(loop) / ".gitignore").write_text("*\n")
    return project
