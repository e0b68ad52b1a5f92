"""Searches the proofs of one module, and chooses the versions that its allowance pays for."""

import contextlib
import time
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import structlog
from pydantic import BaseModel

from lean_engine.passes.search.bounds import Bounds
from lean_engine.passes.search.proof_search import ProofSearch, Version
from lean_engine.passes.search.trials import Notes, coarse
from lean_engine.passes.search.twins import citing
from lean_engine.probe.process import Probe, ProbeFailed
from lean_engine.probe.session import Session
from lean_engine.snapshot.module import Command, Module
from lean_engine.syntax.source import code_tokens, line_start, measure
from plumbing.files import digest, write_atomically

SEARCH_VERSION = digest([path.read_bytes() for path in sorted(Path(__file__).parent.rglob("*.py"))])
SAVE_EVERY_SECONDS = 10


class Memory(BaseModel):
    """What the search found for each command of a module, by its text and its bounds."""

    search: str = SEARCH_VERSION
    versions: dict[str, list[Version]] = {}
    heartbeats_by_move: dict[str, int] = {}

    @classmethod
    def load(cls, path: Path) -> "Memory":
        with contextlib.suppress(FileNotFoundError, ValueError):
            memory = cls.model_validate_json(path.read_bytes())
            if memory.search == SEARCH_VERSION:
                return memory
        return cls()


def whole_text(module: Module, command: Command) -> str:
    """With the indentation of its first line, since columns matter to Lean."""
    return " " * (command.start - line_start(module.source, command.start)) + module.text_of(
        command
    )


def searchable(module: Module) -> Iterator[int]:
    for index, command in enumerate(module.commands):
        has_sorry = any(c.sorries for c in module.constants if c.command == index)
        if command.body_start is None or not module.declared_by[index] or has_sorry:
            continue
        body = module.source[command.body_start : command.end]
        # An example is there for its text, as a test or an illustration.
        head = module.source[command.start : command.body_start]
        is_test = module.declared_by[index][0].kind == "example" or "#guard_msgs" in head
        if not is_test and "\n" in body and any(t.text == "by" for t in code_tokens(body)):
            yield index


@dataclass
class ModuleSearch:
    module: Module
    memory_file: Path
    start_probe: Callable[[], Probe]
    source: Path
    setup: Path
    suspect: Collection[str]
    forbidden: Collection[str]
    """Tactics that a rule forbids."""
    twins: Mapping[int, str]
    bounds: Mapping[int, Bounds]
    """For each command to search."""
    deadline: float

    def __call__(self) -> tuple[dict[int, list[Version]], bool]:
        """The versions of each command, and whether there was time to search them all."""
        keys = {
            index: self._key(index, whole_text(self.module, self.module.commands[index]))
            for index in self.bounds
        }
        self._memory = Memory.load(self.memory_file)
        known = self._memory.versions
        self._memory.versions = {k: known[k] for k in keys.values() if k in known}
        pending = {index for index, key in keys.items() if key not in self._memory.versions}
        try:
            while pending and time.time() < self.deadline:
                with contextlib.closing(self.start_probe()) as probe:
                    self._search(Session(probe, self.source, self.setup), pending)
        finally:
            self._save()
        return {i: self._memory.versions.get(key, []) for i, key in keys.items()}, not pending

    def _key(self, index: int, text: str) -> str:
        return digest(text, self.bounds[index].axioms, sorted(self.bounds[index].assertions))

    def _save(self) -> None:
        write_atomically(self.memory_file, self._memory.model_dump_json(), durable=False)
        self._saved_at = time.time()

    def _search(self, session: Session, pending: set[int]) -> None:
        module = self.module
        notes = Notes(
            unit=coarse(module.heartbeats / max(1, module.size.normalized_loc)),
            forbidden=self.forbidden,
        )
        self._saved_at = time.time()
        for index, command in enumerate(module.commands[: max(pending) + 1]):
            if time.time() > self.deadline:
                break
            text = whole_text(module, command)
            original = session.elaborate(text, outline=index in pending)
            if index in pending:
                pending.remove(index)
                try:
                    search = ProofSearch(session, original, self.suspect, self.bounds[index], notes)
                    versions = search.versions(
                        self._citations(index, text),
                        is_theorem=module.declared_by[index][0].kind == "theorem",
                    )
                # Moves cut up whatever syntax a project invents. One that trips must not end a run.
                except (ProbeFailed, LookupError, ValueError, RuntimeError) as failure:
                    log = structlog.get_logger()
                    log.warning(
                        "Skipping a proof", file=module.path, line=command.line, why=repr(failure)
                    )
                    self._remember(index, text, [])
                    return
                self._remember(index, text, versions)
            session.move_past(original)
        self._memory.heartbeats_by_move = dict(notes.heartbeats_by_move)

    def _citations(self, index: int, text: str) -> Iterator[str]:
        command = self.module.commands[index]
        if index in self.twins and command.body_start is not None:
            yield from citing(
                text, len(text) - (command.end - command.body_start), self.twins[index]
            )

    def _remember(self, index: int, text: str, versions: list[Version]) -> None:
        """Whichever version lands has been searched too, and can still become a shorter one."""
        self._memory.versions[self._key(index, text)] = versions
        for landed in versions:
            self._memory.versions[self._key(index, landed.text)] = [
                Version(
                    text=other.text,
                    lines_saved=other.lines_saved - landed.lines_saved,
                    extra_heartbeats=other.extra_heartbeats - landed.extra_heartbeats,
                )
                for other in versions
                if measure(other.text).is_below(measure(landed.text))
            ]
        if time.time() > self._saved_at + SAVE_EVERY_SECONDS:
            self._save()
