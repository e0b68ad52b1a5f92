"""Keeps measured modules on disk, so that only changed ones are measured again."""

import contextlib
import json
import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from lean_engine.snapshot.module import Module
from lean_engine.snapshot.snapshot import Snapshot
from plumbing.errors import SetupError
from plumbing.files import digest, read_record, read_replaceable, write_atomically


class ModuleCache:
    """A folder of modules by key. It also holds links, which name lists of keys, and text notes.

    Using an entry updates its time, and `prune` drops those that were unused longest.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._loaded: dict[str, Module] = {}
        folder.mkdir(parents=True, exist_ok=True)

    def definitions(self, key: str) -> Path:
        """Lean's own record of the module's definitions, to compare later bodies with."""
        return self.folder / f"{key}.definitions"

    def has(self, key: str) -> bool:
        try:
            for suffix in ("json", "definitions"):
                os.utime(self.folder / f"{key}.{suffix}")
        except FileNotFoundError:
            return False
        if key not in self._loaded and (module := read_replaceable(self._file(key), Module)):
            self._loaded[key] = module
        return key in self._loaded

    def _file(self, key: str) -> Path:
        return self.folder / f"{key}.json"

    def store(self, module: Module) -> None:
        write_atomically(self._file(module.key), module.model_dump_json())
        self._loaded[module.key] = module

    def load(self, keys: Iterable[str]) -> dict[str, Module]:
        """The modules by their names. Those loaded earlier are dropped from memory."""
        self._loaded = {key: self._loaded.get(key) or self._read(key) for key in keys}
        return {module.name: module for module in self._loaded.values()}

    def _read(self, key: str) -> Module:
        if module := read_record(self._file(key), Module):
            return module
        raise SetupError(f"{self._file(key)} was deleted while in use. Run leanloop again.")

    def link(self, name: str, keys: list[str]) -> None:
        write_atomically(self.folder / f"{name}.keys", json.dumps(keys), durable=False)

    def follow(self, name: str) -> list[str]:
        """The keys under a name, if the cache still has them all."""
        with contextlib.suppress(FileNotFoundError):
            path = self.folder / f"{name}.keys"
            os.utime(path)
            keys = read_replaceable(path, list[str]) or []
            return keys if all(map(self.has, keys)) else []
        return []

    def note(self, name: str, text: str) -> None:
        write_atomically(self.folder / f"{name}.note", text, durable=False)

    def noted[Record](self, name: str, form: type[Record]) -> Record | None:
        with contextlib.suppress(FileNotFoundError):
            path = self.folder / f"{name}.note"
            os.utime(path)
            return read_replaceable(path, form)
        return None

    def prune(self, kept: int) -> None:
        with contextlib.suppress(FileNotFoundError):  # Another command is pruning too.
            for path in sorted(self.folder.iterdir(), key=lambda path: -path.stat().st_mtime)[
                kept:
            ]:
                path.unlink()


def _interface(module: Module) -> str:
    """What an importer's elaboration can depend on: all but proofs and private lemmas."""
    attributed = {name for name, _ in module.attributes}
    used = {identifier for constant in module.constants for identifier in constant.uses}
    visible = [
        (c.name, c.kind, c.type, c.body, c.traits)
        for c in module.constants
        if c.name in attributed
        or (c.public and not c.auxiliary and c.written)
        or (c.kind != "theorem" and c.id in used)
    ]
    effects = [effect.shape for effect in module.effects if effect.kind != "test"]
    return digest(sorted(visible, key=lambda entry: entry[0]), effects, module.imports)


def imported_interfaces(modules: Mapping[str, Module]) -> dict[str, str]:
    """For each module, a digest of the interfaces of all that it imports, directly or not."""
    snapshot = Snapshot("", {}, modules=modules)
    interfaces = {name: _interface(module) for name, module in modules.items()}
    return {
        name: digest(sorted(interfaces[below] for below in snapshot.imports_of(name) - {name}))
        for name in modules
    }
