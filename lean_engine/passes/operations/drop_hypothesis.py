"""`drop-hypothesis`: takes a hypothesis out of a statement, and its proof out of every call."""

from collections.abc import Collection
from dataclasses import replace

from lean_engine.passes.change_sets import ChangeSet
from lean_engine.passes.drafts.draft import Draft
from lean_engine.passes.drafts.pieces import Piece, Refused, Revision
from lean_engine.passes.operations.bench import Bench
from lean_engine.passes.operations.call_arguments import without_arguments
from lean_engine.passes.operations.call_edits import Patch
from lean_engine.passes.operations.callee import (
    Callee,
    Parameter,
    namespaces_at,
    piece_of,
    read_callee,
)
from lean_engine.passes.operations.callers import callers, change_set, drafts_naming, unchecked
from lean_engine.passes.operations.calls import Call, calls_in, calls_of_local
from lean_engine.passes.operations.inline_tactics import varied_by
from lean_engine.passes.operations.inline_values import Place
from lean_engine.snapshot.module import Constant
from lean_engine.syntax import kinds
from lean_engine.syntax.source import line_end
from lean_engine.syntax.tree import Node, bound_in, used_in, uses

MOVE = "drop_hypothesis"


def drop_hypothesis(bench: Bench, declaration: Constant, name: str) -> ChangeSet:
    home = bench.draft(bench.snapshot.modules[declaration.module])
    callee = read_callee(home, declaration)
    dropped = with_its_variables(callee, _hypothesis(callee, name), home)
    drafts = drafts_naming(bench, home, declaration)
    return change_set(MOVE, drafts_without(callee, dropped, drafts))


def drafts_without(
    callee: Callee, dropped: Collection[Parameter], drafts: list[Draft]
) -> list[Draft]:
    """The first is the callee's own module."""
    result = [drafts[0].revised(revision_without(callee, dropped, drafts[0]))]
    for draft in drafts[1:]:
        result.append(draft)
        for piece, text in _callers_without(callee, dropped, draft).items():
            result[-1] = unchecked(result[-1], piece, text)
    return result


def _hypothesis(callee: Callee, name: str) -> Parameter:
    label, written = callee.constant.label, [p for p in callee.parameters if p.binder]
    if found := [parameter for parameter in written if parameter.name == name]:
        return found[-1]
    if any(parameter.name == name for parameter in callee.parameters):
        raise Refused(f"`{name}` comes from a `variable` command, not from `{label}` itself.")
    names = ", ".join(f"`{p.name}`" for p in written if p.is_hypothesis)
    advice = f" It has {names}." if names else ""
    raise Refused(f"`{label}` has no hypothesis `{name}` before its colon.{advice}")


def with_its_variables(callee: Callee, hypothesis: Parameter, home: Draft) -> list[Parameter]:
    """It, and the variables that only it mentions. Raises `Refused` if the callee needs it."""
    _, recursive = _recursion(callee, home)

    def other_uses(parameter: Parameter, going: list[Parameter]) -> list[Node]:
        given = [call.arguments.get(each) for call in recursive for each in (parameter, *going)]
        gone = uses(parameter.local, *filter(None, [*given, *(each.type for each in going)]))
        return [use for use in uses(parameter.local, callee.tree) if use not in gone]

    if needed := other_uses(hypothesis, []):
        source, start = callee.tree.source, needed[0].start
        line = source[start - needed[0].column : line_end(source, start)].strip()
        raise Refused(f"`{callee.constant.label}` uses `{hypothesis.name}`, in `{line}`.")
    dropped = [hypothesis]
    for parameter in reversed(callee.parameters):
        types = [each.type for each in dropped if each.type]
        is_variable = parameter.binder and not parameter.is_hypothesis and parameter.bracket != "["
        if is_variable and uses(parameter.local, *types) and not other_uses(parameter, dropped):
            dropped.append(parameter)
    return dropped


def _recursion(callee: Callee, home: Draft) -> tuple[Callee, list[Call]]:
    """Its calls of itself. Without any, those of its induction hypotheses, and what they take."""
    calls = calls_in(callee, home, piece_of(home, callee.constant), callee.tree)
    induction = next((node for node in callee.tree.walk() if node.token("induction")), None)
    if calls or not induction:
        return callee, calls
    targets, varying = used_in(*induction.find(kinds.TARGET)[:1]), varied_by(induction)
    taken = []
    for parameter in (p for p in callee.parameters if p.local and p.local not in targets):
        if parameter.local in varying or (parameter.type and used_in(parameter.type) & varying):
            taken.append(parameter)
            varying |= {parameter.local} if parameter.local else set()
    inner = replace(callee, parameters=taken)
    bound = bound_in(*induction.find(kinds.ALTERNATIVE_PATTERN))
    hypotheses = [local for local in bound if "ih" in local.name.lower()]
    calls = [call for local in hypotheses for call in calls_of_local(inner, local)]
    return inner, sorted(calls, key=lambda call: call.node.end - call.node.start)


def revision_without(callee: Callee, dropped: Collection[Parameter], home: Draft) -> Revision:
    """For the callee's own module."""
    own = piece_of(home, callee.constant)
    texts = {own: restated(callee, dropped, home), **_callers_without(callee, dropped, home, own)}
    # A definition's name may stand in statements too.
    return Revision(MOVE, texts, restated=[own] if callee.constant.is_proof else list(texts))


def restated(callee: Callee, dropped: Collection[Parameter], home: Draft) -> str:
    own, patch = piece_of(home, callee.constant), Patch(callee.tree.source)
    for binder in dict.fromkeys(parameter.binder for parameter in dropped if parameter.binder):
        sharing = [parameter for parameter in callee.parameters if parameter.binder is binder]
        if names := [parameter.name for parameter in sharing if parameter not in dropped]:
            patch.texts[binder.parts[0].start, binder.parts[len(sharing) - 1].end] = " ".join(names)
        else:
            patch.remove(binder)
    inner, calls = _recursion(callee, home)
    if calls:
        place = Place(namespaces_at(home, own), ())
        return without_arguments(inner, dropped, calls, patch, place, home, own)
    return patch.result


def _callers_without(
    callee: Callee, dropped: Collection[Parameter], draft: Draft, own: Piece | None = None
) -> dict[Piece, str]:
    texts = {}
    for piece, tree, calls in callers(callee, draft):
        if piece is not own:
            place, patch = Place(namespaces_at(draft, piece), ()), Patch(tree.source)
            texts[piece] = without_arguments(callee, dropped, calls, patch, place, draft, piece)
    return texts
