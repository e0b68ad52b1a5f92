"""Edits that name and take apart hypotheses in one step."""

from collections.abc import Iterator, Sequence
from itertools import combinations, islice, takewhile

from lean_engine.passes.search.moves.terms import RFL, Term, as_term, read_term
from lean_engine.passes.search.tail import Tail
from lean_engine.syntax import kinds
from lean_engine.syntax.layout import is_atomic, joined, one_line
from lean_engine.syntax.source import comments
from lean_engine.syntax.tactics import (
    arguments_of,
    declared_by,
    exact_term,
    is_local_name,
    is_plain,
    own_nodes,
    read_call,
    read_have,
)
from lean_engine.syntax.tree import (
    Local,
    Node,
    bound_in,
    identifiers,
    replaced,
    span,
    used_in,
    uses,
)

INTROS = ("intro", "rintro")
FURTHEST_PATTERN = 5
MOST_EQUATIONS_TRIED = 3
# `rintro` has these patterns, and `fun` does not.
NOT_FOR_FUN = ("rfl", "|", "-")


def _is_intro(step: Node) -> bool:
    return step.keyword in INTROS and is_plain(step) and bool(arguments_of(step))


def merge_intros(tail: Tail) -> Iterator[str]:
    """Two `intro`s in a row."""
    pair = tail.steps[:2]
    if len(pair) == 2 and all(map(_is_intro, pair)):
        word = "rintro" if any(step.keyword == "rintro" for step in pair) else "intro"
        yield tail.replacing(2, " ".join([word, *map(arguments_of, pair)]))


def intro_to_fun(tail: Tail) -> Iterator[str]:
    """An `intro` and the `exact` after it."""
    intro, last = tail.steps[0], tail.steps[-1]
    body = exact_term(last)
    if len(tail.steps) != 2 or not _is_intro(intro) or not body or not (term := as_term(last)):
        return
    if any(leaf.text in NOT_FOR_FUN for leaf in intro.leaves()):
        return
    if function := _applied_to(body, intro):
        yield f"exact {function}"
    rest = term.text.removeprefix("fun ") if body.keyword == "fun" else f"=> {term.text}"
    yield f"exact fun {arguments_of(intro)} {rest}"


def _applied_to(body: Node, intro: Node) -> str | None:
    """`f x`, if the body is `f x a b` and the step is `intro a b`."""
    count = len(intro.parts)
    function, arguments = body.children[:-count], body.children[-count:]
    if body.kind != kinds.APPLICATION or not function:
        return None
    if [argument.text for argument in arguments] != [name.text for name in intro.parts]:
        return None
    is_independent = bound_in(intro).isdisjoint(used_in(*function))
    return joined(body.source[body.start : function[-1].end]) if is_independent else None


def _tuple_declared_by(step: Node) -> Node | None:
    """What follows the keyword of `have ⟨a, b⟩ := h`."""
    declaration = declared_by(step, kinds.PATTERN_DECLARATION)
    return declaration if declaration and declaration.children[0].kind == kinds.TUPLE else None


def taken_apart(step: Node) -> dict[Local, Term]:
    """The hypotheses that a step consumes, each with the pattern that would do the same."""
    if not is_plain(step) or not one_line(step):
        return {}
    if step.keyword == "cases" and len(step.parts) == 1 and len(step.leaves()) == 2:
        return dict.fromkeys(used_in(step), RFL)
    if step.keyword == "subst":
        return {name.local: RFL for name in step.parts if name.local}
    holder = step if step.keyword == "obtain" else _tuple_declared_by(step)
    if step.keyword == "rcases" and len(step.parts) == 2 and len(step.parts[0].children) == 1:
        name, pattern = step.parts[0].children[0], step.parts[1:]
    elif holder and holder.token(":=") and not holder.token(","):
        *pattern, name = holder.parts
    else:
        return {}
    if not pattern or not name.local or not is_local_name(name):
        return {}
    # A pattern may be followed by its type.
    text = joined(step.source[pattern[0].start : pattern[-1].end])
    return {name.local: Term(text, pattern[0].kind, len(pattern) == 1 and is_atomic(pattern[0]))}


def _with_patterns(step: Node, patterns: dict[Local, Term]) -> str | None:
    """The step that names some hypotheses, taking them apart as well."""
    have, rewrite = read_have(step), read_call(step)
    (local, pattern), *others = patterns.items()
    if have and not have.binders and have.local is local and not others:
        typed = f" : {have.type.text}" if have.type and have.type.kind != kinds.HOLE else ""
        return joined(f"obtain {pattern.text}{typed} := {have.value.text}")
    if rewrite and rewrite.name == "rw" and len(rewrite.items) == 1 and not others:
        *arrow, lemma = rewrite.items[0].children
        if rewrite.works_only_at(local) and (term := read_term(lemma)):
            side = "mpr" if arrow else "mp"
            return f"obtain {pattern.text} := {term.as_argument}.{side} {local.name}"
    if step.keyword not in (*INTROS, "rcases", "obtain") and not _tuple_declared_by(step):
        return None
    changes = {
        name: patterns[name.local].as_argument
        for name in identifiers(step)
        if name.is_binder and name.local in patterns
    }
    if len(changes) != len(patterns):
        return None
    word = {"intro": "rintro", "rintro": "rintro", "rcases": "rcases"}.get(step.keyword, "obtain")
    return one_line(step, changes | {step.children[0]: word})


def equations_for(step: Node, binders: Node, rest: Sequence[Node]) -> list[dict[Local, Term]]:
    """`subst x` does not name its equation, so any name that is never used may be that."""
    if step.keyword != "subst" or not is_plain(step):
        return []
    used = used_in(*rest)
    names = [n for n in identifiers(binders) if n.is_binder and not n.text.startswith("_")]
    spare = [name.local for name in names if name.local and name.local not in used]
    choices = combinations(reversed(spare), len(step.parts))
    return [dict.fromkeys(choice, RFL) for choice in islice(choices, MOST_EQUATIONS_TRIED)]


def merge_patterns(tail: Tail) -> Iterator[str]:
    """A hypothesis that is named only to be substituted or taken apart, at once or soon after."""
    first = tail.steps[0]
    for index, step in enumerate(tail.steps[1:FURTHEST_PATTERN], 1):
        patterns = taken_apart(step)
        if not patterns or not used_in(*tail.steps[1:index]).isdisjoint(patterns):
            continue
        if not is_plain(first) or not one_line(first):
            return
        if index > 1 and comments(tail.source[tail.start : step.end]):
            return
        for each in [patterns, *equations_for(step, first, tail.steps[1:])]:
            if merged := _with_patterns(first, each):
                between = tail.source[first.end : tail.steps[index - 1].end]
                yield merged + between + tail.after(index + 1)


def merge_substs(tail: Tail) -> Iterator[str]:
    """`subst` and `clear` take several names."""
    word = tail.steps[0].keyword
    if word in ("subst", "clear"):
        run = list(takewhile(lambda step: step.keyword == word and is_plain(step), tail.steps))
        if len(run) > 1:
            yield tail.replacing(len(run), " ".join([word, *map(arguments_of, run)]))


def shorten_pattern(tail: Tail) -> Iterator[str]:
    """The last parts of a tuple need one name, if they are unused or only put together again."""
    first, *rest = tail.steps
    tuples = [node for node in own_nodes(first) if node.kind == kinds.TUPLE_PATTERN]
    for pattern in tuples if rest and one_line(first) else []:
        parts = [part.leaves()[0] if len(part.leaves()) == 1 else part for part in pattern.parts]
        found = [uses(part.local, *rest) for part in parts]
        unused = _count_from_end([p.is_binder and not f for p, f in zip(parts, found, strict=True)])
        if 1 < unused < len(parts):
            tail_end = span(first.source, parts[-unused].start, parts[-1].end)
            yield tail.replacing(1, one_line(first, {tail_end: "_"}) or "")
        built = found[-1][0].parent if found and len(found[-1]) == 1 else None
        if not built or built.kind != kinds.TUPLE:
            continue
        pairs = zip(reversed(found), reversed(built.parts), strict=False)
        count = _count_from_end([f == [item] and is_local_name(item) for f, item in pairs][::-1])
        if count == len(parts) == len(built.parts) and exact_term(rest[0]) is built:
            source = first.parts[0] if first.keyword == "rcases" else first.parts[-1]
            yield tail.replacing(2, f"exact {one_line(source)}")
        if 1 < count < min(len(parts), len(built.parts)):
            name = "hrest" if "hrest" not in tail.text else parts[-count].text
            head = one_line(first, {span(first.source, parts[-count].start, parts[-1].end): name})
            items = span(first.source, built.parts[-count].start, built.parts[-1].end)
            yield f"{head}{replaced(first.source, first.end, tail.end, {items: name})}"


def _count_from_end(flags: Sequence[bool]) -> int:
    return len(list(takewhile(bool, reversed(flags))))
