"""Reads `principles.md`: prose for models, and fenced TOML blocks for the rules gate."""

import re
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.resources import files

from markdown_it import MarkdownIt
from pydantic import ValidationError

from plumbing.errors import SetupError, explain
from state_schemas.config import PRINCIPLES_FILE
from state_schemas.rules import Disabled, Rule

DEFAULT_PRINCIPLES = files("gates").joinpath("default_principles.md").read_text("utf-8")


@dataclass(frozen=True)
class Principles:
    """A project's `principles.md`: its whole text, and the rules that are in force."""

    text: str
    rules: list[Rule]
    own_rules: list[Rule]
    """Those of `rules` that are not leanloop's defaults."""


def _blocks(text: str) -> Iterator[tuple[int, Rule | Disabled]]:
    """Each rule in the text's TOML blocks, with the line on which its block starts."""
    for token in MarkdownIt().parse(text):
        if token.type != "fence" or token.info.lower().split()[:1] != ["toml"] or not token.map:
            continue
        line = token.map[0] + 1
        try:
            # Blank lines in front make the parser's line numbers those of the file.
            table = tomllib.loads("\n" * line + token.content)
            entries = table["rule"] if set(table) == {"rule"} else table
            for entry in entries if isinstance(entries, list) else [entries]:
                is_off = isinstance(entry, dict) and entry.get("enabled") is False
                off = {"id": entry.get("id"), "enabled": False} if is_off else None
                yield line, Disabled.model_validate(off) if off else Rule.model_validate(entry)
        except tomllib.TOMLDecodeError as error:
            place = re.search(r"at line (\d+)", str(error))
            raise SetupError(
                f"{PRINCIPLES_FILE}:{place[1] if place else line}: this rule is not valid TOML: "
                f"{error}. Correct it."
            ) from None
        except ValidationError as error:
            raise SetupError(
                f"{PRINCIPLES_FILE}:{line}: bad rule: {explain(error)}. Correct it."
            ) from None


def parse_principles(text: str | None) -> Principles:
    """The default rules hold beside the user's, until one is replaced or switched off by its id."""
    rules = {rule.id: rule for _, rule in _blocks(DEFAULT_PRINCIPLES) if isinstance(rule, Rule)}
    defaults, seen = list(rules.values()), set()
    for line, block in _blocks(text or ""):
        if isinstance(block, Disabled):
            rules.pop(block.id, None)
            continue
        if block.id in seen:
            raise SetupError(
                f"{PRINCIPLES_FILE}:{line}: the id `{block.id}` is taken by an earlier rule. "
                "Give each rule its own id."
            )
        seen.add(block.id)
        rules[block.id] = block
    own = [rule for rule in rules.values() if rule not in defaults]
    return Principles(DEFAULT_PRINCIPLES if text is None else text, list(rules.values()), own)
