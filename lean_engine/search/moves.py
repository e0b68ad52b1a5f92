"""Edits at the head of a run of tactics. Each move proposes; none knows whether it is right."""

import re
from collections.abc import Iterator
from dataclasses import replace

from lean_engine.search.syntax import (
    BULLET,
    Have,
    Move,
    Rewriter,
    Tail,
    is_plain,
    keyword,
    one_line,
    parenthesized,
    parse_have,
    parse_rewriter,
    uses,
    wrapped,
)
from lean_engine.source import line_end, line_start, outermost

# Without these the rest of a block has no chance, or a closing tactic is tried there anyway.
ESSENTIAL = re.compile(
    r"(intros?|rintro|induction|r?cases|match|by_cases|constructor|refine|exact|calc|apply|split)\b"
)
HEAVY_WITH_ARGUMENTS = re.compile(r"(grind|simp_all|aesop|nlinarith) ")
CALC_STEP = re.compile(r"(_ (\S+)\s(?:(?!:=).)*:= by\s+)([^\n]*)", re.DOTALL)
TAKING_APART = re.compile(r"rcases (\S+) with (.*)|obtain (.*) := (\S+)|subst (\S+)")
TAKES_FACTS = ("linarith", "nlinarith", "grind")
NEEDS_ITS_TYPE = ("by", "fun", "⟨", "rfl")
SHORT_TACTIC = 40
LONGEST_INLINED = 80


def delete_step(tail: Tail) -> Iterator[str]:
    first, *rest = tail.steps
    have = parse_have(first)
    is_named_later = have and have.name != "this" and uses(have.name, tail.after(1))
    if rest and not is_named_later and not ESSENTIAL.match(first) and not BULLET.match(first):
        yield tail.after(1).lstrip()
    if len(rest) == 1 and keyword(rest[0]) in ("done", "try", "all_goals", "skip", "rfl"):
        yield first


def unwrap_have(tail: Tail) -> Iterator[str]:
    """`have h : goal := proof`, then `exact h`."""
    have = parse_have(tail.steps[0])
    if not have or have.binders or tail.steps[1:] != [f"exact {have.name}"]:
        return
    if block := re.match(r"by *\n( +)", have.value):
        yield have.value[block.end() :].replace(f"\n{block[1]}", "\n" + " " * tail.column)
    elif value := one_line(have.value):
        yield tail.replacing(2, value[3:] if keyword(value) == "by" else f"exact {value}")


def _as_term(tactic: str) -> str | None:
    flat = one_line(tactic)
    if flat is None or not is_plain(flat) or BULLET.match(flat):
        return None
    if keyword(flat) == "exact":
        return flat.removeprefix("exact").strip()
    # Heavy automation deserves a line of its own, where a reader and a profiler can see it.
    is_brief = len(flat) <= SHORT_TACTIC and not HEAVY_WITH_ARGUMENTS.match(flat)
    return "rfl" if flat == "rfl" else f"by {flat}" if is_brief else None


def _value_of(have: Have) -> str | None:
    return _as_term(have.value[2:].strip()) if keyword(have.value) == "by" else one_line(have.value)


def inline_have(tail: Tail) -> Iterator[str]:
    have = parse_have(re.sub(r"^specialize (\S+)", r"have \1 := \1", tail.steps[0]))
    if not have or have.binders or len(tail.steps) < 2:
        return
    rest = tail.after(1).lstrip()
    found = uses(have.name, rest)
    value = _value_of(have)
    if len(found) != 1 or value is None or len(value) > LONGEST_INLINED:
        return
    start, end = found[0].start, found[0].start + len(have.name)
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
        is_applied and is_application and keyword(value) not in ("by", "fun")
    )
    if re.search(r"\bat\b[^,;]*$", before) or (keyword(value) == "by" and after.startswith(".")):
        return
    is_in_a_list = before.count("[") > before.count("]")
    if keyword(value) == "by" and "[" in value and is_in_a_list:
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
        between = tail.text[tail.spans[0][1] : start].lstrip()
        yield between + wrapped(line, tail.column) + tail.text[end:]


def drop_have_type(tail: Tail) -> Iterator[str]:
    """A lemma applied to its arguments needs no restating over several lines."""
    have = parse_have(tail.steps[0])
    if not have or not have.type or have.binders:
        return
    value = _value_of(have)
    if value and keyword(value) not in NEEDS_ITS_TYPE:
        name = "" if have.name == "this" else f" {have.name}"
        yield tail.replacing(1, f"have{name} := {value}")


def _merged(first: Rewriter, second: Rewriter) -> Rewriter | None:
    """The second tactic, doing the work of both."""
    same_place = first.rest == second.rest or (second.name.startswith("simpa") and not first.rest)
    absorbs = {
        "unfold": ("unfold", "rw", "rwa", "simp only", "simp", "simpa", "simpa only"),
        "rw": ("rw", "rwa", "simp only", "simp", "simpa", "simpa only"),
        "simp only": ("simp only", "simp", "simpa", "simpa only"),
        "simp": ("simp", "simpa"),
    }
    if same_place and second.name in absorbs.get(first.name, ()):
        return replace(second, items=first.items + second.items)
    return None


def merge_rewrites(tail: Tail) -> Iterator[str]:
    first, second = ([parse_rewriter(step) for step in tail.steps[:2]] + [None])[:2]
    if first and second and (merged := _merged(first, second)):
        unfold = f"unfold {' '.join(merged.items)} {merged.rest}".strip()
        yield tail.replacing(2, unfold if merged.name == "unfold" else merged.text())
    if (
        first
        and second
        and (first.name, second.name, first.rest) == ("simp only", "rw", second.rest)
    ):
        for kept in (first, second):
            yield tail.replacing(2, replace(kept, items=first.items + second.items).text())


def finish_rewrite(tail: Tail) -> Iterator[str]:
    """A rewrite and the `exact` after it."""
    first = parse_rewriter(tail.steps[0])
    term = _as_term(tail.steps[1]) if len(tail.steps) == 2 else None
    if not first or not term or (keyword(term) == "by" and term != "by assumption"):
        return
    is_hypothesis = re.fullmatch(r"[\w']+|by assumption", term)
    if first.name == "rw" and is_hypothesis and term != "rfl":
        yield tail.replacing(2, replace(first, name="rwa").text())
    if first.name == "rw" and not first.rest and keyword(term) != "by":
        yield tail.replacing(2, replace(first, items=[*first.items, term]).text())
    if keyword(term) not in ("rfl", "⟨"):
        using = "" if keyword(term) == "by" else f"using {term}"
        name = "simpa" if first.name == "simp" else "simpa only"
        yield tail.replacing(2, Rewriter(name, first.items, using).text())


def _first_two(tail: Tail) -> list[str]:
    """Each on one line; empty if it is missing or needs its line breaks."""
    return ([one_line(step) or "" for step in tail.steps[:2]] + [""])[:2]


def _taken_apart(step: str) -> tuple[str, str] | None:
    """The hypothesis that a step consumes, and the pattern that would do the same."""
    match = is_plain(step) and TAKING_APART.fullmatch(step)
    return (match[1] or match[4] or match[5], match[2] or match[3] or "rfl") if match else None


def merge_intros(tail: Tail) -> Iterator[str]:
    first, second = _first_two(tail)
    if keyword(first) not in ("intro", "rintro") or not (is_plain(first) and is_plain(second)):
        return
    word, *names = first.split()
    if keyword(second) in ("intro", "rintro") and names:
        word = max(word, keyword(second), key=len)
        yield tail.replacing(2, " ".join([word, *names, *second.split()[1:]]))
    name, pattern = _taken_apart(second) or ("", "")
    if name in names:
        patterns = [parenthesized(pattern) if other == name else other for other in names]
        yield tail.replacing(2, " ".join(["rintro", *patterns]))


def intro_to_fun(tail: Tail) -> Iterator[str]:
    first = one_line(tail.steps[0]) or ""
    word, _, names = first.partition(" ")
    last = tail.steps[1] if len(tail.steps) == 2 else ""
    if word in ("intro", "rintro") and names and is_plain(first) and keyword(last) == "exact":
        term = _as_term(last)
        if term and not re.search(r"\brfl\b|[|-]", names):
            if term.endswith(f" {names}") and keyword(term) != "fun":
                yield tail.replacing(2, f"exact {term.removesuffix(f' {names}')}")
            body = term[4:] if keyword(term) == "fun" else f"=> {term}"
            yield tail.replacing(2, f"exact fun {names} {body}")


def merge_patterns(tail: Tail) -> Iterator[str]:
    """A hypothesis that is named only to be substituted or taken apart."""
    first, second = _first_two(tail)
    name, pattern = _taken_apart(second) or ("", "")
    if not name or not is_plain(first):
        return
    have = parse_have(first)
    if have and have.name == name and not have.binders:
        typed = f" : {have.type}" if have.type not in ("", "_") else ""
        yield tail.replacing(2, f"obtain {pattern}{typed} := {have.value}")
    if keyword(first) in ("obtain", "rcases", "rintro") and len(found := uses(name, first)) == 1:
        nested = parenthesized(pattern)
        yield tail.replacing(2, first[: found[0].start] + nested + first[found[0].end :])


def fill_holes(tail: Tail) -> Iterator[str]:
    """`constructor`, `apply` or `refine`, and one short proof for each goal that it leaves."""
    first = one_line(tail.steps[0])
    proofs = [_as_term(re.sub(r"^· +", "", step)) for step in tail.steps[1:]]
    terms = [proof for proof in proofs if proof]
    if not first or not is_plain(first) or not terms or len(terms) < len(proofs):
        return
    word, _, argument = first.partition(" ")
    arguments = " ".join(map(parenthesized, terms))
    if word == "apply" and keyword(terms[-1]) == "fun":
        arguments = " ".join([*map(parenthesized, terms[:-1]), terms[-1]])
    filled = {
        "constructor": [f"⟨{', '.join(terms)}⟩"],
        "apply": [f"{argument} {'_ ' * blanks}{arguments}" for blanks in range(3)],
        "use": [f"⟨{', '.join([argument, *terms])}⟩"],
        "left": [f"Or.inl {arguments}"],
        "right": [f"Or.inr {arguments}"],
        "symm": [f"{arguments}.symm"],
    }.get(word, [])
    if word == "refine" and argument.count("?_") == len(terms):
        pending = iter(terms)
        hole = re.compile(r"(?:(?<=⟨)|(?<=[,↦] )|(?<==> ))(\?_)(?=[,⟩)]|$)|\?_")
        filled = [
            hole.sub(
                lambda m: next(pending) if m.lastindex else parenthesized(next(pending)), argument
            )
        ]
    for term in filled:
        yield tail.replacing(len(tail.steps), f"exact {term}")


def shorten_calc(tail: Tail) -> Iterator[str]:
    """Two steps of a chain become one, by both their rewrites or by the automation of either."""
    if keyword(tail.text) != "calc":
        return
    chain = tail.steps[0]
    starts = [
        t.start
        for t in outermost(chain)
        if t.text == "_" and not chain[line_start(chain, t.start) : t.start].strip()
    ]
    for start, middle, end in reversed(
        list(zip(starts, starts[1:], [*starts[2:], len(chain)], strict=False))
    ):
        first, second = (
            CALC_STEP.fullmatch(text.rstrip()) for text in (chain[start:middle], chain[middle:end])
        )
        if not first or not second or first[2] != "=":
            continue
        rewrites = [parse_rewriter(step[3]) for step in (first, second)]
        merged = rewrites[0] and rewrites[1] and _merged(rewrites[0], rewrites[1])
        automatic = [
            step[3]
            for step in (first, second)
            if step[3] in ("omega", "ring", "simp", "grind", "linarith")
        ]
        for proof in dict.fromkeys([merged.text()] if merged else automatic):
            yield tail.text[:start] + second[1] + proof + tail.text[middle + second.end() :]


MOVES: list[Move] = [
    unwrap_have,
    inline_have,
    pass_have,
    merge_rewrites,
    finish_rewrite,
    merge_intros,
    merge_patterns,
    intro_to_fun,
    fill_holes,
    drop_have_type,
    shorten_calc,
]
