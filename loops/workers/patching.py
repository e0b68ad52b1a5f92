"""What the built-in workers share: a batch of patches, which loses only those that are at fault."""

import stat
import time
from abc import abstractmethod
from collections.abc import Collection, Iterable

import structlog

from lean_engine.passes.patches import Misfit, Patch, patched
from lean_engine.snapshot.snapshot import Snapshot, reach
from lean_engine.snapshot.trust import untrusted_names
from loops.planning.task import Task
from loops.workers.bans import Bans
from loops.workers.culprits import CulpritSearch, dependents_of
from loops.workers.suspicion import Suspicion
from loops.workers.worker import BatchWorker, Job, Result
from plumbing.errors import SetupError
from state_schemas.history import Finding


class PatchingWorker(BatchWorker):
    """`work` writes a subset of the batch, and `learn` hears what the gates made of it."""

    def __init__(self, job: Job) -> None:
        super().__init__(job)
        self.snapshot = job.analysis.snapshot
        self.suspect = untrusted_names(self.snapshot, job.analysis.policy.config.allowed_axioms)
        self.memory = job.state / "search"
        self.patches: dict[Patch, Task] = {}
        self.unfinished: set[Task] = set()
        self.rejections = []
        self._bans = Bans(self.memory / "rejected.json", self.snapshot)
        self._needs: dict[Patch, list[Patch]] = {}
        self._sifting: CulpritSearch[Patch] | None = None
        self._originals: dict[str, tuple[bytes, int]] = {}
        self._is_overtime = False

    @abstractmethod
    def propose(self) -> None:
        """Calls `offer` with each patch."""

    def finished(self, chosen: list[Patch]) -> list[Patch]:
        """The patches to write. A worker may add what follows from exactly this choice."""
        return chosen

    def was_rejected(self, patch: Patch) -> bool:
        return patch in self._bans

    def offer(self, patch: Patch, task: Task, needs: Iterable[Patch] = ()) -> None:
        """`needs` are patches offered earlier, without which this one cannot work."""
        self._needs[patch] = list(needs)
        if not self.was_rejected(patch):
            self.patches[patch] = task

    @property
    def unjudged(self) -> set[Patch]:
        """The patches that have neither passed the gates nor been found at fault."""
        search = self._sifting
        if search is None or not search.is_over:
            return set(self.patches)
        return self.patches.keys() - search.passed - search.culprits.keys()

    def work(self, findings: list[Finding]) -> Result:
        if self._sifting is None:
            self.propose()
            self._sifting = self._start_sifting()
        self._write(self._sifting.trial, is_control=self._sifting.is_control)
        return self.result()

    def result(self) -> Result:
        return Result(exhausted=[t.text for t in self.job.tasks if t not in self.unfinished])

    def learn(self, findings: list[Finding], after: Snapshot) -> bool:
        """Takes the faults in what `work` wrote, and says whether it has other text to write."""
        search, job = self._sifting, self.job
        assert search
        self.rejections = findings or self.rejections
        if search.is_over:
            if findings:
                self._put_off(search.passed)
            return False
        written, was_control = search.trial, search.is_control
        suspicion = Suspicion(self.snapshot, job.analysis.policy, self.patches, job.folder)
        search.record(suspicion.faults(findings, after))
        if search.outside_fault:
            raise SetupError(
                "The gates now reject text that they accepted before, so no edit is the cause. "
                f"Fix this, and run again:\n{search.outside_fault.reason}"
            )
        if time.time() > job.deadline:
            # A batch that was rejected at the time limit gets one more try to land something.
            if search.passed or self._is_overtime:
                search.stop()
            self._is_overtime = True
        if search.is_over:
            self._conclude(search)
            return was_control or search.trial != written
        structlog.get_logger().info(
            "Looking for the edits at fault", trying=len(search.trial), of=len(self.patches)
        )
        return True

    def _start_sifting(self) -> CulpritSearch[Patch]:
        self._add_needs_of_deletions()
        missing = [p for p in self._needs if p not in self.patches] + self._misfits()
        for patch in reach(missing, dependents_of(self._needs)):
            self.patches.pop(patch, None)
        needs = {patch: self._needs.get(patch, []) for patch in self.patches}
        return CulpritSearch(sorted(self.patches, key=self._place), needs)

    def _place(self, patch: Patch) -> tuple[int, str, int]:
        """Sorts a module after its imports."""
        module = self.snapshot.by_path[patch.path]
        return len(self.snapshot.imports_of(module.name)), patch.path, patch.start

    def _add_needs_of_deletions(self) -> None:
        """A declaration can only go if those that use it do."""
        snapshot = self.snapshot
        deletions = {
            declaration.id: patch
            for patch in self._needs
            if not patch.text
            for label in patch.declarations
            for declaration in snapshot.by_label.get(label, ())
            if declaration.written and snapshot.path_of(declaration) == patch.path
        }
        for identifier, patch in deletions.items():
            users = snapshot.users_of(snapshot.constants[identifier])
            others = (deletions[user.id] for user in users if user.id in deletions)
            self._needs[patch] += [o for o in others if self._place(o) > self._place(patch)]

    def _original(self, path: str) -> tuple[bytes, int]:
        """A file's content and mode before any patch."""
        if path not in self._originals:
            file = self.job.folder / path
            self._originals[path] = file.read_bytes(), file.stat().st_mode
        return self._originals[path]

    def _misfits(self) -> list[Patch]:
        """Those that are stale, or overlap an earlier one."""
        misfits = []
        for path in sorted({patch.path for patch in self.patches}):
            original, _ = self._original(path)
            source = original.decode().replace("\r\n", "\n")
            fitting: list[Patch] = []
            for patch in (patch for patch in self.patches if patch.path == path):
                try:
                    patch.require_fit(source, fitting)
                    fitting.append(patch)
                except Misfit as misfit:
                    _log("Skipping an edit", patch, str(misfit))
                    misfits.append(patch)
        return misfits

    def _write(self, chosen: Collection[Patch], *, is_control: bool) -> None:
        written = self.finished([patch for patch in self.patches if patch in chosen])
        for path in self._originals.keys() | {patch.path for patch in written}:
            file, (original, mode) = self.job.folder / path, self._original(path)
            file.write_bytes(patched(original, [patch for patch in written if patch.path == path]))
            # Another mode makes a new tree of the same text, which the gates have to build again.
            file.chmod(mode ^ stat.S_IXUSR if is_control else mode)

    def _conclude(self, search: CulpritSearch[Patch]) -> None:
        culprits = search.culprits
        for patch in sorted(culprits, key=self._place):
            fault = culprits[patch]
            if patch in fault.excused:
                _log("Leaving an edit out", patch, fault.reason)
            else:
                _log("Dropping an edit", patch, fault.reason)
                self._bans.add(patch, fault.reason)
        for patch in sorted(self.unjudged - search.undecided, key=self._place):
            _log("Leaving an edit out", patch, "It needs another that was left out.")
        if undecided := search.undecided:
            structlog.get_logger().info("No time is left to try some edits", count=len(undecided))
            self._put_off(undecided)

    def _put_off(self, patches: Collection[Patch]) -> None:
        """Nothing is known against these, so they get their turn in a later cycle."""
        self.unfinished |= {self.patches[patch] for patch in patches}


def _log(event: str, patch: Patch, why: str) -> None:
    structlog.get_logger().info(event, of=", ".join(patch.declarations), file=patch.path, why=why)
