"""What may follow `DONE_WHEN:` under a task. Models may write these, but no shell commands."""

import re
from typing import NamedTuple

from gates.policy import Policy
from gates.violations import violations
from lean_engine.snapshot.snapshot import Snapshot

FORMS = "absent NAME, present NAME, no-file PATH, rule ID, shorter NAME N"
PREDICATE = re.compile(
    r"(absent|present|no-file|rule) +(\S.*)|(shorter) +(\S+) +(\d{1,9})", re.IGNORECASE
)


class Predicate(NamedTuple):
    """One of `FORMS`, such as `shorter main_estimate 30`."""

    form: str
    subject: str
    """A declaration's name, a path or a rule's id."""
    lines: int


def parse_predicate(text: str) -> Predicate | None:
    match = PREDICATE.fullmatch(text.replace("`", "").strip())
    if match is None:
        return None
    return Predicate((match[1] or match[3]).lower(), match[2] or match[4], int(match[5] or 0))


def holds(text: str, snapshot: Snapshot, policy: Policy) -> bool:
    match parse_predicate(text):
        case "absent", name, _:
            return not snapshot.named(name)
        case "present", name, _:
            return bool(snapshot.named(name))
        case "no-file", path, _:
            return path not in snapshot.files
        case "rule", identifier, _:
            rules = [rule for rule in policy.rules if rule.id == identifier]
            return bool(rules) and not violations(rules[0], snapshot)
        case "shorter", name, lines:
            return all(
                snapshot.proof_lines(declaration) < lines for declaration in snapshot.named(name)
            )
    return False
