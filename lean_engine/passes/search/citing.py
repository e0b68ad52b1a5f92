"""Writes a theorem's proof as a citation, and has Lean check it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache

from lean_engine.passes.interface import Context
from lean_engine.passes.search.bounds import Bounds
from lean_engine.passes.search.comments import MOST_LINES
from lean_engine.passes.search.proof_search import Version
from lean_engine.passes.search.proofs import SEARCH_VERSION, searchable, survey
from lean_engine.passes.search.style import has_new_long_line
from lean_engine.passes.search.trials import Notes, rounded_up
from lean_engine.passes.walk import whole_text
from lean_engine.probe.citation import Citation
from lean_engine.probe.session import Elaborated, Session
from lean_engine.snapshot.module import Constant, Module
from lean_engine.snapshot.trust import matches
from lean_engine.syntax.source import code_tokens, comments, measure
from plumbing.files import digest

MOST_TRIALS = 6
MOST_SIDE_CONDITIONS = 2
SIDE_TACTICS = ("decide", "omega")
DEEPEST_LINE_TO_JOIN = 6


@dataclass(frozen=True)
class Theorem:
    """One whose proof a citation may replace."""

    index: int
    constant: Constant
    text: str
    body_start: int
    heartbeats: int
    columns: int
    bounds: Bounds
    key: str
    """A digest of its statement and surroundings."""

    @property
    def head(self) -> str:
        return self.text[: self.body_start]

    @property
    def stub(self) -> str:
        """It has the theorem's goal, at the price of its statement."""
        return f"{self.head}:= by sorry"


def theorems_in(context: Context, module: Module) -> Iterator[Theorem]:
    """Those whose proofs a citation may replace."""
    with_sorry = module.commands_with_sorry
    with_tactics, columns = set(searchable(module)), context.columns_in(module)
    for index, command in enumerate(module.commands):
        kinds = [each.kind for each in module.declared_by[index]]
        if kinds != ["theorem"] or command.body_start is None or index in with_sorry:
            continue
        text = whole_text(module, command)
        body_start = len(text) - (command.end - command.body_start)
        bounds = survey(context).bounds_of(module, index)
        if bounds.assertions or not may_be_replaced(text, body_start):
            continue
        if index not in with_tactics:
            # The limits of other proofs count on this one to gain no axiom.
            bounds = replace(bounds, axioms=replace(bounds.axioms, may_gain=()))
        inputs = context.inputs.surroundings(module, index)
        forbidden = sorted(context.forbidden_tactics)
        key = digest(SEARCH_VERSION, inputs, bounds.axioms, forbidden, columns)
        constant = module.declared_by[index][0]
        yield Theorem(index, constant, text, body_start, command.heartbeats, columns, bounds, key)


def may_be_replaced(text: str, body_start: int) -> bool:
    """Not a proof by `rfl`, which `dsimp` may rely on, nor one with a long comment."""
    body = text[body_start:]
    words = [token.text for token in code_tokens(body) if token.text not in (":=", "by")]
    lines = longest = end = 0
    for comment in comments(body):
        lines = comment.text.count("\n") + 1 + (0 if body[end : comment.start].strip() else lines)
        longest, end = max(longest, lines), comment.end
    is_test = "#guard_msgs" in text[:body_start]
    is_long = measure(body).normalized_loc > 1
    return is_long and words != ["rfl"] and longest <= MOST_LINES and not is_test


def citations_for(session: Session, stub: Elaborated) -> list[Citation]:
    blocks = stub.outline.blocks if stub.outline else []
    return session.citations(stub, blocks[0].steps[0]) if blocks else []


def cited(
    session: Session, theorem: Theorem, citations: list[Citation], context: Context
) -> Version | None:
    """The shortest citation that Lean accepts."""
    size, cap = measure(theorem.text), rounded_up(4 * theorem.heartbeats + 4000)
    original = cache(lambda: session.elaborate(theorem.text))

    def accepted(text: str) -> Elaborated | None:
        result = session.elaborate(text, cap=cap)
        holds = not result.errors and theorem.bounds.hold(result, original(), context.untrusted)
        return result if holds else None

    with_condition = [each for each in citations if each.has_side_condition][:MOST_SIDE_CONDITIONS]
    tactics = [tactic for tactic in SIDE_TACTICS if not matches(tactic, context.forbidden_tactics)]
    options = [
        *_texts(theorem, [(each, "") for each in citations if not each.has_side_condition]),
        *_texts(theorem, [(each, tactic) for each in with_condition for tactic in tactics]),
    ]
    rules = Notes(0, context.forbidden_tactics)
    options = [
        (text, name)
        for text, name in options
        if measure(text).is_below(size) and not rules.forbids(theorem.head, text)
    ]
    for text, name in options[:MOST_TRIALS]:
        if result := accepted(text):
            is_own = name in context.snapshot.by_name
            if not is_own and any(map(accepted, _rivals(theorem, text))):
                return None
            saved = size.normalized_loc - measure(text).normalized_loc
            extra = result.heartbeats - original().heartbeats
            return Version(text=text, lines_saved=saved, extra_heartbeats=extra)
    return None


def _rivals(theorem: Theorem, citing: str) -> Iterator[str]:
    """Proofs that the search finds, and that a library's lemma does not beat.

    They are the author's last line alone, and the tactic for a side condition alone.
    """
    last = theorem.text.rpartition("\n")[2].strip()
    for tactic in [last, *(t for t in SIDE_TACTICS if f"(by {t})" in citing[len(theorem.head) :])]:
        text = f"{theorem.head}:= by {tactic}"
        if measure(text).tokens <= measure(citing).tokens + len(["by", "exact"]):
            yield text


def _texts(theorem: Theorem, citations: list[tuple[Citation, str]]) -> list[tuple[str, str]]:
    """Each with the name that it cites. Fewest lines first, and then holes and halves last."""
    ranked = []
    for citation, tactic in citations:
        for order, term in enumerate(citation.terms(tactic)):
            for text in _laid_out(theorem, term):
                rank = (order, bool(citation.half), measure(term).tokens, len(citation.spelling))
                ranked.append((measure(text).normalized_loc, rank, text, citation.name))
    return list(dict.fromkeys((text, name) for *_, text, name in sorted(ranked)))


def _laid_out(theorem: Theorem, term: str) -> Iterator[str]:
    """The first layout that fits, if one does."""
    old, head = theorem.text, theorem.head
    is_set = old.startswith(":=", theorem.body_start) or comments(head.rstrip().split("\n")[-1])
    head = f"{head}:=" if is_set else f"{head.rstrip()} :="
    column, last = (_indentation(line) for line in (old, head.split("\n")[-1]))
    options = [f"{head} {term}"] if last - column <= DEEPEST_LINE_TO_JOIN else []
    by = " by" * term.startswith("by ")
    options.append(f"{head}{by}\n{' ' * (column + 2)}{term.removeprefix('by ')}")
    yield from [text for text in options if not has_new_long_line(old, text, theorem.columns)][:1]


def _indentation(line: str) -> int:
    return len(line) - len(line.lstrip(" "))
