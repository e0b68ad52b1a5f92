"""Gathers what the HTML report shows."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import jinja2

from loops.reporting import charts
from loops.reporting.status import headline, status
from loops.state.checklist import Checklist
from loops.state.folder import StateFolder
from loops.state.history import History
from state_schemas.history import Finding, Outcome, Row

LONGEST_DIFF = 300_000
ALL_DIFFS = 20_000_000
TOKEN_COUNTS = ("input_tokens", "cached_input_tokens", "output_tokens")


def _charts(history: History) -> dict[str, str | None]:
    rows, earlier = history.rows, history.earlier
    start = [(rows[0].cycle - 1, rows[0].loc_before)] if rows else []
    normalized = [(r.cycle, r.loc_after) for r in earlier if r.loc_after is not None] + start
    sorries = [(r.cycle, r.sorry_after) for r in earlier if r.sorry_after is not None]
    sorries += [(row.cycle - 1, row.sorry_before) for row in rows[:1]]
    scores = [
        (r.cycle, score)
        for r in earlier
        if isinstance(score := (r.evaluation or {}).get("progress_score"), int)
    ]
    by_file: Counter[str] = Counter()
    for row in history.standing:
        by_file.subtract(row.loc_delta_by_file)
    gates = Counter(
        name
        for row in rows
        if row.outcome == Outcome.REJECTED
        for name in (
            {
                line[1:].partition("]")[0]
                for line in (row.gate_failure or "").split("\n")
                if line.startswith("[")
            }
            or {"evaluator"}
        )
    )
    return {
        "Size in lines": charts.over_cycles(
            {
                "normalized": normalized + [(row.cycle, row.loc_after) for row in rows],
                "raw": [
                    (row.cycle - 1, row.raw_loc_before) for row in rows[:1] if row.raw_loc_before
                ]
                + [(row.cycle, row.raw_loc_after) for row in rows],
            }
        ),
        "Lines saved per file": charts.ranking(by_file),
        "Lines saved per cycle": charts.over_cycles(
            {
                "saved": [(r.cycle, -(r.loc_delta or 0)) for r in earlier]
                + [(r.cycle, -r.loc_delta) for r in history.standing]
            },
            as_bars=True,
        ),
        "Sorries": charts.over_cycles(
            {"sorries": sorries + [(row.cycle, row.sorry_after) for row in rows]}
        ),
        "Scores": charts.over_cycles(
            {
                "score": scores
                + [(r.cycle, r.evaluation.progress_score) for r in rows if r.evaluation]
            },
            as_bars=True,
        ),
        "Cycles in a row without a landing": charts.over_cycles(
            {"streak": [(r.cycle, r.backoff.consecutive_noops) for r in rows]}
        ),
        "Rejections by gate": charts.ranking(gates),
    }


def _spending(rows: list[Row]) -> dict[tuple[str, str], dict[str, float]]:
    totals: dict[tuple[str, str], dict[str, float]] = defaultdict(lambda: defaultdict(int))
    for usage in (usage for row in rows for usage in row.usage):
        total = totals[usage.role, usage.model]
        total["calls"] += 1
        total["cost"] += usage.cost_usd or 0
        total["unpriced"] += usage.cost_usd is None and usage.input_tokens > 0
        for name in TOKEN_COUNTS:
            total[name] += getattr(usage, name)
    return dict(sorted(totals.items()))


def _cycles(history: History) -> Iterator[dict[str, Any]]:
    """Newest first, so that they are the ones whose diffs fit."""
    room = ALL_DIFFS
    for row in reversed(history.rows):
        folder = history.cycle_folder(row.cycle)
        diff, findings = _read(folder / "patch.diff"), _read(folder / "findings.json")
        shown = diff[: min(LONGEST_DIFF, room)]
        room -= len(shown)
        yield {
            "row": row,
            "outcome": "replaced" if row.cycle in history.replaced else row.outcome,
            "diff": shown.split("\n") if shown else [],
            "rest_in": folder / "patch.diff" if shown != diff else None,
            "findings": [Finding.model_validate(f) for f in json.loads(findings)]
            if findings.endswith("]")
            else [],
        }


def _read(path: Path) -> str:
    return path.read_text("utf-8", errors="replace") if path.exists() else ""


def page(state: StateFolder) -> str:
    history, found = History(state), status(state, state.raw_rows())
    landed = [row for row in history.standing if row.outcome == Outcome.LANDED]
    paid: set[int] = set()
    for row in history.rows:
        if row.usage or row.resumes or paid.intersection(row.replaces):
            paid.add(row.cycle)
    paid_lines = -sum(row.loc_delta for row in landed if row.cycle in paid)
    judged = {
        e.check.removeprefix("task: ")
        for row in landed
        for e in row.evidence
        if e.tier == "judgement" and e.passed and e.check.startswith("task: ")
    }
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    return environment.get_template("page.html.j2").render(
        name=state.project.name,
        status=found,
        headline=headline(found),
        saved=-sum(row.loc_delta for row in landed),
        lines_per_dollar=paid_lines / found["cost_usd"] if found["cost_usd"] else None,
        statement_changes=[(row.cycle, text) for row in landed for text in row.statement_changes],
        slower=sorted(
            ((row.cycle, s) for row in landed for s in row.slower),
            key=lambda e: e[1].before - e[1].after,
        ),
        judged=sorted(judged),
        parked=[item.text for item in Checklist(state.checklist).items() if item.state == "parked"],
        charts={title: address for title, address in _charts(history).items() if address},
        spending=_spending(history.rows),
        cycles=list(_cycles(history)),
        earlier=history.earlier[::-1],
    )
