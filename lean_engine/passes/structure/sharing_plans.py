"""Works out which copies of a repeated stretch one lemma can replace, and with what text."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from lean_engine.passes.drafts.draft import Draft
from lean_engine.passes.drafts.pieces import Refused
from lean_engine.passes.lemmas.lemma import TRIAL_NAME, Lemma, call, cap_for, claim_of, lemma_for
from lean_engine.passes.lemmas.statement import Statement
from lean_engine.passes.lemmas.stretches import Stretch
from lean_engine.passes.structure.repeats import FEWEST_LINES_SAVED, prize
from lean_engine.probe.claim import Skeleton
from lean_engine.syntax.layout import one_line
from lean_engine.syntax.source import comments
from lean_engine.syntax.tree import bound_in, used_in

MOST_HYPOTHESES = 5
COLUMNS_FILLED = 70
"""By an average line of a statement, once it has its name and is laid out."""
MOST_SOURCES = 3


@dataclass(frozen=True)
class Use:
    """A copy, and what replaces it."""

    stretch: Stretch
    names: Mapping[str, str]
    """What the lemma's locals are called here."""
    opening: str
    """The text before the call: `exact `, or a `have` up to its proof."""

    def text(self, name: str, statement: Statement) -> str:
        return self.opening + call(name, statement, self.names)


@dataclass(frozen=True)
class Plan:
    """A lemma that Lean has accepted, and the places where a trial showed that it applies."""

    lemma: Lemma
    source: Stretch
    uses: Sequence[Use]


def plans_for(draft: Draft, group: Sequence[Stretch]) -> Iterator[Plan]:
    """The same text may prove different things, so one group may need several lemmas."""
    goals = {stretch: goal for stretch in group if (goal := _goal_of(draft, stretch))}
    covered = {
        source: [other for other in goals if _covers(goals[source], goals[other])]
        for source in goals
    }
    left, failures = set(goals), 0
    for source in sorted(goals, key=lambda source: (-len(covered[source]), len(source.text))):
        copies = [copy for copy in covered[source] if copy in left]
        if source not in left or failures >= MOST_SOURCES or prize(copies) < FEWEST_LINES_SAVED:
            continue
        if plan := _plan(draft, source, copies):
            left -= {use.stretch for use in plan.uses}
            yield plan
        else:
            failures += 1


def _goal_of(draft: Draft, stretch: Stretch) -> Skeleton | None:
    """None if no lemma can stand for the stretch."""
    if not stretch.have:
        claim = claim_of(draft, stretch, "sorry")
        return claim.skeleton if claim else None
    if len(stretch.steps) > 1:
        nodes = draft.resolved(stretch.piece).walk()
        last = next(n for n in nodes if (n.start, n.end) == (stretch.steps[-1].start, stretch.end))
        steps = last.parent.parts if last.parent else []
        inner = bound_in(*(step for step in steps if stretch.start <= step.start < last.start))
        if inner & used_in(*(step for step in steps if step.start > last.start)):
            return None
    return [""]


def _covers(general: Skeleton | str, special: Skeleton | str) -> bool:
    if isinstance(general, str) or general == [""]:
        return general in (special, [""])
    return len(general) == len(special) and all(map(_covers, general, special, strict=True))


def _plan(draft: Draft, source: Stretch, copies: Sequence[Stretch]) -> Plan | None:
    try:
        lemma = lemma_for(draft, source, source.have.type if source.have else None)
    except Refused:
        return None
    statement = lemma.statement
    if any(comment.text.split("\n")[0] not in lemma.proof for comment in comments(source.text)):
        return None
    # A `have` inside one proof leaves most of these binders out.
    is_local = len({copy.piece for copy in copies}) == 1
    stated = statement.conclusion if is_local else statement.text()
    fewest = FEWEST_LINES_SAVED + len(stated) // COLUMNS_FILLED
    if len(statement.hypotheses) > MOST_HYPOTHESES or prize(copies) < fewest:
        return None
    uses = [use for copy in copies if (use := _use(draft, source, copy, statement))]
    is_worthwhile = len(uses) > 1 and prize([use.stretch for use in uses]) >= fewest
    return Plan(lemma, source, uses) if is_worthwhile else None


def _use(draft: Draft, source: Stretch, copy: Stretch, statement: Statement) -> Use | None:
    """Assumes the lemma at the copy's goal, which is far cheaper than declaring it."""
    command = draft.elaborated(copy.piece)
    step = copy.first_step(command)
    assert step
    assumed = f"have {TRIAL_NAME}{replace(statement, uses_section=False).text()} := sorry"
    for names in _correspondences(draft, source, copy, statement):
        names = {name: here for name, here in names.items() if here in step.locals}
        for opening in _openings(copy):
            use = Use(copy, names, opening)
            tactics = f"{assumed}\n{use.text(TRIAL_NAME, replace(statement, uses_section=False))}"
            if draft.session.attempt(command, step, tactics, cap_for(draft, copy.piece)).ran:
                return use
    return None


def _correspondences(
    draft: Draft, source: Stretch, copy: Stretch, statement: Statement
) -> Iterator[dict[str, str]]:
    """By the places of the names in the text. The other locals go by position, or by name."""
    ours, theirs = source.roots, copy.roots
    if len(ours) != len(theirs):
        ours, theirs = source.stated_roots, copy.stated_roots
    by_place = dict(zip(ours[::-1], theirs[::-1], strict=False))
    named = {each.name: each.name for each in statement.assumptions if each.is_named}
    if named.keys() - by_place.keys() and (claim := claim_of(draft, copy)):
        there, here = statement.claim.locals, claim.locals
        if [each.role for each in there] == [each.role for each in here]:
            yield {a.name: b.name for a, b in zip(there, here, strict=True)} | by_place
    yield named | by_place
    if named.keys() - by_place.keys():
        yield by_place


def _openings(copy: Stretch) -> Iterator[str]:
    if not copy.have:
        yield "exact "
        return
    name = f"have {copy.have.name}".removesuffix(" this")
    yield f"{name} := "
    if copy.have.type and (stated := one_line(copy.have.type)):
        yield f"{name} : {stated} := "
