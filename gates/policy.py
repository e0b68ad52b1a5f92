"""What the gates are told to protect."""

import difflib
from collections.abc import Sequence
from dataclasses import dataclass, replace

from gates.baseline import Baseline
from lean_engine.snapshot import Constant, Snapshot
from lean_engine.trust import matches
from state_schemas.config import Config
from state_schemas.errors import SetupError
from state_schemas.history import Finding
from state_schemas.rules import Rule


@dataclass(frozen=True)
class Policy:
    config: Config
    baseline: Baseline
    rules: Sequence[Rule] = ()
    must_shrink: bool = False
    proves: bool = False
    may_decompose: bool = False
    also_locked: Sequence[str] = ()
    may_change: Sequence[str] = ()

    def relaxed(
        self, may_change: Sequence[str], waive: Sequence[str], may_decompose: bool = True
    ) -> "Policy":
        return replace(
            self,
            may_change=may_change,
            may_decompose=may_decompose,
            rules=[r for r in self.rules if r.id not in waive],
        )

    def locked(self, snapshot: Snapshot) -> list[Constant]:
        roots = self.config.roots
        also_locked = {*self.also_locked, *(d.label for d in snapshot.sorried if self.proves)}
        return [
            constant
            for label, namesakes in snapshot.by_label.items()
            for constant in namesakes
            if label in roots
            or (constant.written and constant.public and matches(label, roots))
            or (
                (label in also_locked or (constant.written and constant.public and not roots))
                and not self._is_unlocked(snapshot, constant)
            )
        ]

    def _is_unlocked(self, snapshot: Snapshot, constant: Constant) -> bool:
        """Unlocking a declaration unlocks what its attributes generate, like an additive twin."""
        if not self.may_change or constant.command is None:
            return matches(constant.label, self.may_change)
        first = snapshot.modules[constant.module].declared_by[constant.command][:1]
        return any(matches(c.label, self.may_change) for c in [constant, *first])

    def require_known_roots(self, snapshot: Snapshot) -> None:
        labels = [constant.label for constant in self.locked(snapshot)]
        for root in self.config.roots:
            if not any(matches(label, [root]) for label in labels):
                names = [c.label for c in snapshot.declarations]
                close = [name for name in names if name.endswith(f".{root}")]
                close = close or difflib.get_close_matches(root, names, 1)
                hint = f" Did you mean `{close[0]}`?" if close else ""
                raise SetupError(
                    f"The root `{root}` matches no declaration of the project. "
                    f"Write full names in `roots` in leanloop.toml.{hint}"
                )


def finding_at(gate: str, snapshot: Snapshot, constant: Constant, message: str) -> Finding:
    return Finding(
        gate=gate,
        message=message,
        file=snapshot.path_of(constant),
        line=constant.line,
        declaration=constant.label,
    )
