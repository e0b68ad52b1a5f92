"""The reviewer's rules, as written in the fenced TOML blocks of `principles.md`."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, NonNegativeInt, PositiveInt, model_validator

from state_schemas.config import Caseless, Section


def _listed(value: object) -> object:
    return value if isinstance(value, list) else [value]


Patterns = Annotated[list[str], BeforeValidator(_listed)]


Kinds = Annotated[
    list[Literal["theorem", "def", "instance", "inductive", "opaque", "axiom", "example"]],
    BeforeValidator(_listed),
]


class Selector(Section):
    """The declarations that meet all the conditions given."""

    name: Patterns = []
    module: Patterns = []
    kind: Kinds = []
    visibility: Annotated[Literal["public", "private"], Caseless] | None = None
    documented: bool | None = None
    hypothesis: Patterns = []
    hypothesis_count: NonNegativeInt | None = None
    binder: Patterns = []
    binder_count: NonNegativeInt | None = None
    conclusion: Patterns = []
    mentions: Patterns = []
    let_in_statement: bool | None = None
    uses: Patterns = []
    unfolds: Patterns = []
    tactic: Patterns = []
    option: Patterns = []
    proof_longer_than: NonNegativeInt | None = None

    @model_validator(mode="after")
    def counts_need_patterns(self) -> Self:
        for key in ("hypothesis", "binder"):
            if getattr(self, f"{key}_count") is not None and not getattr(self, key):
                raise ValueError(f"`{key}_count` needs `{key}`")
        return self

    @property
    def is_about_statements(self) -> bool:
        return bool(
            self.hypothesis
            or self.binder
            or self.conclusion
            or self.mentions
            or self.let_in_statement
        )


Selectors = Annotated[list[Selector], BeforeValidator(_listed)]


class Rule(Section):
    """One rule of a reviewer: what it selects, and whether that is kept, forbidden or required."""

    id: Annotated[str, Field(pattern=r"^[\w.-]+$")]
    kind: Annotated[Literal["keep", "forbid", "require", "files"], Caseless]
    reason: str
    select: Selectors = []
    unless: Selectors = []
    may_change: bool = False
    """Whether the task for an old violation may restate the declaration."""
    forbidden_names: Patterns = []
    module_docstring: bool = False
    max_lines: PositiveInt | None = None
    max_columns: PositiveInt | None = None

    @model_validator(mode="after")
    def keys_fit_the_kind(self) -> Self:
        limits = self.forbidden_names or self.module_docstring or self.max_lines or self.max_columns
        if bool(limits) != (self.kind == "files"):
            raise ValueError(
                "`forbidden_names`, `module_docstring`, `max_lines` and `max_columns` belong to "
                'kind = "files", which needs one of them'
            )
        if self.kind != "files" and not self.select:
            raise ValueError(f"a `{self.kind}` rule needs `select`")
        if limits and any(s.model_fields_set - {"module"} for s in self.select + self.unless):
            raise ValueError("a `files` rule selects by `module` only")
        return self


class Disabled(Section):
    """Switches a default rule off."""

    id: str
    enabled: Literal[False]
