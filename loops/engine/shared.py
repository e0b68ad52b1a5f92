"""The parts that the cycles of one run share, and how they are put together."""

from dataclasses import dataclass
from typing import Self

from loops.engine.budget import Budget
from loops.engine.checkouts import Checkouts
from loops.engine.completion import Completion
from loops.engine.head import BranchHead
from loops.engine.outside import OutsideWork
from loops.engine.recorder import Recorder
from loops.engine.task_board import TaskBoard
from loops.engine.updater import BranchUpdater
from loops.objective import Objective
from loops.planning.agenda import Agenda
from loops.publishing.publisher import Publisher
from loops.repository.branch import Branch
from loops.repository.project import Project
from loops.repository.remote import Remote
from loops.state.checklist import Checklist
from loops.state.folder import StateFolder
from loops.state.history import History
from loops.state.run_status import StatusFile
from prompts import Prompts


@dataclass(frozen=True)
class Shared:
    """Only the coordinator's thread uses these. No worker or model call is given one."""

    project: Project
    objective: Objective
    branch: Branch
    status: StatusFile
    history: History
    agenda: Agenda
    budget: Budget
    checkouts: Checkouts
    head: BranchHead
    tasks: TaskBoard
    completion: Completion
    recorder: Recorder
    outside: OutsideWork
    publisher: Publisher | None

    @classmethod
    def open(
        cls, project: Project, objective: Objective, branch: Branch, status: StatusFile
    ) -> Self:
        """Reads the state, and builds the head of the branch."""
        config, budget = project.config, Budget(project.config)
        history = History(StateFolder(project.folder, objective.name))
        budget.charge(usage for row in history.rows for usage in row.usage)
        checklist = Checklist(history.state.checklist)
        checklist.items()  # An unreadable checklist is reported before a long build.
        agenda = Agenda(checklist, history, config.max_attempts)
        checkouts = Checkouts(project, project.scratch / branch.folder.name)
        remote = Remote(branch, config.remote)
        updater = BranchUpdater(project, objective, remote, checkouts)
        head = updater.open()
        recorder = Recorder(objective, head, agenda, status)
        outside = OutsideWork(head, updater, agenda, recorder)
        publisher = None
        if updater.sources.uses_remote:
            publisher = Publisher(outside, remote, config, history, status)
        return cls(
            project=project,
            objective=objective,
            branch=branch,
            status=status,
            history=history,
            agenda=agenda,
            budget=budget,
            checkouts=checkouts,
            head=head,
            tasks=TaskBoard(objective, head, agenda),
            completion=Completion(head, branch, checkouts, checklist),
            recorder=recorder,
            outside=outside,
            publisher=publisher,
        )

    def prompts(self) -> Prompts:
        """With the history as it is now."""
        project = self.project
        earlier = project.earlier_principles(self.history.folder.name)
        common = {
            "goal": self.objective.goal,
            "roots": project.config.roots,
            "principles": project.principles.text + earlier,
            "recent": self.history.recent(),
        }
        return Prompts(project.folder, common)

    def take_in_outside_work(self) -> None:
        if self.publisher:
            self.publisher.sync()
        self.outside.catch_up()

    def follow_rewrites(self) -> None:
        """New commits can wait for the next cycle, but nothing is built on lost ones."""
        if self.outside.is_rewritten():
            self.take_in_outside_work()
