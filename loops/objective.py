"""What differs between the loops. The engine is the same for all, and never asks which it runs."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from gates.baseline import Baseline
from gates.policy import Policy
from lean_engine.snapshot.snapshot import Snapshot
from lean_engine.snapshot.unbuilt import listing
from loops.planning.analysis import Analysis
from loops.planning.audit import find_savings, find_violations
from loops.planning.task import Task, TaskKind
from loops.proving.claims import Claims
from loops.proving.tasks import find_sorries
from loops.repository.project import Project
from loops.repository.tracked import Tracked
from loops.state.checklist import Checklist
from loops.state.folder import StateFolder, known_objective
from loops.state.history import History
from state_schemas.config import Config
from state_schemas.history import Row
from state_schemas.status import Claim


class Objective(ABC):
    """What a loop is for: the tasks that it finds, what its gates demand, and what is progress."""

    name: str
    goal: str
    """As models are told it."""
    verb: str
    """Starts the subject of a commit that does several tasks, as in "Shorten 3 files"."""
    must_shrink = False
    """Every edit has to leave fewer lines and fewer tokens."""
    proves = False
    """Every edit has to close a sorry, or reduce one to lemmas."""
    has_built_in_worker = True
    """Some of its tasks need neither a model nor a program of the user's."""
    reads_reviews = False
    """It takes `--review`, and the theorems that a finished task added are locked from then on."""
    model_may_add_tasks = True
    """A model planner looks for more work once the audit finds none."""

    @abstractmethod
    def audit(self, analysis: Analysis, evidence: Sequence[Row]) -> list[Task]:
        """The tasks that a program can find in a tree."""

    def kinds_switched_off(self, config: Config) -> set[TaskKind]:
        """The kinds of task that its audit does not look for under these settings."""
        return set()

    def evidence_in(self, rows: Sequence[Row]) -> Sequence[Row]:
        """The rows of the history that the audit reads."""
        return ()

    def is_progress(self, landed: Row) -> bool:
        """Whether a landed edit brought the goal nearer. Too many that did not stop the run."""
        violations = sum(landed.violations_after.values()) - sum(landed.violations_before.values())
        return bool(landed.completed_task_lines or landed.closed) or violations < 0

    def claims(self, analysis: Analysis, rows: Sequence[Row]) -> list[Claim]:
        """The theorems whose status `leanloop status` lists."""
        return []

    def why_unfinished(self, analysis: Analysis, rows: Sequence[Row]) -> str | None:
        """With no task left to try, what still stands between the project and the goal."""
        return None

    def policy(self, project: Project, snapshot: Snapshot) -> Policy:
        """What the gates protect in an edit of `snapshot`."""
        policy = Policy(
            project.config,
            Baseline.of(snapshot),
            project.principles.rules,
            must_shrink=self.must_shrink,
            proves=self.proves,
            also_locked=[*Tracked(project, snapshot).blueprint_names, *_review_results(project)],
        )
        policy.require_known_roots(snapshot)
        return policy


class Compress(Objective):
    """Makes the project shorter."""

    name = "compress"
    verb = "Shorten"
    goal = (
        "Make it shorter: its lines of code and its tokens must both fall. "
        "Deleting comments, joining lines and moving code earn nothing."
    )
    must_shrink = True

    def audit(self, analysis: Analysis, evidence: Sequence[Row]) -> list[Task]:
        return find_savings(analysis)

    def kinds_switched_off(self, config: Config) -> set[TaskKind]:
        built_in = {TaskKind.UNUSED, TaskKind.SEARCH} if config.no_golf else set()
        return built_in | (set() if config.has_agent else {TaskKind.SHORTEN, TaskKind.EDIT})

    def is_progress(self, landed: Row) -> bool:
        return landed.loc_delta < 0 or super().is_progress(landed)


class Refactor(Objective):
    """Does what a reviewer asked for."""

    name = "refactor"
    verb = "Refactor"
    goal = "Carry out a reviewer's request. The project may grow."
    has_built_in_worker = False
    reads_reviews = True

    def audit(self, analysis: Analysis, evidence: Sequence[Row]) -> list[Task]:
        return find_violations(analysis)


class Prove(Objective):
    """Replaces sorries by proofs."""

    name = "prove"
    verb = "Close sorries in"
    goal = "Replace a `sorry` by a proof. The statement of every open theorem is locked."
    proves = True
    model_may_add_tasks = False

    def audit(self, analysis: Analysis, evidence: Sequence[Row]) -> list[Task]:
        return find_sorries(analysis, evidence)

    def kinds_switched_off(self, config: Config) -> set[TaskKind]:
        return {TaskKind.CASCADE, TaskKind.HINTS} if config.no_golf else set()

    def evidence_in(self, rows: Sequence[Row]) -> Sequence[Row]:
        return rows

    def claims(self, analysis: Analysis, rows: Sequence[Row]) -> list[Claim]:
        return Claims(analysis, rows).all()

    def why_unfinished(self, analysis: Analysis, rows: Sequence[Row]) -> str | None:
        left = [c for c in self.claims(analysis, rows) if c.status in ("open", "refuted")]
        listed = "".join(f"\n  {claim}" for claim in left)
        reasons = [f"{len(left)} declarations still have a sorry:{listed}"] if left else []
        # Someone who names `targets` has chosen to leave the rest alone.
        files = [file for file in analysis.unbuilt if file.sorries and not file.target]
        if files and not analysis.project.config.targets:
            reasons.append(
                "sorries are left in files that are not built. Import those from a module that "
                f"is, or name `targets` in leanloop.toml:{listing(files)}"
            )
        return "\n".join(reasons) or None


COMPRESS, REFACTOR, PROVE = Compress(), Refactor(), Prove()
OBJECTIVES = {objective.name: objective for objective in (COMPRESS, REFACTOR, PROVE)}


def objective_named(name: str) -> Objective:
    return OBJECTIVES[known_objective(name)]


def _review_results(project: Project) -> list[str]:
    """The theorems that a reviewer asked for. Nothing uses them, so they would look dead."""
    state = StateFolder(project.folder, REFACTOR.name)
    done = {item.text for item in Checklist(state.checklist).items() if item.state == "done"}
    rows = History(state).rows if done else []
    return [name for row in rows if done.intersection(row.tasks) for name in row.added]
