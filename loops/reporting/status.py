"""Where a run stands, from its state files alone."""

import contextlib
import json
from collections import Counter
from typing import Any

from loops.proving.statistics import statistics, statistics_text
from loops.reporting.scoreboard import scoreboard, scoreboard_text
from loops.repository.lock import is_held_by
from loops.state.checklist import Checklist
from loops.state.folder import RawRow, StateFolder
from loops.state.run_status import read_status
from state_schemas.status import Claim


def _in_progress(state: StateFolder, rows: list[RawRow]) -> list[RawRow]:
    found = []
    for path in state.journal.glob("[0-9]*.json"):
        with contextlib.suppress(FileNotFoundError):  # The cycle has just ended.
            found.append(json.loads(path.read_bytes()))
    recorded = {row["cycle"] for row in rows[-100:]}
    return [row for row in found if row["cycle"] not in recorded]


def status(state: StateFolder, rows: list[RawRow]) -> dict[str, Any]:
    run = read_status(state.path)
    usage = [entry for row in rows + _in_progress(state, rows) for entry in row.get("usage", ())]
    is_alive = bool(run and not run.stopped and is_held_by(run.lock, run.pid))
    replaced = {cycle for row in rows for cycle in row.get("replaces", ())}
    standing = [row for row in rows if row["cycle"] not in replaced]
    first, last = (standing[0], standing[-1]) if standing else ({}, {})
    earlier = (
        state.earlier_history.read_bytes().splitlines() if state.earlier_history.exists() else []
    )
    review = StateFolder(state.project, "refactor")
    states = Counter(item.state for item in Checklist(state.checklist).items())
    return {
        "objective": state.objective,
        "alive": is_alive,
        "host": run and run.host,
        "pid": run and run.pid,
        "branch": run.branch if run else last.get("branch"),
        "stage": run.stage if run and is_alive else None,
        "stopped": None if is_alive or not run else run.stopped or f"killed during: {run.stage}",
        "cycles": len(rows),
        "earlier_cycles": sum(bool(line.strip()) for line in earlier),
        "outcomes": Counter(
            "replaced" if row["cycle"] in replaced else row["outcome"] for row in rows
        ),
        "loc_start": first.get("loc_before"),
        "loc": last.get("loc_after"),
        "raw_loc": (run and run.raw_loc) or last.get("raw_loc_after"),
        "target_loc": run and run.target_loc,
        "sorries": last.get("sorry_after"),
        "tasks": {name: states[name] for name in ("open", "wip", "done", "parked")},
        "set_aside": state.notes("set_aside"),
        "cost_usd": sum(entry["cost_usd"] or 0 for entry in usage),
        "unpriced_calls": sum(
            entry["cost_usd"] is None and entry["input_tokens"] > 0 for entry in usage
        ),
        "input_tokens": sum(entry["input_tokens"] for entry in usage),
        "output_tokens": sum(entry["output_tokens"] for entry in usage),
        "backoff": last.get("backoff", {}),
        "publication": run and run.publication and run.publication.model_dump(mode="json"),
        "claims": [claim.model_dump() for claim in run.claims] if run else [],
        "statistics": statistics(
            attempt for row in standing for attempt in row.get("proof_attempts", ())
        ),
        "scoreboard": scoreboard(
            review, rows if state == review else review.raw_rows(), run.violations if run else {}
        ),
    }


def headline(found: dict[str, Any]) -> str:
    if found["alive"]:
        return f"running on {found['host']} as process {found['pid']}: {found['stage']}"
    if found["stopped"]:
        return f"not running: {found['stopped']}"
    return "not running" if found["cycles"] or found["earlier_cycles"] else "has not run yet"


def as_text(found: dict[str, Any]) -> str:
    def counts(values: dict[str, Any]) -> str:
        return ", ".join(
            f"{value:g} {key.replace('_', ' ')}" for key, value in values.items() if value
        )

    target = f" (target {found['target_loc']})" if found["target_loc"] is not None else ""
    unpriced = (
        f", and {found['unpriced_calls']} calls of unknown price" if found["unpriced_calls"] else ""
    )
    tokens = f"{found['input_tokens']} tokens in, {found['output_tokens']} out"
    lines = {
        found["objective"]: headline(found),
        "branch": found["branch"],
        "cycles": counts(
            found["outcomes"] | Counter(from_the_earlier_scripts=found["earlier_cycles"])
        ),
        "normalized lines": found["loc"] and f"{found['loc_start']} -> {found['loc']}",
        "raw lines": found["raw_loc"] and f"{found['raw_loc']}{target}",
        "sorries": found["sorries"],
        "tasks": counts(found["tasks"]),
        "cost": f"${found['cost_usd']:.2f}{unpriced}; {tokens}",
        "backoff": counts(found["backoff"]),
        **{key.replace("_", " "): value for key, value in (found["publication"] or {}).items()},
    }
    return "\n".join(
        [
            *(f"{key.capitalize() + ':':18}{value}" for key, value in lines.items() if value),
            *(f"Set aside: {task}: {reason}" for task, reason in found["set_aside"].items()),
            *(f"Claim {Claim.model_validate(claim)}" for claim in found["claims"]),
            *statistics_text(found["statistics"]),
            *scoreboard_text(found["scoreboard"]),
        ]
    )
