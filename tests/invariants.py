"""What must hold after any number of kills. The soak script checks the same."""

import contextlib

import psutil


def processes_in(folder):
    found = []
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error):
            if process.cwd().startswith(str(folder)):
                found.append(process)
    return found


def assert_nothing_runs_in(folder):
    _, alive = psutil.wait_procs(processes_in(folder), timeout=20)
    assert not [process.cmdline() for process in alive if process.status() != psutil.STATUS_ZOMBIE]


def assert_consistent(project):
    rows = project.rows()
    cycles = [row["cycle"] for row in rows]
    assert len(set(cycles)) == len(cycles)
    assert sorted(row["commit"] for row in rows if row["outcome"] == "landed") == sorted(
        project.commits_on_wip()
    )
    assert not list((project.state() / "journal").glob("*.json"))
    assert not list((project.folder / ".git").rglob("*.lock"))
    assert "wip" not in project.tasks().values()
    project.git("fsck", "--no-dangling")
