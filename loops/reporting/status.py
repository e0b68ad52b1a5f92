"""What `leanloop status` shows. It reads state files only, so it is quick while a loop runs."""

from collections import Counter
from pathlib import Path
from typing import Any

from loops.landing.history import History
from loops.landing.lock import is_held_by
from loops.objective import COMPRESS, OBJECTIVES, Objective
from loops.planning.agenda import Agenda
from loops.planning.checklist import Checklist
from loops.reporting.run_status import read_status
from loops.reporting.scoreboard import scoreboard, scoreboard_text


def latest_objective(project: Path) -> str:
    times = {
        path.stat().st_mtime: objective.name
        for objective in OBJECTIVES.values()
        for name in ("run.json", objective.checklist)
        if (path := project / objective.state_folder / name).exists()
    }
    return times[max(times)] if times else COMPRESS.name


def status(project: Path, objective: Objective) -> dict[str, Any]:
    state = project / objective.state_folder
    history, run = History(state), read_status(state)
    checklist = Checklist(state / objective.checklist)
    rows = history.rows
    usage = [entry for row in rows + history.unrecorded() for entry in row.usage]
    is_alive = bool(run and not run.stopped and is_held_by(run.lock, run.pid))
    return {
        "objective": objective.name,
        "alive": is_alive,
        "host": run and run.host,
        "pid": run and run.pid,
        "branch": run and run.branch,
        "stage": run.stage if run and is_alive else None,
        "stopped": None if is_alive or not run else run.stopped or f"killed during {run.stage}",
        "cycles": len(rows) + len(history.earlier),
        "outcomes": Counter(row.outcome for row in rows),
        "loc_start": rows[0].loc_before if rows else None,
        "loc": rows[-1].loc_after if rows else None,
        "raw_loc": (run and run.raw_loc) or (rows[-1].raw_loc_after if rows else None),
        "target_loc": run and run.target_loc,
        "tasks": dict.fromkeys(("open", "wip", "done", "parked"), 0)
        | Counter(i.state for i in checklist.items()),
        "set_aside": Agenda(checklist, history, 1).reasons(),
        "cost_usd": sum(entry.cost_usd or 0 for entry in usage),
        "unpriced_calls": sum(entry.cost_usd is None and entry.input_tokens > 0 for entry in usage),
        "input_tokens": sum(entry.input_tokens for entry in usage),
        "output_tokens": sum(entry.output_tokens for entry in usage),
        "backoff": history.backoff.model_dump(),
        "publication": run and run.publication and run.publication.model_dump(mode="json"),
        "scoreboard": scoreboard(project, run.violations if run else {}, history),
    }


def as_text(found: dict[str, Any]) -> str:
    def counts(values: dict[str, Any]) -> str:
        return (
            ", ".join(f"{value} {key.replace('_', ' ')}" for key, value in values.items()) or "none"
        )

    if found["alive"]:
        state = f"running on {found['host']} as process {found['pid']}: {found['stage']}"
    else:
        state = f"not running ({found['stopped']})" if found["stopped"] else "has not run yet"
    target = f" (target {found['target_loc']})" if found["target_loc"] is not None else ""
    unpriced = (
        f", and {found['unpriced_calls']} calls of unknown price" if found["unpriced_calls"] else ""
    )
    lines = {
        found["objective"]: state,
        "branch": found["branch"],
        "cycles": f"{found['cycles']} ({counts(found['outcomes'])})",
        "normalized lines": found["loc"] and f"{found['loc_start']} -> {found['loc']}",
        "raw lines": found["raw_loc"] and f"{found['raw_loc']}{target}",
        "tasks": counts(found["tasks"]),
        "cost": f"${found['cost_usd']:.2f}{unpriced}; {found['input_tokens']} tokens in, {found['output_tokens']} out",
        "backoff": counts(found["backoff"]),
        **{key.replace("_", " "): value for key, value in (found["publication"] or {}).items()},
    }
    text = [f"{key.capitalize() + ':':18}{value}" for key, value in lines.items() if value]
    text += [f"Set aside: {task}: {reason}" for task, reason in found["set_aside"].items()]
    return "\n".join([*text, scoreboard_text(found["scoreboard"])])
