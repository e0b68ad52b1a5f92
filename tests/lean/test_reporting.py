"""`init`, and the report of a real run."""

import os
import re
import shutil
import subprocess

import pytest

from state_schemas.config import Config
from tests.lean.test_refactor import TASKS
from tests.mock_models import verdict
from tests.projects import EXAMPLE, VERBOSE, read_files

ATTACK = (
    "<img src=x onerror=\"document.title='hacked'\"></pre><script>document.title='hacked'</script>"
)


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


def test_a_failure_is_told_again_once_an_edit_has_landed_since(make_project, inbox):
    project = make_project({"Lib.lean": "broken", "leanloop.toml": inbox.setting})
    project.leanloop("compress", expect=2)
    project.commit({"Lib.lean": VERBOSE})

    project.with_worker(
        f"sed -i.bak '/have first/d' Lib.lean; rm Lib.lean.bak; cd {project.folder}; "
        "echo 'import Missing' > New.lean; (echo 'import New'; cat Lib.lean) > both; "
        "mv both Lib.lean; git add --all; git commit --quiet --message Break",
        expect=2,
    )

    assert project.outcomes() == ["landed"]
    assert ["does not build" in text for text in inbox.take()] == [True, True]
