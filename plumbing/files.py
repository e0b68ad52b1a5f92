"""Reading what people type, and writing so that a kill never leaves half a file."""

import hashlib
import os
import re
import uuid
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from plumbing.errors import SetupError

MAX_TYPED_BYTES = 8 * 2**20

Record = TypeVar("Record", bound=BaseModel)


def decode_typed(data: bytes, name: str) -> str:
    """A typed file's text, with its byte order mark and line endings as they are."""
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
    """Without what editors, web pages and terminals add unseen. Line numbers stay as they are."""
    text = re.sub(r"\x1b\[[\d;]*m", "", text.removeprefix("\ufeff")).replace("\xa0", " ")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def write_atomically(path: Path, text: str, *, durable: bool = True) -> None:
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
    finally:
        draft.unlink(missing_ok=True)


def read_record(path: Path, model: type[Record]) -> Record | None:
    """A file that leanloop wrote for itself, if it is there."""
    try:
        return model.model_validate_json(path.read_bytes())
    except FileNotFoundError:
        return None
    except ValidationError:
        raise SetupError(f"{path} is damaged. Delete it, and run leanloop again.") from None


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]
