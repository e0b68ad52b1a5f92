"""Kills, signals, damage, locks and parallel workers."""

import itertools
import json
import os
import resource
import shutil
import signal
import subprocess
import sys
import time

import psutil
import pytest
from flufl.lock import Lock

from tests.invariants import assert_consistent, assert_nothing_runs_in
from tests.lean.test_compress import DROP_FIRST, SHORT
from tests.projects import ROOT, VERBOSE

COMMAND_WORKER = ["--worker", "command", "--no-golf", "--backoff", "0", "--worker-command"]


@pytest.fixture
def project(make_project):
    return make_project({"Lib.lean": VERBOSE})


def wait_for(path):
    deadline = time.monotonic() + 120
    while not path.exists():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def start_stuck(project, tmp_path):
    """A driver whose worker ignores polite signals, and has a child in another session."""
    script = f"trap '' INT TERM; perl -MPOSIX -e 'setsid; exec qw(sleep 600)' & touch {tmp_path}/working; sleep 600"
    driver = subprocess.Popen(
        project.command("compress", *COMMAND_WORKER, script), stderr=subprocess.DEVNULL
    )
    wait_for(tmp_path / "working")
    return driver


@pytest.mark.parametrize("half", [0, 1])
def test_a_kill_at_any_step_boundary_loses_nothing(project, tmp_path, half):
    pristine = shutil.copytree(project.folder, tmp_path / "pristine")
    calls = tmp_path / "calls"
    script = f"echo >> {calls}; {DROP_FIRST}"
    for boundary in itertools.count(1 + half, 2):
        arguments = project.command("compress", *COMMAND_WORKER, script)[3:]
        crashed = subprocess.run(
            [sys.executable, ROOT / "tests/crashing.py", str(boundary), *arguments],
            capture_output=True,
        )
        if crashed.returncode == 0:
            break
        assert crashed.returncode == -signal.SIGKILL, crashed.stderr.decode()

        project.with_worker(script)

        assert_consistent(project)
        assert (len(project.commits_on_wip()), calls.read_text()) == (1, "\n"), boundary
        calls.unlink()
        shutil.rmtree(project.folder)
        shutil.copytree(pristine, project.folder)
    assert boundary > 15


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGUSR1, signal.SIGKILL])
def test_a_signal_leaves_no_process_and_the_run_resumes(project, tmp_path, number):
    driver = start_stuck(project, tmp_path)

    driver.send_signal(number)

    assert driver.wait(20) == (-number if number == signal.SIGKILL else 128 + number)
    assert_nothing_runs_in(project.scratch)
    assert json.loads(project.leanloop("status", "--json").stdout)["alive"] is False
    project.with_worker(DROP_FIRST)
    assert project.outcomes() == ["interrupted", "landed"]


def test_a_signal_that_reaches_the_worker_first_is_no_failed_attempt(project, tmp_path):
    driver = start_stuck(project, tmp_path)
    children = psutil.Process(driver.pid).children()
    (worker,) = (child for child in children if "reaper" not in " ".join(child.cmdline()))

    worker.send_signal(signal.SIGUSR2)
    time.sleep(0.5)
    driver.send_signal(signal.SIGUSR1)

    assert driver.wait(20) == 128 + signal.SIGUSR1
    assert project.outcomes() == ["interrupted"]


def test_a_second_driver_is_told_who_holds_the_lock(project, tmp_path):
    driver = start_stuck(project, tmp_path)
    try:
        assert (
            f"process {driver.pid} on"
            in project.with_worker("true", loop="refactor", expect=2).stderr
        )
        status = json.loads(project.leanloop("status", "--json", "--objective", "compress").stdout)
        assert (status["alive"], status["pid"], status["stage"]) == (
            True,
            driver.pid,
            "cycle 1: work",
        )
    finally:
        driver.kill()


def test_a_lock_from_another_node_holds_until_it_expires(project, monkeypatch):
    monkeypatch.setattr("socket.getfqdn", lambda: "node17")
    path = project.folder / ".git/leanloop/wip%2Fmain/lock"
    path.parent.mkdir(parents=True)
    Lock(str(path), lifetime=3600).lock()

    assert "on node17" in project.leanloop("compress", "--cycles", "0", expect=2).stderr
    os.utime(path, (0, 0))
    project.leanloop("compress", "--cycles", "0")


def test_a_torn_last_line_heals_and_damage_elsewhere_is_reported(project):
    project.with_worker(DROP_FIRST, "--once")
    history = project.state() / "history.jsonl"
    whole = history.read_text()
    history.write_text(whole + whole[:50])
    (project.folder / ".git/refs/leanloop/wip/main/tip.lock").touch()
    shutil.rmtree(project.scratch)

    project.leanloop("compress")

    assert_consistent(project)
    history.write_text(f"{whole}{{damaged\n{history.read_text().removeprefix(whole)}")
    assert "history.jsonl:2" in project.leanloop("compress", expect=2).stderr


def test_a_write_that_fails_halfway_is_completed_at_the_next_start(project):
    """A limit on file size fails the append to the history, as a full disk would."""
    project.write({".compress-state/history.jsonl": ""})
    history = project.state() / "history.jsonl"
    limit = 8 * 2**20
    history.write_text(" " * (limit - 100) + "\n")
    command = project.command("compress", *COMMAND_WORKER, DROP_FIRST)

    failed = subprocess.run(command, capture_output=True, text=True, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)))  # fmt: skip

    assert (failed.returncode, "Traceback" in failed.stderr, history.stat().st_size) == (
        2,
        False,
        limit,
    )
    project.with_worker("exit 1")
    history.write_text(history.read_text().lstrip())
    assert project.outcomes() == ["landed"]
    assert_consistent(project)


def test_an_edit_that_hangs_lean_costs_only_itself(make_project):
    project = make_project({"Lib.lean": VERBOSE, "leanloop.toml": "build_timeout = 5"})

    project.with_worker(
        "grep -q sleep Lib.lean && git checkout -q Lib.lean || echo '#eval IO.sleep 600000' >> Lib.lean",
        "--once",
    )

    assert "did not end within 5 s" in project.rows()[0]["gate_failure"]
    assert_nothing_runs_in(project.scratch)


def test_a_lean_that_dies_in_the_search_costs_one_proof(make_project):
    deadly = "import Lean\nelab_rules : tactic | `(tactic| omega) => do\n  if (← Lean.Elab.Term.getDeclName?) == `fatal then IO.Process.exit 9\n  Lean.Elab.throwUnsupportedSyntax\n"
    fatal = "theorem fatal (p : Prop) (h : p) : p := by\n  have _h : p := h\n  exact h\n"
    project = make_project({"Lib.lean": deadly + fatal + VERBOSE})

    assert "Skipping a proof" in project.leanloop("compress").stderr
    assert project.on_wip("Lib.lean") == deadly + fatal + SHORT


def two_files(make_project):
    files = {f"Lib/{name}.lean": VERBOSE.replace("swap", f"swap{name}").replace("Nat", kind) for name, kind in (("A", "Nat"), ("B", "Int"))}  # fmt: skip
    return make_project({"Lib.lean": "import Lib.A\nimport Lib.B\n", **files})


def meeting(tmp_path):
    """A script that goes on only once both workers run, and knows its file as $name."""
    return (
        "name=$(grep -o 'Shorten `Lib/.' | cut -c14); "
        f"touch {tmp_path}/$name; until [ -e {tmp_path}/A -a -e {tmp_path}/B ]; do sleep 0.1; done; "
    )


def test_agents_work_in_parallel_and_land_on_gated_trees(make_project, tmp_path):
    project = two_files(make_project)

    project.with_worker(meeting(tmp_path) + "sed -i.bak /first/d Lib/$name.lean", "--jobs", "2")

    assert project.outcomes() == ["landed"] * 2
    assert "first" not in project.on_wip("Lib/A.lean") + project.on_wip("Lib/B.lean")
    for row in project.rows():
        tree = project.git("rev-parse", f"{row['commit']}^{{tree}}")
        assert len([e for e in row["evidence"] if e["tree"] == tree and e["passed"]]) >= 8
        assert row["loc_delta"] == -1


def test_an_interval_does_not_make_agents_take_turns(make_project, tmp_path):
    project = two_files(make_project)
    project.write(
        {
            ".compress-state/compress_tasks.md": "- [ ] Drop a step from `swapA`\n  COMPLETE_IF: ! grep -q second Lib/A.lean\n"
        }
    )
    project.with_worker("sed -i.bak /second/d Lib/A.lean", "--once", "--interval", "1")
    script = meeting(tmp_path) + "sed -i.bak /first/d Lib/$name.lean"

    project.with_worker(script, "--jobs", "2", "--interval", "1", "--time-limit", "3m")

    assert project.outcomes() == ["landed"] * 3


def test_a_signal_stops_all_of_several_agents(make_project, tmp_path):
    files = {f"Lib/M{n}.lean": f"theorem t{n} : {n} = {n} := rfl\n" for n in range(3)}
    project = make_project({"Lib.lean": "".join(f"import Lib.M{n}\n" for n in range(3)), **files})
    script = (
        f"cd {tmp_path}; touch started-$$; [ $(ls started-* | wc -l) = 3 ] && touch all; sleep 600"
    )
    driver = subprocess.Popen(project.command("compress", *COMMAND_WORKER, script, "--jobs", "3"))
    wait_for(tmp_path / "all")

    driver.terminate()

    assert driver.wait(20) == 143
    assert project.outcomes() == ["interrupted"] * 3


def test_a_conflict_sends_the_task_back(make_project, tmp_path):
    project = two_files(make_project)

    project.with_worker(
        meeting(tmp_path) + 'sed -i.bak "s/have first.*/-- $name/" Lib/A.lean',
        "--jobs",
        "2",
        "--cycles",
        "2",
    )

    landed, sent_back = project.rows()
    assert (landed["outcome"], sent_back["outcome"], sent_back["candidate"]) == (
        "landed",
        "interrupted",
        None,
    )
    assert project.tasks()[sent_back["tasks"][0]] == "open"
