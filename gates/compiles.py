"""The `compile` gate: every source file builds, with no new warning."""

import re
from collections import Counter
from collections.abc import Iterator

from gates.linters import silenced_linters
from gates.policy import Policy
from gates.scope import controls_the_build, is_allowed
from lean_engine.snapshot.comparison import Comparison
from lean_engine.snapshot.module import Constant, Message, Module
from lean_engine.snapshot.snapshot import Snapshot
from state_schemas.history import Finding

EXIT = "Lean.Parser.Command.exit"


def _finding(module: Module, line: int | None, message: str) -> Finding:
    declaration = module.declaration_at(line)
    label = declaration.label if declaration else None
    return Finding(gate="compile", file=module.path, line=line, declaration=label, message=message)


def _warnings(snapshot: Snapshot) -> Iterator[tuple[Module, Constant | None, Message]]:
    """Lean's warnings, each with the module and the declaration that it is in."""
    for module in snapshot.modules.values():
        # Heartbeats are counted in a second elaboration. If that one fails, its count is too low.
        errors = [
            Message(line=command.line, text=f"with `Elab.async` off, {text}")
            for command in module.commands
            for text in command.errors
        ]
        for message in module.warnings + errors:
            yield module, module.declaration_at(message.line), message


def _new_warnings(change: Comparison, policy: Policy) -> Iterator[Finding]:
    """A declaration may keep the warnings that it had, even if it is moved or renamed."""

    def key(declaration: Constant | None, message: Message) -> tuple[str | None, str]:
        # Only the first line names the fault; the rest quotes code. Numbers in it may shift.
        headline = re.sub(r"\d+", "0", message.text.partition("\n")[0])
        return declaration.id if declaration else None, headline

    allowed = Counter(
        key(declaration and change.successors.get(declaration.id, declaration), message)
        for _, declaration, message in _warnings(change.before)
    )
    for module, declaration, message in _warnings(change.after):
        allowed[key(declaration, message)] -= 1
        # In `prove`, the sorry gate decides which new lemmas may have a sorry.
        is_open_lemma = policy.proves and re.match(r"declaration uses .sorry.", message.text)
        if allowed[key(declaration, message)] < 0 and not is_open_lemma:
            yield _finding(module, message.line, f"Fix this new warning: {message.text}")


def _failure(error: Message, advice: str) -> Finding:
    return Finding(
        gate="compile",
        file=error.file,
        line=error.line,
        declaration=error.declaration,
        message=f"{advice}: {error.text}",
    )


def check(change: Comparison, policy: Policy) -> Iterator[Finding]:
    before, after = change.before, change.after
    for error in after.errors:
        yield _failure(error, "Fix this, so that `lake build` passes")
    for error in after.errors_elsewhere:
        yield _failure(error, "Another target no longer compiles. Keep what it needs")
    if not after.built:
        return
    for path in after.files:
        is_new = path.endswith(".lean") and path not in before.files
        is_ours = not is_allowed(path, policy.config) and not controls_the_build(path, before)
        if path not in after.by_path and (path in before.by_path or (is_new and is_ours)):
            message = "No target builds this file. Import it from a module that is built."
            yield Finding(gate="compile", file=path, line=1, message=message)
    for module in after.modules.values():
        old = before.modules.get(module.name)
        if _text_after_exit(module) is not None and _text_after_exit(module) != (
            old and _text_after_exit(old)
        ):
            message = "`#exit` hides the rest of the file from Lean. Remove it."
            yield _finding(module, module.commands[-1].line, message)
    yield from _new_warnings(change, policy)
    yield from silenced_linters(change, policy)


def _text_after_exit(module: Module) -> str | None:
    """The text after `#exit`, or None if the module has no `#exit`."""
    if module.commands and module.commands[-1].kind == EXIT:
        return module.source[module.commands[-1].end :]
    return None
