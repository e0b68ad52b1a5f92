"""Share: a block that repeats, up to the names of locals, becomes one `have` or one lemma."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from lean_engine.passes.drafts.draft import Draft
from lean_engine.passes.drafts.pieces import Piece, Revision
from lean_engine.passes.inputs import words_of
from lean_engine.passes.interface import Context
from lean_engine.passes.lemmas.stretches import Stretch
from lean_engine.passes.structure.costs import heartbeats_of, is_affordable
from lean_engine.passes.structure.repeats import (
    FEWEST_LINES_SAVED,
    find_repeats,
    global_names,
    prize,
    repeated_lines,
)
from lean_engine.passes.structure.restructuring import Refactoring, Restructuring
from lean_engine.passes.structure.shared_forms import Form, as_have, as_lemma, free_name, spliced
from lean_engine.passes.structure.sharing_plans import Plan, plans_for
from lean_engine.snapshot.module import Module
from lean_engine.snapshot.snapshot import reach


class Sharing:
    """One round. All plans are made first, since each new lemma outdates Lean's later states."""

    def __init__(self, work: Restructuring) -> None:
        self._work, self._base = work, work.draft

    def run(self) -> None:
        """Plans that meet in a proof are tried together, so that it is elaborated only once."""
        base, choices = self._base, []
        taken = set().union(*map(words_of, base.texts.values()))
        for plan in self._plans():
            word = free_name(base, plan, taken)
            taken.add(word)
            choices.append([*filter(None, [as_have(base, plan, word)]), as_lemma(base, plan, word)])
        for cluster in self._clusters(choices):
            made = [forms[0] for forms in cluster]
            if self._attempt([], made, search=True):
                continue
            made = []
            for forms in cluster:
                works = (form for form in forms if self._attempt(made, [form], search=False))
                made += [*filter(None, [next(works, None)])]

    def _plans(self) -> Iterator[Plan]:
        work, draft = self._work, self._base
        pieces, constants = list(work.proofs()), global_names(draft.module)
        if repeated_lines((draft.texts[piece] for piece in pieces), constants) < FEWEST_LINES_SAVED:
            return
        trees = [(piece, tree) for piece in pieces if (tree := draft.parsed(piece))]
        taken: list[Stretch] = []
        for repeats in find_repeats(trees, constants):
            group = _affordable(draft, [c for c in repeats if not any(map(c.overlaps, taken))])
            ideas = [(one.piece, " ".join(one.text.split())) for one in group]
            if prize(group) >= FEWEST_LINES_SAVED and any([*map(work.is_new, ideas)]):
                work.require_time()
                for plan in plans_for(draft, group):
                    taken += (use.stretch for use in plan.uses)
                    yield plan
                draft.free_memory()

    def _clusters(self, choices: Sequence[list[Form]]) -> Iterator[list[list[Form]]]:
        """From the front of the file to its back."""
        neighbours: dict[Piece, list[Piece]] = defaultdict(list)
        for forms in choices:
            pieces = [splice.piece for splice in forms[0].splices]
            for piece in pieces:
                neighbours[piece] += pieces
        seen: set[Piece] = set()
        for piece in self._base.texts:
            if piece in neighbours and piece not in seen:
                seen |= (cluster := set(reach([piece], neighbours)))
                yield [forms for forms in choices if forms[0].splices[0].piece in cluster]

    def _attempt(self, made: Sequence[Form], forms: Sequence[Form], *, search: bool) -> bool:
        splices = defaultdict(list)
        for splice in (splice for form in [*made, *forms] for splice in form.splices):
            splices[splice.piece].append(splice)
        texts: dict[Piece, str] = {}
        anchors: dict[Piece, Piece] = {}
        for form in forms:
            for piece in (splice.piece for splice in form.splices):
                texts[piece] = spliced(self._base.texts[piece], splices[piece])
            texts |= form.lemmas
            anchors |= dict.fromkeys(form.lemmas, form.splices[0].piece)
        fewest = sum(FEWEST_LINES_SAVED if form.lemmas else 1 for form in forms)
        revision = Revision("share", texts, anchors)
        return self._work.attempt(revision, fewest_lines=fewest, search=search)


def _affordable(draft: Draft, copies: list[Stretch]) -> list[Stretch]:
    """Without those in the slowest proofs, if checking them would cost more than all saves."""
    while not is_affordable(
        draft, pieces := {c.piece: None for c in copies}, max(0, prize(copies))
    ):
        slowest = max(pieces, key=lambda piece: heartbeats_of(draft, piece))
        copies = [copy for copy in copies if copy.piece is not slowest]
    return copies


def _has_repeats(context: Context, module: Module) -> bool:
    bodies = (module.source[c.body_start : c.end] for c in module.commands if c.body_start)
    proofs = (body for body in bodies if "by" in body)
    return repeated_lines(proofs, global_names(module)) >= FEWEST_LINES_SAVED


SHARE = Refactoring(lambda work: Sharing(work).run(), _has_repeats)
