"""Notices commits that a person takes off the base or the wip branch, here or on the remote.

Such a commit is called lost. It may hold a secret or a mistake, so leanloop must neither merge it
back nor push it. It stays lost until a person puts it back on the branch that lost it.
"""

from pydantic import BaseModel

from loops.repository import unrecorded
from loops.repository.commits import log
from loops.repository.fates import Fates
from loops.repository.git import Commits
from loops.repository.remote import Remote
from loops.repository.squashes import squashed_heads
from plumbing.files import digest, read_record, write_atomically


class Watched(BaseModel):
    """What is known of one branch. Commits are kept as ids, so git can still prune them."""

    place: str | None = None
    """Which ref or remote this is. If the user switches to another, that is not a rewrite."""
    now: str | None = None
    """The commit at which it was last seen."""
    hints: set[str] = set()
    """The commits of its reflog that have been looked at already."""
    lost: set[str] = set()


class Watchlist(BaseModel):
    """The four branches that are watched, as saved in `watched.json`."""

    base: Watched = Watched()
    wip: Watched = Watched()
    remote_base: Watched = Watched()
    remote_wip: Watched = Watched()


class Losses:
    """Compares each branch with where it was last seen, and remembers the commits that it lost."""

    def __init__(self, remote: Remote, fates: Fates, *, is_dry_run: bool) -> None:
        self.remote, self.branch, self._git = remote, remote.branch, remote.branch.git
        self._fates, self.is_dry_run = fates, is_dry_run
        self._path = self.branch.folder / "watched.json"
        self._saved = read_record(self._path, Watchlist)
        self._watched = self._saved.model_copy(deep=True) if self._saved else Watchlist()

    @property
    def head(self) -> str | None:
        """The wip branch as last seen. A later move is noticed by the next `look`."""
        return self._watched.wip.now

    @property
    def base(self) -> str | None:
        return self._watched.base.now

    @property
    def bases(self) -> list[str | None]:
        return [self.base, self.remote.base]

    def by_branch(self, commit: str | None, *, only_bases: bool = False) -> dict[str, set[str]]:
        """The lost commits among a commit and its ancestors, by the branch that lost them."""
        watched, branch, remote = self._watched, self.branch, self.remote
        searches: list[tuple[str, Watched, list[str | None]]] = [
            (branch.base, watched.base, []),
            (remote.base_name, watched.remote_base, []),
        ]
        if not only_bases and (watched.wip.lost or watched.remote_wip.lost):
            # A commit that the base has is not lost to the wip branch, as it is merged in again.
            searches.append((branch.name, watched.wip, self.bases))
            searches.append((remote.wip_name, watched.remote_wip, self.bases))
        found = {
            name: one.lost.intersection(self._git.walk([commit], [one.now, *spared]))
            for name, one, spared in searches
            if one.lost
        }
        return {name: lost for name, lost in found.items() if lost}

    def within(self, commit: str | None) -> set[str]:
        """The lost commits among a commit and its ancestors."""
        return set().union(*self.by_branch(commit).values())

    def look(self) -> None:
        """Checks the local branches for newly lost commits."""
        self._look_here()
        self._save()

    def fetch(self) -> None:
        """Fetches, and checks both the local and the remote branches for newly lost commits."""
        git, remote, branch, watched = self._git, self.remote, self.branch, self._watched
        was_base, was_wip = remote.base, remote.wip
        # The user's tracking refs are read first, so that none is newer than what is fetched.
        base_hints = self._hints(remote.tracking_ref(branch.base))
        wip_hints = set(filter(None, [git.commit_of(remote.tracking_ref(branch.name))]))
        if watched.remote_base.place is None:
            base_hints |= unrecorded.taken_from(branch, remote.base_name)
        remote.fetch()
        self._look_here()
        if self._is_same_place(watched.remote_base, digest(remote.url, branch.base), base_hints):
            self._look_at_base(watched.remote_base, remote.base, was_base, base_hints)
        if self._is_same_place(watched.remote_wip, digest(remote.url), wip_hints):
            self._look_at_remote_wip(was_wip, wip_hints)
        watched.remote_base.now, watched.remote_wip.now = remote.base, remote.wip
        self._save()

    def note_restart(self) -> None:
        """After leanloop has rebuilt the wip branch: the commits that it replaced are not lost."""
        self._watched.wip.now = self.branch.followed
        self._save()

    def forgive(self, commits: set[str]) -> None:
        """No longer counts these commits as lost by the wip branch."""
        self._watched.wip.lost -= commits
        self._save()

    def retire(self, commits: set[str]) -> None:
        """Counts these commits as lost with the remote's wip branch, as the base has copies."""
        self._watched.remote_wip.lost |= commits
        self._save()

    def _save(self) -> None:
        if self._saved is None:
            unrecorded.require_known_start(self.branch, self.bases, self.within)
        if self._watched != self._saved and not self.is_dry_run:
            write_atomically(self._path, self._watched.model_dump_json())
        self._saved = self._watched.model_copy(deep=True)

    def _hints(self, ref: str) -> set[str]:
        """The commits at which a ref has been, by its reflog."""
        now = self._git.commit_of(ref) if ref.startswith("refs/") else None
        return {now, *(commit for commit, _ in self._git.reflog(ref))} if now else set()

    @staticmethod
    def _is_same_place(watched: Watched, place: str, hints: set[str]) -> bool:
        """Notes which ref or remote is watched now, and says whether it is the same as before."""
        is_same, watched.place = watched.place in (None, place), place
        if not is_same:
            watched.hints = hints
        return is_same

    def _gone(self, earlier: Commits, kept: Commits) -> set[str]:
        """The commits that `earlier` reach and `kept` do not.

        One that git has pruned is included, in case a remote still has it.
        """
        kept = set(kept)
        earlier = set(filter(None, earlier)) - kept
        pruned = earlier - set(self._git.walk(earlier, [], "--no-walk"))
        return pruned.union(self._git.walk(earlier, kept))

    def _look_here(self) -> None:
        branch, base = self.branch, self._watched.base
        if ref := branch.base_ref:
            hints = self._hints(ref)
            if base.place is None:
                hints |= unrecorded.taken_from(branch, branch.base)
            if base.place != ref:
                base.place, base.now = ref, None
            self._look_at_base(base, self._git.commit_of(ref), None, hints)
        self._look_at_wip()

    def _look_at_base(
        self, base: Watched, now: str | None, was: str | None, hints: set[str]
    ) -> None:
        if now is None:
            return
        base.lost |= self._gone([base.now, was], [now])
        # A person may merge the wip branch to try it, and undo that. Its edits are then not lost.
        hinted = log(self._git, hints - base.hints, [now])
        base.lost |= {commit.id for commit in hinted if not commit.is_leanloops}
        base.now, base.hints = now, hints

    def _look_at_wip(self) -> None:
        git, branch, wip = self._git, self.branch, self._watched.wip
        hints = self._hints(f"refs/heads/{branch.name}")
        head, followed, tip = branch.head, branch.followed, branch.owned_tip
        kept = [head, *self.bases]
        if self._saved is None:
            wip.lost |= self._gone(self._hints(branch.ref("tip")), [tip, *kept])
        gone = self._gone([followed, wip.now, *(hints - wip.hints)], kept)
        # A branch that stayed checked out still has the old commits of edits that were carried
        # over. If a person drops those, the new commits go too.
        carried = gone & self._fates.commits()
        gone |= self._gone([new for old in carried for new in self._fates.successors(old)], kept)
        is_reset = gone and any(c.is_edit and c.id in gone for c in log(git, [tip], kept))
        if is_reset or (followed and not head):
            # A reset or deletion also drops the edits that only the tip had so far.
            gone |= self._gone([tip], kept)
        wip.lost |= gone
        wip.now, wip.hints = head, hints

    def _look_at_remote_wip(self, was: str | None, hints: set[str]) -> None:
        wip, now = self._watched.remote_wip, self.remote.wip
        for earlier in filter(None, {wip.now, was, *(hints - wip.hints)} - {now}):
            if now is None and self.by_branch(earlier).keys() - {self.remote.wip_name}:
                # It was deleted to get rid of commits that another branch lost, as leanloop
                # advises. That drops none of its edits.
                continue
            if gone := self._gone([earlier], [now, *self.bases]):
                squashed = squashed_heads(self._git, earlier, self.bases)
                wip.lost |= gone.difference(self._git.walk(squashed, self.bases))
        wip.hints = hints
