"""Edits that do away with a `have`, or with a part of it."""

import re
from collections.abc import Iterator
from dataclasses import replace

from lean_engine.passes.search.moves.terms import as_term
from lean_engine.passes.search.syntax import (
    LIST_TACTIC,
    MAX_COLUMNS,
    Have,
    Rewriter,
    Tail,
    is_plain,
    keyword,
    moved,
    one_line,
    parenthesized,
    parse_have,
    parse_rewriter,
    uses,
    wrapped,
)
from lean_engine.syntax.source import comments, line_end, line_start, outermost

TAKES_FACTS = ("linarith", "nlinarith", "grind")
NEEDS_ITS_TYPE = ("by", "fun", "⟨", "rfl")
LONGEST_INLINED = 80
LONGEST_SHOWN = 50
FURTHEST_DEFERRED = 4


def unwrap_have(tail: Tail) -> Iterator[str]:
    """`have h : goal := proof`, then `exact h`."""
    have = parse_have(tail.steps[0])
    if not have or have.binders or tail.steps[1:] != [f"exact {have.name}"]:
        return
    if block := re.match(r"by *\n( +)", have.value):
        yield moved(Tail(have.value[block.end() :], len(block[1])), tail.column)
    elif value := one_line(have.value):
        yield tail.replacing(2, value[3:] if keyword(value) == "by" else f"exact {value}")


def defer_have(tail: Tail) -> Iterator[str]:
    """A fact that only the closing `exact` needs is proved after it, and so need not be stated."""
    have, last = parse_have(tail.steps[0]), one_line(tail.steps[-1]) or ""
    block = have and re.match(r"by *\n( +)", have.value)
    if not have or not block or have.binders or keyword(last) != "exact" or not is_plain(last):
        return
    found = uses(have.name, last)
    if [token.text for token in found] != [have.name] or comments(tail.text):
        return
    between = tail.text[len(tail.text) - len(tail.without(1)) : tail.spans[-1][0]]
    if len(tail.steps) <= FURTHEST_DEFERRED and not uses(have.name, between) and " by " not in last:
        before, after = last[len("exact") : found[0].start], last[found[0].end :]
        head = f"refine{before}?_{after}" if after or "fun" in before else f"apply{before}".rstrip()
        proof = moved(Tail(have.value[block.end() :], len(block[1])), tail.column)
        yield f"{between}{wrapped(head, tail.column)}\n{' ' * tail.column}{proof}"


def _value_of(have: Have) -> str | None:
    return as_term(have.value[2:].strip()) if keyword(have.value) == "by" else one_line(have.value)


def inline_have(tail: Tail) -> Iterator[str]:
    have = parse_have(re.sub(r"^specialize (\S+)", r"have \1 := \1", tail.steps[0]))
    if not have or have.binders or len(tail.steps) < 2:
        return
    value = _value_of(have)
    if value and len(value) <= LONGEST_INLINED:
        yield from _inlined(tail, have.name, value)
    # In a list of lemmas, nothing says what a tactic is to prove.
    shown = f"show {have.type} {value}"
    is_brief = len(shown) <= LONGEST_SHOWN and "\n" not in shown
    if have.type and keyword(value or "") == "by" and is_brief:
        yield from _inlined(tail, have.name, shown)


def _inlined(tail: Tail, name: str, value: str) -> Iterator[str]:
    rest = tail.without(1)
    found = uses(name, rest)
    if len(found) != 1:
        return
    start, end = found[0].start, found[0].start + len(name)
    before, after = rest[line_start(rest, start) : start], rest[end : line_end(rest, end)]
    stands_alone = re.search(r"(\[|,|⟨|←|:=|=>|\bexact|\busing|\bapply|cases) *$", before) and (
        not after.strip() or after[0] in ",]⟩);" or after.startswith(" with")
    )
    is_application = all(
        t.kind == "name" or t.text in "()⟨⟩_" or t.text.isdigit() for t in outermost(value)
    )
    is_applied = re.search(
        r"(\(|\[|,|⟨|:=|=>|\bexact|\busing|\bapply) *$", before
    ) and after.startswith(" ")
    stands_bare = stands_alone or (
        is_applied and is_application and keyword(value) not in ("by", "fun", "show")
    )
    is_listed = before.count("[") > before.count("]")
    is_no_place_for_tactics = (
        (is_listed and (stands_alone or "[" in value))
        or after.startswith(".")
        or before.endswith("using ")
    )
    if re.search(r"\bat\b[^,;]*$", before) or (keyword(value) == "by" and is_no_place_for_tactics):
        return
    if keyword(value) == "show" and (not is_listed or "[" in value or before.endswith("← ")):
        return
    is_whole_proof = re.search(r"\bexact *$", before) and not after.strip()
    if keyword(value) == "by" and is_whole_proof:
        line = before.rstrip().removesuffix("exact") + value[3:]
    else:
        line = before + (value if stands_bare else parenthesized(value)) + after
    indent = len(line) - len(line.lstrip())
    column = indent if line_start(rest, start) else tail.column
    laid_out = " " * indent + wrapped(line.lstrip(), column + 2 * line.lstrip().startswith("·"))
    yield rest[: line_start(rest, start)] + laid_out + rest[line_end(rest, end) :]


def pass_have(tail: Tail) -> Iterator[str]:
    """A fact that only the closing automation uses becomes its argument."""
    have, (start, end) = parse_have(tail.steps[0]), tail.spans[-1]
    last = tail.steps[-1]
    closer = Rewriter(last, [], "") if last in TAKES_FACTS else parse_rewriter(last)
    if not have or have.binders or not closer or closer.name not in TAKES_FACTS:
        return
    value = _value_of(have)
    if value and keyword(value) not in NEEDS_ITS_TYPE and not uses(have.name, tail.after(1)):
        line = replace(closer, items=[value, *closer.items]).text()
        between = tail.text[len(tail.text) - len(tail.without(1)) : start]
        yield between + wrapped(line, tail.column) + tail.text[end:]


def rewrite_have(tail: Tail) -> Iterator[str]:
    """A fact that is named only to be rewritten into the goal."""
    have = parse_have(tail.steps[0])
    last = parse_rewriter(tail.steps[-1])
    if len(tail.steps) != 2 or not have or have.binders or not last:
        return
    value = _value_of(have)
    name = {"rwa": "simpa only", "simp only": "simpa only", "simp": "simpa"}.get(last.name)
    if name and last.rest == f"at {have.name}" and value and keyword(value) not in NEEDS_ITS_TYPE:
        yield tail.replacing(2, Rewriter(name, last.items, f"using {value}").text())


def splice_have(tail: Tail) -> Iterator[str]:
    """A fact that one later list names gives way to the lemmas that proved it."""
    have = parse_have(tail.steps[0])
    rest = tail.without(1)
    if not have or len(found := uses(have.name, rest)) != 1:
        return
    proof = parse_rewriter(have.value[2:].strip()) if keyword(have.value) == "by" else None
    calls = list(LIST_TACTIC.finditer(rest, 0, found[0].start))
    if not calls or (proof.rest if proof else have.value not in ("rfl", "by rfl")):
        return
    start = calls[-1].start()
    end = start + next((t.end for t in outermost(rest[start:]) if t.text == "]"), 0)
    call = parse_rewriter(rest[start:end])
    if call and have.name in call.items:
        place = call.items.index(have.name)
        items = [*call.items[:place], *(proof.items if proof else ()), *call.items[place + 1 :]]
        column = start - line_start(rest, start) if line_start(rest, start) else tail.column + start
        yield rest[:start] + wrapped(replace(call, items=items).text(), column) + rest[end:]


def bind_in_have(tail: Tail) -> Iterator[str]:
    """What the proof of a `have` starts by introducing stands before its colon."""
    have = parse_have(tail.steps[0])
    intro = have and re.match(r"by *\n( +)intro ([\w' ]+)\n\1(?=\S)", have.value)
    if not have or not intro or have.name == "this" or not have.type or comments(have.type):
        return
    names, binders, claim = intro[2].split(), [], have.type
    while names:
        binder, count, claim = _first_binder(claim, names)
        if not binder:
            return
        binders.append(binder)
        names = names[count:]
    head = " ".join(filter(None, ["have", have.name, have.binders, *binders, ":"]))
    is_on_one_line = "\n" not in claim and tail.column + len(f"{head} {claim} := by") <= MAX_COLUMNS
    gap = " " if is_on_one_line else "\n" + " " * (tail.column + 4)
    yield f"{head}{gap}{claim} := by\n{intro[1]}{have.value[intro.end() :]}{tail.after(1)}"


def _first_binder(claim: str, names: list[str]) -> tuple[str, int, str]:
    """A binder that gives the first of the names, how many it gives, and the rest of the claim."""
    tokens = list(outermost(claim))
    if keyword(claim) != "∀":
        arrow = next((t for t in tokens if t.text in ("→", "↔", ",", "=>")), None)
        premise = arrow and arrow.text == "→" and one_line(claim[: arrow.start].strip())
        if not arrow or not premise:
            return "", 0, claim
        return f"({names[0]} : {premise})", 1, claim[arrow.end :].strip()
    comma = next((t for t in tokens if t.text == ","), tokens[0])
    binder = one_line(claim[1 : comma.start].strip()) or ""
    groups = re.findall(r"\(([^:()]*):", binder) or [binder.partition(":")[0]]
    bound = " ".join(groups).split()
    if bound != names[: len(bound)]:
        return "", 0, claim
    is_bare = ":" in binder and not binder.startswith("(")
    return f"({binder})" if is_bare else binder, len(bound), claim[comma.end :].strip()


def drop_have_type(tail: Tail) -> Iterator[str]:
    """A lemma applied to its arguments needs no restating over several lines."""
    have = parse_have(tail.steps[0])
    if not have or not have.type or have.binders:
        return
    value = _value_of(have)
    if value and keyword(value) not in NEEDS_ITS_TYPE:
        name = "" if have.name == "this" else f" {have.name}"
        yield tail.replacing(1, f"have{name} := {value}")
