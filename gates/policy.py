"""What the gates are told to protect."""

import difflib
import posixpath
from collections.abc import Sequence
from dataclasses import dataclass, replace

from gates.baseline import Baseline
from lean_engine.snapshot.module import Constant, Module
from lean_engine.snapshot.snapshot import Snapshot
from lean_engine.snapshot.trust import matches
from plumbing.errors import SetupError
from state_schemas.config import Config
from state_schemas.history import Finding
from state_schemas.rules import Rule


@dataclass(frozen=True)
class Policy:
    """All that the gates need to know besides the change: settings, rules and permissions."""

    config: Config
    baseline: Baseline
    rules: Sequence[Rule] = ()
    must_shrink: bool = False
    """The `size` gate applies."""
    proves: bool = False
    """The change must close a sorry, and each declaration with a sorry is locked."""
    may_decompose: bool = False
    """A sorry may be closed by way of new lemmas that have sorries of their own."""
    also_locked: Sequence[str] = ()
    """Names that are locked even if they are not among the roots."""
    may_change: Sequence[str] = ()
    """The declarations, files and options that a person has unlocked, by name or glob."""
    may_reword: Sequence[str] = ()
    """Declarations and files whose prose alone may change."""

    def relaxed(
        self,
        may_change: Sequence[str],
        waive: Sequence[str],
        may_decompose: bool = True,
        may_reword: Sequence[str] = (),
    ) -> Policy:
        """This policy with the permissions that a task or the options of `check` give."""
        return replace(
            self,
            may_change=may_change,
            may_reword=may_reword,
            may_decompose=may_decompose,
            rules=[r for r in self.rules if r.id not in waive],
        )

    def locked(self, snapshot: Snapshot) -> list[Constant]:
        """The declarations that are locked by name. gates/lock.py adds what they depend on."""
        also_locked = {*self.also_locked, *(d.label for d in snapshot.sorried if self.proves)}
        # An executable starts at `main`.
        also_locked.update(d.label for d in snapshot.by_label.get("main", ()) if not d.is_proof)
        # A default argument's tactic runs in the caller's file, and looks its names up there.
        spelled = {name for constant in snapshot.constants.values() for name in constant.unresolved}
        also_locked.update(d.label for name in spelled for d in snapshot.named(name) if d.public)
        has_roots = bool(self.config.roots)
        return [
            constant
            for label, namesakes in snapshot.by_label.items()
            for constant in namesakes
            if self.is_root(constant)
            or (
                (label in also_locked or (not has_roots and snapshot.is_offered(constant)))
                and not self.unlocks(snapshot, constant)
            )
        ]

    def is_root(self, constant: Constant) -> bool:
        roots = self.config.roots
        is_offered = constant.written and constant.public
        return constant.label in roots or (is_offered and matches(constant.label, roots))

    def unlocks(self, snapshot: Snapshot, constant: Constant) -> bool:
        """Whether `may_change` covers the constant.

        Unlocking a declaration also unlocks what its command generates, such as the additive
        version from `@[to_additive]`.
        """
        if not self.may_change or self.is_root(constant):
            return False
        module = snapshot.modules[constant.module]
        first = None if constant.command is None else module.declaration_of(constant.command)
        return any(matches(c.label, self.may_change) for c in (constant, first) if c) or (
            constant.is_syntax and self.unlocks_file(module)
        )

    def unlocks_file(self, module: Module) -> bool:
        """Whether the parts of it that have no name may change: notation, tests, prose."""
        return _names_file(self.may_change, module)

    def may_reword_file(self, module: Module) -> bool:
        return _names_file([*self.may_change, *self.may_reword], module)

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


def _names_file(patterns: Sequence[str], module: Module) -> bool:
    """Only patterns that end in `.lean` name files, or `Lib.*` would unlock `Lib.lean`."""
    paths = [posixpath.normpath(pattern) for pattern in patterns if pattern.endswith(".lean")]
    return matches(module.path, paths + [path.replace("**/", "") for path in paths])


def remedy(key: str, action: str = "Restore it") -> str:
    """The advice at the end of a finding about something locked."""
    return (
        f"{action}. If the change is intended, a maintainer can allow it with `MAY_CHANGE: {key}`."
    )


def finding_in(gate: str, module: Module, command: int, message: str) -> Finding:
    """A finding at a command, given by its position in the module."""
    declaration = module.declaration_of(command)
    return Finding(
        gate=gate,
        message=message,
        file=module.path,
        line=module.commands[command].line,
        declaration=declaration.label if declaration else None,
    )


def finding_at(gate: str, snapshot: Snapshot, constant: Constant, message: str) -> Finding:
    """A finding at a constant."""
    return Finding(
        gate=gate,
        message=message,
        file=snapshot.path_of(constant),
        line=constant.line,
        declaration=constant.label,
    )
