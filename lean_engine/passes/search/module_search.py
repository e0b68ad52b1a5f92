"""Finds shorter versions of the proofs in one module, and remembers them from run to run."""

import time
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel

from lean_engine.passes.search.proof_search import Version
from lean_engine.passes.search.proofs import Proof
from lean_engine.passes.search.trials import Notes, rounded_up
from lean_engine.passes.walk import Gaps, Lean, walk
from lean_engine.probe.session import Elaborated, Session
from lean_engine.snapshot.module import Module
from lean_engine.syntax.source import measure
from plumbing.files import read_replaceable, write_atomically

SAVE_EVERY_SECONDS = 10

Versions = Mapping[int, list[Version]]
"""The shorter texts for each command."""


class Memory(BaseModel):
    """The searches of one module that ran to their end, by the key of each proof."""

    versions: dict[str, list[Version]] = {}
    heartbeats_by_move: dict[str, int] = {}

    def recall(self, proof: Proof) -> list[Version] | None:
        """Leaves out a version if something that it names has changed."""
        versions = self.versions.get(proof.key(proof.text))
        return versions and [v for v in versions if proof.key(v.text) in self.versions]

    def remember(self, proof: Proof, versions: list[Version]) -> None:
        """Also under the text of each version, so that it is not searched again once it lands."""
        self.versions[proof.key(proof.text)] = versions
        for landed in versions:
            self.versions[proof.key(landed.text)] = [
                Version(
                    text=other.text,
                    lines_saved=other.lines_saved - landed.lines_saved,
                    extra_heartbeats=other.extra_heartbeats - landed.extra_heartbeats,
                )
                for other in versions
                if measure(other.text).is_below(measure(landed.text))
            ]


def notes_for(module: Module, forbidden_tactics: Collection[str]) -> Notes:
    # This scales the budgets. It is in no key, since each edit to the module changes it.
    unit = rounded_up(module.heartbeats / max(1, module.size.normalized_loc))
    return Notes(unit=unit, forbidden=forbidden_tactics)


@dataclass
class ModuleSearch:
    """Calling it fills the memory. It can be pickled, and sent to another node."""

    module: Module
    proofs: Mapping[int, Proof]
    find: Callable[[Session, Elaborated, int, Proof, Notes], list[Version]]
    """Searches one proof."""
    forbidden_tactics: Collection[str]
    lean: Lean
    memory_file: Path
    deadline: float

    def __call__(self) -> tuple[Versions, Gaps]:
        """A proof whose search failed or was cut short is not remembered."""
        module, known = self.module, read_replaceable(self.memory_file, Memory) or Memory()
        memory = Memory(heartbeats_by_move=known.heartbeats_by_move)
        found = {}
        for index, proof in self.proofs.items():
            if (versions := known.recall(proof)) is not None:
                found[index] = versions
                memory.remember(proof, versions)
        notes = notes_for(module, self.forbidden_tactics)
        saved_at = time.time()

        def save() -> None:
            nonlocal saved_at
            memory.heartbeats_by_move = dict(notes.heartbeats_by_move or known.heartbeats_by_move)
            write_atomically(self.memory_file, memory.model_dump_json(), durable=False)
            saved_at = time.time()

        def visit(session: Session, index: int, original: Elaborated) -> None:
            found[index] = self.find(session, original, index, self.proofs[index], notes)
            memory.remember(self.proofs[index], found[index])
            if time.time() > saved_at + SAVE_EVERY_SECONDS:
                save()

        try:
            gaps = walk(self.lean, module, self.proofs.keys() - found.keys(), visit, self.deadline)
        finally:
            save()
        return dict(sorted(found.items())), gaps
