"""Finds shorter versions of the proofs in one module, and remembers them from run to run."""

import shutil
import time
from collections import Counter
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from itertools import accumulate, groupby
from pathlib import Path

from pydantic import BaseModel

from lean_engine.passes.search.lessons import Passed
from lean_engine.passes.search.proof_search import Version
from lean_engine.passes.search.proofs import Proof
from lean_engine.passes.search.trials import Notes, rounded_up
from lean_engine.passes.walk import Gaps, Lean, walk
from lean_engine.probe.session import Elaborated, Session
from lean_engine.snapshot.module import Module
from lean_engine.syntax.source import measure
from plumbing.files import digest, read_replaceable, write_atomically

SAVE_EVERY_SECONDS = 10
# Each part starts Lean, and goes past all the statements before it.
FEWEST_LINES_IN_A_PART = 500
MOST_PARTS = 16

Versions = Mapping[int, list[Version]]
"""The shorter texts for each command."""


class Memory(BaseModel):
    """The searches of one module that ran to their end, by the key of each proof."""

    versions: dict[str, list[Version]] = {}
    heartbeats_by_move: dict[str, int] = {}

    def recall(self, proof: Proof) -> list[Version] | None:
        """Leaves out a version if something that it names has changed."""
        versions = self.versions.get(proof.key(proof.text))
        if any(not version.text.startswith(proof.head) for version in versions or ()):
            return None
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
    is_part: bool = False
    """It has only some of the module's proofs. The whole search then collects its results."""

    def parts(self) -> list[ModuleSearch]:
        """Runs of the proofs that are left to search, which can be searched at the same time.

        They do not depend on the number of jobs, and so neither does what is found.
        """
        known = self._known()
        left = {index: p for index, p in self.proofs.items() if known.recall(p) is None}
        ends = list(accumulate(proof.text.count("\n") for proof in left.values()))
        count = min(MOST_PARTS, max([1, *(end // FEWEST_LINES_IN_A_PART for end in ends)]))
        runs = groupby(zip(ends, left, strict=True), lambda e: (e[0] - 1) * count // ends[-1])
        return [
            replace(self, proofs={index: left[index] for _, index in run}, is_part=True)
            for _, run in runs
        ]

    @property
    def _parts_folder(self) -> Path:
        return self.memory_file.with_suffix(".parts")

    def _known(self) -> Memory:
        known = read_replaceable(self.memory_file, Memory) or Memory()
        spent: Counter[str] = Counter()
        for file in self._parts_folder.glob("*.json"):
            part = read_replaceable(file, Memory) or Memory()
            known.versions |= part.versions
            spent.update(part.heartbeats_by_move)
        known.heartbeats_by_move = dict(spent) or known.heartbeats_by_move
        return known

    def _save(self, memory: Memory) -> None:
        # A name of its own, since the parts of a run that was cut short may still be there.
        part_file = self._parts_folder / f"{digest([p.inputs for p in self.proofs.values()])}.json"
        file = part_file if self.is_part else self.memory_file
        write_atomically(file, memory.model_dump_json(), durable=False)
        if not self.is_part:
            shutil.rmtree(self._parts_folder, ignore_errors=True)

    def __call__(self) -> tuple[Versions, Gaps]:
        """A proof whose search failed or was cut short is not remembered."""
        module, known = self.module, self._known()
        memory = Memory(heartbeats_by_move=known.heartbeats_by_move)
        found = {}
        for index, proof in self.proofs.items():
            if (versions := known.recall(proof)) is not None:
                found[index] = versions
                memory.remember(proof, versions)
        notes = notes_for(module, self.forbidden_tactics)
        passed: dict[int, Passed] = {}
        saved_at = time.time()

        def save() -> None:
            nonlocal saved_at
            memory.heartbeats_by_move = dict(notes.heartbeats_by_move or known.heartbeats_by_move)
            self._save(memory)
            saved_at = time.time()

        def visit(session: Session, index: int, original: Elaborated) -> None:
            found[index] = self.find(session, original, index, self.proofs[index], notes)
            passed[index] = notes.lessons.take_passed()
            memory.remember(self.proofs[index], found[index])
            if time.time() > saved_at + SAVE_EVERY_SECONDS:
                save()

        try:
            gaps = walk(self.lean, module, self.proofs.keys() - found.keys(), visit, self.deadline)
            # What was learned from later proofs is tried on the same text in earlier ones.
            behind = [index for index in passed if notes.lessons.has_news_for(passed[index])]
            for index in behind:
                memory.versions.pop(self.proofs[index].key(self.proofs[index].text), None)
            again = walk(self.lean, module, behind, visit, self.deadline)
            gaps.failures += again.failures
            gaps.ran_out_of_time |= again.ran_out_of_time
        finally:
            save()
        return dict(sorted(found.items())), gaps
