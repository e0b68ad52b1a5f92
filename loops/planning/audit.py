"""Reads a snapshot, and lists where lines can be saved and where rules are broken."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from gates.violations import Violation
from lean_engine.passes.search.module_search import SEARCH_VERSION, searchable
from lean_engine.syntax.source import measure
from loops.planning import structure
from loops.planning.analysis import Analysis
from loops.planning.task import Task, TaskKind
from plumbing.files import digest

SHORTEST_PROOF_FOR_AN_AGENT = 8
TYPICAL_SAVING = 0.25


def _free_tasks(analysis: Analysis) -> Iterator[Task]:
    if unused := analysis.unused:
        yield Task(
            "Delete the unused declarations",
            TaskKind.UNUSED,
            files=tuple(sorted({each.module.path for each in unused})),
            expected_lines=sum(measure(u.module.text_of(u.command)).normalized_loc for u in unused),
            examined=digest(sorted(each.declarations[0].id for each in unused)),
        )
    for module in analysis.editable:
        if any(True for _ in searchable(module)):
            yield Task(
                f"Search for shorter proofs in `{module.path}`",
                TaskKind.SEARCH,
                files=(module.path,),
                expected_lines=module.size.normalized_loc * TYPICAL_SAVING,
                examined=digest(module.source, SEARCH_VERSION),
            )


def _long_proofs(analysis: Analysis) -> Iterator[Task]:
    snapshot, covered = analysis.snapshot, set()
    for theorem in analysis.theorems:
        if (lines := snapshot.proof_lines(theorem)) < SHORTEST_PROOF_FOR_AN_AGENT:
            break
        covered.add(theorem.module)
        yield Task(
            f"Shorten the proof of `{theorem.label}` in `{snapshot.path_of(theorem)}`",
            TaskKind.SHORTEN,
            files=(snapshot.path_of(theorem),),
            declarations=(theorem.label,),
            expected_lines=lines * TYPICAL_SAVING,
            examined=digest(snapshot.text_of(theorem)),
        )
    for module in analysis.editable:
        if module.name not in covered and any(module.declared_by):
            yield Task(
                f"Shorten `{module.path}`",
                TaskKind.SHORTEN,
                files=(module.path,),
                expected_lines=min(1, module.size.normalized_loc / 100),
                examined=digest(module.source),
            )


def find_savings(analysis: Analysis) -> list[Task]:
    config, snapshot, generated = (
        analysis.project.config,
        analysis.snapshot,
        analysis.tracked.generated,
    )
    tasks = [] if config.no_golf else list(_free_tasks(analysis))
    if config.worker != "golf":
        theorems = sorted(analysis.theorems, key=lambda theorem: (theorem.module, theorem.line))
        tasks += structure.duplicates(snapshot, analysis.needed, generated)
        tasks += structure.thin_wrappers(snapshot, theorems, analysis.needed)
        tasks += structure.repeated_proofs(snapshot, theorems)
        tasks += structure.repeated_binders(snapshot, theorems)
        tasks += _long_proofs(analysis)
    # A task's files include those that use its declarations.
    return [replace(t, files=tuple(f for f in t.files if f not in generated)) for t in tasks]


def find_violations(analysis: Analysis) -> list[Task]:
    by_text: dict[str, list[Violation]] = defaultdict(list)
    for violation in analysis.violations:
        declaration, module = violation.declaration, violation.module
        if module and module.path in analysis.tracked.generated:
            continue
        names = [
            f"`{name}`"
            for name in (declaration and declaration.label, module and module.path)
            if name
        ]
        by_text[
            f"Make {' in '.join(names) or 'the project'} meet rule `{violation.rule.id}`"
        ].append(violation)
    tasks = []
    for text, found in by_text.items():
        rule, declaration, module = found[0].rule, found[0].declaration, found[0].module
        labels = (declaration.label,) if declaration else ()
        is_restatement = all(selector.is_about_statements for selector in rule.select)
        required = [
            d.label for s in rule.select for name in s.name for d in analysis.snapshot.named(name)
        ]
        tasks.append(
            Task(
                text,
                files=(module.path,) if module and declaration and not is_restatement else (),
                declarations=labels,
                examined=digest([(v.fault, v.amount) for v in found]),
                is_violation=True,
                details="\n".join(str(violation.finding()) for violation in found[:20]),
                may_change=(labels or tuple(required)) if rule.may_change else (),
                must_change=labels if is_restatement else (),
            )
        )
    return tasks
