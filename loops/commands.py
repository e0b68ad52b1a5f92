"""What each command does, and how it ends."""

import json
import shlex
import shutil
import signal
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from loops import inspection
from loops.doctor import examine
from loops.git import Git
from loops.landing.branch import choose_branch
from loops.objective import COMPRESS, OBJECTIVES, Objective
from loops.planning.checklist import Checklist
from loops.planning.subject import Subject
from loops.project import find_project
from loops.reporting import status as status_report
from loops.reporting.audit_report import as_text, audit_report
from loops.reporting.progress import showing_progress
from loops.reporting.run_status import make_state_folder
from loops.reporting.scoreboard import scoreboard, scoreboard_text
from state_schemas.errors import Interrupted, SetupError
from state_schemas.files import decode_typed, plain
from state_schemas.processes import stop_on_signals
from state_schemas.secrets import redacted

EXAMPLE = Path(__file__).with_name("example")
Output = tuple[int, str]


def _objective(name: str) -> Objective:
    if name.lower() not in OBJECTIVES:
        raise SetupError(f"There is no objective `{name}`. Choose {' or '.join(OBJECTIVES)}.")
    return OBJECTIVES[name.lower()]


def _as_json(value: object) -> str:
    return json.dumps(value, indent=1, ensure_ascii=False)


def loop(project: Path, objective: str, review: Path | None = None, **flags: object) -> Output:
    from loops.driver import drive

    opened = find_project(project).with_settings(flags)
    text = plain(decode_typed(review.read_bytes(), str(review))) if review else None
    if text is not None and not text.strip():
        raise SetupError(f"{review} is empty. Put the review into it.")
    ending = drive(opened, _objective(objective), text)
    before, after, branch = ending.before, ending.after, ending.branch
    lines = [f"Stopped: {ending.stop}."]
    for key, was in before.model_dump().items():
        now, title = getattr(after, key), key.replace("_loc", " lines").capitalize()
        lines.append(f"{title + ':':18}{was} -> {now} ({(now - was) / max(1, was):+.1%})")
    if catch_up := branch.catch_up_command():
        lines.append(
            f"`{branch.name}` is checked out, so it was not moved. To update it: {catch_up}"
        )
    elif branch.head not in (None, branch.base_commit):
        diff = ["git", "-C", str(opened.folder), "diff", f"{branch.base}...{branch.name}"]
        lines.append(f"To see the changes: {shlex.join(diff)}")
    return ending.stop.exit_code, "\n".join(lines)


def submit(project: Path, objective: str, review: Path | None = None, **flags: object) -> Output:
    from loops import preflight, slurm

    opened, chosen = find_project(project).with_settings(flags), _objective(objective)
    slurm.require_slurm()
    preflight.require_workable(opened, chosen, reads_review=review is not None)
    opened.require_commit(choose_branch(opened).starting_point())
    limit = opened.config.time_limit
    arguments = [objective, str(opened.folder)]
    for name, value in (flags | {"review": review}).items():
        option = "--loop" if value is False else f"--{name.replace('_', '-')}"
        arguments += (
            [] if value is None else [option if isinstance(value, bool) else f"{option}={value}"]
        )
    # The branch is fixed now, since the user may check out another while the job waits.
    branch = choose_branch(opened)
    arguments += [f"--branch={branch.name}"] + [f"--base={branch.base}"] * bool(branch.base_commit)
    job = slurm.DriverJob(arguments, Path.cwd(), None if limit is None else time.time() + limit)
    state = make_state_folder(opened.folder / chosen.state_folder)
    identifier, log = slurm.submit_driver(job, opened.config.slurm, state / "slurm")
    return (
        0,
        f"Submitted job {identifier}. Its log is {log}.\nFollow it with `leanloop status`; end it with `scancel {identifier}`.",
    )


def check(
    project: Path,
    base: str,
    objective: str,
    may_change: list[str] | None,
    waive: list[str] | None,
    settings_from: Path | None,
    as_json: bool,
    **flags: object,
) -> Output:
    found = find_project(project)
    commit = found.require_commit(base)
    if settings_from:
        settings = replace(found, folder=settings_from).with_settings(flags)
        opened = replace(settings, folder=found.folder)
    else:
        opened = found.with_settings(flags, commit)
    findings = inspection.check(
        opened, commit, _objective(objective), may_change or [], waive or []
    )
    if as_json:
        text = _as_json({"passed": not findings, "findings": [f.model_dump() for f in findings]})
    else:
        text = "\n".join([*map(str, findings), "Rejected." if findings else "Passed every gate."])
    return int(bool(findings)), text


def audit(project: Path, as_json: bool, **flags: object) -> Output:
    opened = find_project(project).with_settings(flags)
    snapshot = inspection.current_snapshot(opened)
    subject = Subject(opened, snapshot, inspection.policy_for(opened, COMPRESS, snapshot))
    report = audit_report(subject)
    board = scoreboard(opened.folder, subject.violations_by_rule)
    if as_json:
        return 0, _as_json(report | {"scoreboard": board})
    return 0, f"{as_text(report)}\n{scoreboard_text(board)}"


def status(project: Path, objective: str | None, as_json: bool) -> Output:
    folder = find_project(project).folder
    found = status_report.status(
        folder, _objective(objective or status_report.latest_objective(folder))
    )
    return 0, _as_json(found) if as_json else status_report.as_text(found)


def doctor(project: Path, **flags: object) -> Output:
    results = list(examine(project, flags))
    lines = [f"FAIL {name}: {fault}" if fault else f"ok   {name}" for name, fault in results]
    return 2 * any(fault for _, fault in results), "\n".join(lines)


def tasks(project: Path, objective: str | None, as_json: bool) -> Output:
    folder = find_project(project).folder
    chosen = _objective(objective or status_report.latest_objective(folder))
    path = folder / chosen.state_folder / chosen.checklist
    items = Checklist(path).items()
    if as_json:
        return 0, _as_json(
            [{"text": i.text, "state": i.state, "complete_if": i.complete_if} for i in items]
        )
    return 0, "\n".join(f"{item.state:7}{item.text}" for item in items) or f"No tasks in {path}."


def demo(folder: Path | None) -> Output:
    folder = folder or Path(tempfile.mkdtemp(prefix="leanloop-demo-"))
    if folder.exists() and any(folder.iterdir()):
        raise SetupError(f"{folder} is not empty. Name a new folder.")
    shutil.copytree(EXAMPLE, folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".lake"))
    git = Git(folder)
    git("init", "--quiet")
    git("symbolic-ref", "HEAD", "refs/heads/main")
    git("add", "--all")
    identity = ["-c", "user.name=leanloop", "-c", "user.email=leanloop@localhost"]
    git(*identity, "commit", "--quiet", "--no-gpg-sign", "--message=Add the example")
    return loop(folder, "compress")


COMMANDS: dict[str, Callable[..., Output]] = {
    command.__name__: command
    for command in (loop, submit, check, audit, status, doctor, tasks, demo)
}


def run(command: str, arguments: dict[str, Any]) -> int:
    stop_on_signals()
    if arguments.get("scratch"):
        arguments["scratch"] = arguments["scratch"].absolute()
    try:
        with showing_progress():
            exit_code, output = COMMANDS[command](**arguments)
    except Interrupted as interruption:
        name = signal.Signals(interruption.signal_number).name
        print(f"Stopped by {name}. Run the same command again to resume.", file=sys.stderr)
        return 128 + interruption.signal_number
    except SetupError as error:
        print(f"leanloop: {redacted(str(error))}", file=sys.stderr)
        return 2
    except OSError as error:
        print(f"leanloop: {error}. Fix that, and run the same command again.", file=sys.stderr)
        return 2
    print(redacted(output))
    return exit_code
