"""On a real single-node Slurm. `scripts/slurm pytest tests/lean/test_slurm.py` starts one."""

import os
import re
import subprocess
import time

import pytest

from tests.invariants import assert_consistent
from tests.lean.test_compress import DROP_FIRST, SHORT
from tests.lean.test_survival import COMMAND_WORKER, wait_for
from tests.projects import VERBOSE

pytestmark = pytest.mark.skipif(
    "INSIDE_SLURM_NAMESPACE" not in os.environ, reason="needs scripts/slurm"
)


def slurm(*command):
    return subprocess.run(command, capture_output=True, text=True).stdout.strip()


def wait_until(condition):
    deadline = time.monotonic() + 180
    while not condition():
        assert time.monotonic() < deadline, slurm("scontrol", "show", "jobs")
        time.sleep(0.2)


def test_a_submitted_loop_requeues_itself_at_the_time_limit_and_resumes(make_project, tmp_path):
    config = '[slurm]\npartition = "main"\ntime = "2m"\nmemory = "2G"\ncpus = 1\n'
    project = make_project({"Lib.lean": VERBOSE, "leanloop.toml": config})
    script = f'if [ "$SLURM_RESTART_COUNT" ]; then {DROP_FIRST}; else touch {tmp_path}/working; sleep 600; fi'
    command = project.command("compress", *COMMAND_WORKER, script)

    submitted = subprocess.run(
        [*command[:3], "submit", *command[3:]], capture_output=True, text=True
    )

    assert submitted.returncode == 0, submitted.stderr
    job = re.search(r"job (\d+)", submitted.stdout)[1]
    assert "MinMemoryNode=2G" in slurm("scontrol", "show", "job", job)
    wait_for(tmp_path / "working")

    def state():
        return slurm("squeue", "--noheader", "--states=all", "--jobs", job, "--format", "%T")

    wait_until(lambda: state() == "PENDING")
    # Slurm holds a requeued job for two minutes. Some delay must stay: a start in the second
    # of the requeue fails with "Job credential revoked".
    slurm("scontrol", "update", f"JobId={job}", "StartTime=now+3")
    wait_until(lambda: state() in ("COMPLETED", "FAILED"))
    assert state() == "COMPLETED", (project.state() / f"slurm/{job}_0_log.out").read_text()
    assert project.outcomes() == ["interrupted", "landed"]
    assert_consistent(project)


def test_the_search_runs_as_an_array_and_survives_a_lost_task(make_project):
    """Task 0 gets the slowest module, and is cancelled."""
    slow = "theorem slow : ∀ a < 50, ∀ b < 50, a * b = b * a := by decide\n"
    other = VERBOSE.replace("swap", "other")
    slow += VERBOSE.replace("swap", "searched").replace("Nat", "Int")
    project = make_project({"Lib.lean": f"import Lib.A\n{slow}{other}", "Lib/A.lean": VERBOSE})
    driver = subprocess.Popen(project.command("compress", "--executor", "slurm"))

    wait_until(lambda: "RUNNING" in slurm("squeue", "--noheader", "--format", "%T"))
    array = slurm("squeue", "--noheader", "--format", "%F").split()[0]
    slurm("scancel", "--signal=KILL", f"{array}_0")

    assert driver.wait(180) == 0
    assert [path.name for path in project.state().rglob("*_result.pkl")] == [
        f"{array}_1_0_result.pkl"
    ]
    assert project.on_wip("Lib/A.lean") == SHORT
    assert project.on_wip("Lib.lean").endswith(":= swap a b\n")


def test_a_job_that_slurm_refuses_is_a_clear_error(make_project):
    project = make_project({"Lib.lean": VERBOSE, "leanloop.toml": '[slurm]\npartition = "absent"'})
    command = project.command("compress")

    refused = subprocess.run([*command[:3], "submit", *command[3:]], capture_output=True, text=True)

    assert (refused.returncode, "Check [slurm]" in refused.stderr) == (2, True)
