"""What the built-in workers share: independent patches, of which a rejection drops the guilty."""

import json
from abc import ABC, abstractmethod

import structlog

from lean_engine.patches import Patch, patched
from lean_engine.trust import suspect_names
from loops.planning.task import Task
from loops.workers.worker import Job, Report
from state_schemas.files import write_atomically
from state_schemas.history import Finding


class PatchingWorker(ABC):
    repairs = 24
    is_paid = False

    def __init__(self, job: Job) -> None:
        self.job, self.snapshot = job, job.subject.snapshot
        self.suspect = suspect_names(self.snapshot, job.subject.policy.config.allowed_axioms)
        self.memory = job.ledger.run.history.folder / "search"
        self._rejected_file = self.memory / "rejected.json"
        known = self._rejected_file.exists()
        self._rejected: set[str] = set(json.loads(self._rejected_file.read_text()) if known else ())
        self.patches: dict[Patch, Task] = {}
        self.unfinished: set[Task] = set()
        self._originals: dict[str, bytes] = {}

    @abstractmethod
    def propose(self) -> None:
        """Calls `offer` with each patch."""

    def finished(self, chosen: list[Patch]) -> list[Patch]:
        """The patches to write. A worker may add what follows from exactly this choice."""
        return chosen

    def was_rejected(self, patch: Patch) -> bool:
        return patch.identity in self._rejected

    def offer(self, patch: Patch, task: Task) -> None:
        if not self.was_rejected(patch):
            self.patches[patch] = task

    def work(self, findings: list[Finding]) -> Report:
        self._drop_culprits(findings) if findings else self.propose()
        written = self.finished(list(self.patches))
        for path in {patch.path for patch in written} - set(self._originals):
            self._originals[path] = (self.job.folder / path).read_bytes()
        for path, original in self._originals.items():
            own = [patch for patch in written if patch.path == path]
            (self.job.folder / path).write_bytes(patched(original, own))
        return Report(exhausted=[t.text for t in self.job.plan.tasks if t not in self.unfinished])

    def _drop_culprits(self, findings: list[Finding]) -> None:
        """Drops the patches that findings name, or else half of those that could be at fault."""
        snapshot = self.snapshot
        guilty = {
            patch: finding
            for patch in self.patches
            for finding in findings
            if _names(finding, patch)
        }
        if not guilty:
            module = snapshot.by_path.get(findings[0].file or "")
            below = snapshot.imported_by(module.name) if module else set()
            suspects = [
                patch for patch in self.patches if snapshot.by_path[patch.path].name in below
            ]
            suspects = sorted(suspects or self.patches, key=lambda patch: (patch.path, patch.start))
            if len(suspects) == 1:
                guilty = {suspects[0]: findings[0]}
            else:
                # They get their turn in a later cycle, where fewer share the suspicion.
                self.unfinished |= {self.patches.pop(p) for p in suspects[len(suspects) // 2 :]}
        for patch, finding in guilty.items():
            structlog.get_logger().info(
                "Dropping an edit", of=patch.declarations[0], why=str(finding)[:300]
            )
            self._rejected.add(patch.identity)
            del self.patches[patch]
        write_atomically(self._rejected_file, json.dumps(sorted(self._rejected)))


def _names(finding: Finding, patch: Patch) -> bool:
    if finding.file == patch.path and finding.declaration in patch.declarations:
        return True
    short_names = [label.rpartition(".")[2] for label in patch.declarations]
    return not patch.text and any(f"{name}`" in finding.message for name in short_names)
