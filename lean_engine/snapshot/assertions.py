"""Finds assertions: tactics and commands like `guard_hyp`, which check and do not prove."""

import re
from collections.abc import Collection

from lean_engine.snapshot.module import Command, Module
from lean_engine.snapshot.snapshot import Snapshot
from lean_engine.syntax.source import code_tokens

# Those of Lean, Batteries and Mathlib. They also occur in `conv` and in a macro's body.
WELL_KNOWN = re.compile(
    r"guard_(target|hyp|hyp_nums|expr|goal_nums|msgs|panic|(min_)?heartbeats)"
    r"|fail_if_(success|no_progress)|success_if_fail(_with_msg)?"
)
# These prefixes count only in a tactic's keyword, since a name like `guard_pos` may be a lemma.
KEYWORD = re.compile(r"#|(guard|assert|check|expect|ensure|fail_if|success_if)(_|[A-Z]|$)")
DEFINES_SYNTAX = ("macro", "macro_rules", "elab", "elab_rules")
DEFINED_KEYWORD = re.compile(r'`\(\s*(?:tactic|conv)\s*\|\s*([^\s)]+)|"\s*([^\s"]+)')


def _assertion_words(module: Module, command: Command, wrappers: Collection[str]) -> set[str]:
    keywords = {word.strip().lstrip("#") for word in command.tactics if KEYWORD.match(word)}
    words = {token.text for token in code_tokens(module.text_of(command)) if token.kind == "name"}
    return {w for w in words if WELL_KNOWN.fullmatch(w) or w in keywords or w in wrappers}


def _wrappers(snapshot: Snapshot) -> set[str]:
    """The keywords of the project's own tactics that run an assertion, directly or not."""
    macros = [
        (module, command)
        for module in snapshot.modules.values()
        for command in module.commands
        if command.kind.rpartition(".")[2] in DEFINES_SYNTAX
    ]
    found: set[str] = set()
    while True:
        texts = (m.text_of(command) for m, command in macros if _assertion_words(m, command, found))
        more = {word for text in texts for word in _defined_keywords(text)}
        if more <= found:
            return found
        found |= more


def find_assertions(snapshot: Snapshot) -> dict[str, dict[int, set[str]]]:
    """By module and command, the words that start an assertion."""
    wrappers = _wrappers(snapshot)
    return {
        name: {
            index: words
            for index, command in enumerate(module.commands)
            if (words := _assertion_words(module, command, wrappers))
        }
        for name, module in snapshot.modules.items()
    }


def _defined_keywords(text: str) -> set[str]:
    """The first word of each pattern of a macro."""
    start = next((t.end for t in code_tokens(text) if t.text in DEFINES_SYNTAX), len(text))
    patterns = (rule.partition("=>")[0] for rule in re.split(r"\n\s*\|", text[start:]))
    matches = filter(None, map(DEFINED_KEYWORD.search, patterns))
    return {(match[1] or match[2]).lstrip("#") for match in matches}
