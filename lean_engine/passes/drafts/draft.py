"""A module with the revisions that were made to it so far."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import takewhile

from lean_engine.passes.drafts.pieces import Piece, Refused, Revision
from lean_engine.passes.drafts.states import Command, States
from lean_engine.passes.inputs import words_of
from lean_engine.passes.search.trials import rounded_up
from lean_engine.passes.walk import whole_text
from lean_engine.probe.session import Elaborated, Session, headlines
from lean_engine.snapshot.module import Module
from lean_engine.syntax.layout import wrapped
from lean_engine.syntax.source import Size, measure
from lean_engine.syntax.tree import Node


@dataclass(frozen=True)
class Step:
    """A revision that was made."""

    move: str
    pieces: tuple[Piece, ...]
    lines_saved: int
    extra_heartbeats: int


@dataclass(frozen=True, eq=False)
class Draft:
    """It never changes: `revised` makes another. All drafts of a module share one Lean process."""

    module: Module
    texts: Mapping[Piece, str]
    """The commands that it has, in order, each with the indentation of its first line."""
    originals: tuple[Piece, ...]
    """The module's commands, deleted ones included."""
    states: States
    columns: int
    statements: Mapping[Piece, Hashable] = field(default_factory=dict)
    """For each piece that was added or restated, the text that last did so."""
    steps: tuple[Step, ...] = ()
    forgotten: frozenset[Piece] = frozenset()
    """See `Revision.forgotten`."""

    @classmethod
    def of(cls, module: Module, start_session: Callable[[], Session], columns: int) -> Draft:
        texts = {
            Piece(tuple(d.label for d in module.declared_by[index]), index): whole_text(module, c)
            for index, c in enumerate(module.commands)
        }
        return cls(module, texts, tuple(texts), States(start_session), columns)

    @property
    def session(self) -> Session:
        return self.states.session

    def size_of(self, *pieces: Piece) -> Size:
        return sum((measure(self.texts.get(piece, "")) for piece in pieces), Size())

    def naming(self, piece: Piece) -> list[Piece]:
        """The other pieces whose text may name it."""
        words = piece.words
        return [
            other
            for other, text in self.texts.items()
            if other is not piece and any(word in text for word in words) and words & words_of(text)
        ]

    def go_before(self, piece: Piece) -> None:
        """Puts the session into the state just before a piece."""
        self._go_past(takewhile(lambda other: other is not piece, self._order))

    def go_after(self, piece: Piece) -> None:
        self._go_past(self._order[: self._order.index(piece) + 1])

    def _go_past(self, pieces: Iterable[Piece]) -> None:
        self.states.go_past(self._commands(pieces))

    def free_memory(self) -> None:
        """Keeps the states that this draft passes through, and the latest goals."""
        self.states.keep_only(self._commands(self._order))

    def _commands(self, pieces: Iterable[Piece]) -> Iterator[Command]:
        return (Command(p, self.statements.get(p), self.texts.get(p, "")) for p in pieces)

    @cached_property
    def _order(self) -> list[Piece]:
        """The pieces, with the forgotten ones in their old places."""
        order, pending = [], [p for p in reversed(self.originals) if p in self.forgotten]
        for piece in self.texts:
            while pending and (pending[-1].index or 0) < (piece.index or 0):
                order.append(pending.pop())
            order.append(piece)
        return order

    def parsed(self, piece: Piece, text: str | None = None) -> Node | None:
        """The tree of its text, or of another in its place. No name is bound, and it is cheap."""
        self.go_before(piece)
        return self.session.parse_command(self.texts[piece] if text is None else text)

    def elaborated(self, piece: Piece, cap: int | None = None) -> Elaborated:
        """With its outline and goals. It leaves the session before the piece."""
        self.go_before(piece)
        return self.states.elaborate(piece, self.texts[piece], cap)

    def known(self, piece: Piece) -> Elaborated:
        """What Lean last said of this text, perhaps in another draft. Its goals may be gone."""
        return self.states.results.get((piece, self.texts[piece])) or self.elaborated(piece)

    def resolved(self, piece: Piece) -> Node:
        """The tree of its text, in which each local name knows its binder."""
        command = self.elaborated(piece)
        if command.errors:
            raise Refused(f"Lean rejects {_name(piece)}: {command.errors[0]}")
        return self.session.resolve(command).tree

    def with_texts(self, texts: Mapping[Piece, str]) -> Draft:
        """For new proofs and deletions that were checked elsewhere."""
        return replace(self, texts={p: t for p, t in {**self.texts, **texts}.items() if t})

    def spliced(self, move: str, texts: Mapping[Piece, str], extra_heartbeats: int) -> Draft:
        """For a run of pieces, with new ones among them, that was checked elsewhere."""
        spliced: dict[Piece, str] = {}
        for piece, text in self.texts.items():
            if piece not in spliced:
                spliced |= texts if piece in texts else {piece: text}
        pieces = tuple(piece for piece, text in texts.items() if text != self.texts.get(piece))
        return replace(self, texts=spliced)._as_step_after(self, move, pieces, extra_heartbeats)

    def laid_out(self, revision: Revision) -> Draft:
        """What `revised` would give, but only parsed. That is cheap."""
        forgotten = self.forgotten.union(revision.forgotten)
        draft = replace(self, texts=dict(self._texts_after(revision)), forgotten=forgotten)
        for piece in [piece for piece in draft.texts if piece in revision.texts]:
            draft = draft.with_layout(piece, self.texts.get(piece, ""))
            if piece in revision.restated or piece not in self.texts:
                draft = replace(draft, statements={**draft.statements, piece: draft.texts[piece]})
        return draft

    def revised(self, revision: Revision, laid_out: Draft | None = None) -> Draft:
        """Lays out the new texts, and has Lean check them. Raises `Refused` if one fails.

        Commands that the revision leaves as they are do not get checked.
        """
        before = {piece: self.known(piece) for piece in self.texts if piece in revision.texts}
        extra = -sum(command.heartbeats for command in before.values())
        draft, cap = laid_out or self.laid_out(revision), rounded_up(4000 - 4 * extra)
        for piece in [piece for piece in draft.texts if piece in revision.texts]:
            is_restated = piece in revision.restated or piece not in before
            command = draft.elaborated(piece, cap)
            _require_sound(piece, command, before.get(piece), is_restated=is_restated)
            if is_restated:
                self.session.assume_axioms(command.axioms)
            extra += command.heartbeats
        return draft._as_step_after(self, revision.move, tuple(revision.texts), extra)

    def _as_step_after(self, old: Draft, move: str, pieces: tuple[Piece, ...], extra: int) -> Draft:
        saved = old.size_of(*pieces).normalized_loc - self.size_of(*pieces).normalized_loc
        return replace(self, steps=(*old.steps, Step(move, pieces, saved, extra)))

    def _texts_after(self, revision: Revision) -> Iterator[tuple[Piece, str]]:
        def ending_with(last: Piece | None) -> Iterator[Piece]:
            for new in (new for new, anchor in revision.added_before.items() if anchor is last):
                yield from ending_with(new)
            yield from [last] if last else []

        for piece in (each for last in [*self.texts, None] for each in ending_with(last)):
            if text := revision.texts.get(piece, self.texts.get(piece)):
                yield piece, text

    def with_layout(self, piece: Piece, old: str) -> Draft:
        tree = self.parsed(piece)
        text = tree and wrapped(tree, old.split("\n"), self.columns)
        return self.with_texts({piece: text}) if text else self


def _name(piece: Piece) -> str:
    return f"`{piece.labels[0]}`" if piece.labels else "a command"


def _require_sound(
    piece: Piece, new: Elaborated, old: Elaborated | None, *, is_restated: bool
) -> None:
    if new.errors:
        raise Refused(f"Lean would reject {_name(piece)}: {new.errors[0]}")
    if warnings := headlines(new.warnings) - headlines(old.warnings if old else []):
        raise Refused(f"Lean would warn about {_name(piece)}: {next(iter(warnings))}")
    if old and not is_restated and new.meaning != old.meaning:
        raise Refused(f"It would change what {_name(piece)} means.")
