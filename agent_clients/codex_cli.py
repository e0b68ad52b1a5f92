"""Codex, run as `codex exec`."""

import contextlib
import json
import os
import re
import tempfile
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from agent_clients.client import Failure, Reply, Request, failure_for, json_lines, strict
from agent_clients.command_line import environment_with, missing, run_agent
from plumbing.processes import run
from plumbing.secrets import SECRET_NAME
from state_schemas.config import Role
from state_schemas.history import Usage

DEFAULT_MODEL = "gpt-6.3-astra"
REMEDY = "Run `codex login`, or set CODEX_API_KEY."
NO_SANDBOX = (
    "Codex's sandbox does not work on this machine, so it could edit nothing. "
    "Ask for unprivileged user namespaces here, or use another worker."
)


def _toml(value: object) -> str:
    """A value as Codex's `--config` option takes it."""
    if isinstance(value, Mapping):
        return (
            "{" + ",".join(f"{json.dumps(key)}={_toml(item)}" for key, item in value.items()) + "}"
        )
    return json.dumps(value, ensure_ascii=False)


class CodexCli:
    """Runs Codex in a folder, inside Codex's own sandbox."""

    provider = "openai"

    def __init__(self, settings: Role) -> None:
        self._settings = settings
        self._home = Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex")
        self._own_config: dict[str, Any] = {}
        with contextlib.suppress(OSError, tomllib.TOMLDecodeError):  # Codex reports those itself.
            self._own_config = tomllib.loads((self._home / "config.toml").read_text("utf-8"))
        self.model: str = settings.model or self._own_config.get("model") or DEFAULT_MODEL

    def _environment(self) -> dict[str, str]:
        providers = self._own_config.get("model_providers", {}).values()
        environment = environment_with(("CODEX_", "OPENAI_"), [p.get("env_key") for p in providers])
        # Codex ignores OPENAI_API_KEY, so it is passed on under the name that Codex reads. That
        # would override a subscription login, so it is done only if there is none.
        if "OPENAI_API_KEY" in environment and not (self._home / "auth.json").exists():
            environment.setdefault("CODEX_API_KEY", environment["OPENAI_API_KEY"])
        return environment

    def _options(self, request: Request, environment: Mapping[str, str]) -> dict[str, object]:
        providers = self._own_config.get("model_providers", {}).values()
        hidden = [name for name in environment if SECRET_NAME.search(name)]
        options: dict[str, object] = {
            "approval_policy": "never",
            "shell_environment_policy.exclude": hidden
            + [p["env_key"] for p in providers if "env_key" in p],
            # By default Codex may write to the temporary folder, where the gates' files may be.
            "sandbox_workspace_write.exclude_slash_tmp": True,
            "sandbox_workspace_write.exclude_tmpdir_env_var": True,
            "allow_login_shell": False,
        }
        if self._settings.effort:
            options["model_reasoning_effort"] = self._settings.effort
        if base_url := self._settings.base_url or os.environ.get("OPENAI_BASE_URL"):
            key = {"env_key": "CODEX_API_KEY"} if "CODEX_API_KEY" in environment else {}
            provider = {"name": "leanloop", "base_url": base_url, "wire_api": "responses", **key}
            options |= {"model_provider": "leanloop", "model_providers.leanloop": provider}
        for name, server in self._settings.mcp_servers.items() if request.access else ():
            approval = {"required": True, "default_tools_approval_mode": "approve"}
            options[f"mcp_servers.{name}"] = server.model_dump() | approval
        return options

    def send(self, request: Request) -> Reply:
        environment = self._environment()
        command = ["codex", "exec", "--json", "--skip-git-repo-check", "--model", self.model]
        command += ["--sandbox", "workspace-write" if request.access else "read-only"]
        command += ["--disable", "unbounded_connection_retries"]
        for key, value in self._options(request, environment).items():
            command += ["--config", f"{key}={_toml(value)}"]
        with tempfile.NamedTemporaryFile("w", suffix=".json") as schema_file:
            if request.schema:
                json.dump(strict(request.schema), schema_file)
                schema_file.flush()
                command += ["--output-schema", schema_file.name]
            finished = run_agent([*command, "-"], request, environment)
        events = list(json_lines(finished.stdout))
        items = [event["item"] for event in events if event.get("type") == "item.completed"]
        messages = [item["text"] for item in items if item["type"] == "agent_message"]
        reply = Reply(
            text=messages[-1] if messages else "",
            usage=self.usage_in(finished.stdout, request.role),
            transcript=finished.output,
            exit_code=finished.exit_code,
        )
        failed = [
            event["error"]["message"] for event in events if event.get("type") == "turn.failed"
        ]
        if finished.timed_out:
            reply.failure = Failure("timeout", f"no result in {request.timeout:.0f} s")
        elif failed:
            status = re.search(r"status:? (\d{3})", failed[-1])
            is_invalid = "invalid_request_error" in failed[-1] or "context window" in failed[-1]
            implied_status = 400 if is_invalid else None
            reply.failure = failure_for(
                int(status[1]) if status else implied_status, failed[-1], REMEDY
            )
        elif request.access and "bwrap: " in finished.stdout and self.faults(edits=True):
            reply.failure = Failure("setup", NO_SANDBOX)
        elif not any(event.get("type") == "turn.completed" for event in events):
            # With no event at all it never started, and trying again would not help.
            reply.failure = Failure(
                "outage" if events else "setup", finished.stderr[-1000:] or "it was killed"
            )
        return reply

    def usage_in(self, spool: str, role: str) -> list[Usage]:
        """Prefers Codex's session file, which also has the requests of a turn that failed."""
        events = list(json_lines(spool))
        threads = [event["thread_id"] for event in events if event.get("type") == "thread.started"]
        sessions = (
            self._home.glob(f"sessions/*/*/*/rollout-*-{threads[0]}.jsonl") if threads else ()
        )
        counts = [
            record["payload"]["usage"]
            for path in sessions
            for record in json_lines(path.read_text("utf-8", errors="replace"))
            if record.get("type") == "token_usage_record"
        ] or [event["usage"] for event in events if event.get("type") == "turn.completed"]
        return [
            Usage(
                role=role,
                model=self.model,
                input_tokens=count.get("input_tokens", 0),
                cached_input_tokens=count.get("cached_input_tokens", 0),
                cache_write_tokens=count.get("cache_write_input_tokens", 0),
                output_tokens=count.get("output_tokens", 0),
            )
            for count in counts
        ]

    def faults(self, *, edits: bool) -> list[str]:
        if found := missing("codex", "@openai/codex"):
            return found
        environment = self._environment()
        if edits and not self._succeeds(["sandbox", "--", "true"]):
            found.append(NO_SANDBOX)
        needs_no_login = (
            self._settings.base_url
            or "OPENAI_BASE_URL" in environment
            or "model_provider" in self._own_config
            or "CODEX_API_KEY" in environment
        )
        if not needs_no_login and not self._succeeds(["login", "status"]):
            found.append(f"Codex is not logged in. {REMEDY}")
        return found

    def _succeeds(self, arguments: list[str]) -> bool:
        with tempfile.TemporaryDirectory() as folder:
            finished = run(["codex", *arguments], Path(folder), self._environment(), timeout=60)
        return not finished.exit_code
