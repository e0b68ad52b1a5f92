"""What a cycle leaves for people: its commit message, and the files in its folder."""

import json
import os
from pathlib import Path

from evaluator.mechanical import Facts
from gates.sorry import new_lemmas
from lean_engine.meaning import Comparison
from state_schemas.history import Finding, Row
from state_schemas.secrets import redacted

LONGEST_SUBJECT = 72
MOST_LISTED = 50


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
    """Of public declarations."""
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


def commit_message(row: Row, change: Comparison) -> str:
    files = sum(change.after.files.get(path) != blob for path, blob in change.before.files.items())
    subject = (
        row.tasks[0]
        if len(row.tasks) == 1
        else f"{'Close sorries in' if row.worker == 'cascade' else 'Shorten'} {files} file{'s' * (files != 1)}"
    )
    if len(subject) > LONGEST_SUBJECT:
        subject = subject[: LONGEST_SUBJECT - 1] + "…"
    changes = [f"- {text}" for text in row.statement_changes]
    paragraphs = [
        subject,
        "\n".join(f"- {task}" for task in row.tasks[:MOST_LISTED]),
        "\n".join(["Statements:", *changes]) if changes else "",
        str(facts_of(change)),
        f"Leanloop-Cycle: {row.cycle}\nLeanloop-Worker: {row.worker}",
    ]
    return redacted("\n\n".join(filter(None, paragraphs)) + "\n")


def write_records(folder: Path, row: Row, findings: list[Finding], patch: str) -> None:
    report = [f"# Cycle {row.cycle}: {row.outcome}", *(f"- {task}" for task in row.tasks)]
    report.append(f"Normalized lines: {row.loc_before} -> {row.loc_after}")
    files = {
        "patch.diff": patch and patch + "\n",
        "findings.json": json.dumps([finding.model_dump() for finding in findings], indent=1),
    }
    if row.evaluation:
        files["verdict.json"] = row.evaluation.model_dump_json(indent=1)
        report.append(f"Score {row.evaluation.progress_score}: {row.evaluation.summary}")
    files["report.md"] = "\n\n".join([*report, *map(str, findings)]) + "\n"
    for name, text in files.items():
        if text:
            (folder / name).write_bytes(os.fsencode(redacted(text)))
