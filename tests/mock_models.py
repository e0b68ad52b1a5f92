"""A loopback server that speaks both providers' protocols, and bills what it serves."""

import json
import os
import threading
import uuid
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.util import find_spec
from pathlib import Path

KEY = "dummy-key-0123456789"
ROLES = {
    "You are editing": "worker",
    "You shorten one": "rewriter",
    "You edit a Lean": "editor",
    "You review one": "evaluator",
    "You plan the next": "planner",
    "You audit": "auditor",
    "You name lemmas": "hinter",
    "You turn a person": "reviewer",
}
BILL = Counter(input_tokens=1500, cached_input_tokens=400, cache_write_tokens=100, output_tokens=50)


@dataclass
class Tool:
    """A shell command for Codex. For Claude Code, any of its tools."""

    name: str
    input: dict


def shell(command):
    return Tool("Bash", {"command": command})


@dataclass
class Error:
    status: int
    message: str = "failed"
    headers: dict = field(default_factory=dict)


HANG, REFUSAL, CUT = object(), object(), object()


def verdict(score, complete=True):
    return {"progress_score": score, "summary": f"Scored {score}.", "task_complete": complete}


def _anthropic_events(step, body):
    tools = [tool["name"] for tool in body.get("tools", [])]
    if isinstance(step, dict) and "StructuredOutput" in tools:
        step = Tool("StructuredOutput", step)
    usage = {
        "input_tokens": 1000,
        "cache_read_input_tokens": 400,
        "cache_creation_input_tokens": 100,
        "output_tokens": 1,
    }
    message = {
        "id": f"msg_{uuid.uuid4().hex}",
        "type": "message",
        "role": "assistant",
        "model": body["model"],
        "content": [],
        "stop_reason": None,
        "usage": usage,
    }
    if isinstance(step, Tool):
        block = {
            "type": "tool_use",
            "id": f"toolu_{uuid.uuid4().hex}",
            "name": step.name,
            "input": {},
        }
        delta, stop = (
            {"type": "input_json_delta", "partial_json": json.dumps(step.input)},
            "tool_use",
        )
    else:
        text = (
            json.dumps(step) if isinstance(step, dict) else step if isinstance(step, str) else "No."
        )
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": text}
        stop = "refusal" if step is REFUSAL else "end_turn"
    return [
        {"type": "message_start", "message": message},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": {"output_tokens": 50}},
        {"type": "message_stop"},
    ]  # fmt: skip


def _openai_response(step):
    identifier = uuid.uuid4().hex
    if isinstance(step, Tool):
        arguments = json.dumps({"cmd": step.input["command"], "yield_time_ms": 30000})
        item = {
            "type": "function_call",
            "call_id": identifier,
            "name": "exec_command",
            "arguments": arguments,
        }
    else:
        part = (
            {"type": "refusal", "refusal": "No."}
            if step is REFUSAL
            else {
                "type": "output_text",
                "text": step if isinstance(step, str) else json.dumps(step),
            }
        )
        item = {"type": "message", "role": "assistant", "id": identifier, "content": [part]}
    usage = {
        "input_tokens": 1500,
        "input_tokens_details": {"cached_tokens": 400, "cache_write_tokens": 100},
        "output_tokens": 50,
        "output_tokens_details": {"reasoning_tokens": 20},
        "total_tokens": 1550,
    }
    return {"id": identifier, "status": "completed", "output": [item], "usage": usage}  # fmt: skip


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_POST(self):
        text = self.rfile.read(int(self.headers["Content-Length"])).decode()
        body, models = json.loads(text), self.server.models
        role = next((role for start, role in ROLES.items() if start in text), None)
        if role is None or "count_tokens" in self.path:
            return self._send(404, "application/json", "{}")
        step = models.next_step(role, body)
        if step is HANG:
            models.hanging.set()
            return models.closed.wait(120)
        if isinstance(step, Error):
            error = {"type": "error", "error": {"type": "api_error", "message": step.message}}
            return self._send(step.status, "application/json", json.dumps(error), step.headers)
        if step is CUT:
            return self._send(200, "text/event-stream", "")
        models.billed += BILL
        if "/messages" in self.path:
            events = _anthropic_events(step, body)
        elif body.get("stream"):
            response = _openai_response(step)
            events = [
                {"type": "response.created", "response": {"id": response["id"]}},
                {"type": "response.output_item.done", "item": response["output"][0]},
                {"type": "response.completed", "response": response},
            ]
        else:
            return self._send(200, "application/json", json.dumps(_openai_response(step)))
        stream = "".join(
            f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events
        )
        return self._send(200, "text/event-stream", stream)

    def _send(self, status, kind, text, headers=None):
        self.send_response(status)
        for name, value in {
            "Content-Type": kind,
            "Content-Length": len(text.encode()),
            **(headers or {}),
        }.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(text.encode())


class MockModels:
    def __init__(self, home):
        self.steps, self.requests, self.billed = {}, defaultdict(list), Counter()
        self.hanging, self.closed = threading.Event(), threading.Event()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self._server.models, self._server.daemon_threads = self, True
        threading.Thread(target=self._server.serve_forever, args=[0.05], daemon=True).start()
        self.environment = self._environment(home, f"http://127.0.0.1:{self._server.server_port}")

    @staticmethod
    def _environment(home, url):
        """Nothing of the machine's own agents, settings or credentials."""
        codex, claude = (
            Path(find_spec(name).origin).parent for name in ("codex_cli_bin", "claude_agent_sdk")
        )
        (home / ".codex").mkdir(parents=True)
        (home / ".codex" / "config.toml").write_text(
            "check_for_update_on_startup = false\n[analytics]\nenabled = false\n[feedback]\nenabled = false\n"
            "[features]\nplugins = false\n"
        )
        return {
            "PATH": f"{codex / 'bin'}:{claude / '_bundled'}:{os.environ['PATH']}",
            "HOME": str(home),
            "LANG": "C.UTF-8",
            "XDG_CACHE_HOME": os.environ.get("XDG_CACHE_HOME") or str(Path.home() / ".cache"),
            "ANTHROPIC_API_KEY": KEY,
            "ANTHROPIC_BASE_URL": url,
            "OPENAI_API_KEY": KEY,
            "OPENAI_BASE_URL": f"{url}/v1",
            "DISABLE_TELEMETRY": "1",
            "CLAUDE_CODE_MAX_RETRIES": "0",
        }

    def script(self, **steps):
        """By role. The last step of each repeats."""
        self.steps |= {role: list(listed) for role, listed in steps.items()}

    def next_step(self, role, body):
        self.requests[role].append(json.dumps(body, ensure_ascii=False))
        steps = self.steps[role]
        step = steps.pop(0) if len(steps) > 1 else steps[0]
        return step(body) if callable(step) else step

    def close(self):
        self.closed.set()
        self._server.shutdown()
        self._server.server_close()


def recorded(rows):
    total = Counter()
    for usage in (usage for row in rows for usage in row["usage"]):
        total.update({name: usage[name] for name in BILL})
    return +total
