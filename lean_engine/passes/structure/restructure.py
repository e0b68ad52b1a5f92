"""The pass that repeats the refactorings on a module until none finds more."""

import contextlib
from collections.abc import Callable
from pathlib import Path

from lean_engine.passes.change_sets import ChangeSet
from lean_engine.passes.drafts.draft import Draft
from lean_engine.passes.drafts.edits import change_sets_of
from lean_engine.passes.drafts.pieces import Piece, Refused
from lean_engine.passes.interface import FilePass, Proposal, Resources
from lean_engine.passes.search.allowance import allowance_left
from lean_engine.passes.structure.finish import finish
from lean_engine.passes.structure.hoist import HOIST
from lean_engine.passes.structure.later_lemmas import CITE_LATER
from lean_engine.passes.structure.lifted_haves import LIFT_HAVES
from lean_engine.passes.structure.restructuring import OutOfTime, Refactoring, Restructuring
from lean_engine.passes.structure.share import SHARE
from lean_engine.passes.structure.shed import DELETE_UNUSED, INLINE_HELPERS
from lean_engine.passes.structure.shed_candidates import helpers_of
from lean_engine.passes.structure.shed_hypotheses import DROP_HYPOTHESES
from lean_engine.passes.walk import RECOVERABLE_ERRORS, Gaps
from lean_engine.probe.process import ProbeFailed
from lean_engine.snapshot.module import Module
from plumbing.files import digest

REFACTORINGS: list[Refactoring] = [
    CITE_LATER,
    DELETE_UNUSED,
    DROP_HYPOTHESES,
    INLINE_HELPERS,
    LIFT_HAVES,
    SHARE,
]
LAST_REFACTORINGS: list[Refactoring] = [HOIST]
"""These change the scope of commands, which the others take from the snapshot."""
MOST_ROUNDS = 4
VERSION = digest([path.read_bytes() for path in sorted(Path(__file__).parents[1].rglob("*.py"))])


class Restructure(FilePass):
    """One change set for each group of commands whose revisions depend on one another."""

    def inputs(self, module: Module) -> list[str]:
        context = self.context
        if not any(r.has_prospects(context, module) for r in [*REFACTORINGS, *LAST_REFACTORINGS]):
            return []
        return [digest(VERSION, [helper.label for helper in helpers_of(context).local_to(module)])]

    def propose(self, module: Module, resources: Resources) -> Proposal:
        gaps = Gaps()
        with contextlib.ExitStack() as stack:
            lean = resources.lean(module)
            columns = self.context.columns_in(module)
            draft = Draft.of(module, lambda: stack.enter_context(lean.session()), columns)
            draft, earlier = _after_earlier_passes(draft, resources)
            work = Restructuring(draft, self.context, resources, allowance_left(module, resources))
            try:
                _refactor(work, gaps)
            except OutOfTime:
                gaps.ran_out_of_time = True
            except ProbeFailed as failure:
                gaps.add_failure(failure, module)
        return Proposal(list(change_sets_of(work.draft, earlier)), gaps)


def _after_earlier_passes(
    draft: Draft, resources: Resources
) -> tuple[Draft, dict[Piece, ChangeSet]]:
    module = draft.module
    pieces = {(c.start, c.end): p for c, p in zip(module.commands, draft.originals, strict=True)}
    texts, earlier = {}, {}
    for change in resources.earlier:
        for edit in (edit for edit in change.edits if edit.path == module.path):
            if piece := pieces.get((edit.start, edit.end)):
                indentation = draft.texts[piece].removesuffix(edit.replaced)
                texts[piece], earlier[piece] = edit.text and indentation + edit.text, change
    return draft.with_texts(texts), earlier


def _refactor(work: Restructuring, gaps: Gaps) -> None:
    """While Lean lives, a fault in one refactoring does not keep the others from running."""
    failed = set()

    def run(action: Callable[[Restructuring], None]) -> None:
        try:
            if action not in failed:
                action(work)
        except ProbeFailed:
            raise
        except (Refused, *RECOVERABLE_ERRORS) as failure:
            failed.add(action)
            gaps.add_failure(failure, work.draft.module)

    for _ in range(MOST_ROUNDS):
        before = work.draft
        for refactoring in REFACTORINGS:
            run(refactoring.run)
        if work.draft is before:
            break
    run(finish)
    for refactoring in LAST_REFACTORINGS:
        run(refactoring.run)
