"""Turns each sorry into tasks.

The cascade, a fixed list of tactics, tries it first. Then models are asked for lemmas that may help
those tactics. Last, the worker that the user chose is asked for a proof.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from lean_engine.passes.proving.cascade import STAGES
from lean_engine.passes.proving.closing import attempt_inputs
from lean_engine.snapshot.module import Constant
from lean_engine.snapshot.snapshot import Snapshot
from loops.planning.analysis import Analysis
from loops.planning.audit import fingerprints_of
from loops.planning.task import Task, TaskKind
from loops.proving.claims import Claims
from plumbing.files import digest
from state_schemas.history import Row

MOST_DEPENDENCIES = 30


def _in_dependency_order(snapshot: Snapshot) -> list[Constant]:
    depth = {name: len(snapshot.imports_of(name)) for name in {d.module for d in snapshot.sorried}}
    return sorted(snapshot.sorried, key=lambda d: (depth[d.module], d.module, d.line))


def _details(analysis: Analysis, claims: Claims, theorem: Constant, may_decompose: bool) -> str:
    """What a model is told about a sorry: its goals, what has failed, and what it may use."""
    snapshot, attempts = analysis.snapshot, claims.attempts(theorem)
    paragraphs = [f"```lean\n{snapshot.text_of(theorem)}\n```"]
    goals = next((attempt.goals for attempt in reversed(attempts) if attempt.goals), [])
    paragraphs += [f"An open goal:\n```\n{goal}\n```" for goal in goals]
    if attempts:
        paragraphs.append(f"These have failed already, alone: {', '.join(STAGES)}.")
    hinted = {name for attempt in attempts for hint in attempt.hints for name in hint.real}
    if hinted:
        paragraphs.append(f"They also failed with the lemmas {', '.join(sorted(hinted))}.")
    if may_decompose:
        paragraphs.append(
            "If you cannot finish, prove it from new, named lemmas that are clearly easier, "
            "and leave `sorry` as their whole proofs."
        )
    else:
        paragraphs.append("Add no `sorry`: this may not be split any further.")
    uses = [
        snapshot.text_of(used, with_body=used.kind != "theorem")
        for used in snapshot.dependencies_of(theorem)
    ]
    if uses:
        paragraphs.append("It uses:\n```lean\n" + "\n\n".join(uses[:MOST_DEPENDENCIES]) + "\n```")
    return "\n\n".join(paragraphs)


def _task(analysis: Analysis, claims: Claims, verb: str, theorem: Constant) -> Task:
    snapshot = analysis.snapshot
    may_decompose = claims.depth(theorem.label) < analysis.project.config.max_depth
    path = snapshot.path_of(theorem)
    place = f" at line {theorem.line}" if theorem.kind == "example" else ""
    return Task(
        f"{verb} `{theorem.label}`{place} in `{path}`",
        files=(path,),
        declarations=(theorem.label,),
        examined=digest(snapshot.text_of(theorem), snapshot.meaning(theorem)),
        fingerprints=fingerprints_of(theorem, snapshot, verb),
        details=_details(analysis, claims, theorem, may_decompose),
        may_decompose=may_decompose,
    )


def _proof_tasks(analysis: Analysis, claims: Claims, theorems: list[Constant]) -> Iterator[Task]:
    """The tasks for models. A proof is dead if it relies on a lemma that has been refuted."""
    snapshot = analysis.snapshot
    dead = {d.label: d for d in snapshot.declarations if claims.false_premises(d)}
    for theorem in theorems:
        parent = claims.parents.get(theorem.label)
        reason = None
        if theorem.id in claims.refuted:
            reason = "it is refuted: Lean accepts a proof of its negation. Correct the statement"
        elif snapshot.path_of(theorem) in analysis.tracked.generated:
            reason = "its file is generated, so a proof would be lost. Change what writes the file"
        elif parent in dead:
            reason = f"it belongs to a decomposition of `{parent}` that relies on a refuted lemma"
        if analysis.project.config.hint_models and not reason:
            task = _task(analysis, claims, "Ask for hints for", theorem)
            yield replace(task, kind=TaskKind.HINTS)
        yield replace(_task(analysis, claims, "Prove", theorem), is_violation=True, obstacle=reason)
    for parent in sorted(dead.keys() & set(claims.parents.values())):
        lemmas = tuple(lemma for lemma, other in claims.parents.items() if other == parent)
        if refuted := set(claims.false_premises(dead[parent])) & set(lemmas):
            verb = f"Drop the refuted `{min(refuted)}`, and find another proof of"
            task = _task(analysis, claims, verb, dead[parent])
            yield replace(task, is_violation=True, may_change=lemmas)


def _cascade_tasks(analysis: Analysis, claims: Claims, theorems: list[Constant]) -> Iterator[Task]:
    """One task for each file that has sorries on which the cascade is worth trying."""
    snapshot = analysis.snapshot
    untrusted = analysis.context.untrusted
    by_module, inputs = defaultdict(list), {}
    for theorem in theorems:
        if theorem.id in claims.refuted or snapshot.path_of(theorem) in analysis.tracked.generated:
            continue
        inputs[theorem.id] = attempt_inputs(analysis.context, theorem)
        by_cascade = (attempt for attempt in claims.attempts(theorem) if not attempt.hints)
        attempts = [attempt for attempt in by_cascade if inputs[theorem.id] in attempt.inputs]
        # It is tried again once a lemma that its last attempt needed has been proved.
        if not attempts or any(name not in untrusted for name in attempts[-1].blocked_by):
            by_module[theorem.module].append(theorem)
    for module, group in by_module.items():
        yield Task(
            f"Try the tactic cascade in `{snapshot.modules[module].path}`",
            TaskKind.CASCADE,
            files=(snapshot.modules[module].path,),
            declarations=tuple(theorem.label for theorem in group),
            examined=digest([(inputs[d.id], len(claims.attempts(d))) for d in group]),
        )


def find_sorries(analysis: Analysis, rows: Sequence[Row]) -> list[Task]:
    """The tasks of the prove loop."""
    claims, theorems = Claims(analysis, rows), _in_dependency_order(analysis.snapshot)
    cascades = [] if analysis.project.config.no_golf else _cascade_tasks(analysis, claims, theorems)
    return [*cascades, *_proof_tasks(analysis, claims, theorems)]
