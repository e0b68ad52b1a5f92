"""A worker's worktree: set up before its turn, and frozen after it."""

import os
import shutil
from pathlib import Path

import structlog

from gates.scope import is_allowed
from lean_engine.snapshot.snapshot import Snapshot
from lean_engine.syntax.source import line_of
from loops.engine.tip import Tip
from loops.repository.git import relative
from loops.repository.project import Project
from loops.repository.worktree import Worktree
from plumbing.secrets import secrets_in
from state_schemas.history import Finding


def remove_links(lake_folder: Path) -> None:
    """leanloop writes into a worker's `.lake`, and must not follow a link out of it."""
    if lake_folder.is_symlink():
        lake_folder.unlink()
    for folder, folders, files in os.walk(lake_folder):
        for path in (Path(folder, name) for name in folders + files):
            if path.is_symlink():
                path.unlink()
    lake_folder.mkdir(exist_ok=True)


def mirror(source: Path, target: Path) -> None:
    """Makes `target` a copy, never a link: what a worker writes must not reach the gates."""

    def signature(root: Path) -> dict[Path, tuple[int, int]]:
        files = ((path, path.lstat()) for path in root.rglob("*") if not path.is_dir())
        return {p.relative_to(root): (status.st_size, status.st_mtime_ns) for p, status in files}

    wanted, present = signature(source), signature(target)
    for path in (path for path in present if present[path] != wanted.get(path)):
        (target / path).unlink()
    for path in (path for path in wanted if wanted[path] != present.get(path)):
        (target / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(source / path, target / path)


def equip(worktree: Worktree, tip: Tip, snapshot: Snapshot, commit: str) -> None:
    """Gives a worktree a snapshot's build output, the dependencies, and a repository of its own."""
    tip.gate_runner.build(snapshot)
    workspace = tip.gate_runner.workspace
    remove_links(worktree.folder / ".lake")
    mirror(workspace.lake.folder / ".lake" / "build", worktree.folder / ".lake" / "build")
    workspace.dependencies.lend_to(worktree.folder)
    worktree.add_own_repository(commit)


def freeze(worktree: Worktree, project: Project, start: str) -> tuple[str, list[Finding]]:
    """New files are staged by allow-list, and a secret is blotted out before git sees it."""
    leaks = []
    new = worktree.git.untracked()
    added = [
        p
        for p in new
        if p.endswith(".lean") or is_allowed(relative(p, project.prefix), project.config)
    ]
    if left_out := sorted(set(new) - set(added)):
        structlog.get_logger().info("Leaving out new files", files=", ".join(left_out[:5]))
    paths = worktree.modified() + added
    for path in paths:
        file = worktree.root / path
        text = os.fsdecode(file.read_bytes()) if file.is_file() and not file.is_symlink() else ""
        for secret in secrets_in(text):
            if secret not in os.fsdecode(project.git.read(start, path) or b""):
                message = "The edit put a credential here, now shown as [secret]. Remove it."
                line = line_of(text, max(0, text.find(secret)))
                leaks.append(
                    Finding(
                        gate="scope",
                        file=relative(path, project.prefix),
                        line=line,
                        message=message,
                    )
                )
                text = text.replace(secret, "[secret]")
                file.write_bytes(os.fsencode(text))
    return worktree.stage(paths), leaks
