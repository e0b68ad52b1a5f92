"""Keeps those revisions of a draft that `compress` may land, and that make it smaller."""

import contextlib
import time
from collections.abc import Callable, Hashable, Iterator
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

LINES_HOPED_FROM_SEARCH = 2
"""For each command of a revision. One that would need more is not worth elaborating."""


class OutOfTime(Exception):
    """The revisions that were kept so far still land."""


class Restructuring:
    """One module on its way through the refactorings. `draft` is the best so far."""

    def __init__(self, draft: Draft, context: Context, resources: Resources, allowance: int):
        """`allowance` is how many heartbeats slower the module may still get."""
        self.draft, self.context, self.resources = draft, context, resources
        self._allowance = allowance
        self._notes = notes_for(draft.module, context.forbidden_tactics)
        self._refused: set[Hashable] = set()
        self._ideas: set[Hashable] = set()

    def theorems(self) -> Iterator[Piece]:
        """The pieces that are one theorem, which may be edited."""
        return (piece for piece in self.proofs() if len(piece.labels) == 1)

    def proofs(self) -> Iterator[Piece]:
        """The pieces that declare only theorems, and may be edited."""
        module = self.draft.module
        for piece in list(self.draft.texts):
            declared = [] if piece.index is None else module.declared_by[piece.index]
            is_proof = piece.labels and all(each.kind == "theorem" for each in declared)
            if is_proof and piece in self.draft.texts and self.may_edit(piece):
                yield piece

    def is_new(self, idea: Hashable) -> bool:
        """False if an earlier round has had the same idea."""
        was_known = idea in self._ideas
        self._ideas.add(idea)
        return not was_known

    def may_edit(self, piece: Piece) -> bool:
        """Not if it is a test, or has a `sorry` or an assertion."""
        module = self.draft.module
        if piece.index is None:
            return True
        return not (
            any(each.kind == "example" for each in module.declared_by[piece.index])
            or piece.index in module.commands_with_sorry
            or "#guard_msgs" in module.text_of(module.commands[piece.index])
            or self._bounds_of(piece).assertions
        )

    def require_time(self) -> None:
        if time.time() > self.resources.deadline:
            raise OutOfTime

    def attempt(self, revision: Revision, *, fewest_lines: int = 1, search: bool = True) -> bool:
        """Adopts it if that saves so many lines, once the search has been over the new proofs."""
        self.require_time()
        identity = (search, frozenset(revision.texts.items()))
        if identity in self._refused or not all(map(self.may_edit, revision.texts)):
            return False
        hoped = LINES_HOPED_FROM_SEARCH * len(revision.texts) if search else 0
        try:
            draft = self.draft.laid_out(revision)
            self._require_promise(draft, revision, fewest_lines - hoped)
            draft = self.draft.revised(revision, draft)
            self.require_within_bounds(draft, revision)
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
            self.draft.free_memory()

    def adopt(self, draft: Draft) -> None:
        """For a step that was checked elsewhere. It is left out if it does not pay."""
        with contextlib.suppress(Refused):
            self._require_gain(draft, 1)
            self.draft = draft
            self._allowance -= draft.steps[-1].extra_heartbeats

    def _bounds_of(self, piece: Piece) -> Bounds:
        assert piece.index is not None
        return survey(self.context).bounds_of(self.draft.module, piece.index)

    def _require_promise(self, draft: Draft, revision: Revision, fewest_lines: int) -> None:
        """What the text alone shows. Elaborating it costs far more."""
        old, new = (each.size_of(*revision.texts).normalized_loc for each in (self.draft, draft))
        if old - new < fewest_lines:
            raise Refused("It saves too little.")
        for piece in revision.texts:
            was, now = (each.texts.get(piece, "") for each in (self.draft, draft))
            if has_new_long_line(was, now, draft.columns):
                raise Refused("It has a line that is too long.")

    def require_within_bounds(self, draft: Draft, revision: Revision) -> None:
        """A proof answers for the new lemmas that it calls, which have no bounds of their own."""
        for piece in (piece for piece in revision.texts if piece in draft.texts):
            callers = [piece] if piece.index is not None else _callers_of(draft, piece)
            for caller in callers:
                old, new = self.draft.known(caller), draft.known(caller)
                if caller is not piece:
                    was = self.draft.known(piece).uses if piece in self.draft.texts else frozenset()
                    new = replace(new, uses=draft.known(piece).uses - was)
                if caller in revision.restated:
                    old = replace(old, meaning=new.meaning)
                if not self._bounds_of(caller).hold(new, old, self.context.untrusted):
                    raise Refused("It rests on more than it may.")

    def _searched(self, draft: Draft, revision: Revision) -> Draft:
        step = draft.steps[-1]
        for piece in revision.texts:
            if piece.index is None or piece not in draft.texts:
                continue
            start = draft.elaborated(piece)
            shorter = self._shortened(piece, start)
            draft = draft.with_texts({piece: shorter.text})
            draft.states.remember(piece, shorter)
            saved = measure(start.text).normalized_loc - measure(shorter.text).normalized_loc
            step = replace(
                step,
                lines_saved=step.lines_saved + saved,
                extra_heartbeats=step.extra_heartbeats + shorter.heartbeats - start.heartbeats,
            )
        return replace(draft, steps=(*draft.steps[:-1], step))

    def _shortened(self, piece: Piece, start: Elaborated) -> Elaborated:
        untrusted, bounds = self.context.untrusted, self._bounds_of(piece)
        search = ProofSearch(self.draft.session, start, untrusted, bounds, self._notes)
        return search.followed_up(self.draft.texts[piece])

    def _require_gain(self, draft: Draft, fewest_lines: int) -> None:
        step = draft.steps[-1]
        is_smaller = draft.size_of(*step.pieces).tokens < self.draft.size_of(*step.pieces).tokens
        if step.lines_saved < fewest_lines or not is_smaller:
            raise Refused("It saves too little.")
        if step.extra_heartbeats > max(0, self._allowance):
            raise Refused("It is too slow.")


def _callers_of(draft: Draft, lemma: Piece) -> list[Piece]:
    """The module's own commands that name a new lemma, or name a new lemma that does."""
    found = draft.naming(lemma)
    for piece in found:
        found += [p for p in draft.naming(piece) if p not in found] if piece.index is None else []
    return [piece for piece in found if piece.index is not None]


@dataclass(frozen=True)
class Refactoring:
    """One kind of revision that `compress` looks for."""

    run: Callable[[Restructuring], None]
    """Goes through the draft from front to back. It asks Lean only where the text gives hope."""
    has_prospects: Callable[[Context, Module], bool]
    """Whether a module is worth a task for this alone. The audit asks, so it has to be quick."""
