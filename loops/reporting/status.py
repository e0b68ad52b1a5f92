"""What `leanloop status` shows. It reads the state files, and does not start Lean."""

from collections import Counter
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

from loops.proving.statistics import statistics, statistics_text
from loops.reporting.scoreboard import Entry, scoreboard, scoreboard_text
from loops.repository.lock import is_held_by
from loops.state.bans import BANS_FILE, Ban, Entries
from loops.state.checklist import Checklist
from loops.state.folder import StateFolder
from loops.state.history import History
from loops.state.reasons import in_one_line, why_not_landed, why_parked
from loops.state.run_status import read_status
from plumbing.files import read_replaceable
from state_schemas.history import Outcome, Row
from state_schemas.status import Claim, RunStatus
lazy from loops.reporting.landed_edits import LandedEdits
lazy from loops.repository.git import Git

MOST_LISTED = 50


def status(history: History) -> dict[str, Any]:
    """The output of `status --json`."""
    state, rows, standing = history.state, history.rows, history.standing
    run = read_status(state)
    first, last = (standing[0], standing[-1]) if standing else (None, None)
    branch = run.branch if run else (last.branch if last else None)
    items = Checklist(state.checklist).items()
    task_states = Counter(item.state for item in items)
    return {
        "objective": state.objective,
        **_process(run),
        "branch": branch,
        "cycles": len(rows),
        "earlier_cycles": len(history.earlier),
        "outcomes": Counter(shown_outcome(row, history) for row in rows),
        "loc_start": first and first.loc_before,
        "loc": last and last.loc_after,
        "raw_loc": (run and run.raw_loc) or (last and last.raw_loc_after),
        "target_loc": run and run.target_loc,
        "sorries": last and last.sorry_after,
        "tasks": {name: task_states[name] for name in ("open", "wip", "done", "parked")},
        "set_aside": state.set_aside.read(),
        "parked": why_parked(history, items),
        "rejections": [
            {"cycle": row.cycle, "tasks": row.tasks, "reason": why_not_landed(row)}
            for row in rows
            if row.outcome == Outcome.REJECTED or row.gate_failure
        ],
        "bans": [
            ban.model_dump(include={"file", "declarations", "reason"})
            for ban in read_replaceable(state.path / BANS_FILE, Entries) or []
            if isinstance(ban, Ban)
        ],
        **_spending(rows + history.in_progress()),
        "backoff": last.backoff.model_dump() if last else {},
        "publication": run and run.publication and run.publication.model_dump(mode="json"),
        "claims": [claim.model_dump() for claim in run.claims] if run else [],
        "statistics": statistics(attempt for row in standing for attempt in row.proof_attempts),
        "scoreboard": _scoreboard(history, branch, run.violations if run else {}),
    }


def shown_outcome(row: Row, history: History) -> str:
    """A cycle whose commit has left the branch is no longer shown as landed."""
    return "replaced" if row.cycle in history.replaced else row.outcome


def _process(run: RunStatus | None) -> dict[str, object]:
    if run is None:
        return {"alive": False, "host": None, "pid": None, "stage": None, "stopped": None}
    is_alive = not run.stopped and is_held_by(run.lock, run.pid)
    return {
        "alive": is_alive,
        "host": run.host,
        "pid": run.pid,
        "stage": run.stage if is_alive else None,
        "stopped": None if is_alive else run.stopped or f"killed during: {run.stage}",
    }


def _spending(rows: list[Row]) -> dict[str, float]:
    calls = [usage for row in rows for usage in row.usage]
    return {
        "cost_usd": sum(call.cost_usd or 0 for call in calls),
        "unpriced_calls": len([call for call in calls if call.is_unpriced]),
        "input_tokens": sum(call.input_tokens for call in calls),
        "output_tokens": sum(call.output_tokens for call in calls),
    }


def _scoreboard(history: History, branch: str | None, violations: dict[str, int]) -> list[Entry]:
    state = StateFolder(history.state.project, "refactor")
    review = history if history.state == state else History(state)

    @cache
    def ask_git() -> Callable[[Row], bool]:
        return LandedEdits(Git(state.project), f"refs/leanloop/{branch}/tip", review.rows).include

    return scoreboard(
        review, violations, lambda row: branch in (None, row.branch) or ask_git()(row)
    )


def headline(found: dict[str, Any]) -> str:
    if found["alive"]:
        return f"running on {found['host']} as process {found['pid']}: {found['stage']}"
    if found["stopped"]:
        return f"not running: {found['stopped']}"
    return "not running" if found["cycles"] or found["earlier_cycles"] else "has not run yet"


def _counts(values: Mapping[str, float]) -> str:
    return ", ".join(f"{value:g} {key.replace('_', ' ')}" for key, value in values.items() if value)


def _overview(found: dict[str, Any]) -> list[str]:
    raw_lines = found["raw_loc"]
    if raw_lines and found["target_loc"] is not None:
        raw_lines = f"{raw_lines} (target {found['target_loc']})"
    cost = f"${found['cost_usd']:.2f}"
    if found["unpriced_calls"]:
        cost += f", and {found['unpriced_calls']} calls of unknown price"
    cycles = {**found["outcomes"], "from the earlier scripts": found["earlier_cycles"]}
    lines = {
        found["objective"]: headline(found),
        "branch": found["branch"],
        "cycles": _counts(cycles),
        "normalized lines": found["loc"] and f"{found['loc_start']} -> {found['loc']}",
        "raw lines": raw_lines,
        "sorries": found["sorries"],
        "tasks": _counts(found["tasks"]),
        "cost": f"{cost}; {found['input_tokens']} tokens in, {found['output_tokens']} out",
        "backoff": _counts(found["backoff"]),
        **{key.replace("_", " "): value for key, value in (found["publication"] or {}).items()},
    }
    return [f"{title.capitalize() + ':':18}{value}" for title, value in lines.items() if value]


def _ban_line(file: str, declarations: list[str], reason: str) -> str:
    return f"Banned: an edit of {', '.join(declarations) or file}: {in_one_line(reason)}"


def _latest(lines: list[str]) -> list[str]:
    if len(lines) <= MOST_LISTED:
        return lines
    return [*lines[-MOST_LISTED:], f"({len(lines) - MOST_LISTED} earlier ones are in `--json`)"]


def as_text(found: dict[str, Any]) -> str:
    lines = _overview(found)
    lines += _latest(
        [f"Rejected: cycle {one['cycle']}: {one['reason']}" for one in found["rejections"]]
    )
    lines += _latest([_ban_line(**ban) for ban in found["bans"]])
    for task, reason in found["parked"].items():
        lines.append(f"{'Set aside' if task in found['set_aside'] else 'Parked'}: {task}: {reason}")
    lines += [f"Claim {Claim.model_validate(claim)}" for claim in found["claims"]]
    lines += statistics_text(found["statistics"])
    lines += scoreboard_text(found["scoreboard"])
    return "\n".join(lines)
