"""The refactoring that moves repeated binders into `variable` commands, keeping each signature."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NoReturn

from lean_engine.passes.deletion.layout import Layout
from lean_engine.passes.drafts.draft import Draft
from lean_engine.passes.drafts.pieces import Piece
from lean_engine.passes.interface import Context
from lean_engine.passes.structure.hoist_binders import Declaration
from lean_engine.passes.structure.hoist_plans import Hoist, Stretch, hoists
from lean_engine.passes.structure.restructuring import Refactoring, Restructuring
from lean_engine.probe.session import Signature, headlines
from lean_engine.snapshot.kinds import ENDS_A_SECTION, MODULE_DOC
from lean_engine.snapshot.module import Module
from lean_engine.syntax import kinds
from lean_engine.syntax.source import code_tokens

MOST_RETRIES = 3
# These can tell a section variable from an argument, so a proof with one is checked again.
DISCERNING_TACTICS = {"clear", "revert"}


def _stretches(draft: Draft, may_edit: Callable[[Piece], bool]) -> Iterator[Stretch]:
    module, layout = draft.module, Layout(draft.module, ())
    columns = draft.columns
    captions = [c.start for c in layout.loose_comments if layout.is_set_apart(c)]
    declarations: list[Declaration] = []
    added: list[Piece] = []
    previous_end, follows_heading, variables = 0, False, frozenset[str]()
    for piece in draft.texts:
        if piece.index is None:
            added.append(piece)
            continue
        command = module.commands[piece.index]
        follows_heading |= any(previous_end <= start < command.start for start in captions)
        previous_end, is_declaration = command.end, _is_declaration(module, piece.index)
        for each in [*added, piece] if is_declaration else added:
            body = _body(draft, each)
            # A new lemma is likely to take what its first user does.
            arguments = [a for d in module.declared_by[piece.index] for a in d.arguments]
            is_fixed = not may_edit(each)
            declarations.append(
                Declaration(
                    each, draft.texts[each], body, arguments, columns, follows_heading, is_fixed
                )
            )
            follows_heading, variables = False, _variables_at(module, piece.index)
        added = []
        if command.kind == MODULE_DOC:
            follows_heading = True
        elif not is_declaration:
            yield Stretch(declarations, variables, ends_scope=command.kind == ENDS_A_SECTION)
            declarations = []
    yield Stretch(declarations, variables, ends_scope=not added)


def _is_declaration(module: Module, index: int) -> bool:
    """Not a test, and nothing that a new section would put an end to, such as a local instance."""
    declared, is_local = (
        module.declared_by[index],
        module.commands[index].scope != module.scope_after(index),
    )
    return (
        bool(declared)
        and not is_local
        and all(d.kind != "example" and not d.is_syntax for d in declared)
    )


def _variables_at(module: Module, index: int) -> frozenset[str]:
    settings = (module.commands[setting] for setting in module.commands[index].scope.settings)
    spans = (span for command in settings for each in command.variables for span in each.names)
    return frozenset(module.source[start:end] for start, end in spans)


def _body(draft: Draft, piece: Piece) -> str:
    """Lean is asked only about a statement that a revision wrote."""
    text = draft.texts[piece]
    if piece.index is not None:
        command = draft.module.commands[piece.index]
        head = draft.module.source[command.start : command.body_start or command.end].rstrip()
        if (code := text.lstrip(" ")).startswith(head):
            return code.removeprefix(head).lstrip()
    tree = draft.parsed(piece)
    return next((text[value.start :] for value in tree.find(*kinds.VALUES)), "") if tree else ""


class Check:
    """Takes Lean through the commands of a hoist, where it can at the price of their statements."""

    def __init__(self, base: Draft, hoist: Hoist) -> None:
        self._session, self._hoist = base.session, hoist
        self._declarations = {each.piece: each for each in hoist.run.declarations}
        self._warnings = headlines([each.text for each in base.module.warnings]).keys()
        pieces = list(self._declarations)
        self._labels = [label for piece in pieces for label in piece.labels]
        base.go_after(pieces[-1])
        self._expected = self._session.signatures(self._session.state, self._labels)
        base.go_before(pieces[0])
        self.extra_heartbeats = 0

    def culprits(self) -> set[Piece]:
        """The declarations that fail or change. All of them, if a new command fails."""
        found: set[Piece] = set()
        state, reached, price = self._session.state, [], 0
        for piece, text in self._hoist.texts.items():
            old = self._declarations.get(piece)
            result = self._session.skip(text, state)
            if old is None:
                if result.errors or result.warnings:
                    return found or set(self._declarations)
                price = max(price, result.heartbeats)
            elif result.errors or not self._proof_holds(old, text, state):
                found.add(piece)
                if (result := self._session.skip(old.text, state)).errors:
                    break
            # Lean elaborates the variables for each command in their scope.
            self.extra_heartbeats += price if old is None or text == old.text else 0
            state = result.state
            reached.append(piece)
        actual = self._session.signatures(state, self._labels)
        return found | {
            p for p in reached if self._signatures(p, actual) != self._signatures(p, self._expected)
        }

    @staticmethod
    def _signatures(piece: Piece, among: dict[str, Signature]) -> list[Signature | None]:
        return [among.get(label) for label in piece.labels]

    def _proof_holds(self, old: Declaration, text: str, state: int) -> bool:
        if text == old.text or not old.is_theorem or not self._may_notice(old, text):
            return True
        result = self._session.elaborate(text, outline=False, state=state)
        return not result.errors and headlines(result.warnings).keys() <= self._warnings

    def _may_notice(self, old: Declaration, text: str) -> bool:
        """Lean warns of a section variable that neither the statement nor the proof uses."""
        signatures = self._signatures(old.piece, self._expected)
        first, _, rest = old.body.partition("\n")
        depends_on_columns = rest and first.split() not in ([":="], [":=", "by"])
        return bool(
            old.is_recursive
            or any(each and each.has_idle_instance for each in signatures)
            or any(token.text in DISCERNING_TACTICS for token in code_tokens(old.body))
            or (depends_on_columns and _column(old.text, old.body) != _column(text, old.body))
        )


def _column(text: str, body: str) -> int:
    return len(text.removesuffix(body).rpartition("\n")[2])


def _hoist_in(work: Restructuring, base: Draft, stretch: Stretch, retries: int) -> None:
    """`base` has no new variables. Each hoist is checked there, as none can affect another."""
    for hoist in hoists(stretch):
        work.require_time()
        check = Check(base, hoist)
        culprits = check.culprits()
        base.free_memory()
        if not culprits:
            work.adopt(work.draft.spliced("hoist", hoist.texts, check.extra_heartbeats))
        elif retries:
            for part in _without(hoist, culprits):
                _hoist_in(work, base, part, retries - 1)


def _without(hoist: Hoist, culprits: set[Piece]) -> Iterator[Stretch]:
    """A culprit keeps its binders. If it did so already, it stays outside the new scope."""
    run, start = hoist.run, 0
    kept = [replace(d, is_fixed=True) if d.piece in culprits else d for d in run.declarations]
    run = replace(run, declarations=kept)
    for place, each in enumerate(kept):
        if each.piece in culprits and hoist.texts[each.piece] == each.text:
            yield run.part(start, place)
            start = place + 1
    yield run.part(start, len(kept))


def hoist_binders(work: Restructuring) -> None:
    base = work.draft
    for stretch in list(_stretches(base, work.may_edit)):
        _hoist_in(work, base, stretch, MOST_RETRIES)


def _has_prospects(context: Context, module: Module) -> bool:
    def start_session() -> NoReturn:
        raise AssertionError("The snapshot says where each statement of an unrevised module ends.")

    draft = Draft.of(module, start_session, context.columns_in(module))
    stretches = _stretches(draft, lambda _: True)
    return any(any(hoists(stretch)) for stretch in stretches)


HOIST = Refactoring(hoist_binders, _has_prospects)
