"""Single tactics that may do the work of a block's whole tail.

One that the file does not import fails to parse, at no cost.
"""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

from lean_engine.passes.search.syntax import (
    LIST_TACTIC,
    Rewriter,
    Tail,
    bracket_list,
    is_plain,
    keyword,
    one_line,
    parse_rewriter,
)
from lean_engine.syntax.outline import Mention
from lean_engine.syntax.source import code_tokens, measure

MOST_ARGUMENTS = 10
# Beyond these many lines, a closer almost never replaces a tail, and its failures cost the most.
LONGEST_TAIL = {"rfl": 6, "simp": 8, "simp_all": 12}
LONGEST_FOR_ANY = 20
MOST_STEPS_TO_ABSURDITY = 2
# These steps supply a witness or choose a lemma, which automation does not find.
CREATIVE = re.compile(r"(apply|exact|refine|let)\b|obtain(?!.*:= \S+$)|rcases(?! \S+ with)", re.M)
SPLITTER = re.compile(
    r"((?:induction|cases|fun_induction|fun_cases) [^\n]*?)(?: with\b.*)?"
    r"|((?:rcases|obtain|by_cases|split|constructor)\b[^\n]*)",
    re.DOTALL,
)
LISTED = re.compile(rf"\b{LIST_TACTIC.pattern}|\bunfold ([^\n;<]*?)(?= at |$)", re.MULTILINE)
# Plumbing that every closer knows already, and that `simp` or `grind` would choke on.
LOGIC = re.compile(
    r"(Eq|Iff|And|Or|Exists|False|HEq|Ne|Classical|Decidable)\..*|rfl|absurd|id|trivial|funext"
    r"|congr(Arg|Fun)?|propext|d?if_(pos|neg)|mt|inferInstance"
)


@dataclass(frozen=True)
class Closer:
    name: str
    arguments: tuple[str, ...] = ()
    before: str = ""
    after: str = ""

    @property
    def move(self) -> str:
        return f"<;> {self.name}" if self.before else keyword(self.name)

    @property
    def text(self) -> str:
        return self.before + Rewriter(self.name, list(self.arguments), self.after).text()

    @property
    def trial_text(self) -> str:
        """Explaining its failure is much of what a failing `grind` costs."""
        return replace(self, name="grind -verbose").text if self.name == "grind" else self.text

    def without(self, dropped: Collection[str]) -> "Closer":
        return replace(self, arguments=tuple(a for a in self.arguments if a not in dropped))


@dataclass(frozen=True)
class Arguments:
    """What a tail used, as far as it is in scope where the tail starts."""

    items: tuple[str, ...]
    """From the lists of its `rw`, `simp` and `unfold` calls, in order."""
    lemmas: tuple[str, ...]
    final_term: str | None
    """What it ends with, after `exact` or `using`."""

    @classmethod
    def of(cls, tail: Tail, mentions: Sequence[Mention], unavailable: Collection[str]) -> Self:
        listed: list[str] = []
        for match in LISTED.finditer(tail.text):
            listed += match[3].split() if match[3] else bracket_list(tail.text[match.end() :])[0]

        def in_scope(text: str) -> bool:
            return not any(t.text.partition(".")[0] in unavailable for t in code_tokens(text))

        items = tuple(filter(in_scope, filter(None, map(one_line, listed))))
        named = dict.fromkeys(m.name for m in mentions if m.is_lemma or m.name in items)
        final = re.fullmatch(r"(?:exact|simpa\b.*\busing) (.*)", one_line(tail.steps[-1]) or "")
        return cls(
            items,
            tuple(name for name in named if not LOGIC.fullmatch(name)),
            final[1] if final and is_plain(final[0]) and in_scope(final[1]) else None,
        )

    @property
    def for_simp(self) -> tuple[str, ...]:
        """A lemma that was used backwards would loop with its forward self."""
        heads = {item.removeprefix("←").split()[0] for item in self.items}
        return tuple(dict.fromkeys([*self.items, *(n for n in self.lemmas if n not in heads)]))

    @property
    def forward_lemmas(self) -> tuple[str, ...]:
        backwards = {item[1:].split()[0] for item in self.items if item.startswith("←")}
        return tuple(name for name in self.lemmas if name not in backwards)


def _for_tail(tail: Tail, closers: list[Closer], after_a_split: list[Closer]) -> Iterator[Closer]:
    """Without its induction, no tactic proves what needed one."""
    split = SPLITTER.fullmatch(tail.steps[0])
    head = split and (split[1] or split[2])
    candidates = [] if head and "induction" in head else closers
    if head and is_plain(head):
        candidates += [replace(closer, before=f"{head} <;> ") for closer in after_a_split]
    lines = measure(tail.text).normalized_loc
    return (
        closer
        for closer in candidates
        if len(closer.arguments) <= MOST_ARGUMENTS
        and lines <= LONGEST_TAIL.get(closer.name, LONGEST_FOR_ANY)
    )


def light_closers(tail: Tail, arguments: Arguments) -> Iterator[Closer]:
    """Clearest first."""
    simp = Closer("simp", arguments.for_simp)
    words = {keyword(step) for step in tail.steps}
    closers = [Closer("rfl")] * bool(
        re.search(r"\b(rfl|unfold|show|change)\b", tail.text) and "have" not in words
    )
    closers += [Closer(name) for name in ("omega", "ring", "linarith", "positivity")]
    if arguments.items and words <= {"rw", "unfold", "calc", "show", "change", "rfl"}:
        closers += [Closer("rw", arguments.items)]
    if term := arguments.final_term:
        closers += [Closer(f"exact {term}")]
        if keyword(term) != "⟨":
            closers += [
                Closer("simpa", tuple(dict.fromkeys(arguments.items)), after=f"using {term}")
            ]
    first = parse_rewriter(tail.steps[0])
    if first and len(first.rest.split()) == 2 and len(tail.steps) <= MOST_STEPS_TO_ABSURDITY:
        closers += [Closer("simp", arguments.items, after=first.rest)]
    closers += [simp, Closer("norm_num", arguments.for_simp), Closer("gcongr")]
    return _for_tail(tail, closers, [Closer("rfl")])


def heavy_closers(
    tail: Tail, arguments: Arguments, suits_grind: Callable[[str], bool]
) -> Iterator[Closer]:
    if CREATIVE.match(tail.text) or measure(tail.text).normalized_loc > LONGEST_FOR_ANY:
        return iter(())
    lemmas = tuple(filter(suits_grind, arguments.lemmas[: MOST_ARGUMENTS + 1]))
    simp_all, grind = Closer("simp_all", arguments.forward_lemmas), Closer("grind", lemmas)
    closers = [grind, Closer("tauto"), Closer("aesop")]
    # `grind` splits on cases by itself.
    after_a_split = {"induction": [simp_all, grind], "fun_induction": [grind], "cases": [simp_all]}
    return _for_tail(tail, closers, after_a_split.get(keyword(tail.text), []))
