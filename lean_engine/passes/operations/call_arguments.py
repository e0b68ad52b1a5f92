"""Takes arguments out of calls, along with the steps that only served to prove them."""

from collections.abc import Collection, Iterable

from lean_engine.passes.drafts.draft import Draft
from lean_engine.passes.drafts.pieces import Piece
from lean_engine.passes.operations.call_edits import Patch, applied, named
from lean_engine.passes.operations.callee import Callee, Parameter
from lean_engine.passes.operations.calls import Call, branches
from lean_engine.passes.operations.inline_values import Place
from lean_engine.passes.search.moves.terms import Term
from lean_engine.probe.session import Elaborated, headlines
from lean_engine.syntax import kinds
from lean_engine.syntax.tactics import is_branch, read_have
from lean_engine.syntax.tree import Local, Node, identifiers, uses

# Unlike `sorry`, it does not silence the linter for unused variables.
ANYTHING = "leanloop_anything"


def without_arguments(
    callee: Callee,
    dropped: Collection[Parameter],
    calls: list[Call],
    patch: Patch,
    place: Place,
    draft: Draft,
    piece: Piece,
) -> str:
    """The piece's text. The draft is one in which the callee still has these parameters."""
    proofs: list[Node] = []
    for call in calls:
        proofs += [call.arguments[p] for p in dropped if p in call.arguments and p.is_hypothesis]
        steps = branches(callee, call)
        proofs += [step for parameter in dropped for step in steps.get(parameter, ())]
    _Husks(calls[0].tree, proofs, draft, piece).remove_from(patch)
    for call in calls:
        _drop_arguments(callee, dropped, call, patch, place)
        _drop_goals(callee, dropped, call, patch)
    return patch.result


def _drop_arguments(
    callee: Callee, dropped: Collection[Parameter], call: Call, patch: Patch, place: Place
) -> None:
    going = [given for parameter, given in call.arguments.items() if parameter in dropped]
    kept = {p: given for p, given in call.arguments.items() if p not in dropped}
    if going and (call.receiver in going or not (kept or call.extra or call.leaves_the_rest)):
        name = place.spelling(callee.constant.label) if call.receiver else call.name.text
        written = [*map(_whole_argument, kept.values()), *call.extra]
        term = applied(named("@" * call.gives_all + name), [*map(patch.of, written)])
        patch.put_term(call.node, term, call.fields)
        return
    for given in going:
        argument = _whole_argument(given)
        is_piped = argument.previous and argument.previous.text == "<|"
        if is_piped and argument.parent:
            patch.texts[argument.parent.parts[0].end, argument.end] = ""
        else:
            patch.remove(argument)
    missing = call.missing(callee)
    lost = [place for place, parameter in enumerate(missing) if parameter in dropped]
    if lost and not call.is_open and not call.fields:
        # What takes the partial application still passes the hypothesis.
        passed = missing[: lost[-1] + 1]
        names = ["_" if parameter in dropped else parameter.name for parameter in passed]
        body = " ".join([patch.of(call.node), *(name for name in names if name != "_")])
        patch.put_term(call.node, Term(f"fun {' '.join(names)} => {body}", kinds.FUN))


def _whole_argument(given: Node) -> Node:
    return given.parent if given.parent and given.parent.kind == kinds.NAMED_ARGUMENT else given


def _drop_goals(callee: Callee, dropped: Collection[Parameter], call: Call, patch: Patch) -> None:
    """A bullet that is left alone goes too, and a step that now closes its goal is `exact`."""
    proofs = branches(callee, call)
    kept = [steps for parameter, steps in proofs.items() if parameter not in dropped]
    for proof in (step for parameter in dropped for step in proofs.get(parameter, ())):
        patch.remove_step(proof)
    if len(proofs) > len(kept) and call.step and len(kept) == 1:
        patch.unwrap(kept[0][0])
    elif len(proofs) > len(kept) == 0 and call.listed and (block := call.listed[0].parent):
        going = [step for steps in proofs.values() for step in steps]
        left = [s for s in block.parts if s.start > call.node.start and s not in going]
        if len(left) == 1:
            patch.unwrap(left[0])
    if not (step := call.step) or step.keyword == "exact":
        return
    goals = [p for p in call.missing(callee) if p.is_hypothesis]
    goals += [p for p, given in call.arguments.items() if given.find(kinds.NEW_GOAL)]
    if goals and all(goal in dropped for goal in goals) and not call.extra:
        if all(parameter in dropped for parameter in call.missing(callee)):
            patch.put(step.children[0], "exact")
        if step.parent and step.parent.kind == kinds.THEN_ON_ALL_GOALS and not step.previous:
            patch.texts[step.end, step.parent.end] = ""


class _Husks:
    """What only the dropped proofs used. Lean decides, since `omega` needs no name for a fact."""

    def __init__(self, tree: Node, proofs: list[Node], draft: Draft, piece: Piece) -> None:
        self._tree, self._proofs, self._draft, self._piece = tree, proofs, draft, piece
        self._state: int | None = None

    def remove_from(self, patch: Patch) -> None:
        haves: list[Node] = []
        for step in reversed([s for block in self._tree.find(kinds.BLOCK) for s in block.parts]):
            have = read_have(step)
            is_candidate = have and self._may_have_fed(have.local, step, haves)
            if is_candidate and not self._elaborated([*haves, step]).errors:
                haves.append(step)
        for step in haves:
            patch.remove_step(step)
        idle = [
            name
            for name in identifiers(self._tree)
            if name.is_binder and self._is_left_unnamed(name.local, haves)
            if not any(gone.start <= name.start < gone.end for gone in [*haves, *self._proofs])
        ]
        warned = " ".join(headlines(self._elaborated(haves).warnings)) if idle else ""
        for name in (name for name in idle if f"`{name.text}`" in warned):
            is_stated = any(outer.kind == kinds.SIGNATURE for outer in name.ancestors())
            patch.put(name, f"_{name.text}" if is_stated else "_")

    def _may_have_fed(self, local: Local | None, step: Node, haves: list[Node]) -> bool:
        if uses(local, self._tree):
            return self._is_left_unnamed(local, haves)
        block = step.parent or step
        later = (proof for proof in self._proofs if step.end <= proof.start < block.end)
        return any(proof.find(kinds.BLOCK) or proof.keyword for proof in later)

    def _is_left_unnamed(self, local: Local | None, haves: Iterable[Node]) -> bool:
        gone = [*self._proofs, *haves]
        found = uses(local, self._tree)
        return bool(found) and all(any(g.start <= u.start < g.end for g in gone) for u in found)

    def _elaborated(self, haves: list[Node]) -> Elaborated:
        """The command without these steps, and with an axiom for each of the proofs."""
        patch, session = Patch(self._tree.source), self._draft.session
        for proof in self._proofs:
            if proof.parent and proof.parent.kind == kinds.BLOCK:
                patch.put(proof, f"{'· ' * is_branch(proof)}exact {ANYTHING}")
            elif proof.kind != kinds.NEW_GOAL:
                patch.put(proof, ANYTHING)
        for step in haves:
            patch.remove_step(step)
        if self._state is None:
            self._draft.go_before(self._piece)
            self._state = session.skip(f"axiom {ANYTHING} {{p : Prop}} : p").state
        return session.elaborate(patch.result, outline=False, state=self._state)
