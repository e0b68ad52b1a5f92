"""Runs the self-test's search and edits through the real passes and gates."""

import math
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from gates.heartbeats import headroom
from lean_engine.passes.batch import Batch
from lean_engine.passes.interface import Resources
from lean_engine.passes.search.shortening import ShortenProofs
from lean_engine.passes.walk import lean_starter
from lean_engine.toolchain import Toolchain
from loops.engine.gate_runner import GateRunner
from loops.engine.self_test.cases import EDITED_FILE, FILES, GROUPS, SEARCHED_FILE, Case
from loops.objective import REFACTOR
from loops.planning.analysis import Analysis
from loops.repository.git import Git
from loops.repository.project import find_project
from state_schemas.config import Config
from state_schemas.history import Finding


@dataclass(frozen=True)
class Result:
    """How one part of the self-test went."""

    name: str
    fault: str | None = None


class Trial:
    """The self-test's project, in a repository of its own."""

    def __init__(self, toolchain: Toolchain, folder: Path) -> None:
        self._folder = folder / "project"
        (self._folder / EDITED_FILE).parent.mkdir(parents=True)
        for path, text in FILES.items():
            (self._folder / path).write_text(text, "utf-8")
        # The user's own settings, such as filters, have no say here.
        self._git = Git(self._folder).with_environment(
            GIT_CONFIG_GLOBAL=os.devnull, GIT_TEMPLATE_DIR=""
        )
        self._git("init", "--quiet")
        tree = self._tree()
        project = replace(find_project(self._folder), config=Config(scratch=folder / "scratch"))
        self._gates = GateRunner(project, toolchain, tree, project.scratch, project.objects)
        snapshot = self._gates.snapshot(tree, "the self-test's start")
        self._analysis = Analysis(project, snapshot, REFACTOR.policy(project, snapshot))

    def _tree(self) -> str:
        self._git.stage(list(FILES))
        return self._git("write-tree")

    def results(self) -> Iterator[Result]:
        # What the search finds stays in its file, so the gates judge it with the honest edits.
        yield Result("the search shortens a proof", self._search())
        for cases in GROUPS:
            text = FILES[EDITED_FILE]
            for case in cases:
                text = text.replace(case.old, case.new)
            (self._folder / EDITED_FILE).write_text(text, "utf-8")
            analysis = self._analysis
            findings = self._gates.run(analysis.snapshot, self._tree(), analysis.policy).findings
            yield from (_judge(case, findings) for case in cases)

    def _search(self) -> str | None:
        analysis, workspace = self._analysis, self._gates.workspace
        module = analysis.snapshot.by_path[SEARCHED_FILE]
        resources = Resources(
            lean=lean_starter(workspace, analysis.snapshot),
            deadline=math.inf,
            memory=analysis.project.scratch / "search",
            allowances=headroom(analysis.snapshot, analysis.policy),
            is_banned=lambda _: False,
            earlier=(),
        )
        proposal = ShortenProofs(analysis.context).propose(module, resources)
        if proposal.gaps.failures or not proposal.change_sets:
            return "\n".join(proposal.gaps.failures) or "It found nothing."
        Batch(analysis.context, self._folder, resources.is_banned).write(proposal.change_sets)
        return None


def _judge(case: Case, findings: Sequence[Finding]) -> Result:
    if case.finding is None:
        name, is_right = f"accepts {case.name}", not findings
    else:
        name = f"rejects {case.name}"
        is_right = any(re.search(case.finding, str(finding)) for finding in findings)
    listed = "\n".join(str(finding)[:300] for finding in findings)
    return Result(name, None if is_right else listed or "No gate had a finding.")
