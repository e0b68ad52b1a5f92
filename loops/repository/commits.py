"""Tells the commits that leanloop made from those of people."""

import re
from collections.abc import Collection
from dataclasses import dataclass

from loops.repository.git import Commits, Git

MERGE = re.compile(r"Merge (\S+) into \S+")
BRIDGE = re.compile(r"Record that \S+ has [0-9a-f]+")
TRAILERS = [
    f"%(trailers:key=Leanloop-{key},valueonly,separator=%x20)"
    for key in ("Cycle", "Worker", "Base")
]
MOST_NAMED = 5


@dataclass(frozen=True)
class Commit:
    """What a commit's parents and message say about its origin."""

    id: str
    parents: list[str]
    cycle: int | None
    """The number of the cycle that landed it. None if it is not leanloop's edit."""
    worker: str
    base: list[str]
    """The base's name, and its newest commit below this edit."""
    subject: str

    @property
    def is_edit(self) -> bool:
        return self.cycle is not None and len(self.parents) == 1

    @property
    def merged_source(self) -> str | None:
        """For a merge of the loop's, the name of the branch that its second parent was on."""
        match = MERGE.fullmatch(self.subject)
        return match[1] if match and len(self.parents) == 2 else None

    @property
    def is_bridge(self) -> bool:
        """Whether this is a merge that records a squash.

        Its second parent is the base's squash of its first. See `Merger._bridge`.
        """
        return len(self.parents) == 2 and bool(BRIDGE.fullmatch(self.subject))

    @property
    def is_leanloops(self) -> bool:
        return self.is_edit or self.is_bridge or self.merged_source is not None

    @property
    def label(self) -> tuple[int | None, str, str]:
        """What still identifies an edit after a person has rebased, picked or amended it."""
        return self.cycle, self.worker, self.subject


def log(git: Git, tips: Commits, without: Commits, *options: str) -> list[Commit]:
    """The commits that `tips` reach and `without` do not, parents before their children."""
    layout = "--format=" + "%x00".join(["%H", "%P", *TRAILERS, "%s"])
    lines = git.walk(tips, without, "--topo-order", "--reverse", layout, *options)
    entries = (line.split("\0") for line in lines if "\0" in line)
    return [
        Commit(
            commit,
            parents.split(),
            int(cycle) if cycle.isdecimal() else None,
            worker,
            base.split(),
            subject,
        )
        for commit, parents, cycle, worker, base, subject in entries
    ]


def abbreviated(commits: Collection[str]) -> str:
    """Short ids for a message. Subjects are left out, as they may be what a person purged."""
    rest = len(commits) - MOST_NAMED
    named = ", ".join(commit[:8] for commit in sorted(commits)[:MOST_NAMED])
    return f"{named} and {rest} more" if rest > 0 else named
