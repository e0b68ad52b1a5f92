"""A callee's proof in the place of one call, as the tactics for the goal that the call closed."""

import re
from collections.abc import Collection, Iterator, Mapping

from lean_engine.passes.inputs import words_of
from lean_engine.passes.operations.call_edits import HOLE, Patch, column_below, indented, named
from lean_engine.passes.operations.callee import Parameter
from lean_engine.passes.operations.calls import Call, branches, without_parentheses
from lean_engine.passes.operations.inline_forms import Site
from lean_engine.passes.operations.inline_values import Instance
from lean_engine.passes.search.moves.terms import Term
from lean_engine.syntax import kinds
from lean_engine.syntax.source import NAME_PART
from lean_engine.syntax.tactics import exact_term, is_branch, is_local_name, steps_in
from lean_engine.syntax.tree import Local, Node, used_in, uses

LONGEST_TACTIC_IN_A_TERM = 40
READS_THE_CONTEXT = {"omega", "grind", "simp_all", "assumption", "linarith", "aesop", "*", "‹"}


def as_tactics(site: Site, *, anywhere: bool) -> Iterator[Patch]:
    """Where the call closes a goal. With `anywhere`, also in the middle of a term."""
    callee, call = site.callee, site.call
    if not callee.constant.is_proof or not callee.body or call.listed:
        return
    if callee.body.kind == kinds.MATCH_ALTERNATIVES:
        return
    proofs = branches(callee, call)
    # What the call leaves to Lean is first whatever has its name in the caller, and then `_`.
    before = words_of(call.node.source[: call.node.start])
    choices: list[tuple[Collection[str], bool]] = [(before, False), ((), False)]
    if not READS_THE_CONTEXT.isdisjoint(leaf.text for leaf in callee.body.leaves()):
        choices.insert(1, (before, True))
    for in_sight, states_all in choices:
        if found := _tactics(site, proofs, in_sight, states_all=states_all):
            yield from _placed(site, proofs, *found, anywhere=anywhere)


def _placed(
    site: Site,
    proofs: Mapping[Parameter, list[Node]],
    steps: str,
    instance: Instance,
    *,
    anywhere: bool,
) -> Iterator[Patch]:
    call, node, step = site.call, site.call.node, site.call.step
    if turned := _turned(call):
        node, steps = turned, f"symm\n{steps}"
        step = node.parent if node.parent and node.parent.token("exact") else None
    elif call.fields:
        return
    if step:
        last = max([step, *(s for each in proofs.values() for s in each)], key=lambda s: s.end)
        if "\n" in steps and step.parent and step.parent.end > last.end:
            steps = indented(f"· {steps}", 2)
        yield site.patch.copy().put_steps(step, last, steps)
    elif _is_untyped(node):
        yield from () if turned else _with_statement(site, steps, instance)
    elif (previous := node.previous) and previous.text in (":=", "=>", "from"):
        patch, lead = site.patch.copy(), "" if previous.text == "from" else f"{previous.text} "
        patch.texts[previous.start, node.end] = lead + _by(steps, column_below(node))
        yield patch
    elif anywhere or ("\n" not in steps and _has_room_for(steps, node)):
        yield site.with_term(Term(_by(steps, 2), kinds.BY))


def _turned(call: Call) -> Node | None:
    """The `(call).symm` around it."""
    if call.fields == ".symm":
        return call.node
    outer = call.node.parent and call.node.parent.parent
    if not outer or outer.kind != kinds.PROJECTION or outer.parts[1].text != "symm":
        return None
    return outer if without_parentheses(outer.parts[0]) is call.node else None


def _by(steps: str, column: int) -> str:
    return indented(f"by\n{steps}", column) if "\n" in steps else f"by {steps}"


def _is_untyped(node: Node) -> bool:
    """The `t` of `have h := t`, `obtain ⟨a, b⟩ := t` and `rcases t with ⟨a, b⟩`."""
    parent, previous = node.parent, node.previous
    if not parent or parent.kind == kinds.TARGET:
        return True
    declares = parent.token("obtain") or parent.kind in (
        kinds.NAMED_DECLARATION,
        kinds.PATTERN_DECLARATION,
    )
    is_typed = parent.token(":") or parent.child(kinds.TYPE)
    return bool(declares and not is_typed and previous and previous.text == ":=")


def _with_statement(site: Site, steps: str, instance: Instance) -> Iterator[Patch]:
    callee, call, node = site.callee, site.call, site.call.node
    step = next((n for n in node.ancestors() if n.parent and n.parent.kind == kinds.BLOCK), None)
    if step and step.keyword == "have" and "\n" not in steps:
        # The automation that it fed may do without it.
        yield site.patch.copy().remove_step(step)
    if call.extra or call.missing(callee) or not callee.statement or not node.parent:
        return
    claim = instance.term(callee.statement).text
    if "_" in words_of(claim) - words_of(callee.statement.text):
        return
    patch, column = site.patch.copy(), column_below(node)
    typed = f": {indented(claim, column)} := {_by(steps, column)}"
    if node.parent.kind != kinds.TARGET and node.previous:
        patch.texts[node.previous.start, node.end] = typed
        yield patch
    elif step and step.token("rcases") and len(step.parts) == 2 and node.parent.text == node.text:
        yield patch.put(step, f"obtain {step.parts[1].text} {typed}")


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


def _tactics(
    site: Site,
    proofs: Mapping[Parameter, list[Node]],
    in_sight: Collection[str],
    *,
    states_all: bool,
) -> tuple[str, Instance] | None:
    """The callee's steps, after a `have` for each hypothesis that they need by a name."""
    callee, call = site.callee, site.call
    assert callee.body
    steps, values = callee.steps, site.values()
    given = {p: site.patch.term(node) for p, node in call.arguments.items() if p.is_hypothesis}
    given |= {p: _proof_term(site.patch, steps) for p, steps in proofs.items() if p.is_hypothesis}
    values |= {parameter.local: term for parameter, term in given.items() if parameter.local}
    if call.extra:
        names = [name.local for name in steps[0].parts] if steps and steps[0].token("intro") else []
        if len(names) != len(call.extra) or len(steps) == 1:
            return None
        values |= {n: site.patch.term(a) for n, a in zip(names, call.extra, strict=True) if n}
        steps = steps[1:]
    varying = varied_by(callee.body)
    introduced = [] if call.is_open else call.missing(callee)
    unknown = {
        p.local: HOLE
        for p in callee.parameters
        if p.local and p.local not in values and p.name not in in_sight and p not in introduced
    }
    if varying & unknown.keys():
        return None
    values |= unknown
    general = [
        parameter
        for parameter, node in call.arguments.items()
        if parameter.local in varying & values.keys() and not _is_name(node.text)
    ]
    stated = [
        p
        for p in callee.parameters
        if p in given and not _is_name(given[p].text)
        if states_all or needs_a_name(p, given[p], callee.body)
    ]
    if any(uses(p.local, h.type) for p in general for h in given if h.type):
        return None
    if callee.term and not stated:
        return None
    names = [parameter.local for parameter in stated + general]
    instance = site.instance({local: term for local, term in values.items() if local not in names})
    lines = [_have(parameter, given[parameter], instance) for parameter in stated]
    lines += [_generalize(p, site.patch.term(call.arguments[p]), instance) for p in general]
    if introduced:
        lines.append(" ".join(["intro", *(instance.name_of(p.local, p.name) for p in introduced)]))
    proof = f"exact {instance.term(callee.term).text}" if callee.term else instance.steps(steps)
    return "\n".join([*lines, proof]), instance


def _is_name(text: str) -> bool:
    return text != "rfl" and re.fullmatch(NAME_PART, text) is not None


def varied_by(body: Node) -> set[Local]:
    """The locals that an induction is on, or that it generalizes."""
    inductions = [node for node in body.walk() if node.token("induction", "fun_induction")]
    return used_in(*(p for node in inductions for p in node.parts if p.kind != kinds.ALTERNATIVES))


def needs_a_name(hypothesis: Parameter, proof: Term, body: Node) -> bool:
    """Whether its proof cannot simply stand where the body names it."""
    if _is_name(proof.text):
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


def _generalize(variable: Parameter, value: Term, instance: Instance) -> str:
    """An induction needs a variable."""
    needs_its_type = value.kind == kinds.NUMBER and variable.type
    type_ = instance.term(variable.type).text if variable.type else ""
    text = f"({value.text} : {type_})" if needs_its_type else value.text
    return f"generalize {text} = {instance.name_of(variable.local, variable.name)}"
