"""Copying into folders that another program has written to."""

import os
import shutil
from pathlib import Path


def remove_links(lake_folder: Path) -> None:
    """leanloop writes into a worker's `.lake`, and must not follow a link out of it."""
    if lake_folder.is_symlink():
        lake_folder.unlink()
    for folder, folders, files in os.walk(lake_folder):
        for path in (Path(folder, name) for name in folders + files):
            if path.is_symlink():
                path.unlink()
    lake_folder.mkdir(exist_ok=True)


def signature(root: Path) -> dict[Path, tuple[int, int]]:
    """The size and time of each file below a folder."""
    files = ((path, path.lstat()) for path in root.rglob("*") if not path.is_dir())
    return {p.relative_to(root): (status.st_size, status.st_mtime_ns) for p, status in files}


def mirror(source: Path, target: Path) -> None:
    """Makes `target` a copy, never a link: what a worker writes must not reach the gates."""
    wanted, present = signature(source), signature(target)
    for path in (path for path in present if present[path] != wanted.get(path)):
        (target / path).unlink()
    for path in (path for path in wanted if wanted[path] != present.get(path)):
        (target / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(source / path, target / path)
