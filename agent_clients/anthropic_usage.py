"""Reads Anthropic's token counts, for both its API and Claude Code.

Anthropic counts cached input apart from the rest, while leanloop's `input_tokens` includes it.
"""

from collections.abc import Mapping
from typing import Any

from state_schemas.history import Usage

DEFAULT_MODEL = "claude-opus-5-6"


def usage_from(role: str, model: str, counts: Mapping[str, Any]) -> Usage:
    read = counts.get("cache_read_input_tokens") or 0
    written = counts.get("cache_creation_input_tokens") or 0
    return Usage(
        role=role,
        model=model,
        input_tokens=(counts.get("input_tokens") or 0) + read + written,
        cached_input_tokens=read,
        cache_write_tokens=written,
        output_tokens=counts.get("output_tokens") or 0,
    )
