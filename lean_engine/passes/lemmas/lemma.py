"""Finds the statement under which a stretch of a proof stands alone, and has Lean confirm it."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from lean_engine.passes.drafts.draft import Draft
from lean_engine.passes.drafts.pieces import Piece, Refused
from lean_engine.passes.inputs import words_of
from lean_engine.passes.lemmas.statement import Statement
from lean_engine.passes.lemmas.stretches import Stretch
from lean_engine.passes.search.trials import rounded_up
from lean_engine.probe.claim import Assumption, Claim
from lean_engine.syntax import kinds
from lean_engine.syntax.layout import one_line
from lean_engine.syntax.outline import Step
from lean_engine.syntax.tactics import read_have
from lean_engine.syntax.tree import Node, identifiers

MOST_DOUBTFUL_HYPOTHESES = 8
TRIAL_NAME = "leanloop_trial"
STRICT = "set_option autoImplicit false"
FUN = "\n  fun"
PREFIXES = ("open", "omit", "set_option", "attribute", "unseal")


@dataclass(frozen=True)
class Lemma:
    """A statement and its proof, for the scope of the piece that they came from."""

    statement: Statement
    proof: str
    prefixes: Sequence[str]
    """Such as the `open A` of a piece that starts with `open A in`."""
    keyword: str
    universes: Sequence[str]
    """Those that the piece declares after its name."""

    def text(self, name: str, *, is_private: bool) -> str:
        by_cases = self.proof.startswith(f"{FUN}\n  |")
        value = self.proof.removeprefix(FUN) if by_cases else f" :={self.proof}"
        stated = self.statement.text()
        if used := [universe for universe in self.universes if universe in words_of(stated)]:
            name += f".{{{', '.join(used)}}}"
        above = "".join(f"{prefix} in\n" for prefix in self.prefixes)
        return f"{above}{'private ' * is_private}{self.keyword} {name}{stated}{value}"


def call(name: str, statement: Statement, known: Mapping[str, str]) -> str:
    """`known` has the names of the statement's locals at the place of the call."""

    def argument(each: Assumption) -> str:
        return known.get(each.name) or ("‹_›" if each.role == "hypothesis" else "_")

    return " ".join([name, *map(argument, statement.arguments)])


def cap_for(draft: Draft, piece: Piece) -> int:
    return rounded_up(2 * draft.known(piece).heartbeats + 2000)


def claim_of(draft: Draft, stretch: Stretch, tactics: str | None = None) -> Claim | None:
    """Of its own tactics, or of others in their place. None unless it proves one proposition."""
    command = draft.elaborated(stretch.piece)
    step = stretch.first_step(command)
    if not step or not (stretch.have or step.goals == 1):
        return None
    names, cap = stretch.outer_roots & {*step.locals}, cap_for(draft, stretch.piece)
    claim = draft.session.claim(command, step, tactics or stretch.tactics, names, cap)
    return claim if claim and claim.is_proposition else None


def lemma_for(draft: Draft, stretch: Stretch, conclusion: Node | None = None) -> Lemma:
    """`conclusion` is the goal as the source spells it. Raises `Refused` if no statement works."""
    claim, step = claim_of(draft, stretch), stretch.first_step(draft.elaborated(stretch.piece))
    if not claim or not step:
        raise Refused("It is no proposition, or it calls the declaration that it is part of.")
    tree = draft.resolved(stretch.piece)
    written = dict(_written_types(draft, stretch.piece, step, claim))
    written[""] = (conclusion and one_line(conclusion)) or ""
    statement = Statement(claim, stretch.outer_roots & {*step.locals}, written)
    head = tree.source[: stretch.start]
    keyword = "lemma" if any(leaf.text == "lemma" for leaf in tree.leaves()) else "theorem"
    plain = Lemma(statement, stretch.proof(), _prefixes(tree), keyword, _universes(tree))
    proofs = [plain.proof]
    if re.search(r"\bclassical\b", head) and plain.proof.startswith(" by\n"):
        proofs.append(plain.proof.replace(" by\n", " by\n  classical\n", 1))
    options = [replace(plain, statement=s, proof=p) for s in statement.variants() for p in proofs]
    faults = []
    for lemma in {each.text("", is_private=True): each for each in options}.values():
        if not (fault := _fault_of(draft, stretch.piece, lemma, skip_proofs=True)):
            lemma = _without_spare_hypotheses(draft, stretch.piece, lemma)
            if not (fault := _fault_of(draft, stretch.piece, lemma)):
                return _without_spare_prefixes(draft, stretch.piece, lemma)
        faults.append(fault)
    raise Refused(f"Lean would reject the lemma: {faults[0]}")


def namespace_written(tree: Node) -> str:
    """`A.` of `theorem A.b`, whose statement and proof are read inside `A`."""
    name = next(iter(tree.find(kinds.DECLARED_NAME)), None)
    parent, dot, _ = name.children[0].text.rpartition(".") if name else ("", "", "")
    return parent + dot


def _fault_of(draft: Draft, piece: Piece, lemma: Lemma, *, skip_proofs: bool = False) -> str | None:
    tree = draft.parsed(piece)
    assert tree
    result = draft.session.elaborate(
        lemma.text(namespace_written(tree) + TRIAL_NAME, is_private=True),
        cap=cap_for(draft, piece),
        outline=False,
        skip_proofs=skip_proofs,
    )
    return next(iter([*result.errors, *([] if skip_proofs else result.warnings)]), None)


def _without_spare_hypotheses(draft: Draft, piece: Piece, lemma: Lemma) -> Lemma:
    """Tactics such as `cases` and `grind` put hypotheses into a proof that it does not need."""
    statement = lemma.statement
    doubtful = [each.name for each in statement.hypotheses if each.name not in statement.in_text]
    mentioned = {*statement.claim.mentions, *(n for h in statement.assumptions for n in h.mentions)}
    doubtful = [name for name in doubtful if name not in mentioned]
    alone = [[name] for name in doubtful[:MOST_DOUBTFUL_HYPOTHESES]]
    for names in [doubtful] * (len(doubtful) > 1) + alone:
        dropped = {*lemma.statement.dropped, *names}
        fewer = replace(lemma, statement=replace(statement, dropped=dropped))
        if dropped != lemma.statement.dropped and not _fault_of(draft, piece, fewer):
            lemma = fewer
    return lemma


def _without_spare_prefixes(draft: Draft, piece: Piece, lemma: Lemma) -> Lemma:
    for prefix in lemma.prefixes:
        fewer = replace(lemma, prefixes=[other for other in lemma.prefixes if other != prefix])
        # Without its `open`, a name in the statement could become an automatic variable.
        if not _fault_of(draft, piece, replace(fewer, prefixes=[STRICT, *fewer.prefixes])):
            lemma = fewer
    return lemma


def _prefixes(tree: Node) -> list[str]:
    prefixes = (node.children[0] for node in tree.find(kinds.COMMAND_IN))
    return [prefix.text for prefix in prefixes if prefix.keyword in PREFIXES]


def _universes(tree: Node) -> list[str]:
    return [u.text for name in tree.find(kinds.DECLARED_NAME) for u in identifiers(name)[1:]]


def _written_types(
    draft: Draft, piece: Piece, step: Step, claim: Claim
) -> Iterator[tuple[str, str]]:
    """Those that still hold at the step. `rw … at` and `cases` change a type after its binder."""
    command, session = draft.elaborated(piece), draft.session
    resolved = session.resolve(command)
    binders = {name.local: name for name in identifiers(resolved.tree) if name.is_binder}
    in_scope = resolved.locals_at(step)
    for each in claim.locals:
        binder = binders.get(in_scope[each.name]) if each.name in in_scope else None
        type_ = binder and _type_after(binder)
        if type_ and (text := one_line(type_)) and "_" not in (n.text for n in type_.leaves()):
            guard = f"guard_hyp {each.name} : {text}"
            is_sort = type_.keyword.startswith(("Type", "Sort"))
            if is_sort or session.attempt(command, step, guard, cap_for(draft, piece)).ran:
                yield each.name, text


def _type_after(binder: Node) -> Node | None:
    holder = binder.parent
    if holder and holder.kind in kinds.BRACKETED_BINDERS and (colon := holder.token(":")):
        return next(part for part in holder.parts if part.start > colon.start)
    have = next(filter(None, map(read_have, binder.ancestors())), None)
    return have.type if have and have.local is binder.local and not have.binders else None
