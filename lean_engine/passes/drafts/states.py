"""Lean's states on the way through the drafts of one module, each reached only once."""

from collections.abc import Callable, Hashable, Iterable
from functools import cached_property
from typing import NamedTuple

from lean_engine.passes.drafts.pieces import Piece, Refused
from lean_engine.probe.session import AFTER_IMPORTS, Elaborated, Session
from lean_engine.syntax.source import code_tokens

MOST_COMMANDS_WITH_GOALS = 48


class Command(NamedTuple):
    """A piece as one draft has it."""

    piece: Piece
    statement: Hashable
    """Equal as long as the piece declares the same."""
    text: str


class States:
    """A new proof leaves the states after it valid. Only a new statement makes others."""

    def __init__(self, start_session: Callable[[], Session]) -> None:
        self._start_session = start_session
        self._following: dict[Hashable, int] = {}
        self._elaborated: dict[Hashable, Elaborated] = {}
        self.results: dict[tuple[Piece, str], Elaborated] = {}

    @cached_property
    def session(self) -> Session:
        """Lean starts only when it is first needed."""
        return self._start_session()

    def go_past(self, commands: Iterable[Command]) -> None:
        """One without a text is passed only if that costs nothing."""
        state = AFTER_IMPORTS
        for piece, statement, text in commands:
            key = (state, piece, statement)
            if text and key not in self._following:
                skipped = self.session.skip(text, state)
                # A test can tell that earlier proofs were skipped, but nothing depends on it.
                is_test = not piece.labels or any(t.text == "#" for t in code_tokens(text))
                if skipped.errors and not is_test:
                    raise Refused(skipped.errors[0])
                self._following[key] = skipped.state
            state = self._following.get(key, state)
        self.session.go_to(state)

    def elaborate(self, piece: Piece, text: str, cap: int | None) -> Elaborated:
        """In the state that the session is in."""
        key = (piece, text, self.session.state)
        command = self._elaborated.pop(key, None) or self.session.elaborate(text, cap=cap)
        if not command.errors:
            self.remember(piece, command)
        return command

    def remember(self, piece: Piece, command: Elaborated) -> None:
        """It was elaborated in the state that the session is in."""
        self._elaborated[piece, command.text, self.session.state] = command
        self.results[piece, command.text] = command

    def keep_only(self, commands: Iterable[Command]) -> None:
        """The goals of all but the latest commands go, so their `Elaborated` must not be used."""
        kept: dict[Hashable, int] = {}
        state = AFTER_IMPORTS
        for piece, statement, _ in commands:
            if (key := (state, piece, statement)) in self._following:
                state = kept[key] = self._following[key]
        self._following = kept
        self._elaborated = dict([*self._elaborated.items()][-MOST_COMMANDS_WITH_GOALS:])
        if "session" in vars(self):
            self.session.keep_only([AFTER_IMPORTS, *kept.values()], self._elaborated.values())
