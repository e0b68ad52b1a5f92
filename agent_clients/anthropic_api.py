"""The Anthropic Messages API, or a server that speaks it."""

import os
from typing import Any

import anthropic

from agent_clients.anthropic_usage import DEFAULT_MODEL, usage_from
from agent_clients.client import Failure, Reply, Request, failure_for
from agent_clients.sdk import MAX_OUTPUT_TOKENS, SdkClient, retry_after
from state_schemas.history import Usage

REMEDY = "Set ANTHROPIC_API_KEY to a valid key."


class AnthropicApi(SdkClient):
    """Streams a reply through Anthropic's SDK, saving its usage as it arrives."""

    provider = "anthropic"
    default_model = DEFAULT_MODEL

    def fill(self, request: Request, reply: Reply) -> None:
        output: Any = {"effort": self.settings.effort} if self.settings.effort else {}
        if request.schema:
            output["format"] = {
                "type": "json_schema",
                "schema": anthropic.transform_schema(request.schema),
            }
        sdk = anthropic.Anthropic(
            base_url=self.settings.base_url, max_retries=0, timeout=request.timeout + 5
        )
        try:
            with (
                sdk,
                sdk.messages.stream(
                    model=self.model,
                    max_tokens=MAX_OUTPUT_TOKENS,
                    system=[
                        {
                            "type": "text",
                            "text": request.instructions,
                            "cache_control": {"type": "ephemeral"},
                        }
                    ],
                    messages=[{"role": "user", "content": request.task}],
                    output_config=output,
                ) as stream,
            ):
                for event in stream:
                    if event.type in ("message_start", "message_delta"):
                        counts = stream.current_message_snapshot.usage.model_dump()
                        reply.usage = [usage_from(request.role, self.model, counts)]
                        request.spool.write_text(reply.usage[0].model_dump_json())
                message = stream.current_message_snapshot
        except anthropic.APIStatusError as error:
            reply.failure = failure_for(
                error.status_code, error.message, REMEDY, retry_after(error.response.headers)
            )
            return
        reply.text = "".join(block.text for block in message.content if block.type == "text")
        if message.stop_reason is None:
            reply.failure = Failure("outage", "the connection ended before the reply was complete")
        elif message.stop_reason != "end_turn":
            reply.failure = Failure("unusable", f"the reply ended with `{message.stop_reason}`")

    def usage_in(self, spool: str, role: str) -> list[Usage]:
        try:
            return [Usage.model_validate_json(spool)]
        except ValueError:  # A kill came before the usage was written in full.
            return []

    def faults(self, *, edits: bool) -> list[str]:
        has_key = os.environ.get("ANTHROPIC_API_KEY") or os.environ.get("ANTHROPIC_AUTH_TOKEN")
        return [] if has_key else [f"There is no key for the Anthropic API. {REMEDY}"]
