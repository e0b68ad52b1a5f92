"""The OpenAI Responses API, or a server that speaks it, such as vLLM."""

import os
from typing import Any

import openai

from agent_clients.client import Failure, Reply, Request, failure_for, strict
from agent_clients.sdk import SdkClient, retry_after
from state_schemas.history import Usage

DEFAULT_MODEL = "gpt-6.3-astra"
REMEDY = "Set OPENAI_API_KEY to a valid key; any text will do for a server that checks none."


class OpenAiApi(SdkClient):
    """Asks for one whole reply through OpenAI's SDK."""

    provider = "openai"
    default_model = DEFAULT_MODEL

    def fill(self, request: Request, reply: Reply) -> None:
        options: dict[str, Any] = {}
        if self.settings.effort:
            options["reasoning"] = {"effort": self.settings.effort}
        if request.schema:
            schema = {
                "type": "json_schema",
                "name": request.role,
                "strict": True,
                "schema": strict(request.schema),
            }
            options["text"] = {"format": schema}
        sdk = openai.OpenAI(
            base_url=self.settings.base_url, max_retries=0, timeout=request.timeout + 5
        )
        try:
            with sdk:
                response = sdk.responses.create(
                    model=self.model,
                    instructions=request.instructions,
                    input=request.task,
                    store=False,
                    **options,
                )
        except openai.APIStatusError as error:
            reply.failure = failure_for(
                error.status_code, error.message, REMEDY, retry_after(error.response.headers)
            )
            return
        if counts := response.usage:
            details = counts.input_tokens_details
            reply.usage = [
                Usage(
                    role=request.role,
                    model=self.model,
                    input_tokens=counts.input_tokens,
                    cached_input_tokens=getattr(details, "cached_tokens", 0) or 0,
                    cache_write_tokens=getattr(details, "cache_write_tokens", 0) or 0,
                    output_tokens=counts.output_tokens,
                )
            ]
        reply.text = response.output_text
        if response.status == "failed":
            reply.failure = Failure("outage", str(response.error))
        elif response.status == "incomplete" or not reply.text:
            reason = (
                response.incomplete_details.reason if response.incomplete_details else "a refusal"
            )
            reply.failure = Failure("unusable", f"the reply ended with {reason}")

    def usage_in(self, spool: str, role: str) -> list[Usage]:
        """The service reports usage only with its finished answer."""
        return []

    def faults(self, *, edits: bool) -> list[str]:
        return (
            []
            if os.environ.get("OPENAI_API_KEY")
            else [f"There is no key for the OpenAI API. {REMEDY}"]
        )
