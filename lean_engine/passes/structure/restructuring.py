"""Keeps those revisions of a draft that `compress` may land, and that make it smaller."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from lean_engine.passes.drafts.draft import Draft
from lean_engine.passes.drafts.pieces import Piece, Refused, Revision
from lean_engine.passes.interface import Context, Resources
from lean_engine.passes.search.bounds import Bounds
from lean_engine.passes.search.module_search import notes_for
from lean_engine.passes.search.proof_search import ProofSearch
from lean_engine.passes.search.proofs import survey
from lean_engine.passes.search.style import has_new_long_line
from lean_engine.probe.session import Elaborated
from lean_engine.snapshot.module import Module
from lean_engine.syntax.source import measure


class OutOfTime(Exception):
    """The revisions that were kept so far still land."""


class Restructuring:
    """One module on its way through the refactorings. `draft` is the best so far."""

    def __init__(self, draft: Draft, context: Context, resources: Resources, allowance: int):
        """`allowance` is how many heartbeats slower the module may still get."""
        self.draft, self.context, self.resources = draft, context, resources
        self._allowance = allowance
        self._notes = notes_for(draft.module, context.forbidden_tactics)
        self._refused: set[frozenset[tuple[Piece, str]]] = set()

    def theorems(self) -> Iterator[Piece]:
        """The pieces that are one theorem, which may be edited."""
        module = self.draft.module
        for piece in list(self.draft.texts):
            declared = [] if piece.index is None else module.declared_by[piece.index]
            is_added = piece.index is None and piece.labels
            is_theorem = is_added or [each.kind for each in declared] == ["theorem"]
            if is_theorem and piece in self.draft.texts and self.may_edit(piece):
                yield piece

    def may_edit(self, piece: Piece) -> bool:
        """Not if it is a test, or has a `sorry` or an assertion."""
        module = self.draft.module
        if piece.index is None:
            return True
        return not (
            any(each.kind == "example" for each in module.declared_by[piece.index])
            or any(each.sorries and each.command == piece.index for each in module.constants)
            or "#guard_msgs" in module.text_of(module.commands[piece.index])
            or self._bounds_of(piece).assertions
        )

    def attempt(self, revision: Revision, *, fewest_lines: int = 1, search: bool = True) -> bool:
        """Adopts it if that saves so many lines, once the search has been over the new proofs."""
        if time.time() > self.resources.deadline:
            raise OutOfTime
        identity = frozenset(revision.texts.items())
        if identity in self._refused or not all(map(self.may_edit, revision.texts)):
            return False
        try:
            draft = self.draft.revised(revision)
            self._require_within_bounds(draft, revision)
            draft = self._searched(draft, revision) if search else draft
            self._require_gain(draft, fewest_lines)
        except Refused:
            self._refused.add(identity)
            return False
        else:
            self.draft = draft
            self._allowance -= draft.steps[-1].extra_heartbeats
            return True
        finally:
            self.draft.states.free_memory()

    def _bounds_of(self, piece: Piece) -> Bounds:
        assert piece.index is not None
        return survey(self.context).bounds_of(self.draft.module, piece.index)

    def _require_within_bounds(self, draft: Draft, revision: Revision) -> None:
        for piece in (piece for piece in revision.texts if piece in draft.texts):
            if has_new_long_line(self.draft.texts.get(piece, ""), draft.texts[piece]):
                raise Refused("It has a line that is too long.")
            if piece.index is not None:
                old, new = self.draft.known(piece), draft.known(piece)
                if piece in revision.restated:
                    old = replace(old, meaning=new.meaning)
                if not self._bounds_of(piece).hold(new, old, self.context.untrusted):
                    raise Refused("It rests on more than it may.")

    def _searched(self, draft: Draft, revision: Revision) -> Draft:
        step = draft.steps[-1]
        for piece in revision.texts:
            if piece.index is None or piece not in draft.texts:
                continue
            start = draft.elaborated(piece)
            shorter = self._shortened(piece, start)
            draft = draft.with_texts({piece: shorter.text})
            saved = measure(start.text).normalized_loc - measure(shorter.text).normalized_loc
            step = replace(
                step,
                lines_saved=step.lines_saved + saved,
                extra_heartbeats=step.extra_heartbeats + shorter.heartbeats - start.heartbeats,
            )
        return replace(draft, steps=(*draft.steps[:-1], step))

    def _shortened(self, piece: Piece, start: Elaborated) -> Elaborated:
        untrusted, bounds = self.context.untrusted, self._bounds_of(piece)
        return ProofSearch(self.draft.session, start, untrusted, bounds, self._notes).followed_up()

    def _require_gain(self, draft: Draft, fewest_lines: int) -> None:
        step = draft.steps[-1]
        is_smaller = draft.size_of(*step.pieces).tokens < self.draft.size_of(*step.pieces).tokens
        if step.lines_saved < fewest_lines or not is_smaller:
            raise Refused("It saves too little.")
        if step.extra_heartbeats > max(0, self._allowance):
            raise Refused("It is too slow.")


@dataclass(frozen=True)
class Refactoring:
    """One kind of revision that `compress` looks for."""

    run: Callable[[Restructuring], None]
    """Goes through the draft from front to back. It asks Lean only where the text gives hope."""
    has_prospects: Callable[[Context, Module], bool]
    """Whether a module is worth a task for this alone. The audit asks, so it has to be quick."""
