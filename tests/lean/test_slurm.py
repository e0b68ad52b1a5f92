"""On a real single-node Slurm. `scripts/slurm pytest tests/lean/test_slurm.py` starts one."""

import json
import os
import re
import signal
import subprocess
import sys
import time

import pytest

from loops.cluster.allocation import choose_allocation
from state_schemas.config import Slurm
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


def state_of(job):
    return slurm("squeue", "--noheader", "--states=all", "--jobs", job, "--format", "%T")


def submit(project, *arguments, **variables):
    command = project.command("compress", *arguments)
    return subprocess.run([*command[:3], "submit", *command[3:]], capture_output=True, text=True, env=os.environ | variables)  # fmt: skip


def cpus_of_step(job):
    """Of the step that `srun` has started."""
    steps = slurm("scontrol", "--oneliner", "show", "step", job)
    return re.findall(r"CPUs=(\d+) Tasks=(\d+) Name=python", steps)


def test_a_submitted_loop_requeues_itself_at_the_time_limit_and_resumes(make_project, tmp_path, inbox):  # fmt: skip
    """It is submitted as from inside another job, whose allocation it must not inherit."""
    config = f'{inbox.setting}[slurm]\npartition = "main"\ntime = "2m"\nmemory = "7G"\ncpus = 2\n'
    project = make_project({"Lib.lean": VERBOSE, "leanloop.toml": config})
    jobs = f"{sys.executable} -c 'from lean_engine.build.resources import *; print(default_jobs())'"
    script = f'{jobs} >> {tmp_path}/jobs; if [ "$SLURM_RESTART_COUNT" ]; then {DROP_FIRST}; else touch {tmp_path}/working; sleep 600; fi'
    outer = {"SLURM_CPUS_PER_TASK": "1", "SRUN_CPUS_PER_TASK": "1", "SLURM_MEM_PER_CPU": "100", "SBATCH_PARTITION": "absent"}  # fmt: skip

    submitted = submit(project, *COMMAND_WORKER, script, **outer)

    assert submitted.returncode == 0, submitted.stderr
    job = re.search(r"job (\d+)", submitted.stdout)[1]
    assert "MinMemoryNode=7G" in slurm("scontrol", "show", "job", job)
    wait_for(tmp_path / "working")
    assert cpus_of_step(job) == [("2", "1")]

    wait_until(lambda: state_of(job) == "PENDING")
    # Slurm holds a requeued job for two minutes. Some delay must stay: a start in the second
    # of the requeue fails with "Job credential revoked".
    slurm("scontrol", "update", f"JobId={job}", "StartTime=now+3")
    wait_until(lambda: state_of(job) in ("COMPLETED", "FAILED"))
    assert state_of(job) == "COMPLETED", (project.state() / f"slurm/{job}_0_log.out").read_text()
    assert project.outcomes() == ["interrupted", "landed"]
    assert_consistent(project)
    assert set((tmp_path / "jobs").read_text().split()) == {str(min(2, os.process_cpu_count()))}
    assert len(inbox.messages) == 1


def test_a_job_gets_sensible_cpus_and_tells_when_its_loop_is_killed(make_project, inbox):
    project = make_project({"Lib.lean": VERBOSE, "leanloop.toml": inbox.setting})

    submitted = submit(project)

    assert "4 CPUs and 13G of memory" in submitted.stdout, submitted.stderr
    job = re.search(r"job (\d+)", submitted.stdout)[1]
    wait_for(project.state() / "run.json")
    assert cpus_of_step(job) == [("4", "1")]
    os.kill(json.loads((project.state() / "run.json").read_text())["pid"], signal.SIGKILL)
    wait_until(lambda: state_of(job) == "FAILED")
    assert [f"job {job} was killed" in text for text in inbox.messages] == [True]


@pytest.mark.parametrize(("settings", "jobs", "expected"), [({"memory": "7g"}, None, (2, "7g")), ({"cpus": 3}, None, (3, "10G")), ({}, 2, (2, "7G")), ({}, 64, (4, "13G"))])  # fmt: skip
def test_what_is_not_set_matches_what_is(settings, jobs, expected):
    allocation = choose_allocation(Slurm(**settings), jobs)

    assert (allocation.cpus, allocation.memory, allocation.obstacle) == (*expected, None)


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

    refused = submit(project)

    assert (refused.returncode, "Check [slurm]" in refused.stderr) == (2, True)
