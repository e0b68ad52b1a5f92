"""The built-in worker: deletes what is unused, and searches for shorter proofs. No model."""

import json
from collections import Counter

import structlog

from gates.heartbeats import headroom
from lean_engine.patches import Patch, deleting, patched, replacing
from lean_engine.probe_process import ProbeFailed
from lean_engine.search.module_search import ModuleSearch, choose
from lean_engine.search.proof_search import Version
from lean_engine.snapshot import Module
from lean_engine.trust import suspect_names
from loops.planning.task import Task
from loops.workers.worker import Job, Report
from state_schemas.files import digest, write_atomically
from state_schemas.history import Finding
from state_schemas.processes import in_parallel

# A proof measures slightly differently alone than in its file.
USABLE_ALLOWANCE = 0.93


class Golf:
    repairs = 24
    is_paid = False

    def __init__(self, job: Job) -> None:
        self._job, self._snapshot = job, job.subject.snapshot
        self._memory = job.ledger.run.history.folder / "search"
        self._rejected_file = self._memory / "rejected.json"
        known = self._rejected_file.exists()
        self._rejected: set[str] = set(json.loads(self._rejected_file.read_text()) if known else ())
        self._patches: dict[Patch, Task] = {}
        self._originals: dict[str, bytes] = {}
        self._unfinished: set[Task] = set()
        self._lines_by_move: Counter[str] = Counter()

    def work(self, findings: list[Finding]) -> Report:
        if findings:
            self._drop_culprits(findings)
        else:
            self._propose()
        for path in {patch.path for patch in self._patches} - set(self._originals):
            self._originals[path] = (self._job.folder / path).read_bytes()
        for path, original in self._originals.items():
            own = [patch for patch in self._patches if patch.path == path]
            (self._job.folder / path).write_bytes(patched(original, own))
        write_atomically(self._job.ledger.records / "moves.json", json.dumps(self._lines_by_move))
        exhausted = [task.text for task in self._job.plan.tasks if task not in self._unfinished]
        return Report(exhausted=exhausted)

    def _propose(self) -> None:
        subject, tasks = self._job.subject, self._job.plan.tasks
        for task in (task for task in tasks if task.kind == "unused"):
            for unused in subject.unused:
                patch = deleting(
                    unused.module, unused.command, [d.label for d in unused.declarations]
                )
                if patch.identity not in self._rejected:
                    self._patches[patch] = task
        self._lines_by_move["unused"] = sum(patch.lines_saved for patch in self._patches)
        searches = [task for task in tasks if task.kind == "search"]
        if searches:
            self._job.ledger.run.tip.gatehouse.build(self._snapshot)
        self._suspect = suspect_names(self._snapshot, subject.policy.config.allowed_axioms)
        allowances = headroom(self._snapshot, subject.policy)
        # The slowest first, so that no core waits for it at the end.
        searches.sort(key=lambda task: -self._snapshot.by_path[task.files[0]].heartbeats)
        prepared = {task: self._prepare(task) for task in searches}
        if prepared and subject.project.config.executor == "slurm":
            from loops.slurm import run_array

            # Tasks fill the search's memory, so the loop below only does what they did not.
            settings, deadline = subject.project.config.slurm, self._job.ledger.deadline
            run_array(
                list(prepared.values()),
                settings,
                self._memory.with_name("slurm") / "search",
                deadline,
            )
        found = in_parallel(
            lambda task: self._search(task, prepared[task]), searches, subject.project.jobs
        )
        for task, versions in zip(searches, found, strict=True):
            module = self._snapshot.by_path[task.files[0]]
            allowance = int(allowances[module.name] * USABLE_ALLOWANCE)
            for index, version in choose(versions, allowance).items():
                self._patches[replacing(module, index, version.text)] = task
                self._lines_by_move.update(version.lines_by_move)

    def _prepare(self, task: Task) -> ModuleSearch:
        module, workspace = self._snapshot.by_path[task.files[0]], self._job.workspace
        return ModuleSearch(
            module,
            self._memory / f"{digest(module.name)}.json",
            workspace.probe_starter(),
            workspace.lake.folder / module.path,
            workspace.lake.setup_file(module.name),
            self._suspect,
            self._unused_commands(module),
            self._job.ledger.deadline,
        )

    def _search(self, task: Task, search: ModuleSearch) -> dict[int, list[Version]]:
        module, log = search.module, structlog.get_logger()
        log.info("Searching", file=module.path)
        try:
            versions, is_complete = search()
        except ProbeFailed as failure:
            log.warning("Could not search", file=module.path, why=failure)
            return {}
        if not is_complete:
            self._unfinished.add(task)
        return {
            index: [
                v
                for v in options
                if replacing(module, index, v.text).identity not in self._rejected
            ]
            for index, options in versions.items()
        }

    def _unused_commands(self, module: Module) -> set[int]:
        deleted = {
            name
            for patch in self._patches
            if patch.path == module.path
            for name in patch.declarations
        }
        return {
            i
            for i, declared in enumerate(module.declared_by)
            if declared and declared[0].label in deleted
        }

    def _drop_culprits(self, findings: list[Finding]) -> None:
        """Drops the patches that findings name, or else half of those that could be at fault."""
        guilty = {
            patch for patch in self._patches for finding in findings if _names(finding, patch)
        }
        if not guilty:
            module = self._snapshot.by_path.get(findings[0].file or "")
            below = self._snapshot.imported_by(module.name) if module else set()
            suspects = [p for p in self._patches if self._snapshot.by_path[p.path].name in below]
            suspects = sorted(
                suspects or self._patches, key=lambda patch: (patch.path, patch.start)
            )
            if len(suspects) == 1:
                guilty = set(suspects)
            else:
                # They get their turn in a later cycle, where fewer share the suspicion.
                self._unfinished |= {self._patches.pop(p) for p in suspects[len(suspects) // 2 :]}
        for patch in guilty:
            structlog.get_logger().info(
                "Dropping an edit", of=patch.declarations[0], file=patch.path
            )
            self._rejected.add(patch.identity)
            del self._patches[patch]
        write_atomically(self._rejected_file, json.dumps(sorted(self._rejected)))


def _names(finding: Finding, patch: Patch) -> bool:
    if finding.file == patch.path and finding.declaration in patch.declarations:
        return True
    short_names = [label.rpartition(".")[2] for label in patch.declarations]
    return not patch.text and any(f"{name}`" in finding.message for name in short_names)
