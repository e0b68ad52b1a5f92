"""Edits that do away with a `have`, or with a part of it."""

from collections.abc import Iterator, Sequence
from itertools import takewhile

from lean_engine.passes.search.clutter import LONG_PROJECTION
from lean_engine.passes.search.moves.parallel import parallel_to
from lean_engine.passes.search.moves.terms import Term, as_term, read_term, stands_alone
from lean_engine.passes.search.tail import Tail
from lean_engine.syntax import kinds
from lean_engine.syntax.layout import MAX_COLUMNS, is_in_list_of, joined, one_line, reindented
from lean_engine.syntax.source import comments
from lean_engine.syntax.tactics import (
    Have,
    call_text,
    exact_term,
    is_local_name,
    is_plain,
    read_call,
    read_have,
    steps_in,
)
from lean_engine.syntax.tree import IDENTIFIER, Node, uses

TAKES_FACTS = ("linarith", "nlinarith", "grind")
LONGEST_INLINED = 80
FURTHEST_DEFERRED = 4


def _tactics_of(have: Have) -> list[Node]:
    return steps_in(have.value) if have.value.kind == kinds.BY else []


def _value_of(have: Have) -> Term | None:
    """None if only its name and its type tell a reader what it is."""
    if LONG_PROJECTION.search(have.value.text):
        return None
    if have.value.kind != kinds.BY:
        return read_term(have.value)
    steps = _tactics_of(have)
    return as_term(steps[0]) if len(steps) == 1 else None


def _proof_below(have: Have, column: int) -> str | None:
    """Its tactics and their comments at a new column, if they start on the line after `by`."""
    steps = _tactics_of(have)
    rest_of_line, _, below = have.value.text.removeprefix("by").partition("\n")
    if not steps or rest_of_line.strip():
        return None
    return reindented(below.lstrip(), steps[0].column, column)


def unwrap_have(tail: Tail) -> Iterator[str]:
    """`have h : goal := proof`, then `exact h`."""
    have = read_have(tail.steps[0])
    if not have or have.binders or [s.text for s in tail.steps[1:]] != [f"exact {have.name}"]:
        return
    if proof := _proof_below(have, tail.column):
        yield proof
    elif value := one_line(have.value):
        yield value.removeprefix("by ") if _tactics_of(have) else f"exact {value}"


def defer_have(tail: Tail) -> Iterator[str]:
    """A fact that only the closing `exact` needs is proved after it, and so need not be stated."""
    have, last = read_have(tail.steps[0]), tail.steps[-1]
    term = exact_term(last)
    if not have or have.binders or not term or len(tail.steps) > FURTHEST_DEFERRED:
        return
    found, proof = uses(have.local, *tail.steps[1:]), _proof_below(have, tail.column)
    if parallel_to(tail.steps[0]):
        return
    if not proof or len(found) != 1 or found[0].start < term.start or not is_local_name(found[0]):
        return
    is_in_a_block = any(uses(have.local, block) for block in term.find(kinds.BY))
    if comments(tail.text) or is_in_a_block or not is_plain(last) or not one_line(last):
        return
    if found[0] is term:
        yield tail.without_first({last: proof})
        return
    if term.kind == kinds.APPLICATION and found[0] is term.children[-1]:
        head = f"apply {one_line(term, {found[0]: ''})}".rstrip()
    else:
        head = f"refine {one_line(term, {found[0]: '?_'})}"
    yield tail.without_first({last: f"{head}\n{' ' * tail.column}{proof}"})


def _read_specialize(step: Node) -> Have | None:
    """`specialize h x` is `have h := h x`."""
    if not step.token("specialize") or step.children[1].kind != kinds.APPLICATION:
        return None
    value = step.children[1]
    name = value.children[0]
    return Have(name.text, name.local, [], None, value) if is_local_name(name) else None


def inline_have(tail: Tail) -> Iterator[str]:
    """A fact that is named once is proved where it is named. Parallel facts go all or none."""
    first = tail.steps[0]
    parallel = parallel_to(first)
    if any(step.start < first.start for step in parallel):
        return
    changes = {}
    for index in range(1 + len(parallel)):
        if not (change := _inlined(tail.steps[index], tail.steps[index + 1 :])):
            return
        changes[change[0]] = change[1]
    yield Tail(tail.steps[len(parallel) :], tail.column).without_first(changes)


def _inlined(step: Node, later: Sequence[Node]) -> tuple[Node, str] | None:
    """The place that uses a `have`, and its text with the proof in it."""
    have = read_have(step) or _read_specialize(step)
    if not have or have.binders or not (value := _value_of(have)):
        return None
    found = uses(have.local, *later)
    if len(found) != 1 or len(value.text) > LONGEST_INLINED:
        return None
    use = found[0]
    assert use.parent
    if use.parent.kind == kinds.LOCATED or not _reads_well(use, value):
        return None
    _, dot, fields = use.text.partition(".")
    if dot:
        return use, f"{value.as_argument}.{fields}"
    if value.kind == kinds.BY and exact_term(use.parent):
        return use.parent, value.text.removeprefix("by ")
    return use, value.in_place_of(use)


def _reads_well(use: Node, value: Term) -> bool:
    """Tactics need a place that says what they are to prove. A list within a list is clutter."""
    before = use.previous.text if use.previous else ""
    if value.kind != kinds.BY:
        is_reversed = before in ("←", "<-") or use.text.partition(".")[2] == "symm"
        return not (is_reversed and value.text.endswith(".symm"))
    is_listed = any(is_in_list_of(node, use) for node in use.ancestors())
    has_fields = not is_local_name(use) or use.source.startswith(".", use.end)
    is_ill_listed = is_listed and (stands_alone(use) or "[" in value.text)
    return not (has_fields or before == "using" or is_ill_listed)


def pass_have(tail: Tail) -> Iterator[str]:
    """A fact that only the closing automation uses becomes its argument."""
    have, closer = read_have(tail.steps[0]), read_call(tail.steps[-1])
    if not have or have.binders or not closer or closer.name not in TAKES_FACTS:
        return
    value = _value_of(have)
    if value and not value.needs_its_type and not uses(have.local, *tail.steps[1:]):
        line = call_text(closer.name, [value.text, *closer.arguments], closer.rest)
        yield tail.without_first({closer.node: line})


def rewrite_have(tail: Tail) -> Iterator[str]:
    """A fact that is named only to be rewritten into the goal."""
    have, last = read_have(tail.steps[0]), read_call(tail.steps[-1])
    if len(tail.steps) != 2 or not have or have.binders or not last:
        return
    value = _value_of(have)
    name = {"rwa": "simpa only", "simp only": "simpa only", "simp": "simpa"}.get(last.name)
    if name and last.works_only_at(have.local) and value and not value.needs_its_type:
        yield call_text(name, last.arguments, f"using {value.text}")


def _lemmas_that_prove(have: Have) -> list[str] | None:
    """None unless one call of `rw`, `simp` or their like proves it, or `rfl` does."""
    if have.value.text in ("rfl", "by rfl"):
        return []
    steps = _tactics_of(have)
    call = read_call(steps[0]) if len(steps) == 1 else None
    return call.arguments if call and not call.rest else None


def splice_have(tail: Tail) -> Iterator[str]:
    """A fact that one later list names gives way to the lemmas that proved it."""
    have = read_have(tail.steps[0])
    if not have or (lemmas := _lemmas_that_prove(have)) is None or parallel_to(tail.steps[0]):
        return
    found = uses(have.local, *tail.steps[1:])
    call = next(filter(None, map(read_call, found[0].ancestors())), None) if found else None
    if len(found) != 1 or not call:
        return
    for place, item in enumerate(call.items):
        if item.start == found[0].start and item.text == have.name:
            items = [*call.arguments[:place], *lemmas, *call.arguments[place + 1 :]]
            yield tail.without_first({call.node: call_text(call.name, items, call.rest)})


def bind_in_have(tail: Tail) -> Iterator[str]:
    """What the proof of a `have` starts by introducing stands before its colon."""
    have = read_have(tail.steps[0])
    if not have or have.name == "this" or not have.type or comments(have.type.text):
        return
    steps = _tactics_of(have)
    if len(steps) < 2 or not steps[0].token("intro") or not _proof_below(have, 0):
        return
    intro, claim = steps[0], have.type
    if not intro.parts or any(name.kind not in (IDENTIFIER, kinds.HOLE) for name in intro.parts):
        return
    names, binders = [name.text for name in intro.parts], [b.text for b in have.binders]
    while names:
        binder, count = _first_binder(claim, names)
        if not count:
            return
        binders.append(binder)
        names, claim = names[count:], claim.children[-1]
    head = " ".join(["have", have.name, *binders, ":"])
    width = tail.column + len(f"{head} {claim.text} := by")
    gap = " " if "\n" not in claim.text and width <= MAX_COLUMNS else "\n" + " " * (tail.column + 4)
    opening = tail.source[have.value.start : intro.start]
    rest = tail.source[intro.end : tail.end].lstrip("; \n")
    yield f"{head}{gap}{claim.text} := {opening}{rest}"


def _first_binder(claim: Node, names: list[str]) -> tuple[str, int]:
    """The binders that a claim starts with, and how many of the names they give. Zero if none."""
    binders = claim.parts[:-1]
    if not binders or not all(map(one_line, binders)):
        return "", 0
    text = joined(claim.source[binders[0].start : binders[-1].end])
    if claim.kind == kinds.ARROW:
        return f"({names[0]} : {text})", 1
    heads = (takewhile(lambda n: n.text != ":", b.children or [b]) for b in binders)
    bound = [n.text for head in heads for n in head if n.is_binder or n.text == "_"]
    if claim.kind not in (kinds.FORALL, kinds.DEPENDENT_ARROW) or bound != names[: len(bound)]:
        return "", 0
    return f"({text})" if claim.child(kinds.TYPE) else text, len(bound)


def drop_have_type(tail: Tail) -> Iterator[str]:
    """A lemma applied to its arguments needs no restating over several lines."""
    have = read_have(tail.steps[0])
    if not have or not have.type or have.binders:
        return
    value = _value_of(have)
    if value and not value.needs_its_type:
        name = "" if have.name == "this" else f" {have.name}"
        yield tail.replacing(1, f"have{name} := {value.text}")
