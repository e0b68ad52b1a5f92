"""Where one snapshot breaks a rule."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from gates.selection import evidence_for, is_named, selected
from lean_engine.snapshot.module import Constant, Module
from lean_engine.snapshot.snapshot import Snapshot
from state_schemas.history import Finding
from state_schemas.rules import Rule

MODULE_DOCSTRING = "Lean.Parser.Command.moduleDoc"


@dataclass(frozen=True)
class Violation:
    """One place that breaks a rule, and in what way."""

    rule: Rule
    fault: str
    module: Module | None = None
    declaration: Constant | None = None
    line: int = 1
    amount: int = 1
    """How bad it is, such as the number of lines. An increase counts as a new violation."""
    line_text: str = ""
    """The text of a line that is too long, by which it is recognized after it moves."""

    def finding(self) -> Finding:
        return Finding(
            gate="rules",
            message=f"This breaks rule `{self.rule.id}`: {self.fault}. Fix that. "
            f"The reviewer's reason: {self.rule.reason}",
            file=self.module.path if self.module else "principles.md",
            line=self.line,
            declaration=self.declaration.label if self.declaration else None,
        )


def covered_modules(rule: Rule, snapshot: Snapshot) -> list[Module]:
    return [
        module
        for name, module in snapshot.modules.items()
        if (not rule.select or any(is_named(name, s.module) for s in rule.select))
        and not any(is_named(name, s.module) for s in rule.unless)
    ]


def _in_file(rule: Rule, module: Module) -> Iterator[Violation]:
    name = module.name.rpartition(".")[2]
    if is_named(name, rule.forbidden_names):
        yield Violation(rule, f"the file is named `{name}`", module)
    # A file of imports alone has nothing to describe.
    kinds = [command.kind for command in module.commands]
    if rule.module_docstring and kinds and MODULE_DOCSTRING not in kinds:
        yield Violation(rule, "the file has no module docstring", module)
    if rule.max_lines and module.size.raw_loc > rule.max_lines:
        fault = f"the file has more than {rule.max_lines} lines"
        yield Violation(rule, fault, module, amount=module.size.raw_loc)
    for number, line in enumerate(module.source.split("\n"), 1):
        if rule.max_columns and len(line) > rule.max_columns:
            fault = f"a line has more than {rule.max_columns} columns"
            yield Violation(rule, fault, module, line=number, line_text=line)


def _in_declaration(rule: Rule, snapshot: Snapshot, declaration: Constant) -> Iterator[Violation]:
    module = snapshot.modules[declaration.module]
    for selector in rule.select:
        conditions = " and ".join(
            f"{key} = {', '.join(value) if isinstance(value, list) else value}"
            for key, value in selector.model_dump(exclude_unset=True).items()
        )
        for found, amount in (evidence_for(selector, snapshot, declaration) or Counter()).items():
            fault = f"it has {conditions}" + (f" ({found})" if found else "")
            yield Violation(rule, fault, module, declaration, declaration.line, amount)


def violations(rule: Rule, snapshot: Snapshot) -> list[Violation]:
    """A `keep` rule has none: only a change can break it."""
    if rule.kind == "files":
        return [v for module in covered_modules(rule, snapshot) for v in _in_file(rule, module)]
    if rule.kind == "forbid":
        return [v for d in selected(rule, snapshot) for v in _in_declaration(rule, snapshot, d)]
    if rule.kind == "require" and not selected(rule, snapshot):
        return [Violation(rule, "the required declaration does not exist in that form")]
    return []


def selects_nothing(rule: Rule, snapshot: Snapshot) -> bool:
    """Such a rule may be met already, but often a name in it is mistyped."""
    if rule.kind == "files":
        return not covered_modules(rule, snapshot)
    return rule.kind != "require" and not any(
        evidence_for(selector, snapshot, declaration)
        for selector in rule.select
        for declaration in snapshot.declarations
    )
