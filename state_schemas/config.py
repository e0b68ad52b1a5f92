"""`leanloop.toml` and the flags that override it."""

import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Literal, Self, get_args

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveInt,
    ValidationError,
    model_validator,
)

from plumbing.errors import SetupError, explain

CONFIG_FILE = "leanloop.toml"
PRINCIPLES_FILE = "principles.md"
SECONDS_PER_UNIT = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86400}
DURATION_PART = r"(\d+(?:\.\d+)?) *([smhd]?) *"


def parse_duration(value: object) -> object:
    if not isinstance(value, str):
        return value
    text = value.strip().lower()
    if len(text) > 24 or not re.fullmatch(f"(?:{DURATION_PART})+", text):
        raise ValueError("write a duration as seconds, or like 90s, 45m, 2h30m or 3d")
    return sum(float(n) * SECONDS_PER_UNIT[unit] for n, unit in re.findall(DURATION_PART, text))


def lower(value: object) -> object:
    return value.lower() if isinstance(value, str) else value


Seconds = Annotated[NonNegativeFloat, BeforeValidator(parse_duration)]
Caseless = BeforeValidator(lower)


class Section(BaseModel):
    """A table of a TOML file that a person typed. An unknown key is an error."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def spell_keys_like_fields(cls, data: object) -> object:
        if not isinstance(data, dict):
            return data
        return {key.lower().replace("-", "_"): value for key, value in data.items()}


Provider = Literal["codex", "claude", "anthropic", "openai"]
Judge = Annotated[Literal["mechanical", Provider], Caseless]


class McpServer(Section):
    """An MCP server that gives an agent more tools."""

    command: str
    args: list[str] = []


class Role(Section):
    """The model that fills one role, and how it is called."""

    model: str | None = None
    effort: str | None = None
    timeout: Seconds = 3600
    base_url: str | None = None
    mcp_servers: dict[Annotated[str, Field(pattern=r"^[\w-]+$")], McpServer] = {}


class ReadOnlyRole(Role):
    """A role that edits no files, and so gets less time."""

    timeout: Seconds = 900


class HintModel(ReadOnlyRole):
    """A model that the prove loop asks for lemmas that may close a goal."""

    provider: Annotated[Provider, Caseless]


class Roles(Section):
    """The settings of each role that a model can fill."""

    worker: Role = Role()
    planner: ReadOnlyRole = ReadOnlyRole()
    evaluator: ReadOnlyRole = ReadOnlyRole()


class Slurm(Section):
    """What to ask Slurm for."""

    partition: str | None = None
    account: str | None = None
    time: Seconds = 24 * 3600
    memory: str | None = None
    cpus: PositiveInt | None = None


class Config(Section):
    """All settings of a run. docs/configuration.md describes each."""

    worker: Annotated[Literal["golf", "command", "aristotle", Provider], Caseless] = "golf"
    worker_command: str | None = None
    no_golf: bool = False
    planner: Judge = "mechanical"
    evaluator: Judge | None = None
    max_cost: NonNegativeFloat | None = None
    once: bool = False
    cycles: NonNegativeInt | None = None
    time_limit: Seconds | None = None
    target_loc: NonNegativeInt | None = None
    interval: Seconds = 0
    backoff: Seconds = 60
    jobs: PositiveInt | None = None
    scratch: Path | None = None
    base: str | None = None
    branch: str | None = None
    executor: Annotated[Literal["local", "slurm"], Caseless] = "local"
    push: bool = False
    auto_merge: bool = False
    dry_run: bool = False
    worker_only: bool = False
    retry: bool = False

    roots: list[str] = []
    targets: list[str] = []
    allow_paths: list[str] = []
    allowed_axioms: list[str] = ["propext", "Classical.choice", "Quot.sound"]
    max_slowdown: Annotated[float, Field(ge=0, description="A fraction: 0.1 is 10%.")] = 0.10
    setup_command: str | None = None
    max_attempts: PositiveInt = 3
    max_noops: PositiveInt = 5
    max_cycles_without_progress: PositiveInt = 10
    max_depth: NonNegativeInt = 3
    hints: list[HintModel] | None = None
    check_timeout: Seconds = 300
    build_timeout: Seconds | None = None
    remote: str | None = None
    merge_method: Annotated[Literal["merge", "squash", "rebase"], Caseless] = "merge"
    notify: list[str] = []
    notify_on_landing: bool = False
    slurm: Slurm = Slurm()
    roles: Roles = Roles()

    @property
    def hint_models(self) -> list[HintModel]:
        """The models to ask for hints: by default the worker's, and with --no-golf none."""
        if self.no_golf:
            return []
        if self.hints is not None:
            return self.hints
        if provider := self.provider_of("worker"):
            return [HintModel.model_validate({"provider": provider} | dict(self.roles.worker))]
        return []

    @property
    def has_agent(self) -> bool:
        """Whether the user has named a worker besides the built-in ones."""
        return self.worker != "golf"

    def provider_of(self, role: str) -> str | None:
        """The provider of the model that fills a role, or None if no model fills it."""
        chosen = {"worker": self.worker, "evaluator": self.evaluator or self.worker}
        name = chosen.get(role, self.planner)
        if role == "reviewer" and name == "mechanical":
            return self.provider_of("worker") or self.provider_of("evaluator")
        return name if name in get_args(Provider) else None

    def settings_of(self, role: str) -> Role:
        """A role that shares the worker's provider also shares its model and server."""
        own = {"worker": self.roles.worker, "evaluator": self.roles.evaluator}.get(
            role, self.roles.planner
        )
        if role == "reviewer" and self.planner == "mechanical" and not self.provider_of("worker"):
            return self.roles.evaluator
        if self.provider_of(role) != self.worker:
            return own
        worker = self.roles.worker
        return own.model_copy(
            update={"model": own.model or worker.model, "base_url": own.base_url or worker.base_url}
        )

    @model_validator(mode="before")
    @classmethod
    def read_loop_as_not_once(cls, data: object) -> object:
        if isinstance(data, dict) and isinstance(data.get("loop"), bool):
            data = dict(data)
            data.setdefault("once", not data.pop("loop"))
        return data

    @classmethod
    def parse(cls, text: str, flags: Mapping[str, object]) -> Self:
        try:
            from_file = cls.model_validate(tomllib.loads(text))
        except tomllib.TOMLDecodeError as error:
            raise SetupError(f"{CONFIG_FILE} is not valid TOML: {error}. Correct it.") from None
        except ValidationError as error:
            raise SetupError(
                f"{CONFIG_FILE}: {explain(error)}. The keys are: {', '.join(cls.model_fields)}."
            ) from None
        given = {name: value for name, value in flags.items() if value is not None}
        try:
            return cls.model_validate(from_file.model_dump(exclude_unset=True) | given)
        except ValidationError as error:
            raise SetupError(f"Bad option {explain(error)}. See --help.") from None
