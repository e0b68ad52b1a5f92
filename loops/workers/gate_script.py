"""Lets an agent run the gates on its own worktree, inside its sandbox."""

import shlex
import sys
from pathlib import Path

from loops.workers.worker import Job
from plumbing.folders import mirror, remove_links

GATE_COMMAND = "sh .lake/gates.sh"


def install_gate_script(job: Job) -> None:
    """The script works on copies under `.lake`. The real gates never read them."""
    project = job.analysis.project
    remove_links(job.folder / ".lake")
    scratch = job.folder / ".lake" / "gates"
    own = project.scratch_for(job.folder, scratch)
    mirror(project.scratch / "snapshots", own / "snapshots")
    mirror(
        job.folder / ".lake" / "build", own / "check" / "gate" / project.prefix / ".lake" / "build"
    )
    arguments = [
        sys.executable,
        "-P",
        "-m",
        "loops",
        "check",
        str(job.folder),
        "--scratch",
        str(scratch),
    ]
    arguments += [
        "--base",
        job.base,
        "--objective",
        job.objective,
        "--settings-from",
        str(project.folder),
    ]
    for task in job.tasks:
        arguments += [f"--may-change={name}" for name in task.may_change]
        arguments += [f"--may-reword={name}" for name in task.may_reword]
        arguments += [f"--waive={name}" for name in task.waive]
    package_root = shlex.quote(str(Path(__file__).parents[2]))
    (job.folder / ".lake" / "gates.sh").write_text(
        f"PYTHONPATH={package_root} exec {shlex.join(arguments)}\n"
    )
