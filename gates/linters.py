"""Part of the `compile` gate: a warning must be fixed, and not hidden by silencing its linter."""

import re
from collections import Counter
from collections.abc import Iterator

from gates.options import new_options
from gates.policy import Policy, finding_at, remedy
from lean_engine.snapshot.comparison import Comparison
from lean_engine.snapshot.module import Constant
from lean_engine.snapshot.snapshot import Snapshot
from lean_engine.snapshot.trust import matches
from state_schemas.history import Finding

ABOUT_WARNINGS = re.compile(r"(^|\.)(linter|warn\w*)(\.|$)", re.IGNORECASE)
GUARD_MSGS = "Lean.guardMsgsCmd"


def _switched_on(snapshot: Snapshot, declaration: Constant) -> set[str]:
    """The linters that are on for this declaration only because of a `set_option`."""
    defaults = snapshot.modules[declaration.module].options
    command = snapshot.command_of(declaration)
    options = dict(command.inherited_options + command.own_options) if command else {}
    return {
        name
        for name, value in options.items()
        if ABOUT_WARNINGS.search(name) and value == "true" != defaults.get(name)
    }


def _exemptions(snapshot: Snapshot, declaration: Constant) -> Counter[str]:
    """The ways in which a declaration's warnings are kept from showing, other than options."""
    command = snapshot.command_of(declaration)
    is_guarded = command and GUARD_MSGS in command.kinds
    attributes = snapshot.attributes.get(declaration.name, ())
    found = Counter(f"@[{words}]" for words in attributes if words.startswith("nolint"))
    return found + Counter(["#guard_msgs"] if is_guarded else [])


def silenced_linters(change: Comparison, policy: Policy) -> Iterator[Finding]:
    before, after = change.before, change.after
    for option in new_options(change):
        is_off = ABOUT_WARNINGS.search(option.name) and option.value != "true"
        if is_off and not matches(option.name, policy.may_change):
            advice = remedy(option.name, "Fix what it warns of instead")
            yield option.finding("compile", f"`{option.name}` is switched off here. {advice}")
    for new in after.declarations:
        old = change.predecessors.get(new.id)
        for name in sorted(_switched_on(before, old) - _switched_on(after, new)) if old else ():
            if not matches(name, policy.may_change):
                yield finding_at(
                    "compile", after, new, f"`{name}` is no longer on here. {remedy(name)}"
                )
        gained = _exemptions(after, new) - (_exemptions(before, old) if old else Counter())
        is_new_test = new.kind == "example" and old is None
        for exemption in () if is_new_test or policy.unlocks(after, new) else gained:
            advice = remedy(new.label, "Fix the warning instead")
            yield finding_at("compile", after, new, f"`{exemption}` hides its warnings. {advice}")
