"""Facts about a snapshot that the audit, the workers and the reports all need."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property

from gates.lock import Lock
from gates.policy import Policy
from gates.selection import selected
from gates.violations import Violation, covered_modules, violations
from lean_engine.passes.interface import Context
from lean_engine.passes.unused import Unused
from lean_engine.snapshot.assertions import find_assertions
from lean_engine.snapshot.comparison import Comparison
from lean_engine.snapshot.documents import Spellings
from lean_engine.snapshot.module import Constant, Module
from lean_engine.snapshot.snapshot import Snapshot
from lean_engine.snapshot.unbuilt import UnbuiltFile, unbuilt_files
from lean_engine.syntax.source import measure
from loops.repository.project import Project
from loops.repository.tracked import Tracked
from plumbing.files import digest


@dataclass(frozen=True)
class Analysis:
    """A snapshot under a project's policy. Each fact about it is computed once, when needed."""

    project: Project
    snapshot: Snapshot
    policy: Policy

    @cached_property
    def locked(self) -> list[Constant]:
        return self.policy.locked(self.snapshot)

    @cached_property
    def tracked(self) -> Tracked:
        return Tracked(self.project, self.snapshot)

    @cached_property
    def unbuilt(self) -> list[UnbuiltFile]:
        return unbuilt_files(self.snapshot, self.tracked.other_sources)

    @cached_property
    def editable(self) -> list[Module]:
        """All modules but generated ones, where an edit would be lost at the next generation."""
        return [m for m in self.snapshot.modules.values() if m.path not in self.tracked.generated]

    @cached_property
    def assertions(self) -> dict[str, dict[int, set[str]]]:
        return find_assertions(self.snapshot)

    @cached_property
    def needed(self) -> set[str]:
        """The ids of the declarations that must stay, even if no other declaration uses them.

        They are locked, or a rule, a document, a generated file or an assertion wants them.
        """
        snapshot, spellings = self.snapshot, Spellings(self.snapshot)
        rules = [rule for rule in self.policy.rules if rule.kind in ("keep", "require")]
        wanted = [declaration for rule in rules for declaration in selected(rule, snapshot)]
        for text in self.tracked.documents:
            wanted += spellings.named_in(text)
        for declaration in snapshot.declarations:
            if snapshot.path_of(declaration) in self.tracked.generated:
                wanted += [declaration, *snapshot.dependencies_of(declaration)]
            elif declaration.command in self.assertions[declaration.module]:
                wanted.append(declaration)
        return {constant.id for constant in self.locked + wanted}

    @cached_property
    def context(self) -> Context:
        """What the passes are told."""
        config, rules = self.policy.config, self.policy.rules
        forbidding = [selector for r in rules if r.kind == "forbid" for selector in r.select]
        return Context(
            snapshot=self.snapshot,
            editable=self.editable,
            needed=self.needed,
            assertions=self.assertions,
            other_sources=list(self.tracked.other_sources.values()),
            documents=self.tracked.documents,
            allowed_axioms=config.allowed_axioms,
            forbidden_tactics=[name for selector in forbidding for name in selector.tactic],
            unlocked_effects=self._unlocked_effects() if config.roots else None,
            settings=digest(
                float(config.max_slowdown),
                sorted(config.allowed_axioms),
                sorted(config.roots),
                [rule.model_dump(exclude={"reason"}, exclude_defaults=True) for rule in rules],
            ),
            max_columns={
                module.name: rule.max_columns
                for rule in sorted(rules, key=lambda rule: rule.max_columns or 0, reverse=True)
                for module in covered_modules(rule, self.snapshot)
                if rule.max_columns
            },
        )

    def _unlocked_effects(self) -> set[str]:
        lock = Lock(Comparison(self.snapshot, self.snapshot), self.policy)
        return {e.id for e in self.snapshot.effects} - {effect.id for effect in lock.effects}

    @property
    def unused(self) -> list[Unused]:
        return self.context.unused

    @cached_property
    def theorems(self) -> list[Constant]:
        """The theorems that a worker can shorten, longest proof first.

        Each is in an editable file, has no sorry, and is the first that its command declares.
        """
        snapshot, open_ids = self.snapshot, {d.id for d in self.snapshot.sorried}
        firsts = [declared[0] for m in self.editable for declared in m.declared_by if declared]
        theorems = [d for d in firsts if d.kind == "theorem" and d.id not in open_ids]
        return sorted(theorems, key=lambda theorem: -snapshot.proof_lines(theorem))

    @cached_property
    def violations(self) -> list[Violation]:
        return [found for rule in self.policy.rules for found in violations(rule, self.snapshot)]

    @property
    def violations_by_rule(self) -> dict[str, int]:
        counts = Counter(violation.rule.id for violation in self.violations)
        return {rule.id: counts[rule.id] for rule in self.policy.rules}

    @cached_property
    def helper_lines(self) -> int:
        """The lines of the public theorems that the project itself uses.

        This estimates how much naming `roots` would unlock.
        """
        snapshot = self.snapshot
        helpers = [
            theorem for theorem in self.theorems if theorem.public and snapshot.users_of(theorem)
        ]
        return sum(measure(snapshot.text_of(helper)).normalized_loc for helper in helpers)
