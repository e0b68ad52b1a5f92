"""What the commands do before, or without, starting Lean."""

import json
import os
import re
import subprocess
import sys

import typer.main

from loops.cli.app import app
from state_schemas.history import Row
from tests.projects import LAKEFILE, VERBOSE, Repository


def test_a_folder_outside_git_is_refused(tmp_path):
    project = Repository(tmp_path, tmp_path)
    assert "no lakefile" in project.leanloop("compress", expect=2).stderr
    project.write({"lakefile.toml": LAKEFILE})
    assert "not in a git repository" in project.leanloop("compress", expect=2).stderr


def test_status_and_report_work_on_no_history_and_on_the_earlier_scripts(make_project):
    project = make_project({"Lib.lean": VERBOSE})
    assert "has not run yet" in project.leanloop("status").stdout
    assert not project.state().exists()
    project.leanloop("report")
    assert "None yet." in (project.state() / "report.html").read_text()

    rows = [{"cycle": 1, "loc_after": 90, "loc_delta": -10, "evaluation": {"progress_score": 1, "summary": "<b>Golfed"}}, {"cycle": 5, "auditor": {}}]  # fmt: skip
    project.write(
        {".compress-state/codex_history.jsonl": "".join(json.dumps(row) + "\n" for row in rows)}
    )
    project.leanloop("report")

    page = (project.state() / "report.html").read_text()
    assert "&lt;b&gt;Golfed" in page
    assert "Lines saved per cycle" in page
    assert "2 from the earlier scripts" in project.leanloop("status").stdout


def test_status_sums_a_long_history_and_imports_nothing_heavy(make_project):
    project = make_project({"Lib.lean": VERBOSE})
    usage = [{"role": "worker", "model": "m", "input_tokens": 10, "cost_usd": 0.25}]
    rows = (
        Row(cycle=n, branch="wip/main", worker="codex", outcome="noop", usage=usage)
        for n in range(1, 10_001)
    )
    project.write(
        {".compress-state/history.jsonl": "".join(row.model_dump_json() + "\n" for row in rows)}
    )

    done = project.leanloop("status", "--json", env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})

    status = json.loads(done.stdout)
    assert (status["cycles"], status["cost_usd"], status["input_tokens"]) == (10_000, 2500, 100_000)
    assert not re.search(
        r"\| +(lean_engine|gates|git|structlog|rich|matplotlib)$", done.stderr, re.M
    )


def test_help_has_examples_and_imports_nothing_heavy():
    for name in typer.main.get_command(app).commands:
        done = subprocess.run(
            [sys.executable, "-X", "importtime", "-m", "loops", name, "--help"],
            capture_output=True,
            text=True,
        )
        assert f"Example: leanloop {name}" in done.stdout
        assert "state_schemas" not in done.stderr
