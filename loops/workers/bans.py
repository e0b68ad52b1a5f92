"""The edits that the gates are known to reject, each with its reason."""

from pathlib import Path

from pydantic import BaseModel, TypeAdapter, ValidationError

from lean_engine.passes.patches import Patch
from lean_engine.snapshot.snapshot import Snapshot
from lean_engine.syntax.source import line_end, line_start
from plumbing.errors import SetupError
from plumbing.files import digest, write_atomically
from plumbing.secrets import redacted


class Ban(BaseModel):
    """One edit in one place."""

    digest: str
    file: str
    declarations: list[str]
    reason: str


# Earlier versions wrote bare digests, of an edit's text wherever it stands.
ENTRIES = TypeAdapter(list[Ban | str])


class Bans:
    """A file of bans, for the patches of one snapshot."""

    def __init__(self, file: Path, snapshot: Snapshot) -> None:
        self._file, self._snapshot = file, snapshot
        try:
            self._entries = ENTRIES.validate_json(file.read_bytes()) if file.exists() else []
        except ValidationError:
            raise SetupError(
                f"{file} is damaged. Delete it, and the edits that it banned are tried again."
            ) from None
        self._digests = {e if isinstance(e, str) else e.digest for e in self._entries}

    def __contains__(self, patch: Patch) -> bool:
        return not self._digests.isdisjoint([self._identity(patch), *self._bare_digests(patch)])

    def add(self, patch: Patch, reason: str) -> None:
        ban = Ban(
            digest=self._identity(patch),
            file=patch.path,
            declarations=list(patch.declarations),
            reason=redacted(reason),
        )
        self._entries.append(ban)
        self._digests.add(ban.digest)
        write_atomically(self._file, ENTRIES.dump_json(self._entries, indent=1).decode())

    def _bare_digests(self, patch: Patch) -> list[str]:
        """In these, a deletion also took its own lines, and perhaps the blank line above."""
        texts = [patch.replaced]
        if not patch.text:
            source = self._snapshot.by_path[patch.path].source
            lines = source[line_start(source, patch.start) : line_end(source, patch.end) + 1]
            texts += [lines, f"\n{lines}"]
        return [digest(text, patch.text) for text in texts]

    def _identity(self, patch: Patch) -> str:
        """It outlasts edits elsewhere in the file, which move the text and its blank lines."""
        replaced, source = patch.replaced.strip(), self._snapshot.by_path[patch.path].source
        names = [label for label in patch.declarations if label in self._snapshot.by_label]
        place = names or source.count(replaced, 0, patch.start)
        return digest(patch.path, place, replaced, patch.text)
