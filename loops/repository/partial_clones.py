"""Provides the objects that a partial clone lacks, since a worktree has no remote to ask."""

from loops.repository.project import Project
from plumbing.errors import SetupError


def is_partial(project: Project) -> bool:
    return any(project.objects.glob("pack/*.promisor"))


def sparse_patterns(project: Project) -> list[str]:
    """What a worktree has: all files, unless the user has chosen not even to download some."""
    git = project.git
    if not (is_partial(project) and git.is_set("core.sparseCheckout")):
        return ["/*"]
    patterns = git.folder / git("rev-parse", "--git-path", "info/sparse-checkout")
    own = patterns.read_text(errors="surrogateescape").splitlines()
    return [*own, f"/{project.prefix}**/*.lean"]


def download_missing(project: Project, tree: str) -> None:
    """Fetches the files of the tree that a worktree needs."""
    git = project.git
    if not is_partial(project) or git.optional("cat-file", "-e", tree) is None:
        return
    with git.with_index_of(tree) as indexed:
        entries = indexed.index()
    listed = git("rev-list", "--objects", "--no-walk", "--missing=print", tree).split("\n")
    missing = {line[1:] for line in listed if line.startswith("?")}
    spared = {
        path
        for path in git.absent_from_checkout()
        if not (path.startswith(project.prefix) and path.endswith(".lean"))
    }
    if wanted := missing & {entries[path].id for path in entries.keys() - spared}:
        # Git fetches what it lacks of the objects that it is asked to pack, all in one request.
        status, _, complaint = git.attempt(
            "pack-objects", "--stdout", stdin="\n".join(wanted) + "\n"
        )
        if status:
            raise SetupError(
                "This partial clone lacks files that leanloop needs, and git could not fetch "
                f"them: {complaint}\nRun leanloop again where the remote can be reached."
            )
