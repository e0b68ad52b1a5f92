"""Edits that name and take apart hypotheses in one step."""

import re
from collections.abc import Iterator

from lean_engine.passes.search.moves.terms import as_term
from lean_engine.passes.search.syntax import (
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
from lean_engine.syntax.source import code_tokens, comments

TAKING_APART = re.compile(
    r"rcases (\S+) with (.*)|(?:obtain|(?:have|replace|let)(?= ⟨)) (.*) := ([^\s.]+)"
)
NAMING = re.compile(
    r"(?:r?intro |rcases .* with |obtain |(?:have|replace|let) (?=⟨))(?P<names>.*?)(?= :|$)"
)
FURTHEST_PATTERN = 5


def _taken_apart(step: str) -> dict[str, str]:
    """The hypotheses that a step consumes, each with the pattern that would do the same."""
    if not is_plain(step):
        return {}
    if keyword(step) == "subst":
        return dict.fromkeys(step.split()[1:], "rfl")
    match = TAKING_APART.fullmatch(step)
    return {match[1] or match[4]: match[2] or match[3]} if match else {}


def merge_intros(tail: Tail) -> Iterator[str]:
    first, second = tail.first_two
    if keyword(first) not in ("intro", "rintro") or not (is_plain(first) and is_plain(second)):
        return
    word, *names = first.split()
    if keyword(second) in ("intro", "rintro") and names:
        word = max(word, keyword(second), key=len)
        yield tail.replacing(2, " ".join([word, *names, *second.split()[1:]]))


def intro_to_fun(tail: Tail) -> Iterator[str]:
    first = one_line(tail.steps[0]) or ""
    word, _, names = first.partition(" ")
    last = tail.steps[1] if len(tail.steps) == 2 else ""
    if word in ("intro", "rintro") and names and is_plain(first) and keyword(last) == "exact":
        term = as_term(last)
        if term and not re.search(r"\brfl\b|[|-]", names):
            if term.endswith(f" {names}") and keyword(term) != "fun":
                yield tail.replacing(2, f"exact {term.removesuffix(f' {names}')}")
            body = term[4:] if keyword(term) == "fun" else f"=> {term}"
            yield tail.replacing(2, f"exact fun {names} {body}")


def _with_patterns(step: str, patterns: dict[str, str]) -> str | None:
    """The step that names some hypotheses, taking them apart as well."""
    have, rewrite = parse_have(step), parse_rewriter(step)
    if have and not have.binders and [have.name] == list(patterns):
        typed = f" : {have.type}" if have.type not in ("", "_") else ""
        return f"obtain {patterns[have.name]}{typed} := {have.value}"
    if rewrite and (rewrite.name, len(rewrite.items), len(patterns)) == ("rw", 1, 1):
        (name, pattern), (lemma,) = *patterns.items(), rewrite.items
        if rewrite.rest == f"at {name}":
            side = "mpr" if lemma.startswith("←") else "mp"
            return f"obtain {pattern} := {parenthesized(lemma.lstrip('← '))}.{side} {name}"
    naming = NAMING.match(step)
    if not naming or any(len(uses(name, naming["names"])) != 1 for name in patterns):
        return None
    names = naming["names"]
    for token in reversed([t for t in code_tokens(names) if t.text in patterns]):
        names = names[: token.start] + parenthesized(patterns[token.text]) + names[token.end :]
    word = {"intro": "rintro", "rintro": "rintro", "rcases": "rcases"}.get(keyword(step), "obtain")
    return word + step[len(keyword(step)) : naming.start("names")] + names + step[naming.end() :]


def merge_patterns(tail: Tail) -> Iterator[str]:
    """A hypothesis that is named only to be substituted or taken apart, at once or soon after."""
    first = one_line(tail.steps[0])
    if not first or not is_plain(first):
        return
    for index, step in enumerate(tail.steps[1:FURTHEST_PATTERN], 1):
        patterns = _taken_apart(one_line(step) or "")
        between = tail.text[tail.spans[0][1] : tail.spans[index - 1][1]]
        if index > 1 and comments(tail.text[: tail.spans[index][1]]):
            return
        is_untouched = patterns and not any(uses(name, between) for name in patterns)
        if is_untouched and (merged := _with_patterns(first, patterns)):
            yield wrapped(merged, tail.column) + between + tail.after(index + 1)
