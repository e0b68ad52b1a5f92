"""The models that a cycle may ask, by their role."""

from dataclasses import dataclass
from pathlib import Path

from agent_clients.caller import Account, Caller
from state_schemas.config import Config, Role


@dataclass(frozen=True)
class Models:
    """Every call sees `folder`, and is charged to `account`."""

    config: Config
    account: Account
    folder: Path

    def caller(self, role: str) -> Caller:
        provider = self.config.provider_of(role)
        assert provider
        return self.caller_for(role, provider, self.config.settings_of(role))

    def caller_for(self, role: str, provider: str, settings: Role) -> Caller:
        return Caller(role, provider, settings, self.account, self.folder)
