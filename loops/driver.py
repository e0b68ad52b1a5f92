"""Runs cycles until there is a reason to stop."""

import time
from dataclasses import dataclass
from typing import NoReturn

import structlog

from lean_engine.source import Size
from loops.cycle import Cycle
from loops.landing.branch import Branch, choose_branch
from loops.landing.history import History
from loops.landing.lock import locked
from loops.landing.tip import Tip
from loops.objective import Objective
from loops.planning import planner
from loops.planning.agenda import Agenda
from loops.planning.audit import Subject
from loops.planning.checklist import Checklist
from loops.project import Project
from loops.run import Run
from loops.stopping import Finished, Stalled, Stop, stall_reason
from state_schemas.errors import SetupError
from state_schemas.processes import sleep

log = structlog.get_logger()


@dataclass(frozen=True)
class Ending:
    stop: Stop
    branch: Branch
    before: Size
    after: Size


def drive(project: Project, objective: Objective) -> Ending:
    started, config = time.time(), project.config
    if (config.worker == "command") != bool(config.worker_command) and config.worker in (
        "command",
        "golf",
    ):
        raise SetupError("`--worker command` and `--worker-command CMD` go together. Give both.")
    if config.worker == "golf" and config.no_golf:
        raise SetupError("With --no-golf there is no worker left. Name one with --worker.")
    branch = choose_branch(project)
    with locked(branch.folder / "lock", f"`{branch.name}`"):
        branch.remove_stale_locks()
        state = project.folder / objective.state_folder
        history = History(state)
        agenda = Agenda(Checklist(state / objective.checklist), history, config.max_attempts)
        agenda.checklist.items()  # An unreadable checklist is reported before a long build.
        run = Run(
            project, objective, branch, history, agenda, Tip(project, objective, branch), started
        )
        state.mkdir(exist_ok=True)
        if not (state / ".gitignore").exists():
            (state / ".gitignore").write_text("*\n")
        before = run.tip.subject.snapshot.size
        _introduce(run)
        try:
            _resume(run)
            _loop(run)
        except Stop as stop:
            return Ending(stop, branch, before, run.tip.subject.snapshot.size)


def _introduce(run: Run) -> None:
    project, subject = run.project, run.tip.subject
    log.info(
        "Starting",
        branch=run.branch.name,
        base=run.branch.base,
        lines=subject.snapshot.size.normalized_loc,
    )
    if uncommitted := project.uncommitted_files():
        log.warning(
            "Uncommitted changes are left alone and not included", files=", ".join(uncommitted[:5])
        )
    log.info("Active rules", rules=", ".join(rule.id for rule in subject.policy.rules) or "none")
    if not project.config.roots:
        log.info(
            "No `roots` are named, so every public declaration is locked. Naming your main results "
            "in leanloop.toml lets leanloop delete, merge and restate the rest",
            unlockable_lines=_unlockable_lines(subject),
        )


def _unlockable_lines(subject: Subject) -> int:
    """The lines of the public declarations that serve others in the project."""
    snapshot = subject.snapshot
    used = {
        snapshot.owner(snapshot.constants[used]).id
        for constant in snapshot.constants.values()
        for used in constant.uses
        if used in snapshot.constants
        and snapshot.owner(snapshot.constants[used]) is not snapshot.owner(constant)
    }
    return sum(
        lines for lines, theorem in subject.proof_lengths if theorem.public and theorem.id in used
    )


def _resume(run: Run) -> None:
    run.backoff = run.history.backoff
    for row in run.history.unrecorded():
        if row.commit and not run.project.git.is_ancestor(row.commit, run.tip.commit):
            row = row.model_copy(
                update={
                    "outcome": "interrupted",
                    "commit": None,
                    "loc_delta": 0,
                    "loc_after": row.loc_before,
                }
            )
        run.record(row)
    config, rows = run.project.config, run.history.rows
    if config.retry:
        run.agenda.checklist.mark(dict.fromkeys(run.agenda.parked(), "open"))
    reason = stall_reason(run.backoff, config)
    if reason and not config.retry and rows[-1].situation == run.situation():
        raise Stalled(f"the last run stalled ({reason}), and nothing has changed; --retry goes on")
    if reason or config.retry:
        run.backoff = type(run.backoff)()


def _next_plan(run: Run) -> planner.Plan:
    config, subject = run.project.config, run.tip.subject
    found = run.objective.audit(subject)
    ours = [t for t in found if (not config.no_golf if t.is_free else config.worker != "golf")]
    tasks = [t for t in run.agenda.refresh(ours) if t.is_free or config.worker != "golf"]
    if config.worker_only and run.history.rows:
        tasks = [task for task in tasks if task.text in run.history.rows[-1].tasks] or tasks
    if plan := planner.plan(tasks, subject.snapshot, run.history.examined()):
        return plan
    if config.worker != "golf" and (parked := run.agenda.parked()):
        raise Stalled(f"only parked tasks are left ({len(parked)}); --retry reopens them")
    raise Finished("nothing is left to do")


def _loop(run: Run) -> NoReturn:
    config = run.project.config
    cycles = 1 if config.once else config.cycles
    done = 0
    while True:
        if (
            config.target_loc is not None
            and run.tip.subject.snapshot.size.raw_loc <= config.target_loc
        ):
            raise Finished(f"the target of {config.target_loc} lines is reached (--target-loc)")
        if reason := stall_reason(run.backoff, config):
            raise Stalled(reason)
        if cycles is not None and done >= cycles:
            raise Finished(f"the limit of {cycles} cycles is reached (--cycles, --once)")
        pause = run.backoff.sleep_seconds if done else 0
        run.tip.catch_up()
        plan = _next_plan(run)
        if run.is_out_of_time(after=pause):
            raise Finished("the time limit is reached (--time-limit)")
        if config.dry_run:
            raise Finished(
                "a dry run; the plan is:\n" + "\n".join(f"  {t.text}" for t in plan.tasks)
            )
        sleep(pause)
        row = Cycle(run, plan).complete()
        done += 1
        log.info(f"Cycle {row.cycle}: {row.outcome}", lines=row.loc_after, change=row.loc_delta)
