"""A worker's worktree: set up before its turn, and frozen after it."""

import shutil
from pathlib import Path

import structlog

from gates.scope import is_allowed
from loops.landing.tip import Tip
from loops.worktree import Worktree


def mirror(source: Path, target: Path) -> None:
    """Makes `target` a copy, never a link: what a worker writes must not reach the gates."""
    if target.is_symlink():
        target.unlink()

    def signature(root: Path) -> dict[Path, tuple[int, int]]:
        files = ((path, path.lstat()) for path in root.rglob("*") if not path.is_dir())
        return {p.relative_to(root): (status.st_size, status.st_mtime_ns) for p, status in files}

    wanted, present = signature(source), signature(target)
    for path in (path for path in present if present[path] != wanted.get(path)):
        (target / path).unlink()
    for path in (path for path in wanted if wanted[path] != present.get(path)):
        (target / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(source / path, target / path)


def equip(worktree: Worktree, tip: Tip) -> None:
    """Gives the worktree the tip's build output, the dependencies, and a repository of its own."""
    tip.gatehouse.build(tip.subject.snapshot)
    workspace = tip.gatehouse.workspace
    mirror(workspace.lake.folder / ".lake" / "build", worktree.folder / ".lake" / "build")
    workspace.dependencies.lend_to(worktree.folder)
    worktree.add_own_repository(tip.commit)


def freeze(worktree: Worktree, tip: Tip) -> str:
    """New files are staged by allow-list, so that no junk, home folder or token is committed."""
    config = tip.subject.project.config
    tree, left_out = worktree.freeze(
        lambda path: path.endswith(".lean") or is_allowed(path, config)
    )
    if left_out:
        structlog.get_logger().info("Leaving out new files", files=", ".join(left_out[:5]))
    return tree
