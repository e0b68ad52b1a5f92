"""Reads from a finding which patches can have caused it, and which are likely to have."""

import re
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property
from itertools import dropwhile, zip_longest
from pathlib import Path

from gates.baseline import limit
from gates.policy import Policy
from lean_engine.passes.patches import Patch
from lean_engine.snapshot.snapshot import Snapshot, reach
from lean_engine.syntax.source import NAME_PART, code_tokens, header_of
from loops.workers.culprits import Fault
from state_schemas.history import Finding

NAME = re.compile(rf"{NAME_PART}(?:\.{NAME_PART})*")
QUOTED = re.compile(r"`([^`\n]+)`|(?<!\w)'(\S+)'")
# What these say of a module follows from that module and its imports alone.
LOCAL_GATES = ("compile", "sorry", "axioms")
LONGEST_REASON = 1000
# Further findings show again once these are dealt with.
MOST_FAULTS = 100


def is_lack_of_progress(finding: Finding) -> bool:
    """A few sound edits may shrink nothing, or close no sorry. None of them is at fault."""
    return finding.gate == "size" or (finding.gate == "sorry" and finding.declaration is None)


def _may_be_an_accident(finding: Finding) -> bool:
    """Such as a time-out, a lack of memory, or files that something else has changed."""
    has_died = finding.file is None or "could not be inspected" in finding.message
    return finding.gate == "scope" or (finding.gate == "compile" and has_died)


def _names_in(text: str) -> set[str]:
    """A prime at the end of a name may be a closing quote."""
    return {form for name in NAME.findall(text) for form in (name, name.removesuffix("'"))}


def _parts_of(names: Iterable[str]) -> set[str]:
    return {part for name in names for part in name.split(".")}


def _new_words(patch: Patch) -> set[str]:
    """Of the new text, from where it first differs."""
    old, new = ([t.text for t in code_tokens(text)] for text in (patch.replaced, patch.text))
    pairs = dropwhile(lambda pair: pair[0] == pair[1], zip_longest(old, new, fillvalue=""))
    return _parts_of(word for _, word in pairs)


def _command_at(source: str, line: int) -> str:
    """Going by indentation, since Lean may not have read this text."""
    lines = source.split("\n")
    first = last = max(0, min(line, len(lines)) - 1)
    while first and lines[first][:1] == " ":
        first -= 1
    while last + 1 < len(lines) and (lines[last + 1][:1] == " " or lines[last].endswith(" in")):
        last += 1
    return "\n".join(lines[first : last + 1])


class Suspicion:
    """Turns the findings on some of a batch's patches into faults for the culprit search."""

    def __init__(
        self, snapshot: Snapshot, policy: Policy, patches: Collection[Patch], folder: Path
    ) -> None:
        """`folder` holds the tree that the findings are about."""
        self._snapshot, self._policy, self._folder = snapshot, policy, folder
        self._patches = frozenset(patches)

    def faults(self, findings: Sequence[Finding], after: Snapshot) -> list[Fault[Patch]]:
        faults = (
            self._slowdown(finding, after)
            if finding.gate == "heartbeats" and finding.file in self._snapshot.by_path
            else self._fault(finding)
            for finding in findings[:MOST_FAULTS]
        )
        return list({fault.key: fault for fault in faults}.values())

    def _fault(self, finding: Finding) -> Fault[Patch]:
        snapshot, source = self._snapshot, self._read(finding.file)
        command = _command_at(source, finding.line or 1)
        module = snapshot.by_path.get(finding.file or "")
        imports = [module.name] if module else header_of(source)
        below = self._in_modules(name for each in imports for name in snapshot.imports_of(each))
        is_local = module and finding.gate in LOCAL_GATES
        suspicion: dict[Patch, int] = {}
        for level, patches in enumerate([below, *reversed(self._leads(finding, command))], 1):
            suspicion |= dict.fromkeys(patches, level)
        scope = below if is_local else self._patches
        # What is said of every patch tells none apart.
        least = min((suspicion.get(patch, 0) for patch in scope), default=0)
        return Fault(
            key=(finding.gate, finding.file, finding.declaration, command),
            reason=str(finding)[:LONGEST_REASON],
            scope=scope,
            suspicion={patch: level for patch, level in suspicion.items() if level > least},
            excused=self._patches if _may_be_an_accident(finding) else (),
        )

    def _leads(self, finding: Finding, command: str) -> list[Collection[Patch]]:
        """The patches that a finding points at, from the strongest hint to the weakest."""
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
            [patch for patch in self._on(named) if not patch.text]
            + [patch for patch in in_named_modules if _new_words(patch) & unfolded],
            self._on(constant.id for constant in own),
            self._on(mentioned),
            self._on(used),
            in_named_modules or [patch for patch in self._patches if patch.path == finding.file],
        ]

    def _slowdown(self, finding: Finding, after: Snapshot) -> Fault[Patch]:
        """Only a patch that alone breaks its module's limit is to blame for it."""
        module, policy = self._snapshot.by_path[finding.file or ""], self._policy
        scope = self._in_modules([module.name])
        costs = {patch: self._cost(patch, after) for patch in self._patches}
        baseline = policy.baseline.following(self._snapshot, admit_new=False).by_module()
        room = limit(baseline[module.name], policy.config.max_slowdown) - module.heartbeats
        return Fault(
            key=(finding.gate, finding.file),
            reason=str(finding)[:LONGEST_REASON],
            scope=scope,
            suspicion=costs,
            is_cumulative=True,
            excused={p for p in self._patches if p not in scope or costs[p] <= max(0, room)},
        )

    def _cost(self, patch: Patch, after: Snapshot) -> int:
        """The heartbeats that its own command gained."""

        def heartbeats(snapshot: Snapshot) -> int:
            found = (
                c for label in patch.declarations[:1] for c in snapshot.by_label.get(label, ())
            )
            commands = (snapshot.command_of(c) for c in found if snapshot.path_of(c) == patch.path)
            return sum(command.heartbeats for command in commands if command)

        return heartbeats(after) - heartbeats(self._snapshot)

    def _read(self, path: str | None) -> str:
        file = self._folder / (path or "")
        return file.read_text("utf-8", errors="replace") if file.is_file() else ""

    def _in_modules(self, names: Iterable[str]) -> frozenset[Patch]:
        modules = self._snapshot.modules
        paths = {modules[name].path for name in names if name in modules}
        return frozenset(patch for patch in self._patches if patch.path in paths)

    def _resolved(self, names: Iterable[str]) -> list[str]:
        return [constant.id for name in names for constant in self._snapshot.named(name)]

    def _on(self, identifiers: Iterable[str]) -> list[Patch]:
        """The patches to the declarations that these constants come from."""
        snapshot = self._snapshot
        constants = (snapshot.constants[i] for i in identifiers if i in snapshot.constants)
        places = {(snapshot.path_of(c), c.label) for c in map(snapshot.owner, constants)}
        return [
            patch
            for patch in self._patches
            if any((patch.path, label) in places for label in patch.declarations)
        ]

    @cached_property
    def _uses(self) -> dict[str, list[str]]:
        return {identifier: c.uses for identifier, c in self._snapshot.constants.items()}
