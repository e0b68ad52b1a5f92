"""Keeps line ends from turning a small edit into a change of every line."""

import tempfile
from pathlib import Path

from lean_engine.passes.change_sets import TextEdit
from lean_engine.passes.editing import edited
from loops.repository.git import Git


def _with_lf(content: bytes) -> bytes:
    return content.replace(b"\r\n", b"\n")


def with_line_ends_of(original: bytes, content: bytes) -> bytes:
    """Many programs change all line ends of a file that they write. This changes them back."""
    try:
        edit = TextEdit("", 0, _with_lf(original).decode(), _with_lf(content).decode())
    except UnicodeDecodeError:
        return content  # Lean says what is wrong with it.
    return edited(original, [edit])


def merged_across_line_ends(git: Git, base: bytes, ours: bytes, theirs: bytes) -> bytes | None:
    """The merge of a file whose line ends one side has changed. None if the text conflicts too."""
    changed = [side for side in (theirs, ours) if (b"\r\n" in side) != (b"\r\n" in base)]
    if not changed:
        return None
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, name) for name in ("ours", "base", "theirs")]
        for file, content in zip(files, (ours, base, theirs), strict=True):
            file.write_bytes(_with_lf(content))
        status, merged, _ = git.attempt("merge-file", "--stdout", *files)
    if status:
        return None
    return merged.replace(b"\n", b"\r\n") if b"\r\n" in changed[0] else merged
