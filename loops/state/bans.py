"""The file of bans: the edits of built-in workers that the gates have rejected."""

from pathlib import Path

from pydantic import BaseModel, TypeAdapter

from plumbing.files import read_record, write_atomically

BANS_FILE = Path("search", "rejected.json")
"""Within a state folder."""


class Ban(BaseModel):
    """One change set in one place."""

    digest: str
    file: str
    other_files: list[str] = []
    declarations: list[str]
    reason: str
    settings: str | None = None
    """If there is one, the ban only holds under the settings with this digest."""


# The first release wrote bare digests, of an edit's text wherever it stands.
Entries = list[Ban | str]


def read_bans(file: Path) -> Entries:
    return read_record(file, Entries, "Delete it, which lifts its bans.") or []


def write_bans(file: Path, entries: Entries) -> None:
    text = TypeAdapter(Entries).dump_json(entries, indent=1, exclude_defaults=True)
    write_atomically(file, text.decode())
