"""Claude Code, run as `claude --print`."""

import json
import tempfile
from pathlib import Path
from typing import Any

from agent_clients.anthropic_usage import DEFAULT_MODEL, usage_from
from agent_clients.client import Failure, Reply, Request, failure_for, json_lines
from agent_clients.command_line import environment_with, missing, run_agent
from plumbing.processes import run
from plumbing.secrets import SECRET_NAME
from state_schemas.config import Role
from state_schemas.history import Usage

REMEDY = "Run `claude` and log in, or set ANTHROPIC_API_KEY."
STATUS_OF_ERROR = {"authentication_failed": 401, "billing_error": 402, "rate_limit": 429}


class ClaudeCli:
    """Runs Claude Code in a folder, with only the tools that the request allows."""

    provider = "anthropic"

    def __init__(self, settings: Role) -> None:
        self._settings = settings
        # Without a model, Claude Code falls back to older ones unasked.
        self.model = settings.model or DEFAULT_MODEL

    def _environment(self) -> dict[str, str]:
        environment = environment_with(("ANTHROPIC_", "CLAUDE_"))
        if "CLAUDE_CODE_USE_BEDROCK" in environment or "CLAUDE_CODE_USE_VERTEX" in environment:
            environment = environment_with(("ANTHROPIC_", "CLAUDE_", "AWS_", "GOOGLE_"))
        # By default it retries for three minutes even if the key is wrong.
        environment.setdefault("CLAUDE_CODE_MAX_RETRIES", "2")
        if self._settings.base_url:
            environment["ANTHROPIC_BASE_URL"] = self._settings.base_url
        return environment | {
            "DISABLE_AUTOUPDATER": "1",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        }

    def _permissions(self, request: Request) -> list[str]:
        if not request.access:
            return ["--tools", "Read,Grep,Glob", "--permission-mode", "dontAsk"]
        servers = {name: server.model_dump() for name, server in self._settings.mcp_servers.items()}
        allowed = [f"Bash({command}:*)" for command in request.access.commands]
        allowed += [f"Read(/{folder}/**)" for folder in request.access.readable]
        allowed += [f"mcp__{name}" for name in servers]
        return [
            *("--tools", "Bash,Edit,Write,Read,Grep,Glob", "--permission-mode", "acceptEdits"),
            *("--settings", json.dumps({"permissions": {"allow": allowed}})),
            *("--mcp-config", json.dumps({"mcpServers": servers})),
        ]

    def send(self, request: Request) -> Reply:
        command = ["claude", "--print", "--output-format", "stream-json", "--verbose"]
        command += ["--include-partial-messages", "--no-session-persistence", "--model", self.model]
        # Otherwise it would run the repository's hooks and MCP servers.
        command += ["--setting-sources", "", "--strict-mcp-config", *self._permissions(request)]
        if self._settings.effort:
            command += ["--effort", self._settings.effort]
        if request.budget_usd is not None:
            command += ["--max-budget-usd", f"{request.budget_usd:.6f}"]
        if request.schema:
            command += ["--json-schema", json.dumps(request.schema)]
        environment = self._environment()
        with tempfile.NamedTemporaryFile("w", suffix=".sh") as before_each_command:
            # Claude Code needs its key, but the shell commands that it runs must not see it.
            hidden = [
                name for name in environment if SECRET_NAME.search(name) and name.isidentifier()
            ]
            before_each_command.write("".join(f"unset {name}\n" for name in hidden))
            before_each_command.flush()
            finished = run_agent(
                command, request, environment | {"CLAUDE_ENV_FILE": before_each_command.name}
            )
        events = [
            event for event in json_lines(finished.stdout) if event.get("type") != "stream_event"
        ]
        result = next((event for event in events if event.get("type") == "result"), {})
        structured = result.get("structured_output")
        reply = Reply(
            text=result.get("result", "") if structured is None else json.dumps(structured),
            usage=self.usage_in(finished.stdout, request.role),
            transcript="\n".join([*map(json.dumps, events), finished.stderr]),
            exit_code=finished.exit_code,
        )
        if finished.timed_out:
            reply.failure = Failure("timeout", f"no result in {request.timeout:.0f} s")
        elif not result:
            reply.failure = Failure(
                "outage" if events else "setup", finished.stderr[-1000:] or "it was killed"
            )
        elif result.get("is_error"):
            reply.failure = _failure(result, events)
        return reply

    def usage_in(self, spool: str, role: str) -> list[Usage]:
        """Reads the totals, or adds up the single requests if it was killed before giving any."""
        streamed: list[tuple[str, dict[str, Any]]] = []
        totals: dict[str, Any] = {}
        for event in json_lines(spool):
            inner = event.get("event", {}) if event.get("type") == "stream_event" else {}
            if inner.get("type") == "message_start":
                streamed.append((inner["message"]["model"], dict(inner["message"]["usage"])))
            elif inner.get("type") == "message_delta" and streamed:
                streamed[-1][1].update({k: v for k, v in inner["usage"].items() if v})
            totals = event.get("modelUsage") or totals
        requests = [usage_from(role, model, counts) for model, counts in streamed]
        summed = [
            usage_from(role, model, {
                "input_tokens": counts["inputTokens"],
                "cache_read_input_tokens": counts["cacheReadInputTokens"],
                "cache_creation_input_tokens": counts["cacheCreationInputTokens"],
                "output_tokens": counts["outputTokens"],
            })
            for model, counts in totals.items()
        ]  # fmt: skip
        # Only the totals include Claude Code's background requests, and only the stream includes
        # a request that was cut short. So the larger count is the more complete one.
        return max(
            requests,
            summed,
            key=lambda usages: sum(u.input_tokens + u.output_tokens for u in usages),
        )

    def faults(self, *, edits: bool) -> list[str]:
        if found := missing("claude", "@anthropic-ai/claude-code"):
            return found
        with tempfile.TemporaryDirectory() as folder:
            status = run(
                ["claude", "auth", "status"], Path(folder), self._environment(), timeout=60
            )
        if '"loggedIn": false' in status.stdout:
            return [f"Claude Code is not logged in. {REMEDY}"]
        return []


def _failure(result: dict[str, Any], events: list[dict[str, Any]]) -> Failure:
    message = str(result.get("result") or result.get("errors") or result.get("subtype"))
    if result.get("terminal_reason") != "api_error" or result.get("stop_reason") == "refusal":
        return Failure("unusable", message)
    errors = [
        event["error"] for event in events if event.get("type") == "assistant" and "error" in event
    ]
    status = STATUS_OF_ERROR.get(errors[-1] if errors else "") or result.get("api_error_status")
    return failure_for(status, message, REMEDY)
