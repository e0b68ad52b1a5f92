"""What the log says at the start of a run, before anything is spent."""

import structlog

from gates.violations import selects_nothing
from lean_engine.build.other_targets import announce
from lean_engine.snapshot.unbuilt import lines_about
from loops.engine.shared import Shared
from loops.repository.uncommitted import uncommitted_files


def introduce(shared: Shared) -> None:
    project, analysis, log = shared.project, shared.head.analysis, structlog.get_logger()
    log.info(
        "Starting",
        branch=shared.branch.name,
        base=shared.branch.base,
        lines=analysis.snapshot.size.normalized_loc,
    )
    if uncommitted := uncommitted_files(project):
        log.warning(
            "Uncommitted changes are left alone and not included", files=", ".join(uncommitted[:5])
        )
    announce(shared.checkouts.gates.other_targets(analysis.snapshot))
    # `announce` has named the modules of other targets, but not their sorries.
    if unbuilt := [file for file in analysis.unbuilt if file.sorries or not file.target]:
        log.warning(
            "These files are not built, and are left alone", files=" | ".join(lines_about(unbuilt))
        )
    log.info("Active rules", rules=", ".join(rule.id for rule in analysis.policy.rules) or "none")
    for rule in project.principles.own_rules:
        if selects_nothing(rule, analysis.snapshot):
            log.warning("This rule selects nothing. Are its names right?", rule=rule.id)
    waived = {name for item in shared.agenda.checklist.items() for name in item.granted("WAIVE")}
    for name in sorted(waived - {rule.id for rule in analysis.policy.rules}):
        log.warning("WAIVE names no active rule", rule=name)
    if not project.config.roots:
        log.info(
            "No `roots` are named, so every public declaration is locked. Naming your main results "
            "in leanloop.toml lets leanloop delete, merge and restate the rest",
            unlockable_lines=analysis.helper_lines,
        )
