"""Calls a model in a role: within the budget, through outages, and with every token recorded."""

import json
import re
import time
import uuid
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import jsonschema
import structlog
import tenacity
from pydantic import BaseModel

from agent_clients import client_for
from agent_clients.client import Access, Client, Reply, Request
from agent_clients.prices import priced_by_model
from plumbing.errors import SetupError
from plumbing.processes import raise_if_stopped, sleep
from plumbing.secrets import redacted
from state_schemas.config import Role
from state_schemas.history import Usage

TRIES_IN_AN_OUTAGE = 4
TRIES_FOR_A_VALID_ANSWER = 3
LONGEST_WAIT_IN_A_CYCLE = 120


class Outage(Exception):
    """No answer could be had. That says nothing about the task."""

    def __init__(self, message: str, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.retry_after = retry_after or 0


class Unusable(Outage):
    """The model answers, but not usefully. Unlike an outage this costs money, so it must end."""


class Refused(SetupError):
    """A service turns the request down, for a bad key for example. Waiting will not help."""


@dataclass(frozen=True)
class Account:
    """What the model calls of one cycle may spend, and where they are written down."""

    records: Path
    """For prompts and transcripts."""
    spool_folder: Path
    """For the output of a call under way, from which its cost is read after a kill."""
    deadline: float
    budget_left: Callable[[], float | None]
    """In dollars, or None for no limit. It raises if nothing is left."""
    on_charge: Callable[[list[Usage]], None]
    usage: list[Usage] = field(default_factory=list)
    """All that has been charged."""

    def charge(self, usage: list[Usage]) -> None:
        self.usage.extend(usage)
        self.on_charge(usage)


def _billed(client: Client, requests: list[Usage], role: str, call: str) -> list[Usage]:
    """A call that failed before its first token is recorded too."""
    found = list(priced_by_model(requests, client.provider)) or [
        Usage(role=role, model=client.model)
    ]
    return [usage.model_copy(update={"call": call}) for usage in found]


def abandoned_usage(spool_folder: Path, settings: Callable[[str], Role]) -> Iterator[Usage]:
    """Of the calls that were under way when leanloop was killed."""
    for spool in sorted(spool_folder.glob("*.*.*")):
        call, provider, role = spool.name.split(".")
        client = client_for(provider, settings(role))
        requests = client.usage_in(spool.read_text("utf-8", errors="replace"), role)
        yield from _billed(client, requests, role, call)


@dataclass(frozen=True)
class Caller:
    """One model in one role, such as the evaluator."""

    role: str
    provider: str
    settings: Role
    account: Account
    folder: Path

    def act(self, instructions: str, task: str, access: Access) -> Reply:
        """Lets an agent edit the folder. Its work is judged by the diff, even after a time-out."""
        reply = self._through_outages(instructions, task, access=access)
        if reply.failure and not any(usage.input_tokens for usage in reply.usage):
            raise (Unusable if reply.failure.kind == "unusable" else Outage)(self._describe(reply))
        return reply

    def ask[Answer: BaseModel](
        self,
        instructions: str,
        task: str,
        answer: type[Answer],
        objections: Callable[[Answer], list[str]] = lambda _: [],
    ) -> Answer:
        """An answer that fits its schema. The last try stands even if there are objections."""
        schema, complaint = answer.model_json_schema(), ""
        for tries_left in reversed(range(TRIES_FOR_A_VALID_ANSWER)):
            reply = self._through_outages(instructions, task + complaint, schema=schema)
            if reply.failure and reply.failure.kind == "timeout":
                raise (Unusable if any(u.output_tokens for u in reply.usage) else Outage)(
                    self._describe(reply)
                )
            try:
                if reply.failure:
                    raise ValueError(reply.failure.message)
                data = json.loads(re.sub(r"\A\s*```\w*|```\s*\Z", "", reply.text))
                jsonschema.validate(data, schema)
                parsed = answer.model_validate(data)
                if tries_left and (found := objections(parsed)):
                    raise ValueError(" ".join(found))
                return parsed
            except (ValueError, jsonschema.ValidationError) as error:
                fault = str(getattr(error, "message", error))[:2000]
                complaint = f"\n\nYour last reply could not be used: {fault}\nAnswer again.\n"
        raise Unusable(f"The {self.role} ({self.provider}) gave no valid answer: {redacted(fault)}")

    def _describe(self, reply: Reply) -> str:
        return redacted(
            f"The {self.role} ({self.provider}) failed: {reply.failure and reply.failure.message}"
        )

    def _through_outages(self, instructions: str, task: str, **options: Any) -> Reply:
        def pause(state: tenacity.RetryCallState) -> float:
            outage = state.outcome and state.outcome.exception()
            assert isinstance(outage, Outage)
            return max(outage.retry_after, tenacity.wait_exponential()(state))

        def is_too_long(state: tenacity.RetryCallState) -> bool:
            return pause(state) > min(LONGEST_WAIT_IN_A_CYCLE, self.account.deadline - time.time())

        request = Request(self.role, instructions, task, self.folder, 0, Path(), **options)
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(Outage),
            wait=pause,
            stop=lambda state: state.attempt_number >= TRIES_IN_AN_OUTAGE or is_too_long(state),
            sleep=sleep,
            reraise=True,
        )
        return retrying(self._call, request)

    def _call(self, request: Request) -> Reply:
        raise_if_stopped()
        account, client = self.account, client_for(self.provider, self.settings)
        call = uuid.uuid4().hex[:12]
        spool = account.spool_folder / f"{call}.{self.provider}.{self.role}"
        # Work that is paid for gets its verdict, even past the run's time limit.
        seconds_left = (
            account.deadline - time.time() if self.role != "evaluator" else self.settings.timeout
        )
        timeout = max(1, min(self.settings.timeout, seconds_left))
        request = replace(request, spool=spool, timeout=timeout, budget_usd=account.budget_left())
        record = (
            account.records / f"{len(list(account.records.glob('*-prompt.md'))) + 1:02}-{self.role}"
        )
        Path(f"{record}-prompt.md").write_text(redacted(request.prompt), "utf-8")
        spool.parent.mkdir(parents=True, exist_ok=True)
        spool.touch()
        structlog.get_logger().info(f"Calling the {self.role}", model=client.model)
        reply = client.send(request)
        account.charge(_billed(client, reply.usage, self.role, call))
        spool.unlink()
        failure = reply.failure
        transcript = f"{reply.transcript}\n{failure.message if failure else ''}"
        Path(f"{record}-transcript.txt").write_text(redacted(transcript), "utf-8", errors="replace")
        raise_if_stopped()
        if failure and failure.kind == "setup":
            raise Refused(self._describe(reply))
        if failure and failure.kind == "outage":
            structlog.get_logger().warning("Outage", role=self.role, why=failure.message[:200])
            raise Outage(self._describe(reply), failure.retry_after)
        return reply
