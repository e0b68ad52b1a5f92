"""Reads files that people type and files that leanloop wrote, and writes files atomically."""

import functools
import hashlib
import os
import re
import uuid
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from plumbing.errors import SetupError, warn_once

MAX_TYPED_BYTES = 8 * 2**20


def decode_typed(data: bytes, name: str) -> str:
    """The text of a file that a person typed. Its byte order mark and line endings are kept."""
    if len(data) > MAX_TYPED_BYTES:
        raise SetupError(f"{name} is larger than {MAX_TYPED_BYTES >> 20} MiB. Shorten it.")
    try:
        text = data.decode()
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise SetupError(f"{name}:{line} is not UTF-8. Save the file as UTF-8.") from None
    if "\0" in text:
        raise SetupError(f"{name} is not UTF-8 (it looks like UTF-16). Save the file as UTF-8.")
    return text


def plain(text: str) -> str:
    """Removes the invisible characters that editors, web pages and terminals add to a text.

    Line numbers stay as they are.
    """
    text = re.sub(r"\x1b\[[\d;]*m", "", text.removeprefix("\ufeff")).replace("\xa0", " ")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def write_atomically(path: Path, text: str, *, durable: bool = True) -> None:
    """A kill leaves the old file or the new one. If `durable`, so does a power cut."""
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("wb") as file:
            file.write(text.encode())
            if durable:
                file.flush()
                os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        # A failed write names no file, and a failed rename names the draft.
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        draft.unlink(missing_ok=True)


def read_if_present(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return None
    except IsADirectoryError:
        raise SetupError(
            f"{path} is a folder, but leanloop keeps a file there. Move the folder away."
        ) from None


class Damaged(SetupError):
    """A file that leanloop wrote for itself no longer has the form that it was given."""


@functools.cache
def _adapter(form: Any) -> TypeAdapter[Any]:
    return TypeAdapter(form)


def read_record[Record](
    path: Path, form: type[Record], remedy: str = "Delete it, and run leanloop again."
) -> Record | None:
    """A JSON file that leanloop wrote for itself, or None if there is none.

    A damaged file is left as it is, and stops the command with `remedy`.
    """
    data = read_if_present(path)
    if data is None:
        return None
    try:
        record: Record = _adapter(form).validate_json(data)  # type: ignore[arg-type]
    except ValidationError:
        raise Damaged(f"{path} is damaged. {remedy}") from None
    return record


def read_replaceable[Record](path: Path, form: type[Record]) -> Record | None:
    """Like `read_record`, for a file that leanloop can do without. Damage is only a warning."""
    try:
        return read_record(path, form)
    except Damaged:
        warn_once("Ignoring a damaged file", file=path)
        return None


def digest(*parts: object) -> str:
    """A short fingerprint of values, which is the same in every run."""
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]
