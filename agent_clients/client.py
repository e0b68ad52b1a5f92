"""The interface of a client: the request that it takes and the reply that it gives."""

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
    """The shell commands that it may run, given by their first words."""
    readable: Sequence[Path]
    environment: Mapping[str, str]


@dataclass(frozen=True)
class Request:
    """One call to a model or an agent."""

    role: str
    instructions: str
    """The same for every task of a run, so that a provider can cache it."""
    task: str
    folder: Path
    timeout: float
    spool: Path
    """A file that gets the raw events as they arrive, so that usage can be read after a kill."""
    schema: dict[str, Any] | None = None
    """The JSON Schema that the answer must fit."""
    access: Access | None = None
    """None for a read-only call."""
    budget_usd: float | None = None

    @property
    def prompt(self) -> str:
        return f"{self.instructions}\n{self.task}"


@dataclass(frozen=True)
class Failure:
    """Why a call gave no result."""

    kind: Literal["outage", "setup", "timeout", "unusable"]
    """An `outage` may pass if one waits. A `setup` fault, such as a wrong key, needs a person.

    `unusable` means that the service did answer, but with a refusal or an incomplete reply.
    """
    message: str
    retry_after: float | None = None


@dataclass
class Reply:
    """The result of a call. One that failed may still have used tokens."""

    text: str = ""
    usage: list[Usage] = field(default_factory=list)
    failure: Failure | None = None
    transcript: str = ""
    exit_code: int | None = None


class Client(Protocol):
    """One way to reach a model: a command-line agent, or a provider's API."""

    model: str
    provider: str
    """Whose price list applies."""

    def send(self, request: Request) -> Reply:
        """Returns a reply even after an error or a signal, so that its usage is never lost."""

    def usage_in(self, spool: str, role: str) -> list[Usage]:
        """What a call had used by the time it was killed, read from the text of its spool file."""

    def faults(self, *, edits: bool) -> list[str]:
        """What would keep it from working, each with its remedy. This calls no model."""


def failure_for(
    status: int | None, message: str, remedy: str, retry_after: float | None = None
) -> Failure:
    """Classifies a service's error by its HTTP status, if there was one, and its message."""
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
