"""Reads a snapshot, and lists where lines can be saved."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from gates.policy import Policy
from gates.rules import selected
from lean_engine.search.module_search import SEARCH_VERSION, searchable
from lean_engine.snapshot import Constant, Snapshot
from lean_engine.source import measure
from lean_engine.unused import Unused, find_unused
from loops.planning.task import Task
from loops.project import Project
from state_schemas.files import digest

SHORTEST_PROOF_FOR_AN_AGENT = 8
TYPICAL_SAVING = 0.25


@dataclass(frozen=True)
class Subject:
    project: Project
    snapshot: Snapshot
    policy: Policy

    @cached_property
    def unused(self) -> list[Unused]:
        snapshot, project = self.snapshot, self.project
        needed = self.policy.locked(snapshot)
        needed += [
            d for rule in self.policy.rules if rule.kind == "keep" for d in selected(rule, snapshot)
        ]
        # Tests and scripts outside the targets are not compiled here, so nothing else protects them.
        loose = [
            path
            for path in snapshot.files
            if path.endswith(".lean") and path not in snapshot.by_path
        ]
        blobs = "".join(snapshot.files[path].split()[-1] + "\n" for path in loose)
        text = project.git.attempt("cat-file", "--batch=", stdin=blobs)[1].decode(errors="replace")
        return find_unused(snapshot, [constant.id for constant in needed], text)

    @cached_property
    def unused_ids(self) -> set[str]:
        return {declaration.id for unused in self.unused for declaration in unused.declarations}

    @cached_property
    def proof_lengths(self) -> list[tuple[int, Constant]]:
        """Longest first."""
        lengths = [
            (measure(module.source[command.body_start : command.end]).normalized_loc, declared[0])
            for module in self.snapshot.modules.values()
            for command, declared in zip(module.commands, module.declared_by, strict=True)
            if declared and declared[0].kind == "theorem" and command.body_start is not None
        ]
        return sorted(lengths, key=lambda entry: -entry[0])

    def text_of(self, declaration: Constant) -> str:
        command = self.snapshot.command_of(declaration)
        return self.snapshot.modules[declaration.module].text_of(command) if command else ""


def unused_lines(unused: list[Unused]) -> int:
    return sum(measure(each.module.text_of(each.command)).normalized_loc for each in unused)


def _free_tasks(subject: Subject) -> Iterator[Task]:
    if subject.unused:
        yield Task(
            "Delete the unused declarations",
            "unused",
            files=tuple(sorted({unused.module.path for unused in subject.unused})),
            expected_lines=unused_lines(subject.unused),
            examined=digest(sorted(subject.unused_ids)),
        )
    for module in subject.snapshot.modules.values():
        if any(True for _ in searchable(module)):
            yield Task(
                f"Search for shorter proofs in `{module.path}`",
                "search",
                files=(module.path,),
                expected_lines=module.size.normalized_loc * TYPICAL_SAVING,
                examined=digest(module.source, SEARCH_VERSION),
            )


def _agent_tasks(subject: Subject) -> Iterator[Task]:
    snapshot = subject.snapshot
    covered = set()
    for lines, theorem in subject.proof_lengths:
        if lines >= SHORTEST_PROOF_FOR_AN_AGENT and theorem not in snapshot.sorried:
            covered.add(theorem.module)
            yield Task(
                f"Shorten the proof of `{theorem.label}` in `{snapshot.path_of(theorem)}`",
                files=(snapshot.path_of(theorem),),
                declarations=(theorem.label,),
                expected_lines=lines * TYPICAL_SAVING,
                examined=digest(subject.text_of(theorem)),
            )
    for module in snapshot.modules.values():
        if module.name not in covered and any(module.declared_by):
            yield Task(
                f"Shorten `{module.path}`",
                files=(module.path,),
                expected_lines=min(1, module.size.normalized_loc / 100),
                examined=digest(module.source),
            )


def find_savings(subject: Subject) -> list[Task]:
    return [*_free_tasks(subject), *_agent_tasks(subject)]
