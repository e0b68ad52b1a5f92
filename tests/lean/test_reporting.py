"""`init`, `status` and `report`, and the manual's examples."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tomllib

import pytest
import typer.main

from loops.cli.app import app
from state_schemas.config import Config
from state_schemas.history import Row
from tests.lean.test_refactor import TASKS
from tests.mock_models import verdict
from tests.projects import EXAMPLE, ROOT, VERBOSE, read_files

ATTACK = (
    "<img src=x onerror=\"document.title='hacked'\"></pre><script>document.title='hacked'</script>"
)
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(language):
    return [
        (page.name, block)
        for page in PAGES
        for block in re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.S)
    ]


def in_chromium(path, tmp_path):
    """The page after a browser has run it."""
    if not shutil.which("chromium"):
        pytest.skip("needs chromium on PATH")
    flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update", "--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND"]  # fmt: skip
    flags += [f"--user-data-dir={tmp_path / 'browser'}", *["--no-sandbox"] * (os.geteuid() == 0)]
    return subprocess.run(
        ["chromium", *flags, "--dump-dom", path.as_uri()],
        capture_output=True,
        text=True,
        timeout=120,
    ).stdout


def test_init_suggests_roots_and_overwrites_nothing(make_project):
    project = make_project(read_files(EXAMPLE) | {"principles.md": "Mine."})

    output = project.leanloop("init").stdout

    assert re.search(r"would unlock [1-9]\d+ more lines", output)
    assert (project.folder / "principles.md").read_text() == "Mine."
    text = (project.folder / "leanloop.toml").read_text()
    assert Config.parse(text, {}) == Config()
    uncommented = Config.parse(re.sub(r'(?m)^# (\w+ = |  "|\])', r"\1", text), {})
    assert "Shelf.total_sort" in uncommented.roots
    assert "Shelf.total_place" not in uncommented.roots
    assert "Kept your leanloop.toml" in project.leanloop("init").stdout


def test_the_report_puts_what_needs_a_human_first_and_escapes_everything(
    make_project, models, tmp_path
):
    project = make_project({"Lib.lean": VERBOSE, "leanloop.toml": "max_slowdown = 9"})
    project.write(
        {TASKS: f"- [ ] Rename {ATTACK}\n  MAY_CHANGE: swap\n- [ ] Break it\n- [!] Too hard\n"}
    )
    models.script(evaluator=[verdict(2) | {"summary": ATTACK}])
    slow = "have _h : ∀ a < 15, ∀ b < 15, a * b = b * a := by decide"
    (tmp_path / "new").write_text(
        VERBOSE.replace("swap", "flipped").replace("have first : a = a := rfl", slow)
        + f"-- {ATTACK}\n"
    )
    project.with_worker(
        f"cp {tmp_path}/new Lib.lean",
        "--once",
        "--evaluator",
        "openai",
        loop="refactor",
        env=models.environment,
    )
    project.with_worker("sed -i.bak /omega/d Lib.lean", "--once", loop="refactor")

    project.leanloop("report", "--output", str(tmp_path / "report.html"))

    assert not re.search(r'(src|href)="(?!data:|#)', (tmp_path / "report.html").read_text())
    page = in_chromium(tmp_path / "report.html", tmp_path)
    first, _, rest = page.partition("<h2>Progress</h2>")
    assert all(
        text in first
        for text in (
            "was renamed to `flipped`",
            "Proofs that got slower",
            "judgement alone",
            "Too hard",
        )
    )
    assert all(
        text in rest
        for text in (
            "Rejections by gate",
            "evaluator</td><td>gpt",
            "<del>-  omega</del>",
            "[compile]",
            "The review",
        )
    )
    assert "<title>project: leanloop refactor</title>" in page
    assert "<script" not in page
    assert '<img src="x"' not in page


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


def test_every_command_in_the_manual_parses():
    lines = [
        line.strip().removeprefix("- run: ")
        for _, block in blocks("(?:sh|yaml)")
        for line in block.splitlines()
    ]
    commands = [
        shlex.split(line, comments=True)[1:] for line in lines if line.startswith("leanloop ")
    ]
    assert len(commands) > 10
    for words in commands:
        command = typer.main.get_command(app)
        while hasattr(command, "commands"):
            command = command.commands[words.pop(0)]
        command.make_context("leanloop", words)


def test_every_configuration_in_the_manual_loads_and_every_key_is_described():
    examples = [block for page, block in blocks("toml") if page != "rules.md"]
    assert len(examples) > 3
    for block in examples:
        assert Config.parse(block, {}).model_fields_set == set(tomllib.loads(block))
    described = (ROOT / "docs" / "configuration.md").read_text().replace("-", "_")
    assert [
        key for key in Config.model_fields if not re.search(rf"`(__|\[+)?{key}\b", described)
    ] == []


def test_links_in_the_manual_lead_somewhere():
    links = [
        (page, target)
        for page in PAGES
        for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text())
    ]
    assert links
    assert [target for page, target in links if not (page.parent / target).exists()] == []
