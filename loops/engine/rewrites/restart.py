"""Sorts the commits of a wip branch whose history a person rewrote: keep, carry over, or drop."""

import shlex
from dataclasses import dataclass

from loops.engine.rewrites.edits import Edit, Edits
from loops.repository.commits import Commit, abbreviated, log
from loops.repository.fates import Fate, Fates
from loops.repository.git import Git
from loops.repository.losses import Losses
from loops.repository.merger import Merger
from loops.repository.project import Project
from loops.repository.sources import Sources, describe
from loops.repository.squashes import squashed_heads
from plumbing.errors import SetupError

DROPPED = "A person took it off the branch."


@dataclass(frozen=True)
class Restart:
    """How the branch starts anew."""

    onto: str
    """All that people have committed and not lost, and all that was pushed."""
    lost: set[str]
    edits: list[Edit]
    """To carry over, oldest first."""
    fates: dict[str, Fate]
    """Of the edits that are not carried over."""


def plan_restart(
    project: Project, sources: Sources, merger: Merger, fates: Fates, tip: str
) -> Restart:
    git, losses = project.git, sources.losses
    kept = sources.for_restart(tip)
    if not kept:
        raise SetupError(f"There is no branch `{merger.branch.base}`. Name another with --base.")
    # A branch that stayed checked out may still have commits that an earlier restart dealt with.
    old = [tip] if losses.head == merger.branch.followed else [tip, losses.head]
    lost = losses.within(tip) | losses.within(losses.head)
    commits = log(git, old, [*kept.values(), *losses.bases])
    known = Edits(project, merger.branch, fates)
    edits = {commit.id: edit for commit in commits if (edit := known.find(commit))}

    present = _present_anyway(git, commits, tip, list(kept.values()), lost)
    # Edits that the base took in as a squash are kept or lost together with that squash.
    squashed = git.walk([c.parents[0] for c in commits if c.is_bridge], kept.values())
    settled = lost.union(present, squashed)
    waiting = [c for c in commits if c.id not in settled and (c.id in edits or _is_work(git, c))]
    peoples = [commit.id for commit in waiting if commit.id not in edits]
    stranded = [commit for commit in peoples if losses.within(commit)]
    kept = {commit[:12]: commit for commit in reversed(peoples) if commit not in stranded} | kept

    onto = merger.merged(next(iter(kept.values())), kept)
    moving = set(git.walk(old, [onto]))
    waiting = [commit for commit in waiting if commit.id in moving]
    _require_only_own_work(losses, onto, waiting, stranded)
    carried = [edits.pop(commit.id) for commit in waiting]
    left = {
        edit.recorded_as: edit.fate(why_dropped=None if commit in present else DROPPED)
        for commit, edit in edits.items()
        if commit in moving
    }
    return Restart(onto, lost, carried, left)


def _present_anyway(
    git: Git, commits: list[Commit], tip: str, kept: list[str], lost: set[str]
) -> set[str]:
    """The commits whose changes the new start already has, as a squash or as a copy."""
    if not commits:
        return set()
    heads = squashed_heads(git, tip, kept)
    heads += [c.parents[0] for c in commits if c.is_bridge and c.parents[1] not in lost]
    copies = {commit.label for commit in log(git, kept, [tip]) if commit.is_edit}
    return {*git.walk(heads, kept), *(c.id for c in commits if c.label in copies)}


def _is_work(git: Git, commit: Commit) -> bool:
    """A merge is work only if a person wrote something in it that neither side had."""
    if len(commit.parents) < 2:
        return True
    return not commit.is_leanloops and bool(git("diff-tree", "--cc", "--no-commit-id", commit.id))


def _require_only_own_work(
    losses: Losses, onto: str, waiting: list[Commit], stranded: list[str]
) -> None:
    """Stops the run if starting anew would rewrite or drop a commit that a person put here."""
    branch = losses.branch
    put_on = losses.within(losses.head)
    put_on -= losses.within(branch.owned_tip) | losses.within(branch.followed)
    # A person may have merged a commit of this branch into the base, and then undone that.
    made_here = {commit for commit, note in branch.moves_by_hand() if note.startswith("commit")}
    put_on |= made_here & losses.by_branch(losses.head).get(branch.base, set())
    if not (stranded or put_on):
        return
    command = shlex.join(["git", "checkout", "-B", branch.name, onto[:12]])
    if picks := [commit.id[:12] for commit in waiting if len(commit.parents) < 2]:
        command += f" && git cherry-pick {' '.join(picks)}"
    lost = losses.by_branch(losses.head) or losses.by_branch(branch.owned_tip)
    above = f", and on top of them people's own ({abbreviated(stranded)})" if stranded else ""
    raise SetupError(
        f"`{branch.name}` has commits that {describe(lost)}{above}. leanloop does not rewrite "
        f"people's work, and has changed nothing. Rebuild the branch without the lost commits, "
        f"with `{command}`, pick any of those that should stay, and run leanloop again."
    )
