"""Coding agents and model APIs behind one interface: a prompt in, a reply and its usage out."""

from importlib import import_module

from agent_clients.client import Client
from state_schemas.config import Role

# Each is imported only when it is used, since an SDK takes a second to import.
CLIENTS = {
    "codex": ("codex_cli", "CodexCli"),
    "claude": ("claude_cli", "ClaudeCli"),
    "anthropic": ("anthropic_api", "AnthropicApi"),
    "openai": ("openai_api", "OpenAiApi"),
}


def client_for(provider: str, settings: Role) -> Client:
    module, name = CLIENTS[provider]
    client: Client = getattr(import_module(f"{__name__}.{module}"), name)(settings)
    return client
