"""The pass that sheds unlocked helpers which other modules use."""

import contextlib
import re
import time
from collections.abc import Iterator
from itertools import pairwise
from typing import NoReturn

from lean_engine.passes.change_sets import ChangeSet
from lean_engine.passes.drafts.draft import Draft
from lean_engine.passes.drafts.pieces import Piece, Refused, Revision
from lean_engine.passes.interface import FilePass, Proposal, Resources
from lean_engine.passes.operations.bench import Bench
from lean_engine.passes.operations.callee import piece_of
from lean_engine.passes.operations.callers import change_set
from lean_engine.passes.operations.drop_hypothesis import drafts_without
from lean_engine.passes.search.style import has_new_long_line
from lean_engine.passes.structure.restructure import VERSION
from lean_engine.passes.structure.restructuring import Restructuring
from lean_engine.passes.structure.shed import inlined
from lean_engine.passes.structure.shed_candidates import (
    helpers_of,
    is_in_prose,
    is_newly_named,
    word_of,
)
from lean_engine.passes.structure.shed_hypotheses import (
    droppable,
    is_marked_unused,
    require_locked_names,
    unnamed_hypotheses,
)
from lean_engine.passes.structure.shed_limits import may_be_shed
from lean_engine.passes.walk import RECOVERABLE_ERRORS
from lean_engine.snapshot.module import Constant, Module
from lean_engine.syntax.source import Size, code_tokens, measure
from plumbing.files import digest

# Each needs a Lean process of its own.
MOST_OTHER_MODULES = 6
SMALL_MODULES = 5000
"""In heartbeats."""


class ShedAcrossModules(FilePass):
    """One change set for each helper. One that another edit is in the way of waits for a cycle."""

    may_overlap = True

    def inputs(self, module: Module) -> list[str]:
        return [
            digest(VERSION, helper.label, [d.texts[p] for d, p in _concerned(helper, drafts)])
            for helper, drafts in self._prospects(module)
        ]

    def propose(self, module: Module, resources: Resources) -> Proposal:
        proposal, taken = Proposal(), set[tuple[str, int | None]]()
        with Bench(self.snapshot, resources.lean) as bench:
            home = bench.draft(module, self.context.columns_in(module))
            for helper, drafts in self._prospects(module):
                if time.time() > resources.deadline:
                    proposal.gaps.ran_out_of_time = True
                    break
                concerned = _concerned(helper, drafts)
                if not all(self._may_edit(*each, resources) for each in concerned):
                    continue
                places = {(draft.module.path, piece.index) for draft, piece in concerned}
                if taken & places or _is_in_use(helper, concerned, resources):
                    # A cycle is dear, and few private helpers are used from other modules.
                    proposal.is_waiting |= helper.public or _are_small(drafts)
                    continue
                try:
                    change = self._shed(helper, home, [d.module for d in drafts[1:]], resources)
                except RECOVERABLE_ERRORS as failure:
                    proposal.gaps.add_failure(failure, module)
                    break
                if change and not resources.is_banned(change):
                    proposal.change_sets.append(change)
                    taken |= places
        return proposal

    def _prospects(self, module: Module) -> Iterator[tuple[Constant, list[Draft]]]:
        """Each with a draft of its own module, and of those that use it. These run no Lean."""
        helpers, drafts = helpers_of(self.context), dict[str, Draft]()
        bench = Bench(self.snapshot, _no_lean)
        for helper in helpers.declared_in(module):
            others = helpers.other_modules_using(helper)
            if helper.kind != "theorem" or not 0 < len(others) <= MOST_OTHER_MODULES:
                continue
            drafts |= {m.name: bench.draft(m) for m in (module, *others) if m.name not in drafts}
            own = [drafts[each.name] for each in (module, *others)]
            if _may_be_inlined(helper, own) or _unused_hypotheses(helper, own[0]):
                yield helper, own

    def _shed(
        self, helper: Constant, home: Draft, others: list[Module], resources: Resources
    ) -> ChangeSet | None:
        """The other modules' Lean processes end with each helper, so that few run at a time."""
        with Bench(self.snapshot, resources.lean) as bench:
            drafts = [home, *(bench.draft(m, self.context.columns_in(m)) for m in others)]
            change = self._change_for(helper, drafts, resources)
        home.free_memory()
        return change

    def _may_edit(self, draft: Draft, piece: Piece, resources: Resources) -> bool:
        is_editable = any(module is draft.module for module in self.context.editable)
        return is_editable and Restructuring(draft, self.context, resources, 0).may_edit(piece)

    def _change_for(
        self, helper: Constant, drafts: list[Draft], resources: Resources
    ) -> ChangeSet | None:
        own, revised = piece_of(drafts[0], helper), []
        if _may_be_inlined(helper, drafts):
            with contextlib.suppress(Refused):
                for draft, texts in zip(drafts, inlined(self.context, helper, drafts), strict=True):
                    work = Restructuring(draft, self.context, resources, 0)
                    work.require_within_bounds(draft.with_texts(texts), Revision("", texts))
                    revised.append(draft.with_texts({own: "", **texts}))
                return _if_smaller("inline_helper", revised, fewest_lines=1)
        for name in _unused_hypotheses(helper, drafts[0]):
            with contextlib.suppress(Refused):
                revised = drafts_without(*droppable(drafts[0], helper, own, name), drafts)
                for old, new in zip(drafts, revised, strict=True):
                    require_locked_names(self.context, old, new.texts)
                return _if_smaller("drop_hypothesis", revised, fewest_lines=0)
        return None


def _no_lean(module: Module) -> NoReturn:
    raise AssertionError(f"The audit must not start Lean on {module.path}.")


def _concerned(helper: Constant, drafts: list[Draft]) -> list[tuple[Draft, Piece]]:
    """The helper, and then the commands that name it."""
    own = piece_of(drafts[0], helper)
    return [(drafts[0], own), *((draft, user) for draft in drafts for user in draft.naming(own))]


def _is_in_use(
    helper: Constant, concerned: list[tuple[Draft, Piece]], resources: Resources
) -> bool:
    """Whether an earlier pass edits one of these commands, or calls the helper from another."""
    return is_newly_named(helper, resources) or not all(
        resources.is_untouched(draft.module, piece.index or 0) for draft, piece in concerned
    )


def _may_be_inlined(helper: Constant, drafts: list[Draft]) -> bool:
    (home, own), *users = _concerned(helper, drafts)
    is_quoted = (is_in_prose(helper, draft, own if draft is home else None) for draft in drafts)
    return (
        may_be_shed(home, own, users) and _is_worth_the_way(helper, drafts) and not any(is_quoted)
    )


def _are_small(drafts: list[Draft]) -> bool:
    return sum(draft.module.heartbeats for draft in drafts) <= SMALL_MODULES


def _is_worth_the_way(helper: Constant, drafts: list[Draft]) -> bool:
    """Lean has to go through each module. In large ones, only a likely success pays for that."""
    if _are_small(drafts):
        return True
    (home, own), *users = _concerned(helper, drafts)
    words = [token.text for token in code_tokens(home.texts[own])]
    is_term = not any(a == "by" and b != "exact" for a, b in pairwise(words))
    closing = re.compile(rf"(exact|apply|refine|:=)\s+(\S+\.)?{re.escape(word_of(helper))}\s")
    return is_term or all(closing.search(f"{draft.texts[user]} ") for draft, user in users)


def _unused_hypotheses(helper: Constant, home: Draft) -> list[str]:
    own = piece_of(home, helper)
    names = unnamed_hypotheses(helper, home.texts[own])
    return [name for name in names if is_marked_unused(home, own, name)]


def _if_smaller(move: str, drafts: list[Draft], fewest_lines: int) -> ChangeSet:
    change, columns = change_set(move, drafts), {d.module.path: d.columns for d in drafts}
    old = sum((measure(edit.replaced) for edit in change.edits), Size())
    new = sum((measure(edit.text) for edit in change.edits), Size())
    is_too_wide = any(has_new_long_line(e.replaced, e.text, columns[e.path]) for e in change.edits)
    if is_too_wide or change.lines_saved < fewest_lines or new.tokens >= old.tokens:
        raise Refused("It saves too little.")
    return change
