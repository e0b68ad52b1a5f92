"""The built-in worker: deletes what is unused, and searches for shorter proofs. No model."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import cached_property

import structlog

from gates.heartbeats import headroom
from lean_engine.passes.deletion.cleanup import deletions
from lean_engine.passes.patches import Patch, replacing
from lean_engine.passes.search.allowance import choose
from lean_engine.passes.search.axiom_limits import AxiomLimits
from lean_engine.passes.search.bounds import Bounds
from lean_engine.passes.search.module_search import ModuleSearch, searchable
from lean_engine.passes.search.proof_search import Version
from lean_engine.passes.search.twins import earlier_twins
from lean_engine.probe.process import ProbeFailed
from lean_engine.snapshot.module import Module
from lean_engine.snapshot.pins import find_pins
from lean_engine.snapshot.scopes import Namespaces
from loops.planning.task import Task
from loops.workers.patching import PatchingWorker
from plumbing.files import digest, write_atomically
from plumbing.processes import in_parallel


class Golf(PatchingWorker):
    def propose(self) -> None:
        job, analysis = self.job, self.job.analysis
        for task in (task for task in job.tasks if task.kind == "unused"):
            for unused in analysis.unused:
                self.offer(replacing(unused.module, unused.index, ""), task)
        lines_by_move = Counter(unused=sum(patch.lines_saved for patch in self.patches))
        for task, chosen in self._search_all([t for t in job.tasks if t.kind == "search"]).items():
            for index, version in chosen.items():
                self.offer(
                    replacing(self.snapshot.by_path[task.files[0]], index, version.text), task
                )
                lines_by_move.update(version.lines_by_move)
        write_atomically(job.records / "moves.json", json.dumps(lines_by_move))

    def finished(self, chosen: list[Patch]) -> list[Patch]:
        """Each deletion takes its husk along, which depends on the others that land."""
        doomed = self._doomed(chosen)
        modules = self.snapshot.by_path
        deleted = {
            d.id for p in doomed for index in doomed[p] for d in modules[p].declared_by[index]
        }
        patches = [patch for patch in chosen if patch.text]
        for path, indexes in doomed.items():
            patches += deletions(modules[path], indexes, deleted, self._namespaces)
        return patches

    def _doomed(self, patches: Iterable[Patch]) -> dict[str, set[int]]:
        """By path, the commands that the patches delete."""
        found = defaultdict(set)
        for patch in (patch for patch in patches if not patch.text):
            starts = [command.start for command in self.snapshot.by_path[patch.path].commands]
            found[patch.path].add(starts.index(patch.start))
        return dict(found)

    @cached_property
    def _namespaces(self) -> Namespaces:
        return Namespaces(self.snapshot, self.job.analysis.tracked.other_sources)

    @cached_property
    def _axiom_limits(self) -> AxiomLimits:
        analysis = self.job.analysis
        return AxiomLimits(
            self.snapshot,
            analysis.policy.config.allowed_axioms,
            find_pins(self.snapshot, analysis.tracked.other_sources, analysis.tracked.documents),
            {(module.name, index) for module in analysis.editable for index in searchable(module)},
        )

    def _bounds(self, module: Module, index: int) -> Bounds:
        limit = self._axiom_limits.of(module, index)
        assertions = self.job.analysis.assertions[module.name].get(index, ())
        return Bounds(limit, self._axiom_limits.unsteady(limit), frozenset(assertions))

    def _search_all(self, tasks: list[Task]) -> dict[Task, dict[int, Version]]:
        project = self.job.analysis.project
        if not tasks:
            return {}
        # The slowest first, so that no core waits for it at the end.
        tasks = sorted(tasks, key=lambda task: -self.snapshot.by_path[task.files[0]].heartbeats)
        searches = {task: self._prepare(task) for task in tasks}
        if project.config.executor == "slurm":
            from loops.cluster.slurm import run_array

            # Its tasks fill the search's memory, so the pool below does only what they did not.
            logs = self.memory.with_name("slurm") / "search"
            run_array(list(searches.values()), project.config.slurm, logs, self.job.deadline)
        allowances = headroom(self.snapshot, self.job.analysis.policy)
        found = in_parallel(
            lambda task: self._search(task, searches[task], allowances), tasks, project.jobs
        )
        return dict(zip(tasks, found, strict=True))

    def _prepare(self, task: Task) -> ModuleSearch:
        module, workspace = self.snapshot.by_path[task.files[0]], self.job.workspace
        deleted = {patch.declarations[0] for patch in self.patches}
        doomed = self._doomed(self.patches).get(module.path, ())
        rules = [rule for rule in self.job.analysis.policy.rules if rule.kind == "forbid"]
        return ModuleSearch(
            module,
            self.memory / f"{digest(module.name)}.json",
            workspace.probe_starter(),
            workspace.lake.folder / module.path,
            workspace.lake.setup_file(module.name),
            self.suspect,
            forbidden=[
                name for rule in rules for selector in rule.select for name in selector.tactic
            ],
            twins=earlier_twins(self.snapshot, module, deleted | self.suspect),
            bounds={i: self._bounds(module, i) for i in searchable(module) if i not in doomed},
            deadline=self.job.deadline,
        )

    def _search(
        self, task: Task, search: ModuleSearch, allowances: dict[str, int]
    ) -> dict[int, Version]:
        module, log = search.module, structlog.get_logger()
        log.info("Searching", file=module.path)
        try:
            found, is_complete = search()
            if not is_complete:
                self.unfinished.add(task)
            versions = {
                index: [
                    v for v in options if not self.was_rejected(replacing(module, index, v.text))
                ]
                for index, options in found.items()
            }
            return choose(search, versions, allowances[module.name])
        except ProbeFailed as failure:
            log.warning("Could not search", file=module.path, why=failure)
            return {}
