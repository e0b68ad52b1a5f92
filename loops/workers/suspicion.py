"""Reads from a finding which change sets can have caused it, and which are likely to have."""

import re
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property
from itertools import dropwhile, zip_longest
from pathlib import Path

from gates.baseline import limit
from gates.policy import Policy
from lean_engine.build.workspace import INSPECTION_FAILED
from lean_engine.passes.change_sets import ChangeSet
from lean_engine.snapshot.snapshot import Snapshot, reach
from lean_engine.syntax.source import NAME_PART, code_tokens, header_of
from loops.workers.culprits import Fault
from state_schemas.history import Finding

NAME = re.compile(rf"{NAME_PART}(?:\.{NAME_PART})*")
QUOTED = re.compile(r"`([^`\n]+)`|(?<!\w)'(\S+)'")
# What these gates find in a module can only come from that module and its imports.
LOCAL_GATES = ("compile", "sorry", "axioms")
LONGEST_REASON = 1000
# Findings beyond this many come up again in a later trial.
MOST_FAULTS = 100


def is_lack_of_progress(finding: Finding) -> bool:
    """A small subset may shrink nothing, or close no sorry. That is no fault of its edits."""
    return finding.gate == "size" or (finding.gate == "sorry" and finding.declaration is None)


def _may_be_an_accident(finding: Finding) -> bool:
    """Whether it may come from a time-out, a lack of memory, or another program's writes."""
    has_died = finding.file is None or INSPECTION_FAILED in finding.message
    return finding.gate == "scope" or (finding.gate == "compile" and has_died)


def _names_in(text: str) -> set[str]:
    """A prime at the end of a name may be a closing quote."""
    return {form for name in NAME.findall(text) for form in (name, name.removesuffix("'"))}


def _parts_of(names: Iterable[str]) -> set[str]:
    return {part for name in names for part in name.split(".")}


def _new_words(change: ChangeSet) -> set[str]:
    """The words of each new text, from where it first differs from the old."""
    words = set()
    for edit in change.edits:
        old, new = ([t.text for t in code_tokens(text)] for text in (edit.replaced, edit.text))
        pairs = dropwhile(lambda pair: pair[0] == pair[1], zip_longest(old, new, fillvalue=""))
        words |= _parts_of(word for _, word in pairs)
    return words


def _deletes(change: ChangeSet) -> bool:
    return any(edit.declarations and not edit.text for edit in change.edits)


def _command_at(source: str, line: int) -> str:
    """The command at a line. This goes by indentation, since Lean may have failed to read it."""
    lines = source.split("\n")
    first = last = max(0, min(line, len(lines)) - 1)
    while first and lines[first][:1] == " ":
        first -= 1
    while last + 1 < len(lines) and (lines[last + 1][:1] == " " or lines[last].endswith(" in")):
        last += 1
    return "\n".join(lines[first : last + 1])


class Suspicion:
    """Turns the findings on some of a batch's change sets into faults for the culprit search."""

    def __init__(
        self, snapshot: Snapshot, policy: Policy, changes: Collection[ChangeSet], folder: Path
    ) -> None:
        """`folder` holds the tree that the findings are about."""
        self._snapshot, self._policy, self._folder = snapshot, policy, folder
        self._changes = frozenset(changes)

    def faults(self, findings: Sequence[Finding], after: Snapshot) -> list[Fault[ChangeSet]]:
        faults = (
            self._slowdown(finding, after)
            if finding.gate == "heartbeats" and finding.file in self._snapshot.by_path
            else self._fault(finding)
            for finding in findings[:MOST_FAULTS]
        )
        return list({fault.key: fault for fault in faults}.values())

    def _fault(self, finding: Finding) -> Fault[ChangeSet]:
        snapshot, source = self._snapshot, self._read(finding.file)
        command = _command_at(source, finding.line or 1)
        module = snapshot.by_path.get(finding.file or "")
        # A change set may have created the file, or given it another import.
        imports = [module.name, *header_of(source)] if module else header_of(source)
        below = self._in_modules(name for each in imports for name in snapshot.imports_of(each))
        is_local = module and finding.gate in LOCAL_GATES
        suspicion: dict[ChangeSet, int] = {}
        for level, changes in enumerate([below, *reversed(self._leads(finding, command))], 1):
            suspicion |= dict.fromkeys(changes, level)
        scope = below if is_local else self._changes
        # A lead that points at all of them helps to choose none.
        least = min((suspicion.get(change, 0) for change in scope), default=0)
        return Fault(
            key=(finding.gate, finding.file, finding.declaration, command),
            gate=finding.gate,
            reason=str(finding)[:LONGEST_REASON],
            scope=scope,
            suspicion={change: level for change, level in suspicion.items() if level > least},
            excused=self._changes if _may_be_an_accident(finding) else (),
        )

    def _leads(self, finding: Finding, command: str) -> list[Collection[ChangeSet]]:
        """The change sets that a finding points at, from the strongest hint to the weakest."""
        snapshot = self._snapshot
        said = _names_in(finding.message)
        quoted = _names_in(" ".join(map("".join, QUOTED.findall(finding.message))))
        own = snapshot.by_label.get(finding.declaration or "", [])
        # A build error has the last declaration above it, whichever command it is in.
        if finding.gate == "compile":
            own = [c for c in own if c.label.rpartition(".")[2] in _parts_of(_names_in(command))]
        named, mentioned = self._resolved(quoted), self._resolved(said | _names_in(command))
        used = reach([*mentioned, *(constant.id for constant in own)], self._uses)
        in_named_modules = self._in_modules(said)
        # Two modules clash over a constant that Lean generates when a proof unfolds a definition.
        unfolded = _parts_of(quoted - snapshot.modules.keys())
        return [
            [change for change in self._on(named) if _deletes(change)]
            + [change for change in in_named_modules if _new_words(change) & unfolded],
            self._on(constant.id for constant in own),
            self._on(mentioned),
            self._on(used),
            in_named_modules
            or [change for change in self._changes if finding.file in change.paths],
        ]

    def _slowdown(self, finding: Finding, after: Snapshot) -> Fault[ChangeSet]:
        """A change set is only to blame if it breaks its module's limit all by itself."""
        module, policy = self._snapshot.by_path[finding.file or ""], self._policy
        scope = self._in_modules([module.name])
        costs = {change: self._cost(change, after) for change in self._changes}
        baseline = policy.baseline.following(self._snapshot, admit_new=False).by_module()
        room = limit(baseline[module.name], policy.config.max_slowdown) - module.heartbeats
        return Fault(
            key=(finding.gate, finding.file),
            gate=finding.gate,
            reason=str(finding)[:LONGEST_REASON],
            scope=scope,
            suspicion=costs,
            is_cumulative=True,
            excused={c for c in self._changes if c not in scope or costs[c] <= max(0, room)},
        )

    def _cost(self, change: ChangeSet, after: Snapshot) -> int:
        """The heartbeats that the commands which it edits have gained."""

        def heartbeats(snapshot: Snapshot) -> int:
            commands = {
                (constant.module, constant.command)
                for edit in change.edits
                for label in edit.declarations
                for constant in snapshot.by_label.get(label, ())
                if snapshot.path_of(constant) == edit.path
            }
            return sum(
                snapshot.modules[module].commands[index].heartbeats
                for module, index in commands
                if index is not None
            )

        return heartbeats(after) - heartbeats(self._snapshot)

    def _read(self, path: str | None) -> str:
        file = self._folder / (path or "")
        return file.read_text("utf-8", errors="replace") if file.is_file() else ""

    def _in_modules(self, names: Iterable[str]) -> frozenset[ChangeSet]:
        modules = self._snapshot.modules
        paths = {modules[name].path for name in names if name in modules}
        return frozenset(change for change in self._changes if paths.intersection(change.paths))

    def _resolved(self, names: Iterable[str]) -> list[str]:
        return [constant.id for name in names for constant in self._snapshot.named(name)]

    def _on(self, identifiers: Iterable[str]) -> list[ChangeSet]:
        """The change sets to the declarations that these constants come from."""
        snapshot = self._snapshot
        constants = (snapshot.constants[i] for i in identifiers if i in snapshot.constants)
        places = {(snapshot.path_of(c), c.label) for c in map(snapshot.owner, constants)}
        return [
            change
            for change in self._changes
            if any((e.path, label) in places for e in change.edits for label in e.declarations)
        ]

    @cached_property
    def _uses(self) -> dict[str, list[str]]:
        return {identifier: c.uses for identifier, c in self._snapshot.constants.items()}
