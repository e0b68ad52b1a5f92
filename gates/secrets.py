"""An edit may not put a credential into a file. This check runs before git stores the text."""

from lean_engine.syntax.source import line_of
from plumbing.secrets import secrets_in
from state_schemas.history import Finding


def without_new_secrets(path: str, old: str, new: str) -> tuple[str, list[Finding]]:
    """The new text with each credential blotted out that the old did not have, and where it was."""
    findings = []
    for secret in secrets_in(new):
        if secret not in old:
            message = "The edit put a credential here, now shown as [secret]. Remove it."
            line = line_of(new, max(0, new.find(secret)))
            findings.append(Finding(gate="scope", file=path, line=line, message=message))
            new = new.replace(secret, "[secret]")
    return new, findings
