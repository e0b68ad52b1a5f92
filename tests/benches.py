"""A built project for the tests of operations and refactorings, which then need no further build."""

import time
from dataclasses import dataclass

from lean_engine.passes.batch import Batch
from lean_engine.passes.interface import Resources
from lean_engine.passes.operations.bench import Bench
from lean_engine.passes.walk import lean_starter
from loops.cli.inspection import working_tree
from loops.objective import COMPRESS
from loops.planning.analysis import Analysis
from loops.repository.project import find_project
from tests.projects import Repository


@dataclass
class Built:
    repository: Repository
    analysis: Analysis
    workspace: object

    @classmethod
    def create(cls, parent, files):
        """Share it among tests, through a fixture with `scope="module"`."""
        return cls.of(Repository.create(parent, files))

    @classmethod
    def of(cls, repository):
        project = find_project(repository.folder).with_settings({"scratch": repository.scratch})
        commit = project.require_commit("HEAD")
        with working_tree(project, commit) as (gates, _):
            snapshot = gates.snapshot(commit, "the project")
            gates.build(snapshot)
        analysis = Analysis(project, snapshot, COMPRESS.policy(project, snapshot))
        return cls(repository, analysis, gates.workspace)

    def bench(self):
        snapshot = self.analysis.snapshot
        return Bench(snapshot, lean_starter(self.workspace, snapshot))

    def run(self, *passes, only=None):
        """Writes what these passes propose to the repository's folder. Returns the change sets."""
        context, snapshot = self.analysis.context, self.analysis.snapshot
        self.repository.git("checkout", "--quiet", ".")
        batch = Batch(context, self.repository.folder, lambda change: False)
        for kind in passes:
            resources = Resources(
                lean=lean_starter(self.workspace, snapshot),
                deadline=time.time() + 3600,
                memory=self.repository.scratch,
                allowances={
                    name: 1000 + m.heartbeats // 10 for name, m in snapshot.modules.items()
                },
                is_banned=lambda change: False,
                earlier=tuple(batch.change_sets),
            )
            chosen = kind(context)
            for module in (m for m in context.editable if only is None or m.path in only):
                proposal = chosen.propose(module, resources)
                assert not proposal.gaps.failures
                assert not batch.add(proposal.change_sets)
        batch.write(batch.change_sets)
        return batch.change_sets

    def text(self, path):
        return (self.repository.folder / path).read_text()
