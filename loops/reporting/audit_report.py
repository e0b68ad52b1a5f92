"""What `leanloop audit` shows."""

from dataclasses import asdict
from typing import Any

from gates.violations import selects_nothing
from lean_engine.snapshot.module import Constant
from lean_engine.snapshot.trust import axiom_sources
from lean_engine.snapshot.unbuilt import listing
from loops.planning.analysis import Analysis
from loops.planning.structure import duplicate_groups

TOP = 10
MOST_ENTRIES_IN_TEXT = 20


def audit_report(analysis: Analysis) -> dict[str, Any]:
    snapshot = analysis.snapshot

    def place(declaration: Constant, **more: object) -> dict[str, object]:
        path = snapshot.path_of(declaration)
        return {"declaration": declaration.label, "file": path, "line": declaration.line, **more}

    costs = []
    for module in snapshot.modules.values():
        pairs = zip(module.commands, module.declared_by, strict=True)
        costs += [(command.heartbeats, declared[0]) for command, declared in pairs if declared]
    costs = sorted((entry for entry in costs if entry[1].is_proof), key=lambda entry: -entry[0])
    return {
        **snapshot.size.model_dump(),
        "modules": len(snapshot.modules),
        "heartbeats": snapshot.heartbeats,
        "sorries": len(snapshot.sorried),
        "axioms": sorted({name.split(" ")[0] for name in axiom_sources(snapshot)}),
        "sorried": [place(declaration) for declaration in snapshot.sorried],
        "unbuilt_files": [asdict(file) for file in analysis.unbuilt],
        "dead": [place(d) for unused in analysis.unused for d in unused.declarations],
        "duplicates": [
            place(copy, same_as=first.label)
            for first, *rest in duplicate_groups(snapshot)
            for copy in rest
        ],
        "longest_proofs": [
            place(d, lines=snapshot.proof_lines(d)) for d in analysis.theorems[:TOP]
        ],
        "slowest_proofs": [place(d, heartbeats=cost) for cost, d in costs[:TOP]],
        "rule_violations": [
            v.finding().model_dump(include={"declaration", "file", "line"})
            | {"rule": v.rule.id, "fault": v.fault}
            for v in analysis.violations
        ],
        "rules_that_select_nothing": [
            rule.id
            for rule in analysis.project.principles.own_rules
            if selects_nothing(rule, snapshot)
        ],
    }


def _entry_text(entry: dict[str, Any]) -> str:
    more = [
        f"{key.replace('_', ' ')} {value}"
        for key, value in entry.items()
        if key not in ("file", "line", "declaration")
    ]
    return f"  {entry['file']}:{entry['line']}  {entry['declaration'] or ''}  {', '.join(more)}"


def audit_text(analysis: Analysis) -> str:
    report, lines = audit_report(analysis), []
    if unbuilt := sum(len(file.sorries) for file in analysis.unbuilt):
        total = report["sorries"] + unbuilt
        report["sorries"] = f"{total}, with {unbuilt} in files that are not built"
    for key, value in report.items():
        title = key.replace("_", " ").replace(" loc", " lines").capitalize()
        if key == "unbuilt_files":
            lines.append(f"{title}:{listing(analysis.unbuilt) or ' none'}")
        elif not isinstance(value, list):
            lines.append(f"{title}: {value}")
        elif all(isinstance(entry, str) for entry in value):
            lines.append(f"{title}: {', '.join(value) or 'none'}")
        else:
            lines += [f"{title}:", *map(_entry_text, value[:MOST_ENTRIES_IN_TEXT])]
            if len(value) > MOST_ENTRIES_IN_TEXT:
                lines.append(f"  and {len(value) - MOST_ENTRIES_IN_TEXT} more; --json lists all")
    return "\n".join(lines)
