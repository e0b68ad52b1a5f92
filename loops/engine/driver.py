"""One run of a loop, from taking the branch's lock to the reason for stopping."""

from dataclasses import dataclass

from agent_clients.caller import Outage
from lean_engine.snapshot.snapshot import Snapshot
from loops.cli import preflight
from loops.engine.ledger import Ledger
from loops.engine.recovery import recover
from loops.engine.run import Run
from loops.engine.scheduler import Scheduler
from loops.engine.stopping import Finished, Stop
from loops.objective import Objective
from loops.planning.review import import_review
from loops.reporting.notifications import notify
from loops.repository.branch import Branch, choose_branch
from loops.repository.lock import locked
from loops.repository.project import Project
from loops.state.folder import StateFolder
from loops.state.run_status import StatusFile
from plumbing.errors import Interrupted, SetupError
from plumbing.files import digest
from plumbing.secrets import redacted
from state_schemas.history import Outcome


@dataclass(frozen=True)
class Ending:
    stop: Stop
    branch: Branch
    before: dict[str, int]
    after: dict[str, int]


def _figures(snapshot: Snapshot) -> dict[str, int]:
    size = snapshot.size
    return {
        "Raw lines": size.raw_loc,
        "Normalized lines": size.normalized_loc,
        "Tokens": size.tokens,
        "Sorries": len(snapshot.sorried),
    }


def drive(project: Project, objective: Objective, review: str | None = None) -> Ending:
    preflight.require_workable(project, objective, reads_review=review is not None)
    branch = choose_branch(project)
    state = StateFolder(project.folder, objective.name)
    # Two branches may not share one history either.
    with (
        locked(branch.folder / "lock", f"`{branch.name}`"),
        locked(
            branch.folder.parent / f"state-{digest(project.prefix, objective.name)}",
            str(state.path),
        ),
    ):
        branch.remove_stale_locks()
        status = StatusFile(state, branch.name, branch.folder / "lock", project.config.target_loc)
        try:
            ending = _run(Run(project, objective, branch, status), review)
        except (SetupError, Interrupted) as error:
            status.update(stopped=redacted(str(error)))
            if isinstance(error, SetupError):
                notify(project, objective.name, f"Stopped: {error}")
            raise
        status.update(stopped=str(ending.stop))
        changes = [
            f"{title}: {was} -> {ending.after[title]}" for title, was in ending.before.items()
        ]
        notify(project, objective.name, "\n".join([f"Stopped: {ending.stop}", *changes]))
        return ending


def _run(run: Run, review: str | None) -> Ending:
    before = _figures(run.tip.analysis.snapshot)
    preflight.introduce(run)
    run.announce_tip()
    try:
        with run.turn.taken():
            recover(run)
            run.record_replacements()
            if review is not None and digest(review) not in run.history.examined():
                _read_review(run, review)
            Scheduler(run).run_until_stopped()
    except Stop as stop:
        run.follow_rewrites()
        if run.publisher:
            run.publisher.finish(run.deadline)
        return Ending(stop, run.branch, before, _figures(run.tip.analysis.snapshot))


def _read_review(run: Run, review: str) -> None:
    """Stops afterwards: work that began before the rules are adopted could undo a request."""
    ledger = Ledger(run, run.project.config.worker)
    try:
        with ledger.stage("review"):
            summary = import_review(ledger, review)
        ledger.row.outcome, ledger.row.examined = Outcome.NOOP, {digest(review): "review"}
    except Outage as outage:
        ledger.row.outcome = Outcome.OUTAGE
        raise SetupError(f"{outage}\nThe review was not read. Run the command again.") from None
    finally:
        run.record(ledger.row)
    raise Finished(summary)
