"""The real SDKs and the real Codex and Claude Code binaries, against a loopback mock."""

import json
import math
import os
import sys
import time

import pytest

from agent_clients.caller import Account, Caller, Outage, Unusable
from agent_clients.client import Access
from plumbing.errors import SetupError
from state_schemas.config import Role
from state_schemas.history import Verdict
from tests.mock_models import CUT, HANG, KEY, REFUSAL, Error, Tool, recorded, shell, verdict

APIS, CLIS = ["anthropic", "openai"], ["codex", "claude"]
MCP_SERVER = """
import json, sys
for line in sys.stdin:
    request = json.loads(line)
    results = {
        "initialize": {"protocolVersion": request.get("params", {}).get("protocolVersion"), "capabilities": {"tools": {}}, "serverInfo": {"name": "t", "version": "1"}},
        "tools/list": {"tools": [{"name": "lean_goal", "description": "Shows a goal.", "inputSchema": {"type": "object"}}]},
    }
    if request.get("method") == "tools/list":
        open(sys.argv[1], "w").close()
    if "id" in request:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": results.get(request["method"], {})}), flush=True)
"""


@pytest.fixture
def caller(models, tmp_path, monkeypatch):
    for name in list(os.environ):
        monkeypatch.delenv(name)
    for name, value in models.environment.items():
        monkeypatch.setenv(name, value)
    (tmp_path / "tree").mkdir()

    def make(provider, role="evaluator", **settings):
        account = Account(tmp_path, tmp_path / "spool", math.inf, lambda: None, lambda usage: None)
        return Caller(role, provider, Role(**settings), account, tmp_path / "tree")

    return make


def judge(caller):
    return caller.ask("You review one change.", "Score it.", Verdict)


def edit(caller, commands=()):
    return caller.act("You are editing.", "Go.", Access(commands, [], {}))


def assert_billed(caller, models):
    assert recorded([{"usage": [u.model_dump() for u in caller.account.usage]}]) == models.billed


@pytest.mark.parametrize("provider", APIS + CLIS)
def test_an_invalid_answer_is_asked_for_again_and_both_are_paid(caller, models, provider):
    models.script(
        evaluator=["Looks fine to me.", *[verdict(7)] * (provider != "claude"), verdict(1)]
    )
    evaluator = caller(provider)

    assert judge(evaluator).progress_score == 1
    assert_billed(evaluator, models)
    assert all(usage.cost_usd > 0 for usage in evaluator.account.usage)


@pytest.mark.parametrize("provider", [*APIS, "claude"])
def test_a_refusal_is_no_verdict(caller, models, provider):
    models.script(evaluator=[REFUSAL])
    evaluator = caller(provider)

    with pytest.raises(Unusable):
        judge(evaluator)
    assert_billed(evaluator, models)


@pytest.mark.parametrize("provider", APIS + CLIS)
def test_bad_credentials_name_the_remedy(caller, models, provider):
    models.script(evaluator=[Error(401, f"bad key {KEY}")])

    with pytest.raises(SetupError, match="API_KEY") as raised:
        judge(caller(provider))
    assert KEY not in str(raised.value)


@pytest.mark.parametrize(("provider", "error"), [("anthropic", Error(400, "Your credit balance is too low")), ("claude", Error(400, "Your credit balance is too low")), ("openai", Error(429, "insufficient_quota"))])  # fmt: skip
def test_an_empty_account_is_not_retried(caller, models, provider, error):
    models.script(evaluator=[error])

    with pytest.raises(SetupError, match="Add credit"):
        judge(caller(provider))
    assert len(models.requests["evaluator"]) == 1


@pytest.mark.parametrize("provider", APIS)
def test_retry_after_is_honoured(caller, models, provider, monkeypatch):
    pauses = []
    monkeypatch.setattr("agent_clients.caller.sleep", pauses.append)
    models.script(evaluator=[Error(429, headers={"Retry-After": "7"}), Error(503), CUT, verdict(2)])
    evaluator = caller(provider)

    assert judge(evaluator).progress_score == 2
    assert pauses == [7, 2, 4]
    assert [usage.cost_usd is None for usage in evaluator.account.usage] == [
        True,
        True,
        True,
        False,
    ]

    models.script(evaluator=[Error(429, headers={"Retry-After": "3600"})])
    with pytest.raises(Outage) as raised:
        judge(evaluator)
    assert (raised.value.retry_after, len(pauses)) == (3600, 3)


@pytest.mark.parametrize("provider", CLIS)
def test_an_agent_outlasts_a_rate_limit(caller, models, provider):
    models.script(evaluator=[Error(429), verdict(2)])
    evaluator = caller(provider)

    assert judge(evaluator).progress_score == 2
    assert_billed(evaluator, models)


@pytest.mark.parametrize("provider", APIS)
def test_a_hanging_service_is_an_outage(caller, models, provider):
    models.script(evaluator=[HANG])

    with pytest.raises(Outage, match="no answer"):
        judge(caller(provider, timeout=1))


@pytest.mark.parametrize("provider", CLIS)
def test_a_time_out_keeps_the_edit_and_the_usage(caller, models, provider, monkeypatch):
    def hang(_):
        # The clock jumps, so that the test does not depend on how fast the agent starts.
        real = time.monotonic
        monkeypatch.setattr(
            "plumbing.processes.time",
            type("Later", (), {"monotonic": staticmethod(lambda: real() + 4000)}),
        )
        return HANG

    models.script(worker=[shell("touch made"), hang])
    worker = caller(provider, "worker")

    assert edit(worker).failure.kind == "timeout"
    assert (worker.folder / "made").exists()
    assert_billed(worker, models)


@pytest.mark.parametrize("provider", CLIS)
def test_a_worker_is_confined_and_sees_no_credentials(
    caller, models, provider, tmp_path, monkeypatch
):
    monkeypatch.setenv("GH_TOKEN", "for-pushing-only")
    (tmp_path / "server.py").write_text(MCP_SERVER)
    server = {
        "command": sys.executable,
        "args": [str(tmp_path / "server.py"), str(tmp_path / "listed")],
    }
    worker = caller(provider, "worker", mcp_servers={"lean": server})
    (worker.folder / "show.sh").write_text("env > seen\n")
    models.script(worker=[shell("sh show.sh"), shell(f"touch {tmp_path}/outside"), "Done."])

    edit(worker, commands=["sh show.sh"])

    seen = (worker.folder / "seen").read_text()
    assert "PATH=" in seen
    assert KEY not in seen
    assert "for-pushing-only" not in seen
    assert not (tmp_path / "outside").exists()
    assert (tmp_path / "listed").exists()
    assert_billed(worker, models)


@pytest.mark.parametrize("provider", CLIS)
def test_an_evaluator_cannot_write(caller, models, provider):
    evaluator = caller(provider)
    write = Tool("Write", {"file_path": str(evaluator.folder / "made"), "content": "x"})
    models.script(evaluator=[shell("touch made"), *[write] * (provider == "claude"), verdict(1)])

    assert judge(evaluator).progress_score == 1
    assert not (evaluator.folder / "made").exists()


def test_codex_keeps_a_subscription_login_over_an_api_key(caller, models, tmp_path, monkeypatch):
    from agent_clients.codex_cli import CodexCli

    assert CodexCli(Role())._environment()["CODEX_API_KEY"] == KEY
    (tmp_path / "home" / ".codex" / "auth.json").write_text(json.dumps({"tokens": {}}))
    assert "CODEX_API_KEY" not in CodexCli(Role())._environment()
