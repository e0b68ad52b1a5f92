"""The ways to write a callee's body in the place of one call."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from lean_engine.passes.inputs import words_of
from lean_engine.passes.operations.call_edits import (
    HOLE,
    Patch,
    applied,
    column_below,
    indented,
    named,
)
from lean_engine.passes.operations.callee import Callee, Parameter
from lean_engine.passes.operations.calls import REWRITES, Call, branches, without_parentheses
from lean_engine.passes.operations.inline_values import Instance, Place
from lean_engine.passes.search.moves.terms import Term
from lean_engine.syntax import kinds
from lean_engine.syntax.tactics import exact_term, is_branch, is_local_name, listed_by, steps_in
from lean_engine.syntax.tree import IDENTIFIER, Local, Node, uses

LONGEST_TACTIC_IN_A_TERM = 40


@dataclass(frozen=True)
class Site:
    """A call, in a command in which the calls inside its arguments are replaced already."""

    callee: Callee
    call: Call
    patch: Patch
    place: Place

    def values(self) -> dict[Local, Term]:
        """Of the parameters that the call gives something other than `_`."""
        given = {p.local: self.patch.term(node) for p, node in self.call.arguments.items()}
        return {local: term for local, term in given.items() if local and term.text != "_"}

    def instance(self, values: Mapping[Local, Term]) -> Instance:
        return Instance(self.callee, values, self.place)

    def with_holes(self, values: Mapping[Local, Term]) -> dict[Local, Term]:
        return {p.local: HOLE for p in self.callee.parameters if p.local} | dict(values)

    @property
    def extra(self) -> list[str]:
        return [self.patch.of(argument) for argument in self.call.extra]

    def with_term(self, term: Term) -> Patch:
        call, patch = self.call, self.patch.copy().put_term(self.call.node, term, self.call.fields)
        return patch.put_items(call.listed[0], {}) if call.listed else patch


def as_terms(site: Site) -> Iterator[Patch]:
    """What the call leaves to Lean is first `_`, and then whatever has its name in the caller."""
    site = _past_binders(site)
    callee, call, body = site.callee, site.call, site.callee.term
    if not body:
        return
    if _is_alias(callee) and (renamed := _renamed(site)):
        yield renamed
    if call.listed and not callee.constant.is_proof:
        return
    if body.kind == kinds.MATCH_ALTERNATIVES:
        yield from _as_match(site, body)
        return
    head, *rest = body.parts if body.kind == kinds.APPLICATION else [body]
    missing = call.missing(callee)
    while rest and missing and uses(missing[-1].local, body) == [rest[-1]]:
        if not is_local_name(rest[-1]):
            break
        del rest[-1], missing[-1]
    bound = [] if call.is_open else [p for p in missing if p.local]
    values = site.values()
    holes = site.with_holes(values)
    for chosen in ({k: v for k, v in holes.items() if k not in [p.local for p in bound]}, values):
        instance = site.instance(chosen)
        arguments = [*map(instance.argument, rest), *site.extra]
        while call.is_open and not call.leaves_the_rest and arguments[-1:] == ["_"]:
            arguments.pop()
        is_whole = len(arguments) == len(body.parts) - 1 == len(rest) and rest
        term = instance.term(body) if is_whole else applied(instance.term(head), arguments)
        if call.leaves_the_rest and len(rest) < len(body.parts) - 1:
            term = applied(term, [".."])
        if missing and not call.is_open:
            names = (
                instance.name_of(p.local, p.name) if uses(p.local, body) else "_" for p in missing
            )
            term = Term(f"fun {' '.join(names)} => {term.text}", kinds.FUN)
        yield _with_branches_in_order(site, body, site.with_term(term))
        if callee.statement and not callee.constant.is_proof and not missing and not call.extra:
            typed = f"({term.text} : {instance.term(callee.statement).text})"
            yield site.with_term(Term(typed, kinds.PARENTHESES, is_atomic=True))


def _past_binders(site: Site) -> Site:
    """A body `fun x => t` is `t` with one more parameter."""
    callee, call, body = site.callee, site.call, site.callee.term
    *names, inner = body.parts[0].parts if body and body.kind == kinds.FUN else [None]
    if not names or not all(name and name.is_binder for name in names) or call.gives_all:
        return site
    more = [Parameter(n.text, "(", n.local, callee.constant.is_proof) for n in names if n]
    callee = replace(callee, parameters=callee.parameters + more, body=inner, statement=None)
    arguments = call.arguments | dict(zip(more, call.extra, strict=False))
    call = replace(call, arguments=arguments, extra=call.extra[len(more) :])
    return replace(site, callee=callee, call=call)


def _is_alias(callee: Callee) -> bool:
    """Whether its body hands its explicit parameters on, in their order, to a global name."""
    body = callee.term
    head, *rest = body.parts if body and body.kind == kinds.APPLICATION else [body]
    if not head or head.kind != IDENTIFIER or head.local:
        return False
    return [node.text for node in rest if node] == [parameter.name for parameter in callee.explicit]


def _renamed(site: Site) -> Patch | None:
    """The call with only its name changed, if the new name can be written in the same way."""
    callee, call = site.callee, site.call
    assert callee.term
    head = callee.term.leaves()[0]
    name = site.instance({}).term(head).text
    if call.receiver or call.node.kind == kinds.DOT_NAME:
        namespace = callee.constant.label.rpartition(".")[0]
        name = head.text.rpartition(".")[2]
        if f"{namespace}.{name}" not in callee.uses:
            return None
    patch = site.patch.copy().put(call.name, name)
    for parameter, given in call.arguments.items():
        if given.parent and given.parent.kind == kinds.NAMED_ARGUMENT:
            patch.put(given.parent.parts[0], callee.labels.get(parameter.name, parameter.name))
    return patch.put_items(call.listed[0], {}) if call.listed else patch


def _as_match(site: Site, alternatives: Node) -> Iterator[Patch]:
    if site.call.missing(site.callee):
        return
    instance = site.instance(site.with_holes(site.values()))
    arms = "\n".join(instance.steps([arm]) for arm in alternatives.parts)
    subjects = ", ".join(site.patch.term(argument).text for argument in site.call.extra)
    head = f"match {subjects} with" if subjects else "fun"
    yield site.with_term(Term(indented(f"{head}\n{arms}", 2), kinds.FUN))


def _with_branches_in_order(site: Site, body: Node, patch: Patch) -> Patch:
    """The goals that the call leaves now come in the order in which the body names them."""
    proofs = branches(site.callee, site.call)
    named_ones = [parameter for parameter in proofs if uses(parameter.local, body)]
    order = sorted(named_ones, key=lambda parameter: uses(parameter.local, body)[0].start)
    if order != list(proofs) and all(len(steps) == 1 for steps in proofs.values()):
        for place, (old,) in enumerate(proofs.values()):
            if place < len(order):
                patch.put(old, site.patch.of(proofs[order[place]][0]))
            else:
                patch.remove_step(old)
    return patch


def as_items(site: Site) -> Iterator[Patch]:
    """In a list, the lemmas that proved it. A definition that is gone needs no unfolding."""
    callee, listed = site.callee, site.call.listed
    if not listed:
        return
    tactic, item = listed
    if not callee.constant.is_proof:
        yield site.patch.copy().put_items(tactic, {item: []})
        if tactic.parent and tactic.parent.kind == kinds.BLOCK and len(listed_by(tactic)) == 1:
            yield site.patch.copy().remove_step(tactic)
        return
    lemmas = [lemma for step in callee.steps for lemma in listed_by(step)]
    is_one_call = len(callee.steps) == 1 and not callee.steps[0].child(kinds.LOCATION)
    is_rfl = callee.body and callee.body.text in ("rfl", "by rfl")
    if is_one_call or is_rfl or (callee.steps and all(map(listed_by, callee.steps))):
        instance = site.instance(site.with_holes(site.values()))
        texts = [instance.term(lemma).text for lemma in lemmas]
        if item.start < site.call.node.start and tactic.keyword in REWRITES:
            texts = [t[1:].lstrip() if t.startswith("←") else f"← {t}" for t in reversed(texts)]
        yield site.patch.copy().put_items(tactic, {item: [t for t in texts if t != "_"]})


def as_tactics(site: Site, *, anywhere: bool) -> Iterator[Patch]:
    """Where the call closes a goal. With `anywhere`, also in the middle of a term."""
    callee, call = site.callee, site.call
    if not callee.steps or callee.term or call.fields or call.listed:
        return
    proofs, step, node = branches(callee, call), call.step, call.node
    if not (found := _tactics(site, proofs)):
        return
    steps, instance = found
    patch, previous = site.patch.copy(), node.previous
    if step:
        last = max([step, *(s for each in proofs.values() for s in each)], key=lambda s: s.end)
        if "\n" in steps and step.parent and step.parent.end > last.end:
            steps = indented(f"· {steps}", 2)
        yield patch.put_steps(step, last, steps)
    elif previous and previous.text in (":=", "=>", "from") and node.parent:
        is_local = node.parent.kind != kinds.VALUE and previous.text == ":="
        is_typed = node.parent.token(":") or node.parent.child(kinds.TYPE)
        lead = "by" if previous.text == "from" else f"{previous.text} by"
        if is_local and not is_typed and "calc" not in node.parent.kind and callee.statement:
            if node.parent.kind == kinds.NAMED_DECLARATION and "\n" not in steps:
                have = next(s for s in node.ancestors() if s.keyword in ("have", "replace", "let"))
                yield site.patch.copy().remove_step(have)
            if call.extra or call.missing(callee):
                return
            statement = instance.term(callee.statement).text
            lead = indented(f": {statement} {lead}", column_below(node))
        proof = indented(f"\n{steps}", column_below(node)) if "\n" in steps else f" {steps}"
        patch.texts[previous.start, node.end] = lead + proof
        yield patch
    elif "\n" not in steps and (anywhere or _has_room_for(steps, node)):
        yield site.with_term(Term(f"by {steps}", kinds.BY))


def _has_room_for(tactic: str, node: Node) -> bool:
    """A `by` reads well as a short argument of the term that a step gives, and no deeper."""
    argument = node.parent if node.parent and node.parent.kind == kinds.PARENTHESES else node
    holder = argument.parent
    if not holder or holder.kind not in (kinds.APPLICATION, kinds.TUPLE) or not argument.previous:
        return False
    is_deep = any(
        outer.kind in (kinds.PARENTHESES, *kinds.LIST_ITEMS) for outer in holder.ancestors()
    )
    return len(tactic) <= LONGEST_TACTIC_IN_A_TERM and not is_deep


def _tactics(site: Site, proofs: Mapping[Parameter, list[Node]]) -> tuple[str, Instance] | None:
    """The callee's steps, after a `have` for each hypothesis that they need by a name."""
    callee, call = site.callee, site.call
    assert callee.body
    steps, values = callee.steps, site.values()
    givens: dict[Parameter, Term] = {
        parameter: _proof_term(site.patch, proofs[parameter])
        if parameter in proofs
        else site.patch.term(call.arguments[parameter])
        for parameter in callee.parameters
        if parameter.is_hypothesis and (parameter in proofs or parameter in call.arguments)
    }
    if call.extra:
        names = steps[0].parts if steps[0].token("intro") else []
        if len(names) != len(call.extra) or len(steps) == 1 or not all(n.local for n in names):
            return None
        values |= {
            n.local: site.patch.term(a) for n, a in zip(names, call.extra, strict=True) if n.local
        }
        steps = steps[1:]
    values |= {parameter.local: term for parameter, term in givens.items() if parameter.local}
    stated = [p for p, term in givens.items() if needs_a_name(p, term, callee.body)]
    instance = site.instance(
        {k: v for k, v in values.items() if k not in [p.local for p in stated]}
    )
    lines = [_have(parameter, givens[parameter], instance) for parameter in stated]
    if (missing := call.missing(callee)) and not call.is_open:
        lines.append(" ".join(["intro", *(instance.name_of(p.local, p.name) for p in missing)]))
    return "\n".join([*lines, instance.steps(steps)]), instance


def needs_a_name(hypothesis: Parameter, proof: Term, body: Node) -> bool:
    """Whether its proof cannot simply stand where the body names it."""
    if proof.kind == IDENTIFIER and len(words_of(proof.text)) == 1:
        return False
    found = uses(hypothesis.local, body)
    if len(found) != 1 or "\n" in proof.text or not (parent := found[0].parent):
        return True
    is_argument = parent.kind in (kinds.APPLICATION, kinds.TUPLE) and found[0].previous
    has_its_type = is_local_name(found[0]) and (is_argument or exact_term(parent))
    return parent.kind == kinds.LOCATED or (proof.needs_its_type and not has_its_type)


def _proof_term(patch: Patch, steps: list[Node]) -> Term:
    steps = (steps_in(steps[0]) if is_branch(steps[0]) else []) or steps
    if len(steps) == 1 and (term := exact_term(steps[0])):
        return patch.term(without_parentheses(term))
    text = patch.steps(steps[0], steps[-1])
    return Term(indented(f"by\n{text}", 2) if "\n" in text else f"by {text}", kinds.BY)


def _have(hypothesis: Parameter, proof: Term, instance: Instance) -> str:
    name = instance.name_of(hypothesis.local, hypothesis.name)
    if not proof.needs_its_type:
        return f"have {name} := {proof.text}"
    claim = instance.term(hypothesis.type) if hypothesis.type else named(hypothesis.printed_type)
    return f"have {name} : {indented(claim.text, 2)} := {proof.text}"
