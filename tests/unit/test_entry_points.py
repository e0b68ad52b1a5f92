"""`python -m loops` and its siblings, in a folder with Python files of the user's."""

import os
import subprocess
import sys

import pytest

from tests.projects import LAKEFILE, ROOT

USERS_FILES = ["prompts.py", "evaluator.py", "gates/__init__.py", "plumbing.py", "lean_engine/__init__.py", "state_schemas.py", "agent_clients.py", "git.py", "typer.py", "json.py"]  # fmt: skip


@pytest.mark.parametrize("start", ["loops.compress", "loops.refactor", "loops.prove", "loops compress"])  # fmt: skip
def test_files_in_the_working_folder_hide_no_module(tmp_path, start):
    for name in USERS_FILES:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("raise SystemExit('imported by mistake')")
    (tmp_path / "lakefile.toml").write_text(LAKEFILE)

    done = subprocess.run(
        [sys.executable, "-m", *start.split()],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(ROOT)},
        capture_output=True,
        text=True,
    )

    assert (done.returncode, "not in a git repository" in done.stderr) == (2, True), done.stderr
