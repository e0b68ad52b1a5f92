"""What a pass is: it reads a snapshot, and proposes change sets. `registry.py` lists the passes."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from lean_engine.passes.change_sets import ChangeSet, TextEdit, by_path
from lean_engine.passes.inputs import Inputs
from lean_engine.passes.unused import Unused, find_unused
from lean_engine.passes.walk import Gaps, Lean
from lean_engine.snapshot.module import Module
from lean_engine.snapshot.snapshot import Snapshot
from lean_engine.snapshot.trust import untrusted_names
from lean_engine.syntax.layout import MAX_COLUMNS, columns_kept_by


@dataclass(frozen=True, eq=False)
class Context:
    """A snapshot, and what a pass must respect in it."""

    snapshot: Snapshot
    editable: Sequence[Module]
    needed: Collection[str]
    """The ids of the declarations that are locked, or that must stay for another reason."""
    assertions: Mapping[str, Mapping[int, Collection[str]]]
    """By module and command, the words that start an assertion, such as `guard_target`."""
    other_sources: Sequence[str]
    """The text of the Lean files that no target builds."""
    documents: Sequence[str]
    allowed_axioms: Sequence[str]
    forbidden_tactics: Sequence[str]
    settings: str
    """A digest of the rules and limits by which the gates will judge the change sets."""
    unlocked_effects: Collection[str] | None = None
    """With `roots`, the ids of the effects that nothing which imports the roots can notice."""
    max_columns: Mapping[str, int] = field(default_factory=dict)
    """By module, the limit on the length of a line that a rule sets."""

    @property
    def has_roots(self) -> bool:
        return self.unlocked_effects is not None

    def columns_in(self, module: Module) -> int:
        """How long a new line may be."""
        return min(columns_kept_by(module.source), self.max_columns.get(module.name, MAX_COLUMNS))

    @cached_property
    def untrusted(self) -> set[str]:
        """The constants that rest on a `sorry` or a forbidden axiom. No proof may gain one."""
        return untrusted_names(self.snapshot, self.allowed_axioms)

    @cached_property
    def unused(self) -> list[Unused]:
        return find_unused(self.snapshot, self.needed, self.other_sources, self.unlocked_effects)

    @cached_property
    def inputs(self) -> Inputs:
        return Inputs(self.snapshot)


@dataclass(frozen=True)
class Resources:
    """What a pass works with in one cycle."""

    lean: Callable[[Module], Lean]
    deadline: float
    memory: Path
    """A folder that outlives the run."""
    allowances: Mapping[str, int]
    """By module, how many heartbeats slower it may get."""
    is_banned: Callable[[ChangeSet], bool]
    """Whether the gates have rejected it before."""
    earlier: Sequence[ChangeSet]
    """What earlier passes proposed. An edit that overlaps one of theirs is skipped."""

    def is_untouched(self, module: Module, index: int) -> bool:
        """Whether the earlier passes leave a command as it is."""
        command = module.commands[index]
        edits = self._earlier_edits.get(module.path, ())
        return not any(edit.start < command.end and command.start < edit.end for edit in edits)

    @cached_property
    def _earlier_edits(self) -> Mapping[str, list[TextEdit]]:
        return by_path(edit for change in self.earlier for edit in change.edits)


@dataclass
class Proposal:
    """What a pass found in one module, and what it did not get to look at."""

    change_sets: list[ChangeSet] = field(default_factory=list)
    gaps: Gaps = field(default_factory=Gaps)
    is_waiting: bool = False
    """It will have more to propose once the edits that are in its way have landed."""


class Pass(ABC):
    """One way to find change sets. It changes no file, and may be asked from several threads."""

    may_overlap = False
    """Whether its change sets from two modules may get in each other's way. The later one waits."""

    def __init__(self, context: Context) -> None:
        self.context, self.snapshot = context, context.snapshot

    @abstractmethod
    def propose(self, module: Module, resources: Resources) -> Proposal:
        """The change sets that start from this module. They may edit any file."""

    def parts(self, module: Module, resources: Resources) -> Sequence[Callable[[], object]]:
        """Work that other jobs or nodes can do before `propose`. Its results go to the memory."""
        return []


class FilePass(Pass):
    """A pass that `compress` runs on each file, and again whenever its inputs there change."""

    @abstractmethod
    def inputs(self, module: Module) -> list[str]:
        """Digests of all that its proposal depends on. Empty if it has nothing to do here."""
