"""The reviewer's rules, as written in the fenced TOML blocks of `principles.md`."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, NonNegativeInt

from state_schemas.config import Caseless, Section


def _listed(value: object) -> object:
    return value if isinstance(value, list) else [value]


Patterns = Annotated[list[str], BeforeValidator(_listed)]


class Selector(Section):
    """The declarations that meet all the conditions given."""

    name: Patterns = []
    visibility: Annotated[Literal["public", "private"], Caseless] | None = None
    hypothesis: Patterns = []
    hypothesis_count: NonNegativeInt | None = None


class Rule(Section):
    id: Annotated[str, Field(pattern=r"^[\w.-]+$")]
    kind: Annotated[Literal["keep"], Caseless]
    reason: str
    select: Annotated[list[Selector], BeforeValidator(_listed)] = [Selector()]


class Disabled(Section):
    """Switches a default rule off."""

    id: str
    enabled: Literal[False]
