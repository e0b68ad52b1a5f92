"""`demo`: compresses a copy of the bundled example."""

import shutil
import tempfile
from pathlib import Path

from lean_engine.toolchain import TOOLCHAIN_FILE, is_elan
from loops.cli.commands import Output, loop
from loops.repository.git import Git
from plumbing.errors import SetupError

EXAMPLE = Path(__file__).parents[2] / "example"


def run(folder: Path | None) -> Output:
    folder = folder or Path(tempfile.mkdtemp(prefix="leanloop-demo-"))
    if folder.exists() and any(folder.iterdir()):
        raise SetupError(f"{folder} is not empty. Name a new folder.")
    shutil.copytree(EXAMPLE, folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".lake"))
    if (lake := shutil.which("lake")) and not is_elan(Path(lake)):
        (folder / TOOLCHAIN_FILE).unlink()  # The example suits whichever version that is.
    git = Git(folder)
    git("init", "--quiet")
    git("symbolic-ref", "HEAD", "refs/heads/main")
    git("add", "--all")
    identity = ["-c", "user.name=leanloop", "-c", "user.email=leanloop@localhost"]
    git(*identity, "commit", "--quiet", "--no-gpg-sign", "--message=Add the example")
    return loop.run(folder, "compress")
