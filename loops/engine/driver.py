"""One run of a loop, from taking the branch's lock to the reason for stopping."""

import asyncio
import contextlib
from dataclasses import dataclass

from agent_clients.caller import Outage
from lean_engine.snapshot.snapshot import Snapshot
from loops.engine.coordinator import Coordinator
from loops.engine.cycle_log import CycleLog
from loops.engine.endings import Endings, reason_for
from loops.engine.introduction import introduce
from loops.engine.recovery import recover
from loops.engine.shared import Shared
from loops.engine.stopping import Finished, Stop
from loops.objective import Objective
from loops.planning.review import import_review
from loops.repository.branch import Branch, choose_branch
from loops.repository.lock import locked
from loops.repository.project import Project
from loops.state.folder import StateFolder
from loops.state.run_status import StatusFile
from plumbing.errors import Interrupted, SetupError
from plumbing.files import digest
from plumbing.scratch import explaining_scratch_faults
from state_schemas.history import Outcome, Stage


@dataclass(frozen=True)
class Ending:
    """Why a run stopped, and the size of the project before and after it."""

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
            with explaining_scratch_faults(project.scratch):
                ending = _run(Shared.open(project, objective, branch, status), review)
        except (Exception, Interrupted) as error:
            with contextlib.suppress(OSError):  # A full disk must not hide the first error.
                status.update(stopped=reason_for(error))
            raise
        status.update(stopped=str(ending.stop))
        changes = [
            f"{title}: {was} -> {ending.after[title]}" for title, was in ending.before.items()
        ]
        Endings(project, objective.name).report_stop("\n".join([str(ending.stop), *changes]))
        return ending


def _run(shared: Shared, review: str | None) -> Ending:
    before = _figures(shared.head.analysis.snapshot)
    introduce(shared)
    shared.recorder.announce_head()
    recover(shared)
    shared.outside.record_replacements()
    if review is not None and digest(review) not in shared.history.examined():
        stop = _read_review(shared, review)
    else:
        stop = asyncio.run(Coordinator(shared).run_until_stopped())
    shared.follow_rewrites()
    if shared.publisher:
        shared.publisher.finish(shared.budget.deadline)
    return Ending(stop, shared.branch, before, _figures(shared.head.analysis.snapshot))


def _read_review(shared: Shared, review: str) -> Stop:
    """The run ends there: work that began before the rules are adopted could undo a request."""
    log, head = CycleLog.begin(shared, shared.project.config.worker), shared.head
    try:
        with log.stage(Stage.REVIEW):
            caller = log.models(shared.checkouts.for_reading(head.commit)).caller("reviewer")
            summary = import_review(
                review, head.analysis.snapshot, shared.agenda.checklist, caller, shared.prompts()
            )
        log.row.outcome, log.row.examined = Outcome.NOOP, {digest(review): "review"}
    except Outage as outage:
        log.row.outcome = Outcome.OUTAGE
        raise SetupError(f"{outage}\nThe review was not read. Run the command again.") from None
    except Stop as stop:
        return stop
    finally:
        log.close()
    return Finished(summary)
