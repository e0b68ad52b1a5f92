"""A callee's body in the place of one call: as a term, or as items of a tactic's list."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from lean_engine.passes.operations.call_edits import (
    HOLE,
    Patch,
    applied,
    indented,
)
from lean_engine.passes.operations.callee import Callee, Parameter
from lean_engine.passes.operations.calls import REWRITES, Call, branches, without_parentheses
from lean_engine.passes.operations.inline_values import Instance, Place
from lean_engine.passes.search.moves.terms import Term
from lean_engine.syntax import kinds
from lean_engine.syntax.tactics import is_local_name, is_plain, listed_by
from lean_engine.syntax.tree import IDENTIFIER, Local, Node, uses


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
        given = {p.local: without_parentheses(node) for p, node in self.call.arguments.items()}
        functions = {
            local: node
            for local, node in given.items()
            if local and node.kind == kinds.FUN and self.patch.of(node) == node.text
            if self.callee.constant.is_proof and node.parts[0].kind != kinds.MATCH_ALTERNATIVES
        }
        return Instance(self.callee, values, self.place, functions)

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
    is_only_named = call.is_in_attribute or (call.listed and not callee.constant.is_proof)
    keeps_its_form = _is_alias(callee) or (is_only_named and callee.labels is not None)
    if keeps_its_form and (renamed := _renamed(site)):
        yield renamed
    needs_its_type = body.kind == kinds.TUPLE or body.text == "rfl"
    if call.listed and (needs_its_type or not callee.constant.is_proof):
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
        if callee.is_ascribed and callee.statement and not call.extra:
            typed = f"({term.text} : {instance.term(callee.statement).text})"
            term = Term(typed, kinds.PARENTHESES, is_atomic=True)
        if missing and not call.is_open:
            names = (
                instance.name_of(p.local, p.name) if uses(p.local, body) else "_" for p in missing
            )
            term = Term(f"fun {' '.join(names)} => {term.text}", kinds.FUN)
        yield _with_branches_in_order(site, body, site.with_term(term))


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
            patch.put(
                given.parent.parts[0], (callee.labels or {}).get(parameter.name, parameter.name)
            )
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
    if _can_do_its_work(tactic, callee):
        instance = site.instance(site.with_holes(site.values()))
        texts = [instance.term(lemma).text for lemma in lemmas]
        if item.start < site.call.node.start and tactic.keyword in REWRITES:
            texts = [t[1:].lstrip() if t.startswith("←") else f"← {t}" for t in reversed(texts)]
        yield site.patch.copy().put_items(tactic, {item: [t for t in texts if t != "_"]})


def _can_do_its_work(tactic: Node, callee: Callee) -> bool:
    """Whether a tactic could get by with the lemmas that the callee's proof names."""
    if callee.body and callee.body.text in ("rfl", "by rfl"):
        return tactic.keyword not in REWRITES
    if not all(is_plain(step) and not step.child(kinds.LOCATION) for step in callee.steps):
        return False
    own = {step.keyword for step in callee.steps}
    if tactic.keyword in REWRITES:
        return own == {"rw"}
    simplifies = {"rw", "unfold", "simp", "simp_all", "dsimp", "rfl"}
    return bool(own) and own <= simplifies | ({tactic.keyword, "omega"} if len(own) == 1 else set())
