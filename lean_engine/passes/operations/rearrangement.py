"""A change set that only gives declarations other names or places, or takes unused ones away."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Literal

from lean_engine.passes.change_sets import ChangeSet


@dataclass(frozen=True, eq=False)
class Rearrangement(ChangeSet):
    """Even the commands that it edits have to keep their meaning."""

    new_names: Mapping[str, str] = field(default_factory=dict)
    """The new full name of each constant that gets one, by its id."""
    words: Collection[str] = ()
    """If given, no module can notice the change unless it has one of these, as text or compiled."""
    can_change: Literal["terms", "names", "nothing"] = "terms"
    """What has to be compared afterwards. If only names can mean others, that is much quicker."""
