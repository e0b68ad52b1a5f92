"""Which helpers a maintainer would not miss, and which texts may take the place of their calls."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from lean_engine.passes.drafts.draft import Draft
from lean_engine.passes.drafts.pieces import Piece
from lean_engine.passes.operations.callee import Callee
from lean_engine.passes.operations.calls import Call
from lean_engine.passes.operations.inline import in_place
from lean_engine.passes.operations.inline_have import as_haves
from lean_engine.passes.operations.inline_values import Place
from lean_engine.syntax import kinds
from lean_engine.syntax.source import Size, code_tokens, measure
from lean_engine.syntax.tactics import is_local_name, steps_in
from lean_engine.syntax.tree import IDENTIFIER


class Limit(NamedTuple):
    """When a helper with one call may take a certain form."""

    longest_documented: int
    """In lines of proof. A docstring says that the author thinks the helper worth knowing."""
    longest: int
    fewest_lines_saved: int


IN_PLACE = Limit(10, 20, 1)
AS_A_STEP = Limit(1, 12, 2)
AS_A_LOCAL_LEMMA = Limit(0, 6, 2)
LONGEST_RESULT = 50
# A proof this short that ends in the call takes a helper of any length.
LONGEST_SHELL = 4
# A helper with several calls goes only if its body is hardly longer than a call.
MOST_TOKENS_OVER_A_CALL = 6
MOST_CALLS_OF_A_TACTIC = 3


def proof_size(draft: Draft, piece: Piece) -> Size:
    """Without asking Lean. It is too small by what a revision took out of the statement."""
    assert piece.index is not None
    command = draft.module.commands[piece.index]
    head = draft.module.source[command.start : command.body_start or command.end]
    whole, statement = measure(draft.texts[piece]), measure(f"{head} := by")
    return Size(
        normalized_loc=max(1, whole.normalized_loc - statement.normalized_loc),
        tokens=whole.tokens - statement.tokens,
    )


def count_names(word: str, text: str) -> int:
    return sum(word in token.text.split(".") for token in code_tokens(text) if token.kind == "name")


def may_be_shed(draft: Draft, piece: Piece, users: list[tuple[Draft, Piece]]) -> bool:
    """A first look, at the texts of the commands that name it."""
    assert piece.index is not None
    (helper,), size = draft.module.declared_by[piece.index], proof_size(draft, piece)
    calls = sum(count_names(word, d.texts[user]) for word in piece.words for d, user in users)
    if calls > 1 or not helper.is_proof:
        return size.tokens <= len(helper.arguments) + MOST_TOKENS_OVER_A_CALL
    return size.normalized_loc <= IN_PLACE.longest or any(_is_shell(*user) for user in users)


def _is_shell(draft: Draft, piece: Piece) -> bool:
    return piece.index is not None and proof_size(draft, piece).normalized_loc <= LONGEST_SHELL


@dataclass(frozen=True)
class Shedding:
    """A helper, and how often it is called in all."""

    callee: Callee
    calls: int

    @property
    def is_thin(self) -> bool:
        """An alias, a wrapper, or a single tactic that its few callers can run themselves."""
        callee, term = self.callee, self.callee.term
        if not callee.body:
            return False
        longest = 1 + len(callee.explicit) + MOST_TOKENS_OVER_A_CALL
        if not callee.constant.is_proof:
            head, *rest = term.parts if term and term.kind == kinds.APPLICATION else [term]
            is_global = head and head.kind == IDENTIFIER and not head.local
            return bool(is_global) and all(each and is_local_name(each) for each in rest)
        is_tactic = len(callee.steps) == 1 and self.calls <= MOST_CALLS_OF_A_TACTIC
        return bool(term or is_tactic) and measure((term or callee.body).text).tokens <= longest

    def texts(self, draft: Draft, piece: Piece, calls: list[Call], place: Place) -> Iterator[str]:
        """For the piece that has these calls, the best first."""
        if self.is_thin and self.calls > 1:
            yield from in_place(self.callee, calls, place, anywhere=False)
        if self.calls > 1 or not (self.is_thin or self.callee.constant.is_proof):
            return
        old = draft.size_of(piece)
        both, seen = old + measure(self.callee.tree.source), set()
        for text, limit in self._forms(calls[0], place):
            if text in seen or measure(text).tokens >= both.tokens:
                continue
            seen.add(text)
            laid_out = draft.with_texts({piece: text}).with_layout(piece, draft.texts[piece])
            lines = laid_out.size_of(piece).normalized_loc
            is_readable = lines <= max(LONGEST_RESULT, old.normalized_loc + 1)
            saves = both.normalized_loc - lines >= limit.fewest_lines_saved
            fits = _depth(text) <= _depth(draft.texts[piece]) + _depth(self.callee.tree.source) + 2
            if saves and fits and (is_readable or _ends_a_shell(calls[0])):
                yield laid_out.texts[piece]

    def _forms(self, call: Call, place: Place) -> Iterator[tuple[str, Limit]]:
        callee = self.callee
        assert callee.body
        lines = measure(callee.body.text).normalized_loc - bool(callee.steps)

        def admits(limit: Limit) -> bool:
            is_documented = callee.constant.documented
            return lines <= (limit.longest_documented if is_documented else limit.longest)

        if admits(IN_PLACE) or _ends_a_shell(call):
            yield from (
                (text, IN_PLACE) for text in in_place(callee, [call], place, anywhere=False)
            )
        for have in as_haves(callee, [call], place, any_size=False) if admits(AS_A_STEP) else ():
            limit = AS_A_LOCAL_LEMMA if have.is_general else AS_A_STEP
            if admits(limit):
                yield have.text, limit


def _depth(text: str) -> int:
    return max(len(line) - len(line.lstrip()) for line in text.split("\n"))


def _ends_a_shell(call: Call) -> bool:
    value = next((node for node in call.node.ancestors() if node.kind == kinds.VALUE), None)
    if not value or measure(value.parts[0].text).normalized_loc > LONGEST_SHELL + 1:
        return False
    last = [value.parts[0], *steps_in(value.parts[0])][-1]
    return last in (call.node, call.step)
