"""`merge`: uses one declaration in the place of another that says the same, and deletes that."""

from lean_engine.passes.change_sets import ChangeSet
from lean_engine.passes.deletion.layout import Layout
from lean_engine.passes.drafts.draft import Draft
from lean_engine.passes.drafts.pieces import Piece, Refused, Revision
from lean_engine.passes.operations.bench import Bench
from lean_engine.passes.operations.callee import (
    Callee,
    piece_of,
    printed_signature,
    read_callee,
)
from lean_engine.passes.operations.callers import callers, change_set, drafts_naming, unchecked
from lean_engine.passes.operations.calls import Call
from lean_engine.passes.operations.imports import Imports
from lean_engine.passes.operations.inline import in_place, require_inlinable, with_inlined
from lean_engine.passes.operations.inline_values import Place
from lean_engine.passes.operations.merge_alias import as_alias
from lean_engine.snapshot.module import Constant, Module, Shape
from lean_engine.snapshot.snapshot import Snapshot
from lean_engine.syntax import kinds
from lean_engine.syntax.names import ROOT
from lean_engine.syntax.source import line_start

PRINT_IN_FULL = "set_option pp.fullNames true in set_option pp.funBinderTypes true in "


def merge(bench: Bench, duplicate: Constant, survivor: Constant) -> ChangeSet:
    if duplicate.id == survivor.id:
        raise Refused(f"Both names mean `{duplicate.label}`.")
    if duplicate.is_proof != survivor.is_proof:
        raise Refused(f"Only one of `{duplicate.label}` and `{survivor.label}` is a theorem.")
    return _Merger(bench, duplicate, survivor).change_set()


def merge_into_library(bench: Bench, duplicate: Constant, label: str) -> ChangeSet | None:
    """For a survivor that a dependency declares. None if the duplicate's file has no such name."""
    snapshot, home = bench.snapshot, bench.draft(bench.snapshot.modules[duplicate.module])
    home.go_before(own := piece_of(home, duplicate))
    if home.session.elaborate(f"#check @{ROOT}{label}", outline=False).errors:
        return None
    # Only its name is known. A name that may be protected keeps its namespace.
    unknown = {"arguments": [], "traits": ["protected"], "body": Shape(digest="", refs=[])}
    survivor = duplicate.model_copy(update={"label": label, **unknown})
    alias = as_alias(snapshot, read_callee(home, duplicate), survivor, home)

    def rewritten(draft: Draft) -> Draft:
        for piece, _, calls in [user for user in callers(alias, draft) if user[0] is not own]:
            draft = _with_calls_replaced(
                snapshot, alias, draft, piece, calls, is_known=duplicate.is_proof
            )
        return draft.with_texts({own: ""})

    drafts = [*map(rewritten, drafts_naming(bench, home, duplicate))]
    return change_set("merge", drafts, replaces=(duplicate.label, label))


def _with_calls_replaced(
    snapshot: Snapshot,
    alias: Callee,
    draft: Draft,
    piece: Piece,
    calls: list[Call],
    *,
    is_known: bool,
) -> Draft:
    if is_known and not calls[0].is_in_attribute:
        return with_inlined(snapshot, alias, draft, piece, calls)
    place = Place.of(draft, piece, calls, snapshot.by_label)
    text = next(in_place(alias, calls, place, anywhere=True), draft.texts[piece])
    return unchecked(draft, piece, text)


class _Merger:
    """The duplicate becomes an alias of the survivor, and that alias is inlined."""

    def __init__(self, bench: Bench, duplicate: Constant, survivor: Constant) -> None:
        self._snapshot, self._duplicate, self._survivor = bench.snapshot, duplicate, survivor
        modules = bench.snapshot.modules
        home = bench.draft(modules[duplicate.module])
        self._drafts = {d.module.name: d for d in drafts_naming(bench, home, duplicate)}
        self._drafts.setdefault(survivor.module, bench.draft(modules[survivor.module]))
        self._old, self._own = read_callee(home, duplicate), piece_of(home, duplicate)
        self._kept = piece_of(self._drafts[survivor.module], survivor)
        self._imports = Imports(bench.sources)
        self._seen_by = {name: self._imports.sees(name) for name in self._drafts}

    def change_set(self) -> ChangeSet:
        self._free_the_survivor()
        self._keep_the_attributes()
        home = self._with_survivor(self._drafts[self._duplicate.module], self._own)
        alias = as_alias(self._snapshot, self._old, self._survivor, home)
        order = self._imports.in_order(self._drafts)
        drafts = [self._rewritten(self._drafts[name], alias) for name in order]
        names = self._duplicate.label, self._survivor.label
        return change_set("merge", drafts, self._imports.edits(), replaces=names)

    def _free_the_survivor(self) -> None:
        """If it is proved from the duplicate, it gets the duplicate's proof."""
        name = self._survivor.module
        for piece, _, calls in callers(self._old, self._drafts[name]):
            if piece is self._kept:
                require_inlinable(self._old, self._drafts[self._duplicate.module])
                draft = self._drafts[name]
                self._drafts[name] = with_inlined(self._snapshot, self._old, draft, piece, calls)

    def _keep_the_attributes(self) -> None:
        """Proofs may rely on the duplicate's `@[simp]` without naming it."""
        draft = self._drafts[self._survivor.module]
        tree = draft.parsed(self._kept)
        had = [a.text for each in self._old.tree.find(kinds.ATTRIBUTES)[:1] for a in each.parts]
        if not tree or not had:
            return
        text, own = tree.source, tree.find(kinds.ATTRIBUTES)[:1]
        names = {attribute.text.split()[0] for each in own for attribute in each.parts}
        gained = ", ".join(a for a in had if a.split()[0] not in {*names, "deprecated"})
        after = max((doc.end for doc in tree.find(kinds.DOCSTRING)[:1]), default=0)
        start = own[0].end - 1 if own else len(text) - len(text[after:].lstrip())
        addition = (f", {gained}" if own else f"@[{gained}] ") if gained else ""
        new = {self._kept: text[:start] + addition + text[start:]}
        self._drafts[self._survivor.module] = draft.with_texts(new)

    def _sees_survivor(self, draft: Draft, piece: Piece) -> bool:
        if draft.module.name == self._survivor.module:
            return list(draft.texts).index(self._kept) < list(draft.texts).index(piece)
        return self._survivor.public and self._survivor.module in self._seen_by[draft.module.name]

    def _with_survivor(self, draft: Draft, piece: Piece) -> Draft:
        """Where Lean does not know the survivor yet, an axiom stands in for it."""
        if self._sees_survivor(draft, piece):
            return draft
        signature = printed_signature(
            self._drafts[self._survivor.module], self._kept, PRINT_IN_FULL
        )
        stand_in = Piece()
        text = f"set_option autoImplicit true in axiom _root_.{self._survivor.label} {signature}"
        return draft.revised(Revision("", {stand_in: text}, added_before={stand_in: piece}))

    def _rewritten(self, draft: Draft, alias: Callee) -> Draft:
        users = [u for u in callers(alias, draft) if u[0] not in (self._own, self._kept)]
        unaware = [piece for piece, _, _ in users if not self._sees_survivor(draft, piece)]
        is_known = not unaware and self._survivor.is_proof
        for piece, _, calls in users:
            draft = _with_calls_replaced(
                self._snapshot, alias, draft, piece, calls, is_known=is_known
            )
        if unaware and draft.module.name == self._survivor.module:
            draft = self._with_survivor_before(draft, unaware[0])
        elif unaware:
            self._add_import(draft.module)
        return draft.with_texts({self._own: ""})

    def _with_survivor_before(self, draft: Draft, user: Piece) -> Draft:
        """It moves up, into the place of the duplicate if that is in the same file."""
        module, label, moved = draft.module, self._survivor.label, Piece(self._kept.labels)
        anchor = self._own if self._own in draft.texts else user
        assert self._kept.index is not None
        start = Layout(module, ()).with_comments(self._kept.index)[0]
        above = module.source[
            line_start(module.source, start) : line_start(
                module.source, module.commands[self._kept.index].start
            )
        ]
        texts = {moved: above + draft.texts[self._kept], self._kept: ""}
        try:
            revised = draft.revised(Revision("merge", texts, added_before={moved: anchor}))
            if revised.known(moved).meaning != draft.known(self._kept).meaning:
                raise Refused("It would mean something else there.")
        except Refused as refusal:
            raise Refused(
                f"`{label}` comes after a use of `{self._duplicate.label}`, and cannot move up. "
                f"Try the merge the other way round. {refusal}"
            ) from None
        return revised

    def _add_import(self, module: Module) -> None:
        survivor = self._survivor
        if not survivor.public:
            raise Refused(f"`{survivor.label}` is private, so {module.path} cannot use it.")
        if module.name in self._imports.loads(survivor.module):
            raise Refused(
                f"{module.path} cannot import `{survivor.module}`, which imports it. "
                f"Move `{survivor.label}` first, or try the merge the other way round."
            )
        if survivor.module not in self._imports.sees(module.name):
            self._imports.add(module.name, survivor.module)
