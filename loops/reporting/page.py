"""Gathers what the HTML report shows."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import jinja2

from loops.reporting import charts
from loops.reporting.status import headline, shown_outcome, status
from loops.state.folder import StateFolder
from loops.state.history import History
from plumbing.files import read_if_present, read_replaceable
from state_schemas.history import Finding, Outcome, Row

LONGEST_DIFF = 300_000
LENGTH_OF_ALL_DIFFS = 20_000_000
TOKEN_COUNTS = ("input_tokens", "cached_input_tokens", "output_tokens")
GATE_OF_A_FINDING = re.compile(r"^\[([^\]\n]*)", re.MULTILINE)


def _size_chart(history: History) -> str | None:
    normalized = [(r.cycle, r.loc_after) for r in history.earlier if r.loc_after is not None]
    normalized += [(first.cycle - 1, first.loc_before) for first in history.rows[:1]]
    normalized += [(row.cycle, row.loc_after) for row in history.rows]
    raw = [(r.cycle - 1, r.raw_loc_before) for r in history.rows[:1] if r.raw_loc_before]
    raw += [(row.cycle, row.raw_loc_after) for row in history.rows]
    return charts.over_cycles({"normalized": normalized, "raw": raw})


def _savings_by_file_chart(history: History) -> str | None:
    saved: Counter[str] = Counter()
    for row in history.standing:
        saved.subtract(row.loc_delta_by_file)
    return charts.ranking(saved)


def _savings_by_cycle_chart(history: History) -> str | None:
    saved = [(row.cycle, -(row.loc_delta or 0)) for row in history.earlier]
    saved += [(row.cycle, -row.loc_delta) for row in history.standing]
    return charts.over_cycles({"saved": saved}, as_bars=True)


def _sorries_chart(history: History) -> str | None:
    sorries = [(r.cycle, r.sorry_after) for r in history.earlier if r.sorry_after is not None]
    sorries += [(first.cycle - 1, first.sorry_before) for first in history.rows[:1]]
    sorries += [(row.cycle, row.sorry_after) for row in history.rows]
    return charts.over_cycles({"sorries": sorries})


def _scores_chart(history: History) -> str | None:
    earlier = [(r.cycle, (r.evaluation or {}).get("progress_score")) for r in history.earlier]
    scores = [(cycle, score) for cycle, score in earlier if isinstance(score, int)]
    scores += [(row.cycle, row.evaluation.progress_score) for row in history.rows if row.evaluation]
    return charts.over_cycles({"score": scores}, as_bars=True)


def _streak_chart(history: History) -> str | None:
    streaks = [(row.cycle, row.backoff.consecutive_noops) for row in history.rows]
    return charts.over_cycles({"streak": streaks})


def _rejections_chart(history: History) -> str | None:
    rejections: Counter[str] = Counter()
    for row in history.rows:
        if row.outcome == Outcome.REJECTED:
            gates = set(GATE_OF_A_FINDING.findall(row.gate_failure or ""))
            rejections.update(gates or {"evaluator"})
    return charts.ranking(rejections)


CHARTS = {
    "Size in lines": _size_chart,
    "Lines saved per file": _savings_by_file_chart,
    "Lines saved per cycle": _savings_by_cycle_chart,
    "Sorries": _sorries_chart,
    "Scores": _scores_chart,
    "Cycles in a row without a landing": _streak_chart,
    "Rejections by gate": _rejections_chart,
}


def _spending(rows: list[Row]) -> dict[tuple[str, str], dict[str, float]]:
    """Totals by role and model."""
    totals: dict[tuple[str, str], dict[str, float]] = defaultdict(lambda: defaultdict(int))
    for usage in (usage for row in rows for usage in row.usage):
        total = totals[usage.role, usage.model]
        total["calls"] += 1
        total["cost"] += usage.cost_usd or 0
        if usage.is_unpriced:
            total["unpriced"] += 1
        for name in TOKEN_COUNTS:
            total[name] += getattr(usage, name)
    return dict(sorted(totals.items()))


def _cycles(history: History) -> Iterator[dict[str, Any]]:
    """Newest first. If the diffs are too long for one page, it is the oldest that are cut."""
    room = LENGTH_OF_ALL_DIFFS
    for row in reversed(history.rows):
        folder = history.cycle_folder(row.cycle)
        diff = (read_if_present(folder / "patch.diff") or b"").decode(errors="replace")
        shown = diff[: min(LONGEST_DIFF, room)]
        room -= len(shown)
        yield {
            "row": row,
            "outcome": shown_outcome(row, history),
            "diff": re.split(r"\r?\n", shown) if shown else [],
            "rest_in": folder / "patch.diff" if shown != diff else None,
            "findings": read_replaceable(folder / "findings.json", list[Finding]) or [],
        }


def _lines_saved_for_money(history: History, landed: list[Row]) -> int:
    """A cycle also counts as paid if it finished, or carried over, the edit of a paid one."""
    paid: set[int] = set()
    for row in history.rows:
        if row.usage or row.resumes or paid.intersection(row.replaces):
            paid.add(row.cycle)
    return -sum(row.loc_delta for row in landed if row.cycle in paid)


def _tasks_judged_by_a_model(landed: list[Row]) -> list[str]:
    checks = {e.check for row in landed for e in row.evidence if e.passed and e.tier == "judgement"}
    return sorted(check.removeprefix("task: ") for check in checks if check.startswith("task: "))


def page(state: StateFolder) -> str:
    history = History(state)
    found = status(history)
    landed = [row for row in history.standing if row.outcome == Outcome.LANDED]
    slower = [(row.cycle, slowdown) for row in landed for slowdown in row.slower]
    cost = found["cost_usd"]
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
        lines_per_dollar=_lines_saved_for_money(history, landed) / cost if cost else None,
        statement_changes=[(row.cycle, text) for row in landed for text in row.statement_changes],
        slower=sorted(slower, key=lambda entry: entry[1].before - entry[1].after),
        judged=_tasks_judged_by_a_model(landed),
        charts={title: image for title, draw in CHARTS.items() if (image := draw(history))},
        spending=_spending(history.rows),
        cycles=list(_cycles(history)),
        earlier=history.earlier[::-1],
    )
