"""Works on the sorries of one declaration, in a warm Lean process."""

import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache

from lean_engine.passes.proving.cascade import LIBRARY_SEARCH, STAGES, Goal
from lean_engine.passes.proving.refutation import refutations
from lean_engine.passes.search.finishing import Finisher
from lean_engine.passes.search.touches import drop_by_exact, touched
from lean_engine.probe.session import Elaborated, Session
from lean_engine.snapshot.module import Constant
from lean_engine.snapshot.snapshot import Snapshot
from lean_engine.snapshot.trust import SORRY
from lean_engine.syntax.layout import MAX_COLUMNS, one_line
from lean_engine.syntax.outline import Step
from lean_engine.syntax.source import NAME_PART, Token, code_tokens, line_end
from lean_engine.syntax.tactics import call_text, read_call
from lean_engine.syntax.tree import Node, identifiers, replaced

CAP = 10_000
QUICK_CAP = 500
HOLES = ("sorry", "admit")
MOST_DEFINITIONS = 12
MOST_UNIVERSES = 4
PRUNED = ("simp", "simp only", "simp_all", "grind")
CANARY = "example (p : Prop) (h : p) : p := by sorry"


def definitions_in(snapshot: Snapshot, theorem: Constant, depth: int) -> list[str]:
    found: dict[str, None] = {}
    refs = snapshot.flattened(theorem.type).refs
    for _ in range(depth):
        reached = [snapshot.constants[ref] for ref in refs if ref in snapshot.constants]
        definitions = [c for c in reached if c.kind == "def" and c.written]
        found |= {
            c.label: None
            for c in definitions
            if "instance" not in snapshot.attributes.get(c.name, ())
        }
        refs = [ref for c in definitions for ref in snapshot.flattened(c.body).refs]
    return list(found)[:MOST_DEFINITIONS]


def _holes(command: Elaborated) -> list[Step]:
    blocks = command.outline.blocks if command.outline else []
    steps = [inner for block in blocks for step in block.steps for inner in step.with_inner_steps()]
    return [step for step in steps if command.text[step.start : step.end] in HOLES]


def _as_tactic(text: str, sorry: Token) -> str:
    """The text with a `sorry` term turned into a tactic."""
    before, after = text[: sorry.start], text[sorry.end :]
    is_last = sorry.end == line_end(text, sorry.end)
    if is_last and before.endswith(" exact "):
        return f"{before.removesuffix('exact ')}sorry{after}"
    code = before.rstrip()
    if is_last and code.endswith((":=", "=>")):
        return f"{code} by{before.removeprefix(code)}sorry{after}"
    return f"{before}(by sorry){after}"


@dataclass
class Prover:
    """Replaces the sorries of one command by tactics, and keeps only what Lean accepts."""

    session: Session
    original: Elaborated
    definitions: list[str]
    deeper_definitions: list[str]
    untrusted: Collection[str]
    columns: int = MAX_COLUMNS
    current: Elaborated = field(init=False)
    blocked_by: set[str] = field(default_factory=set)

    def __post_init__(self) -> None:
        """A `sorry` term becomes a tactic block, which gives it a goal."""
        self.current, text = self.original, self.original.text
        tactics = {hole.start for hole in _holes(self.original)}
        for token in reversed(code_tokens(text)):
            if token.text == "sorry" and token.start not in tactics:
                text = _as_tactic(text, token)
        if text != self.original.text:
            opened = self.session.elaborate(text, cap=CAP + 2 * self.original.heartbeats)
            self.current = self.original if opened.errors else opened

    @property
    def holes(self) -> list[Step]:
        """Only propositions: any value would fill a `sorry` that stands for data."""
        return [hole for hole in _holes(self.current) if hole.proves]

    def describe(self, hole: Step) -> str:
        return "\n".join(
            self.session.attempt(self.current, hole, "trace_state", QUICK_CAP).messages
        )

    def is_in_scope(self, name: str) -> bool:
        """Before the declaration, so that neither it nor anything later counts."""
        return not self.session.elaborate(f"#check @{name}", cap=CAP, outline=False).errors

    def goal(self, hole: Step) -> Goal:
        def runs(tactic: str) -> bool:
            return self.session.attempt(self.current, hole, tactic, QUICK_CAP).ran

        return Goal(
            [name for name in self.definitions if self.is_in_scope(name)],
            [name for name in self.deeper_definitions if self.is_in_scope(name)],
            [name for name in hole.locals if runs(f"revert {name}")],
            runs,
            cache(lambda name: runs(f"have : True := by (repeat clear ‹_›); grind [{name}]")),
        )

    def first_proof(self, hole: Step, tactics: Iterable[str]) -> Elaborated | None:
        """The declaration with the hole filled by the first tactic that really proves it."""
        for tactic in tactics:
            tactic = self._suggestion(hole) if tactic == LIBRARY_SEARCH else tactic
            if tactic and self._closes(hole, tactic):
                pruned = self._pruned(hole, tactic)
                for shorter in dict.fromkeys([self._respelled(hole, pruned), pruned, tactic]):
                    if proved := self._confirmed(self._filled(hole, shorter)):
                        return proved
        return None

    def _closes(self, hole: Step, tactic: str) -> bool:
        quiet = re.sub(r"\bgrind\b", "grind -verbose", tactic)
        trial = self.session.attempt(
            self.current, hole, f"{quiet}; all_goals sorry" if hole.goals > 1 else quiet, CAP
        )
        return trial.closes

    def _parsed(self, hole: Step, tactic: str) -> Node | None:
        return self.session.parse_tactics(self.current, hole, tactic)

    def _filled(self, hole: Step, tactic: str) -> str:
        """The declaration with the tactic in the hole, within the limit on columns."""
        old = self.current.text
        text = old[: hole.start] + tactic + old[hole.end :]
        if tactic.startswith("exact ") and (tree := self.session.parse_command(text)):
            own = [touch for touch in drop_by_exact(tree, tree) if touch[0] < hole.start < touch[1]]
            text = touched(text, own)
        finisher = Finisher(self.session, self.original.text, self.columns)
        return finisher.printed(text, is_thorough=False)

    def _respelled(self, hole: Step, tactic: str) -> str:
        """With each name as short as it can be at the hole."""
        block = self._parsed(hole, tactic)
        names = [name for name in identifiers(block) if "." in name.text] if block else []
        short = {name: self._shortest_spelling(hole, name.text) for name in names}
        return replaced(tactic, 0, len(tactic), short)

    def _shortest_spelling(self, hole: Step, name: str) -> str:
        parts = re.findall(NAME_PART, name)
        for spelling in (".".join(parts[first:]) for first in reversed(range(1, len(parts)))):
            is_same = f"guard_expr @{spelling} =ₛ @{name}"
            if self.session.attempt(self.current, hole, is_same, QUICK_CAP).ran:
                return spelling
        return name

    def _pruned(self, hole: Step, tactic: str) -> str:
        """An unused `simp` argument is a new warning."""
        block = self._parsed(hole, tactic)
        calls = filter(None, map(read_call, block.walk())) if block else ()
        listing = [call for call in calls if call.name in PRUNED and call.items]
        if not listing:
            return tactic
        call = listing[-1]

        def with_only(items: list[str]) -> str:
            shorter = call_text(call.name, items, call.rest)
            return tactic[: call.node.start] + shorter + tactic[call.node.end :]

        kept = call.arguments
        for name in call.arguments:
            fewer = [other for other in kept if other != name]
            if self._closes(hole, with_only(fewer)):
                kept = fewer
        return with_only(kept)

    def _suggestion(self, hole: Step) -> str:
        """At saved goals the theorem itself is in the library, so this elaborates it afresh."""
        text = self._filled(hole, LIBRARY_SEARCH)
        messages = self.session.elaborate(
            text, cap=CAP + 2 * self.original.heartbeats, outline=False
        ).infos
        found = re.search(r"Try this:\s*(?:\[apply\] )?(exact .*)", "\n".join(messages), re.DOTALL)
        block = found and self._parsed(hole, found[1].strip())
        return (block and one_line(block)) or ""

    def _confirmed(self, text: str) -> Elaborated | None:
        result = self.session.elaborate(text, cap=4 * CAP + 2 * self.original.heartbeats)
        self.blocked_by |= {
            name for name in result.uses - self.current.uses if name in self.untrusted
        }
        return result if result.is_faithful_to(self.current, self.untrusted) else None

    def by_stage(self, hole: Step) -> Iterator[tuple[str, Elaborated]]:
        goal = self.goal(hole)
        for stage, tactics in STAGES.items():
            if proved := self.first_proof(hole, dict.fromkeys(tactics(goal))):
                yield stage, proved

    def refutation(self, theorem: Constant, *, is_simp_lemma: bool) -> str | None:
        """A theorem that states the negation, and that the kernel has accepted."""
        for universes in reversed(range(MOST_UNIVERSES + 1)):
            levels = f".{{{', '.join('0' * universes)}}}" if universes else ""
            head = f"theorem leanloop_refutation : ¬ (type_of% @{theorem.label}{levels}) := by\n  "
            negation = self.session.elaborate(f"{head}sorry", cap=CAP, state=self.original.state)
            if negation.errors or not _holes(negation):
                continue
            for tactic in refutations(
                theorem, self.definitions + [f"-{theorem.label}"] * is_simp_lemma
            ):
                if self.session.attempt(
                    negation, _holes(negation)[0], tactic, 4 * QUICK_CAP
                ).closes:
                    proof = self.session.elaborate(
                        head + tactic, cap=CAP, state=self.original.state
                    )
                    if not proof.errors and not proof.uses & {SORRY, *self.untrusted}:
                        return proof.text
            break
        return None


def canary_closes(session: Session) -> bool:
    prover = Prover(session, session.elaborate(CANARY, cap=CAP), [], [], ())
    return any(next(prover.by_stage(hole), None) for hole in prover.holes)
