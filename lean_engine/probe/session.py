"""One warm Lean process on one module."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from lean_engine.probe.citation import Citation
from lean_engine.probe.claim import Claim
from lean_engine.probe.process import Probe
from lean_engine.syntax.outline import Outline, Step, read_outline
from lean_engine.syntax.source import character_offsets
from lean_engine.syntax.tree import Local, Node, bind_names, read_tree

# Heartbeat caps end nearly every trial. This is for loops that count none.
PATIENCE_SECONDS = 120
ORIGINAL_PATIENCE_SECONDS = 1800
AFTER_IMPORTS = 0
"""The state in which a session starts."""


@dataclass(frozen=True)
class Elaborated:
    """One command, elaborated on its own."""

    text: str
    state: int
    errors: list[str]
    warnings: list[str]
    infos: list[str]
    heartbeats: int
    unused_arguments: list[tuple[int, int]]
    """Where Lean's linter found an argument that `simp` does not need."""
    meaning: list[str] = field(default_factory=list)
    uses: frozenset[str] = frozenset()
    axioms: dict[str, frozenset[str]] = field(default_factory=dict)
    """Of each declaration."""
    outline: Outline | None = None

    def is_faithful_to(self, original: Elaborated, untrusted: Collection[str]) -> bool:
        """`untrusted` names the constants that rest on a sorry or a forbidden axiom."""
        return (
            not self.errors
            and self.meaning == original.meaning
            and headlines(self.warnings) <= headlines(original.warnings)
            and not any(name in untrusted for name in self.uses - original.uses)
        )


def headlines(messages: list[str]) -> Counter[str]:
    return Counter(message.partition("\n")[0] for message in messages)


@dataclass(frozen=True)
class Trial:
    """What came of running tactics on saved goals."""

    ran: bool
    closes: bool
    left: str
    """Equal if equal goals are left."""
    heartbeats: int
    cap: int
    messages: list[str]
    warnings: list[str]
    axioms: list[str]
    """Of the proof so far."""
    bindings: dict[str, Any]
    """The local names in the tactics, for `bind_names`, if they ran."""


@dataclass(frozen=True)
class Signature:
    """What callers of a declaration rely on, the names of arguments included."""

    text: str
    has_idle_instance: bool
    """It takes an instance that the rest of its type does not mention."""


@dataclass(frozen=True)
class Resolved:
    """The syntax tree of an elaborated command, in which each local name knows its binder."""

    tree: Node
    scopes: list[list[Local]]

    def locals_at(self, step: Step) -> dict[str, Local]:
        """What each name means before a step."""
        return {local.name: local for local in self.scopes[step.id]}


class Session:
    """Elaborates a module command by command, and tries other texts for the command in hand."""

    def __init__(self, probe: Probe, source: object, setup: object) -> None:
        self._probe = probe
        probe.ask(ORIGINAL_PATIENCE_SECONDS, op="import", source=source, setup=setup)
        self.state = AFTER_IMPORTS
        """Lean's state before the command in hand."""
        self._trials: dict[tuple[str, str], Trial] = {}
        self._resolved: dict[int, Resolved] = {}
        self._parsed: dict[str, dict[str, Any] | None] = {}
        self.heartbeats_spent = 0

    def elaborate(
        self,
        text: str,
        *,
        cap: int | None = None,
        outline: bool = True,
        state: int | None = None,
        skip_proofs: bool = False,
    ) -> Elaborated:
        answer: dict[str, Any] = self._probe.ask(
            ORIGINAL_PATIENCE_SECONDS if cap is None else PATIENCE_SECONDS,
            op="elaborate",
            state=self.state if state is None else state,
            text=text,
            cap=cap,
            outline=outline,
            skip_proofs=skip_proofs,
        )
        self.heartbeats_spent += answer["heartbeats"]
        offsets = character_offsets(text)
        return Elaborated(
            text=text,
            state=answer["state"],
            errors=answer["errors"],
            warnings=answer["warnings"],
            infos=answer["infos"],
            heartbeats=answer["heartbeats"],
            unused_arguments=[(offsets[a], offsets[b]) for a, b in answer["unused_arguments"]],
            meaning=sorted(answer.get("meaning", [])),
            uses=frozenset(answer.get("uses", [])),
            axioms={name: frozenset(below) for name, below in answer.get("axioms", [])},
            outline=read_outline(offsets, answer) if "blocks" in answer else None,
        )

    def skip(self, text: str, state: int | None = None) -> Elaborated:
        """Elaborates a command to get past it. A theorem's tactics are not run."""
        return self.elaborate(text, outline=False, state=state, skip_proofs=True)

    def assume_axioms(self, axioms: Mapping[str, Collection[str]]) -> None:
        """By full name. Without this, a theorem that was skipped seems to rest on `sorry`."""
        pairs = [(name, sorted(below)) for name, below in axioms.items()]
        self._probe.ask(PATIENCE_SECONDS, op="assume", axioms=pairs)

    def move_past(self, original: Elaborated) -> None:
        """`original` had no cap, which would stay in force."""
        self.go_to(original.state)
        self.keep_only([self.state])

    def go_to(self, state: int) -> None:
        if state != self.state:
            self.state = state
            self._trials.clear()
            self._parsed.clear()

    def keep_only(self, states: Collection[int], commands: Collection[Elaborated] = ()) -> None:
        """Frees all other states, and the saved goals of all other commands."""
        kept = [command.state for command in commands]
        self._probe.ask(PATIENCE_SECONDS, op="release", states=list(states), commands=kept)
        self._resolved = {state: self._resolved[state] for state in self._resolved.keys() & kept}

    def claim(
        self, command: Elaborated, step: Step, tactics: str, names: Collection[str], cap: int
    ) -> Claim | None:
        """What tactics close or add at a step. `names` are the locals that they mention."""
        answer = self._probe.ask(
            PATIENCE_SECONDS,
            op="claim",
            state=command.state,
            step=step.id,
            text=tactics,
            names=sorted(names),
            cap=cap,
        )
        return Claim.model_validate(answer) if answer else None

    def citations(self, command: Elaborated, step: Step) -> list[Citation]:
        """The theorems from before the command that prove the first goal of a step."""
        answer = self._probe.ask(PATIENCE_SECONDS, op="cite", state=command.state, step=step.id)
        return [Citation.model_validate(each) for each in answer]

    def later_citations(self, labels: Sequence[str]) -> dict[str, list[Citation]]:
        """For each of these theorems, those that follow it in the list and would prove it."""
        answer = self._probe.ask(PATIENCE_SECONDS, op="cite_later", state=self.state, labels=labels)
        return {label: list(map(Citation.model_validate, own)) for label, own in answer.items()}

    def signatures(self, state: int, labels: Collection[str]) -> dict[str, Signature]:
        """Of this module's declarations with these full names, as they are in a state."""
        answer = self._probe.ask(PATIENCE_SECONDS, op="signatures", state=state, labels=[*labels])
        return {label: Signature(**each) for label, each in answer.items()}

    def resolve(self, command: Elaborated) -> Resolved:
        """The command must have an outline."""
        if command.state not in self._resolved:
            answer = self._probe.ask(PATIENCE_SECONDS, op="resolve", state=command.state)
            tree = read_tree(command.text, answer["tree"])
            assert tree
            bound = bind_names(tree, answer["bindings"], {})
            scopes = [[bound[b] for b in binders if b in bound] for binders in answer["scopes"]]
            self._resolved[command.state] = Resolved(tree, scopes)
        return self._resolved[command.state]

    def parse_command(self, text: str) -> Node | None:
        """Syntax only, so no name is bound. None unless the text is one command."""
        answer = self._probe.ask(PATIENCE_SECONDS, op="parse_command", state=self.state, text=text)
        return read_tree(text, answer) if answer else None

    def parse_tactics(self, command: Elaborated, step: Step, text: str) -> Node | None:
        """Syntax only, and None unless the text is one block.

        It is read with the notation in force at the first step of the command that asks for it.
        """
        if text not in self._parsed:
            self._parsed[text] = self._probe.ask(
                PATIENCE_SECONDS, op="parse_tactics", state=command.state, step=step.id, text=text
            )
        answer = self._parsed[text]
        return read_tree(text, answer) if answer else None

    def attempt(
        self, command: Elaborated, step: Step, tactics: str, cap: int, *, on_true: bool = False
    ) -> Trial:
        """Runs tactics on the goals that Lean had before a step, or in their place on `True`."""
        key = ("" if on_true else step.key, tactics)
        known = self._trials.get(key)
        if known and (known.ran or known.heartbeats < known.cap or cap <= known.cap):
            return known
        answer = self._probe.ask(
            PATIENCE_SECONDS,
            op="try",
            state=command.state,
            step=step.id,
            text=tactics,
            cap=cap,
            on_true=on_true,
        )
        self.heartbeats_spent += answer["heartbeats"]
        self._trials[key] = Trial(cap=cap, **answer)
        return self._trials[key]
