"""Each sorry as a task: for the cascade, then for hints, then for an agent."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from lean_engine.passes.proving.cascade import STAGES
from lean_engine.snapshot.module import Constant
from lean_engine.snapshot.snapshot import Snapshot
from lean_engine.snapshot.trust import untrusted_names
from loops.planning.analysis import Analysis
from loops.planning.task import Task, TaskKind
from loops.proving.claims import Claims
from plumbing.files import digest
from state_schemas.history import Row

MOST_DEPENDENCIES = 30


def _in_dependency_order(snapshot: Snapshot) -> list[Constant]:
    depth = {name: len(snapshot.imports_of(name)) for name in {d.module for d in snapshot.sorried}}
    return sorted(snapshot.sorried, key=lambda d: (depth[d.module], d.module, d.line))


def _details(analysis: Analysis, claims: Claims, theorem: Constant, may_decompose: bool) -> str:
    snapshot, attempts = analysis.snapshot, claims.attempts(theorem)
    uses = [
        snapshot.text_of(d, with_body=d.kind != "theorem")
        for d in snapshot.dependencies_of(theorem)
    ]
    goals = next((attempt.goals for attempt in reversed(attempts) if attempt.goals), [])
    hinted = sorted({name for attempt in attempts for hint in attempt.hints for name in hint.real})
    return "\n\n".join(
        filter(
            None,
            [
                f"```lean\n{snapshot.text_of(theorem)}\n```",
                *(f"An open goal:\n```\n{goal}\n```" for goal in goals),
                f"These have failed already, alone: {', '.join(STAGES)}." if attempts else "",
                f"They also failed with the lemmas {', '.join(hinted)}." if hinted else "",
                "If you cannot finish, prove it from new, named lemmas that are clearly easier, "
                "and leave `sorry` as their whole proofs."
                if may_decompose
                else "Add no `sorry`: this may not be split any further.",
                "It uses:\n```lean\n" + "\n\n".join(uses[:MOST_DEPENDENCIES]) + "\n```"
                if uses
                else "",
            ],
        )
    )


def _proof_tasks(analysis: Analysis, claims: Claims, theorems: list[Constant]) -> Iterator[Task]:
    snapshot, config = analysis.snapshot, analysis.project.config

    def task(verb: str, theorem: Constant, **options: object) -> Task:
        may_decompose = claims.depth(theorem.label) < config.max_depth
        path = snapshot.path_of(theorem)
        place = f" at line {theorem.line}" if theorem.kind == "example" else ""
        return Task(
            f"{verb} `{theorem.label}`{place} in `{path}`",
            files=(path,),
            declarations=(theorem.label,),
            examined=digest(snapshot.text_of(theorem), snapshot.meaning(theorem)),
            details=_details(analysis, claims, theorem, may_decompose),
            may_decompose=may_decompose,
            **options,  # type: ignore[arg-type]
        )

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
        if config.hint_models and not reason:
            yield task("Ask for hints for", theorem, kind=TaskKind.HINTS)
        yield task("Prove", theorem, is_violation=True, obstacle=reason)
    for parent in sorted(dead.keys() & set(claims.parents.values())):
        lemmas = tuple(lemma for lemma, other in claims.parents.items() if other == parent)
        if false := set(claims.false_premises(dead[parent])) & set(lemmas):
            verb = f"Drop the refuted `{min(false)}`, and find another proof of"
            yield task(verb, dead[parent], is_violation=True, may_change=lemmas)


def find_sorries(analysis: Analysis, rows: Sequence[Row]) -> list[Task]:
    snapshot, claims = analysis.snapshot, Claims(analysis, rows)
    theorems = _in_dependency_order(snapshot)
    suspect = untrusted_names(snapshot, analysis.project.config.allowed_axioms)
    by_module = defaultdict(list)
    for theorem in (t for t in theorems if snapshot.path_of(t) not in analysis.tracked.generated):
        attempts = [attempt for attempt in claims.attempts(theorem) if not attempt.hints]
        is_unblocked = attempts and any(name not in suspect for name in attempts[-1].blocked_by)
        if theorem.id not in claims.refuted and (not attempts or is_unblocked):
            by_module[theorem.module].append(theorem)
    cascades = [
        Task(
            f"Try the tactic cascade in `{snapshot.modules[module].path}`",
            TaskKind.CASCADE,
            files=(snapshot.modules[module].path,),
            declarations=tuple(theorem.label for theorem in group),
            examined=digest([(snapshot.meaning(d), len(claims.attempts(d))) for d in group]),
        )
        for module, group in by_module.items()
    ]
    return ([] if analysis.project.config.no_golf else cascades) + list(
        _proof_tasks(analysis, claims, theorems)
    )
