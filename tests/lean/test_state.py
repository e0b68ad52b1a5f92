"""State that a run keeps up, or finds damaged, and the pauses between its cycles."""

import itertools
import json
import shlex
import subprocess
from datetime import datetime

import pytest

from tests.lean.test_compress import DROP_FIRST
from tests.projects import VERBOSE

RULE = '```toml\nid = "short"\nkind = "forbid"\nreason = "Brevity."\nselect = { proof_longer_than = 2 }\n```\n'


@pytest.fixture
def project(make_project):
    return make_project({"Lib.lean": VERBOSE})


def test_a_rule_task_follows_its_proof_through_a_move_and_a_rename(make_project):
    private = VERBOSE.replace("theorem", "private theorem").partition("\n")[2]
    project = make_project({"Lib.lean": private, "principles.md": RULE, "leanloop.toml": "max_slowdown = 9"})  # fmt: skip
    project.write({".refactor-state/review_tasks.md": "- [ ] Add `Lib/A.lean`\n  COMPLETE_IF: test -e Lib/A.lean\n- [x] Read it\n"})  # fmt: skip
    task = "Make `swap` in `Lib.lean` meet rule `short`"
    steps = [
        ("mkdir Lib; mv Lib.lean Lib/A.lean; echo 'import Lib.A' > Lib.lean", "open"),
        ("sed -i.bak s/swap/flipped/ Lib/A.lean", "open"),
        ("sed -i.bak /have/d Lib/A.lean", "done"),
    ]

    for script, state in steps:
        project.with_worker(script, "--once", loop="refactor")

        assert project.outcomes("refactor")[-1] == "landed"
        assert project.tasks("refactor") == {"Add `Lib/A.lean`": "done", "Read it": "done", task: state}  # fmt: skip
    assert [row["completed_task_lines"] for row in project.rows("refactor")] == [["Add `Lib/A.lean`"], [], [task]]  # fmt: skip

    # `audit` is about the checkout, which has none of that until the wip branch is merged.
    for unmet in (1, 0):
        board = json.loads(project.leanloop("audit", "--json").stdout)["scoreboard"]
        now = {entry["request"]: entry["now"] for entry in board}
        assert (now["short"], now["Add `Lib/A.lean`"], now["Read it"]) == (unmet, unmet, 0)
        project.git("merge", "--quiet", "wip/main")


def test_a_run_rebuilds_what_it_can_and_names_what_it_cannot(project):
    checklist = "- [ ] Delete `swap`\n- [!] Later\n- [ ] Shorten `gone` <!-- audit -->\n"
    found_earlier = json.dumps({"Shorten `gone`": {"kind": "shorten", "fingerprints": []}})
    project.write({".compress-state/compress_tasks.md": checklist, ".compress-state/audit_tasks.json": found_earlier})  # fmt: skip
    project.with_worker("true", "--once")
    state, shared = project.state(), project.folder / ".git/leanloop/wip%2Fmain"
    reasons = (state / "set_aside.json").read_text()
    rebuilt = [state / f"{name}.json" for name in ("run", "plan", "set_aside", "retired")]
    cached = list(project.scratch.glob("*/snapshots/*"))
    for path in [*rebuilt, *cached, shared / "lock"]:
        path.write_bytes(b"\xff")

    done = project.with_worker(DROP_FIRST, "--once", "--worker-only")

    assert project.outcomes() == ["noop", "landed"]
    assert all(f"file={path}\n" in done.stderr for path in rebuilt)
    assert "/snapshots/" in done.stderr
    assert (state / "set_aside.json").read_text() == reasons
    assert list(json.loads((state / "retired.json").read_text())) == ["Shorten `gone`"]
    assert project.tasks()["Later"] == "parked"

    for path in (shared / "baseline.json", shared / "watched.json"):
        intact = path.read_bytes()
        path.write_bytes(b"")
        assert f"{path} is damaged. Delete it" in project.with_worker("true", expect=2).stderr
        assert path.read_bytes() == b""
        path.write_bytes(intact)
    (index,) = project.scratch.glob("*/*/gate.git/index")
    index.write_bytes(b"\xff")
    errors = project.with_worker("echo >> Lib.lean", "--retry", expect=2).stderr
    assert f"If a file in {index.parents[2]} is damaged, delete that folder" in errors


def test_a_full_scratch_disk_is_named_and_costs_no_edit(project):
    if subprocess.run("unshare -rm mount -t tmpfs none /mnt", shell=True, capture_output=True).returncode:  # fmt: skip
        pytest.skip("needs a private mount namespace, for a small disk")
    project.scratch.mkdir()
    ballast = project.scratch / "ballast"
    # The disk is left with room for git's files, but not for a build.
    worker = f"{DROP_FIRST}; cat /dev/zero > {ballast}; truncate -s -16k {ballast}"
    command = project.command("compress", "--once", "--no-golf", "--worker", "command", "--worker-command")  # fmt: skip
    script = f"""mount -t tmpfs -o size=8m none {project.scratch}
        {shlex.join([*command, worker])}; echo "exit status $?"
        rm {ballast}
        {shlex.join([*command, "true"])}"""

    done = subprocess.run(["unshare", "-rm", "sh", "-c", script], capture_output=True, text=True)

    assert "exit status 2" in done.stdout
    assert "is full. Free some space, or name a folder on another disk" in done.stderr
    assert "Traceback" not in done.stderr
    assert [(row["outcome"], row["resumes"]) for row in project.rows()] == [("interrupted", None), ("landed", 1)]  # fmt: skip


def test_a_run_uses_the_projects_prompt_and_sleeps_between_cycles(project, tmp_path):
    project.write({
        ".compress-state/compress_tasks.md": "- [ ] Tidy\n",
        "leanloop-prompts/worker.md.j2": "Our house style.\n# Task\n{{ tasks[0].text }}!\n",
    })  # fmt: skip
    worker = f"cat > {tmp_path}/prompt; {DROP_FIRST}"

    project.with_worker(worker, "--cycles", "3", "--jobs", "1", "--interval", "3", "--backoff", "6")

    assert (tmp_path / "prompt").read_text().split() == ["Our", "house", "style.", "#", "Task", "Tidy!"]  # fmt: skip
    rows = project.rows()
    assert [(row["outcome"], row["backoff"]["sleep_seconds"]) for row in rows] == [("landed", 3), ("noop", 6), ("noop", 12)]  # fmt: skip
    for row, following in itertools.pairwise(rows):
        start, next_start = (datetime.fromisoformat(r["timestamp"]) for r in (row, following))
        idle = (next_start - start).total_seconds() - sum(row["seconds"].values())
        assert idle >= row["backoff"]["sleep_seconds"]
