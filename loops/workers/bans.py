"""The change sets that the gates are known to reject, each with its reason."""

from pathlib import Path

from lean_engine.passes.change_sets import ChangeSet, TextEdit
from lean_engine.snapshot.snapshot import Snapshot
from lean_engine.syntax.source import line_end, line_start
from loops.state.bans import Ban, read_bans, write_bans
from plumbing.files import digest
from plumbing.secrets import redacted

# These gates judge by the project's rules, roots and limits, which a person can change.
ADJUSTABLE_GATES = ("axioms", "heartbeats", "rules", "statements")


class Bans:
    """A file of bans, for the change sets of one snapshot."""

    def __init__(self, file: Path, snapshot: Snapshot, settings: str) -> None:
        self._file, self._snapshot, self._settings = file, snapshot, settings
        self._entries = read_bans(file)
        self._digests = {
            entry if isinstance(entry, str) else entry.digest
            for entry in self._entries
            if isinstance(entry, str) or entry.settings in (None, settings)
        }

    def __contains__(self, change: ChangeSet) -> bool:
        return not self._digests.isdisjoint([self._identity(change), *self._bare_digests(change)])

    def add(self, change: ChangeSet, gate: str, reason: str) -> None:
        ban = Ban(
            digest=self._identity(change),
            file=change.paths[0],
            other_files=change.paths[1:],
            declarations=change.declarations,
            reason=redacted(reason),
            settings=self._settings if gate in ADJUSTABLE_GATES else None,
        )
        self._entries.append(ban)
        self._digests.add(ban.digest)
        write_bans(self._file, self._entries)

    def _bare_digests(self, change: ChangeSet) -> list[str]:
        """In these, a deletion also took its own lines, and perhaps the blank line above."""
        edit, *more = change.edits
        if more:
            return []
        texts = [edit.replaced]
        if not edit.text:
            source = self._source(edit)
            lines = source[line_start(source, edit.start) : line_end(source, edit.end) + 1]
            texts += [lines, f"\n{lines}"]
        return [digest(text, edit.text) for text in texts]

    def _identity(self, change: ChangeSet) -> str:
        identities = sorted(map(self._identity_of_edit, change.edits))
        return identities[0] if len(identities) == 1 else digest(identities)

    def _identity_of_edit(self, edit: TextEdit) -> str:
        """It outlasts edits elsewhere in the file, which move the text and its blank lines."""
        replaced = edit.replaced.strip()
        names = [label for label in edit.declarations if label in self._snapshot.by_label]
        if names or replaced:
            place: object = names or self._source(edit).count(replaced, 0, edit.start)
        else:  # An insertion goes by the line before it.
            place = self._source(edit)[: edit.start].rstrip().rpartition("\n")[2]
        return digest(edit.path, place, replaced, edit.text)

    def _source(self, edit: TextEdit) -> str:
        module = self._snapshot.by_path.get(edit.path)
        return module.source if module else ""
