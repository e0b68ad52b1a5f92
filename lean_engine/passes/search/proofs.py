"""The proofs that may be shortened, each with all that a search for a shorter one depends on."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path

from lean_engine import probe, syntax
from lean_engine.passes.inputs import Candidate, words_of
from lean_engine.passes.interface import Context
from lean_engine.passes.search.axiom_limits import AxiomLimits
from lean_engine.passes.search.bounds import Bounds
from lean_engine.passes.walk import whole_text
from lean_engine.snapshot.module import Module
from lean_engine.snapshot.pins import find_pins
from lean_engine.syntax.source import code_tokens
from plumbing.files import digest

SEARCH_CODE = [Path(file).parent for file in (__file__, syntax.__file__, probe.__file__)]
SEARCH_VERSION = digest(
    [path.read_bytes() for folder in SEARCH_CODE for path in sorted(folder.rglob("*.py"))]
)


@dataclass(frozen=True)
class Proof:
    """One command whose proof may be shortened."""

    text: str
    body_start: int
    """Where the statement ends in the text."""
    is_theorem: bool
    bounds: Bounds
    untrusted: frozenset[str]
    """The constants that it must not start to use."""
    inputs: str
    """A digest of what a search depends on, other than the text and what the text names."""
    candidates: Mapping[str, list[Candidate]]
    """By word, the project's declarations that it may stand for."""

    def key(self, text: str) -> str:
        """What to remember a search under, if the command had this text."""
        named = [
            (each.meaning, each.name in self.untrusted, each.name in self.bounds.constants_to_avoid)
            for word in sorted(words_of(text[self.body_start :]))
            for each in self.candidates.get(word, ())
        ]
        return digest(text.removeprefix(self.head).lstrip(), self.inputs, named)

    @property
    def head(self) -> str:
        """The text before the proof. It is in no key, as `inputs` covers what it means."""
        return self.text[: self.body_start].rstrip()


def searchable(module: Module) -> Iterator[int]:
    """The commands with a proof of several lines, and no `sorry`."""
    with_sorry = module.commands_with_sorry
    for index, command in enumerate(module.commands):
        if command.body_start is None or not module.declared_by[index] or index in with_sorry:
            continue
        body = module.source[command.body_start : command.end]
        # An example is there for its text, as a test or an illustration.
        head = module.source[command.start : command.body_start]
        is_test = module.declared_by[index][0].kind == "example" or "#guard_msgs" in head
        has_tactics = any(token.text == "by" for token in code_tokens(body))
        is_theorem = module.declared_by[index][0].kind == "theorem"
        is_long_term = is_theorem and "\n" in body.removeprefix(":=").strip()
        if not is_test and "\n" in body and (has_tactics or is_long_term):
            yield index


class Survey:
    """The proofs of a project."""

    def __init__(self, context: Context) -> None:
        self._context, snapshot = context, context.snapshot
        self._searchable = {module.name: list(searchable(module)) for module in context.editable}
        self._limits = AxiomLimits(
            snapshot,
            context.allowed_axioms,
            find_pins(snapshot, context.other_sources, context.documents),
            {(name, index) for name, indexes in self._searchable.items() for index in indexes},
        )
        self._untrusted = frozenset(context.untrusted)
        self.proofs_in = cache(self._proofs_in)

    def _proofs_in(self, name: str) -> dict[int, Proof]:
        module = self._context.snapshot.modules[name]
        return {index: self._proof(module, index) for index in self._searchable.get(name, ())}

    def bounds_of(self, module: Module, index: int) -> Bounds:
        limit = self._limits.of(module, index)
        assertions = frozenset(self._context.assertions[module.name].get(index, ()))
        columns = self._context.columns_in(module)
        return Bounds(limit, self._limits.constants_to_avoid(limit), assertions, columns)

    def _proof(self, module: Module, index: int) -> Proof:
        context, command = self._context, module.commands[index]
        bounds = self.bounds_of(module, index)
        within_reach = context.inputs.used_unnamed(module.name)
        inputs = digest(
            SEARCH_VERSION,
            context.inputs.surroundings(module, index),
            sorted(context.forbidden_tactics),
            bounds.axioms,
            bounds.columns,
            sorted(bounds.assertions),
            sorted(within_reach & self._untrusted),
            sorted(within_reach & bounds.constants_to_avoid),
        )
        text = whole_text(module, command)
        assert command.body_start is not None
        return Proof(
            text=text,
            body_start=len(text) - (command.end - command.body_start),
            is_theorem=module.declared_by[index][0].kind == "theorem",
            bounds=bounds,
            untrusted=self._untrusted,
            inputs=inputs,
            candidates=context.inputs.candidates(module.name),
        )


@lru_cache(maxsize=1)
def survey(context: Context) -> Survey:
    """The audit and each pass ask about the same snapshot in turn."""
    return Survey(context)
