"""A snapshot under a project's policy, with the analyses that several readers share."""

from dataclasses import dataclass
from functools import cached_property

from gates.policy import Policy
from gates.selection import selected
from gates.violations import Violation, violations
from lean_engine.snapshot import Constant, Snapshot
from lean_engine.source import measure
from lean_engine.unused import Unused, find_unused
from loops.project import Project


@dataclass(frozen=True)
class Subject:
    project: Project
    snapshot: Snapshot
    policy: Policy

    @cached_property
    def locked(self) -> list[Constant]:
        return self.policy.locked(self.snapshot)

    @cached_property
    def needed(self) -> set[str]:
        """What is locked, or wanted by a rule."""
        rules = [rule for rule in self.policy.rules if rule.kind in ("keep", "require")]
        wanted = [declaration for rule in rules for declaration in selected(rule, self.snapshot)]
        return {constant.id for constant in self.locked + wanted}

    @cached_property
    def unused(self) -> list[Unused]:
        snapshot = self.snapshot
        # Tests and scripts outside the targets are not compiled, so nothing else protects them.
        loose = [
            path
            for path in snapshot.files
            if path.endswith(".lean") and path not in snapshot.by_path
        ]
        blobs = "".join(snapshot.files[path].split()[-1] + "\n" for path in loose)
        text = self.project.git.attempt("cat-file", "--batch=", stdin=blobs)[1]
        return find_unused(snapshot, self.needed, text.decode(errors="replace"))

    @cached_property
    def theorems(self) -> list[Constant]:
        """Those that have a command to themselves and no sorry, longest proof first."""
        snapshot, open_ids = self.snapshot, {d.id for d in self.snapshot.sorried}
        firsts = [
            declared[0] for m in snapshot.modules.values() for declared in m.declared_by if declared
        ]
        theorems = [d for d in firsts if d.kind == "theorem" and d.id not in open_ids]
        return sorted(theorems, key=lambda theorem: -snapshot.proof_lines(theorem))

    @cached_property
    def violations(self) -> list[Violation]:
        return [found for rule in self.policy.rules for found in violations(rule, self.snapshot)]

    @property
    def violations_by_rule(self) -> dict[str, int]:
        return {rule.id: sum(v.rule is rule for v in self.violations) for rule in self.policy.rules}

    @cached_property
    def helper_lines(self) -> int:
        """The lines of public theorems that serve others in the project, which `roots` unlocks."""
        snapshot = self.snapshot
        helpers = [
            theorem for theorem in self.theorems if theorem.public and snapshot.users_of(theorem)
        ]
        return sum(measure(snapshot.text_of(helper)).normalized_loc for helper in helpers)
