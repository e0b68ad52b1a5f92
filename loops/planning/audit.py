"""Reads a snapshot, and lists where lines can be saved and where rules are broken."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from gates.violations import Violation
from lean_engine.passes.registry import inputs_of_file
from lean_engine.snapshot.module import Constant
from lean_engine.snapshot.snapshot import Snapshot
from lean_engine.syntax.source import measure
from loops.planning import structure
from loops.planning.analysis import Analysis
from loops.planning.task import Task, TaskKind
from plumbing.files import digest

SHORTEST_PROOF_FOR_AN_AGENT = 8
TYPICAL_SAVING = 0.25
MOST_VIOLATIONS_SHOWN = 20


def _free_tasks(analysis: Analysis) -> Iterator[Task]:
    if unused := analysis.unused:
        yield Task(
            "Delete the unused declarations",
            TaskKind.UNUSED,
            files=tuple(sorted({each.module.path for each in unused})),
            expected_lines=sum(measure(u.module.text_of(u.command)).normalized_loc for u in unused),
            examined=digest(
                sorted(u.declarations[0].id if u.declarations else u.id for u in unused),
                analysis.context.settings,
            ),
        )
    for module in analysis.editable:
        if inputs := inputs_of_file(analysis.context, module):
            yield Task(
                f"Search for shorter proofs in `{module.path}`",
                TaskKind.SEARCH,
                files=(module.path,),
                expected_lines=module.size.normalized_loc * TYPICAL_SAVING,
                examined=digest(module.source, inputs, analysis.context.settings),
            )


def _long_proofs(analysis: Analysis) -> Iterator[Task]:
    """A task for each long proof, and one for each file that has only short ones."""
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
    """The tasks of the compress loop."""
    config, snapshot = analysis.project.config, analysis.snapshot
    generated = analysis.tracked.generated
    tasks = [] if config.no_golf else list(_free_tasks(analysis))
    if config.has_agent:
        theorems = sorted(analysis.theorems, key=lambda theorem: (theorem.module, theorem.line))
        tasks += structure.duplicates(snapshot, analysis.needed, generated)
        tasks += structure.thin_wrappers(snapshot, theorems, analysis.needed)
        tasks += structure.repeated_proofs(snapshot, theorems)
        tasks += structure.repeated_binders(snapshot, theorems)
        tasks += _long_proofs(analysis)
    # A task's files include those that use its declarations, and these may be generated.
    return [replace(t, files=tuple(f for f in t.files if f not in generated)) for t in tasks]


def fingerprints_of(declaration: Constant, snapshot: Snapshot, purpose: str) -> tuple[str, ...]:
    """A move keeps a declaration's name, and a rename keeps its statement."""
    if declaration.kind == "example":
        # It has no name, and examples in different files may well have one statement.
        return (digest(purpose, declaration.module, snapshot.statement(declaration)),)
    return digest(purpose, declaration.label), digest(purpose, snapshot.statement(declaration))


def _violation_task(text: str, found: list[Violation], snapshot: Snapshot) -> Task:
    """`found` are all the violations of one rule by one declaration, or by one file."""
    rule, declaration, module = found[0].rule, found[0].declaration, found[0].module
    labels = (declaration.label,) if declaration else ()
    is_restatement = all(selector.is_about_statements for selector in rule.select)
    selected_names = [name for selector in rule.select for name in selector.name]
    required = tuple(other.label for name in selected_names for other in snapshot.named(name))
    fingerprints: tuple[str, ...] = ()
    if declaration:
        fingerprints = fingerprints_of(declaration, snapshot, rule.id)
    elif module:
        # A file that is renamed keeps its declarations.
        declared = sorted(other.label for group in module.declared_by for other in group)
        fingerprints = (digest(rule.id, declared or module.source),)
    return Task(
        text,
        # A new statement may need changes wherever the declaration is used.
        files=(module.path,) if module and declaration and not is_restatement else (),
        declarations=labels,
        examined=digest([(violation.fault, violation.amount) for violation in found]),
        is_violation=True,
        fingerprints=fingerprints,
        details="\n".join(str(violation.finding()) for violation in found[:MOST_VIOLATIONS_SHOWN]),
        may_change=(labels or required) if rule.may_change else (),
        must_change=labels if is_restatement else (),
    )


def find_violations(analysis: Analysis) -> list[Task]:
    """The tasks of the refactor loop: one for each rule and each place that breaks it."""
    by_text: dict[str, list[Violation]] = defaultdict(list)
    for violation in analysis.violations:
        declaration, module = violation.declaration, violation.module
        if module and module.path in analysis.tracked.generated:
            continue
        names = filter(None, [declaration and declaration.label, module and module.path])
        place = " in ".join(f"`{name}`" for name in names) or "the project"
        by_text[f"Make {place} meet rule `{violation.rule.id}`"].append(violation)
    return [_violation_task(text, found, analysis.snapshot) for text, found in by_text.items()]
