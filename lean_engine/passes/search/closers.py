"""Single tactics that may do the work of a block's whole tail.

One that the file does not import fails to parse, at no cost.
"""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Self

from lean_engine.passes.search.moves.terms import Term, read_term
from lean_engine.passes.search.tail import Tail
from lean_engine.syntax import kinds
from lean_engine.syntax.layout import one_line
from lean_engine.syntax.outline import Mention
from lean_engine.syntax.tactics import (
    TAKES_ALTERNATIVES,
    call_text,
    exact_term,
    first_tactic,
    head_of,
    is_plain,
    listed_by,
    read_call,
)
from lean_engine.syntax.tree import Node, bound_in, used_in

# These need no arguments. The cascade of `prove` tries them too.
BY_EVALUATION = ("decide",)
BY_ARITHMETIC = ("omega", "ring", "linarith", "positivity")
BY_CONGRUENCE = ("gcongr",)
BY_SEARCH = ("tauto", "aesop")

MOST_ARGUMENTS = 10
# Beyond these many lines, a closer almost never replaces a tail, and its failures cost the most.
LONGEST_TAIL = {"rfl": 6, "simp": 8, "simp_all": 12}
LONGEST_FOR_ANY = 20
LONGEST_SHORT_PROOF, MOST_DEFINITIONS = 12, 4
MOST_STEPS_TO_ABSURDITY = 2
SPLITS = (*TAKES_ALTERNATIVES, "rcases", "obtain", "by_cases", "split", "constructor")
INDUCTIONS = ("induction", "fun_induction")
HINTS_AT_RFL = ("rfl", "unfold", "show", "change")
# Plumbing that every closer knows already, and that `simp` or `grind` would choke on.
LOGIC = re.compile(
    r"(Eq|Iff|And|Or|Exists|False|HEq|Ne|Classical|Decidable)\..*|rfl|absurd|id|trivial|funext"
    r"|congr(Arg|Fun)?|propext|d?if_(pos|neg)|mt|inferInstance"
)


@dataclass(frozen=True)
class Closer:
    """A tactic that may close a goal. `before` is a case split, `after` its `at` or `using`."""

    name: str
    arguments: tuple[str, ...] = ()
    before: str = ""
    after: str = ""

    @property
    def move(self) -> str:
        return f"<;> {self.name}" if self.before else self.name.split()[0]

    @property
    def text(self) -> str:
        return self.before + call_text(self.name, self.arguments, self.after)

    @property
    def trial_text(self) -> str:
        """Explaining its failure is much of what a failing `grind` costs."""
        return replace(self, name="grind -verbose").text if self.name == "grind" else self.text

    def without(self, dropped: Collection[str]) -> Closer:
        return replace(self, arguments=tuple(a for a in self.arguments if a not in dropped))


@dataclass(frozen=True)
class Arguments:
    """What a tail used, as far as it is in scope where the tail starts."""

    items: tuple[str, ...]
    """From the lists of its `rw`, `simp` and `unfold` calls, in order."""
    lemmas: tuple[str, ...]
    final_term: Term | None
    """What it ends with, after `exact` or `using`."""
    definitions: tuple[str, ...] = ()
    """Those of the statement, if they are few and the tail is all of a short proof."""
    known_to_simp: frozenset[str] = frozenset()

    @classmethod
    def of(cls, tail: Tail, mentions: Sequence[Mention]) -> Self:
        """`mentions` are those of the command, up to the end of the tail."""
        bound = bound_in(*tail.steps)
        stated = dict.fromkeys(m.name for m in mentions if m.start < tail.start and not m.is_lemma)
        mentions = [m for m in mentions if m.start >= tail.start]

        def in_scope(node: Node) -> bool:
            """Lean records no binder for some names, such as those that `injection` gives."""
            free = used_in(node) - bound_in(node)
            return bound.isdisjoint(free) and all(local.name in tail.in_scope for local in free)

        listed = [item for step in tail.steps for node in step.walk() for item in listed_by(node)]
        items = tuple(filter(None, map(one_line, filter(in_scope, listed))))
        items = tuple(re.sub("^<-", "←", item) for item in items)
        named = dict.fromkeys(m.name for m in mentions if m.is_lemma or m.name in items)
        last = tail.steps[-1]
        call = read_call(last)
        final = call.using if call else exact_term(last)
        return cls(
            items,
            tuple(name for name in named if not LOGIC.fullmatch(name)),
            read_term(final) if final and is_plain(last) and in_scope(final) else None,
            tuple(stated) if len(stated) <= MOST_DEFINITIONS and _is_a_short_proof(tail) else (),
            frozenset(m.name for m in mentions if m.is_simp),
        )

    @property
    def for_simp(self) -> tuple[str, ...]:
        """A lemma that was used backwards would loop with its forward self."""
        heads = {item.removeprefix("←").split()[0] for item in self.items}
        every = dict.fromkeys([*self.items, *(n for n in self.lemmas if n not in heads)])
        return tuple(item for item in every if item not in self.known_to_simp)

    @property
    def forward_lemmas(self) -> tuple[str, ...]:
        backwards = {item[1:].split()[0] for item in self.items if item.startswith("←")}
        return tuple(name for name in self.lemmas if name not in backwards)


def _is_a_short_proof(tail: Tail) -> bool:
    """All of one, but for its `intro`s."""
    block = tail.steps[0].parent
    by = block.parent if block else None
    if not block or not by or not by.parent or by.parent.kind != kinds.VALUE:
        return False
    is_whole = all(step.keyword == "intro" for step in block.parts if step.start < tail.start)
    return is_whole and tail.text.count("\n") < LONGEST_SHORT_PROOF


def _for_tail(tail: Tail, closers: list[Closer], after_a_split: list[Closer]) -> Iterator[Closer]:
    """Without its induction, no tactic proves what needed one."""
    first = tail.steps[0]
    candidates = [] if first.keyword in INDUCTIONS else closers
    has_alternatives = first.child(kinds.ALTERNATIVES)
    is_simple = has_alternatives or (is_plain(first) and "\n" not in first.text)
    if first.keyword in SPLITS and is_simple and (head := head_of(first)):
        candidates += [replace(closer, before=f"{head} <;> ") for closer in after_a_split]
    lines = tail.length
    return (
        closer
        for closer in candidates
        if len(closer.arguments) <= MOST_ARGUMENTS
        and lines <= LONGEST_TAIL.get(closer.name, LONGEST_FOR_ANY)
    )


def light_closers(tail: Tail, arguments: Arguments) -> Iterator[Closer]:
    """Clearest first."""
    simp = Closer("simp", arguments.for_simp)
    words = {step.keyword for step in tail.steps}
    leaves = (leaf.text.rpartition(".")[2] for step in tail.steps for leaf in step.leaves())
    may_hold_by_rfl = "have" not in words and any(leaf in HINTS_AT_RFL for leaf in leaves)
    closers = [Closer("rfl")] if may_hold_by_rfl else []
    closers += [Closer(name) for name in BY_ARITHMETIC]
    if arguments.items and words <= {"rw", "unfold", "calc", "show", "change", "rfl"}:
        closers += [Closer("rw", arguments.items)]
    if term := arguments.final_term:
        closers += [Closer(f"exact {term.text}")]
        if term.kind != kinds.TUPLE:
            items = tuple(dict.fromkeys(arguments.items))
            closers += [Closer("simpa", items, after=f"using {term.text}")]
    first = read_call(tail.steps[0])
    is_at_one_place = first and first.location and len(first.location.leaves()) == 2
    if first and is_at_one_place and len(tail.steps) <= MOST_STEPS_TO_ABSURDITY:
        closers += [Closer("simp", arguments.items, after=first.rest)]
    closers += [simp, Closer("norm_num", arguments.for_simp)]
    # A goal about variables cannot be evaluated. One of the names is the theorem's own.
    may_be_closed = len(tail.in_scope) <= 1 or "decide" in tail.text
    closers += map(Closer, BY_EVALUATION * may_be_closed + BY_CONGRUENCE)
    return _for_tail(tail, closers, [Closer("rfl")])


def _is_creative(step: Node) -> bool:
    """Whether it supplies a witness or chooses a lemma, which automation does not find."""
    tactic = first_tactic(step)
    if tactic.keyword == "obtain":
        return not tactic.token(":=") or " " in tactic.children[-1].text
    if tactic.keyword == "rcases":
        return len(tactic.parts) != 2 or " " in tactic.parts[0].text
    return tactic.keyword in ("apply", "exact", "refine", "refine'", "let")


def heavy_closers(
    tail: Tail, arguments: Arguments, suits_grind: Callable[[str], bool]
) -> Iterator[Closer]:
    first, definitions = tail.steps[0], arguments.definitions
    if _is_creative(first):
        # As in `prove`, the definitions alone may do.
        unfolded = tuple(filter(suits_grind, definitions))
        return iter([Closer("grind", unfolded)] if unfolded else [])
    named = arguments.lemmas[: MOST_ARGUMENTS + 1] or definitions
    lemmas = tuple(filter(suits_grind, named))
    simp_all, grind = Closer("simp_all", arguments.forward_lemmas), Closer("grind", lemmas)
    closers = [grind, *map(Closer, BY_SEARCH)]
    # `grind` splits on cases by itself.
    after_a_split = {"induction": [simp_all, grind], "fun_induction": [grind], "cases": [simp_all]}
    functions = [name for name in definitions if name in lemmas and first.keyword == "induction"]
    along_a_function = [replace(grind, before=f"fun_induction {f} <;> ") for f in functions[:1]]
    return chain(_for_tail(tail, closers, after_a_split.get(first.keyword, [])), along_a_function)
