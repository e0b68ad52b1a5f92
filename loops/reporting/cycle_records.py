"""What a cycle leaves for people: its commit message, and the files in its folder."""

import json
import os
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from evaluator.mechanical import Facts
from gates.sorry import advanced, new_lemmas
from lean_engine.snapshot.comparison import Comparison
from lean_engine.snapshot.trust import axioms_gained
from plumbing.secrets import redacted
from state_schemas.history import Finding, Row, Slowdown

LONGEST_SUBJECT = 72
MOST_LISTED = 50
# Git takes a message of any length, but a hook or a hosting service may not.
MOST_GAINS_LISTED = 1000
GAINS_FILE = "axioms.md"
# A proof is reported as slower if its heartbeats grow by more than both of these.
NOTICEABLE_SHARE = 0.5
NOTICEABLE_HEARTBEATS = 200


def facts_of(change: Comparison) -> Facts:
    before, after = change.before, change.after
    return Facts(
        lines=(before.size.normalized_loc, after.size.normalized_loc),
        tokens=(before.size.tokens, after.size.tokens),
        sorries=(len(before.sorried), len(after.sorried)),
        heartbeats=(before.heartbeats, after.heartbeats),
        new_open_lemmas=[lemma.label for lemma in new_lemmas(change)],
    )


def statement_changes(change: Comparison) -> list[str]:
    """A sentence on each public declaration that was deleted, renamed or restated."""
    found = []
    for old in change.before.declarations:
        new = change.successors.get(old.id)
        if not old.public or old.kind == "example":
            continue
        if new is None:
            found.append(f"`{old.label}` was deleted")
        elif new.label != old.label:
            found.append(f"`{old.label}` was renamed to `{new.label}`")
        elif what := change.own_change(old) or ("" if new.public else "is now private"):
            found.append(f"`{old.label}` {what}")
    return found


def _slower(change: Comparison) -> Iterator[Slowdown]:
    for identifier, new in change.successors.items():
        was = change.before.command_of(change.before.constants[identifier])
        now = change.after.command_of(new)
        if not (new.written and was and now):
            continue
        increase = now.heartbeats - was.heartbeats
        if increase > max(NOTICEABLE_SHARE * was.heartbeats, NOTICEABLE_HEARTBEATS):
            yield Slowdown(declaration=new.label, before=was.heartbeats, after=now.heartbeats)


def measurements(row: Row, change: Comparison, target: str) -> dict[str, object]:
    """The fields of a row that a landing sets. New open lemmas serve `target`."""
    before, after = change.before, change.after
    by_file = Counter({path: module.size.normalized_loc for path, module in after.by_path.items()})
    by_file.subtract({path: module.size.normalized_loc for path, module in before.by_path.items()})
    added = [
        d
        for d in after.declarations
        if d.public and d.kind == "theorem" and d.id not in change.predecessors
    ]
    return {
        "sorry_after": len(after.sorried),
        "loc_after": after.size.normalized_loc,
        "loc_delta": after.size.normalized_loc - row.loc_before,
        "loc_delta_by_file": {path: delta for path, delta in by_file.items() if delta},
        "raw_loc_after": after.size.raw_loc,
        "slower": list(_slower(change)),
        "closed": [declaration.label for declaration in advanced(change)],
        "decomposed": {lemma.label: target for lemma in new_lemmas(change)},
        "added": [declaration.label for declaration in added],
        "axioms_gained": axioms_gained(change),
    }


def _gains(gained: dict[str, list[str]], most: int | None = None) -> str:
    lines = [
        f"- `{theorem}` gains {', '.join(f'`{axiom}`' for axiom in axioms)}"
        for theorem, axioms in gained.items()
    ]
    if most is not None and len(lines) > most:
        lines[most:] = [f"- and {len(lines) - most} more, in `{GAINS_FILE}` in the cycle's folder"]
    return "\n".join(["Axioms:", *lines]) if lines else ""


def _tasks_with_an_edit(row: Row, change: Comparison) -> list[str]:
    """In some files of a batch the search finds nothing, or has no time to look."""
    if len(row.tasks) == 1:
        return row.tasks
    unchanged = {path for path, _ in change.before.files.items() & change.after.files.items()}
    return [task for task in row.tasks if unchanged.isdisjoint(task.split("`"))]


def commit_message(row: Row, change: Comparison, verb: str) -> str:
    changed = change.before.files.items() - change.after.files.items()
    files = "1 file" if len(changed) == 1 else f"{len(changed)} files"
    subject = row.tasks[0] if len(row.tasks) == 1 else f"{verb} {files}"
    if len(subject) > LONGEST_SUBJECT:
        subject = subject[: LONGEST_SUBJECT - 1] + "…"
    changes = [f"- {text}" for text in row.statement_changes]
    paragraphs = [
        subject,
        "\n".join(f"- {task}" for task in _tasks_with_an_edit(row, change)[:MOST_LISTED]),
        "\n".join(["Statements:", *changes]) if changes else "",
        _gains(axioms_gained(change), MOST_GAINS_LISTED),
        str(facts_of(change)),
        f"Leanloop-Cycle: {row.cycle}\nLeanloop-Worker: {row.worker}",
    ]
    return redacted("\n\n".join(filter(None, paragraphs)) + "\n")


def write_records(folder: Path, row: Row, findings: list[Finding], patch: str) -> None:
    """Fills a cycle's folder. A file that would be empty is not written."""
    report = [f"# Cycle {row.cycle}: {row.outcome}", *(f"- {task}" for task in row.tasks)]
    report.append(f"Normalized lines: {row.loc_before} -> {row.loc_after}")
    files = {
        "patch.diff": patch and patch + "\n",
        GAINS_FILE: _gains(row.axioms_gained) + "\n" if row.axioms_gained else "",
        "findings.json": json.dumps([finding.model_dump() for finding in findings], indent=1),
    }
    if row.evaluation:
        files["verdict.json"] = row.evaluation.model_dump_json(indent=1)
        report.append(f"Score {row.evaluation.progress_score}: {row.evaluation.summary}")
    files["report.md"] = "\n\n".join([*report, *map(str, findings)]) + "\n"
    for name, text in files.items():
        if text:
            (folder / name).write_bytes(os.fsencode(redacted(text)))
