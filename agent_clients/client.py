"""What every client takes and gives."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, Protocol

from state_schemas.history import Usage

NO_CREDIT = re.compile(r"insufficient_quota|quota exceeded|credit balance|billing", re.IGNORECASE)
TRANSIENT = re.compile(r"usage.limit|rate.limit|overloaded", re.IGNORECASE)


@dataclass(frozen=True)
class Access:
    """What an agent that edits files may do, besides editing its folder."""

    commands: Sequence[str]
    """Shell commands, by how they begin."""
    readable: Sequence[Path]
    environment: Mapping[str, str]


@dataclass(frozen=True)
class Request:
    role: str
    instructions: str
    """The same for every task of a run, so that a provider can cache it."""
    task: str
    folder: Path
    timeout: float
    spool: Path
    """A file for raw events. It survives a kill, so that usage can be read from it."""
    schema: dict[str, Any] | None = None
    access: Access | None = None
    """None for a read-only call."""
    budget_usd: float | None = None

    @property
    def prompt(self) -> str:
        return f"{self.instructions}\n{self.task}"


@dataclass(frozen=True)
class Failure:
    kind: Literal["outage", "setup", "timeout", "unusable"]
    """Only an outage is worth waiting out, and only a person can repair the set-up."""
    message: str
    retry_after: float | None = None


@dataclass
class Reply:
    text: str = ""
    usage: list[Usage] = field(default_factory=list)
    failure: Failure | None = None
    transcript: str = ""
    exit_code: int | None = None


class Client(Protocol):
    model: str
    provider: str
    """Whose price list applies."""

    def send(self, request: Request) -> Reply:
        """Returns whatever happens, a signal included, so that usage is never lost."""

    def usage_in(self, spool: str, role: str) -> list[Usage]:
        """What a call had used by the time it was killed."""

    def faults(self, *, edits: bool) -> list[str]:
        """What would keep it from working, each with its remedy. Costs nothing."""


def failure_for(
    status: int | None, message: str, remedy: str, retry_after: float | None = None
) -> Failure:
    """Sorts a service's error by its HTTP status, if there was one, and its words."""
    if status in (401, 403):
        return Failure("setup", f"the credentials were refused ({message}). {remedy}")
    if status == 402 or NO_CREDIT.search(message):
        return Failure("setup", f"the account is empty ({message}). Add credit, then run again.")
    if status == 404:
        return Failure("setup", f"{message}. Check `model` and `base_url` in leanloop.toml.")
    if status in (400, 413, 422) and not TRANSIENT.search(message):
        return Failure("unusable", message)
    return Failure("outage", message, retry_after)


def json_lines(text: str) -> Iterator[dict[str, Any]]:
    """Skips what is not an event, like a last line that a kill cut short."""
    for line in text.split("\n"):
        try:
            event = json.loads(line)
        except ValueError:
            continue
        if isinstance(event, dict):
            yield event


def strict(schema: Any) -> Any:
    """OpenAI takes a schema only if every field is required and no others are allowed."""
    if isinstance(schema, list):
        return [strict(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    tight = {key: strict(value) for key, value in schema.items() if key != "default"}
    if tight.get("type") == "object":
        tight |= {"required": list(tight["properties"]), "additionalProperties": False}
    return tight
