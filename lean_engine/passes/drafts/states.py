"""Lean's states on the way through the drafts of one module, each reached only once."""

from collections.abc import Callable, Hashable, Iterable
from functools import cached_property

from lean_engine.passes.drafts.pieces import Piece, Refused
from lean_engine.probe.session import AFTER_IMPORTS, Elaborated, Session
from lean_engine.syntax.source import code_tokens

MOST_COMMANDS_WITH_GOALS = 48


class States:
    """A new proof leaves the states after it valid. Only a new statement makes others."""

    def __init__(self, start_session: Callable[[], Session]) -> None:
        self._start_session = start_session
        self._following: dict[tuple[int, Hashable], int] = {}
        self._elaborated: dict[Hashable, Elaborated] = {}
        self.results: dict[tuple[Piece, str], Elaborated] = {}

    @cached_property
    def session(self) -> Session:
        """Lean starts only when it is first needed."""
        return self._start_session()

    def go_past(self, commands: Iterable[tuple[Hashable, str]]) -> None:
        """Each command is a text, with a key that is equal for equal statements.

        One without a text is passed only if that costs nothing.
        """
        state = AFTER_IMPORTS
        for statement, text in commands:
            if (state, statement) not in self._following:
                if not text:
                    continue
                skipped = self.session.skip(text, state)
                # `#eval` and `#guard_msgs` can tell that earlier proofs were skipped.
                if skipped.errors and not any(t.text == "#" for t in code_tokens(text)):
                    raise Refused(skipped.errors[0])
                self._following[state, statement] = skipped.state
            state = self._following[state, statement]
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

    def free_memory(self) -> None:
        """The goals of all but the latest commands go, so their `Elaborated` must not be used."""
        self._elaborated = dict([*self._elaborated.items()][-MOST_COMMANDS_WITH_GOALS:])
        self.session.keep_only(
            [AFTER_IMPORTS, *self._following.values()], self._elaborated.values()
        )
