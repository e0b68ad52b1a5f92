"""What a run does when the branches change without it."""

from dataclasses import dataclass

from loops.engine.head import BranchHead
from loops.engine.recorder import Recorder
from loops.engine.rewrites.replacements import record_replacements
from loops.engine.updater import BranchUpdater
from loops.planning.agenda import Agenda


@dataclass(frozen=True)
class OutsideWork:
    """Updates the branch, and records each edit that a rewrite of its history replaced."""

    head: BranchHead
    updater: BranchUpdater
    agenda: Agenda
    recorder: Recorder

    @property
    def commit(self) -> str:
        return self.head.commit

    def fetch(self) -> None:
        self.updater.losses.fetch()

    def is_rewritten(self) -> bool:
        return self.updater.is_rewritten(self.head.commit)

    def catch_up(self) -> None:
        self.updater.update(self.head)
        self.record_replacements()

    def leave_behind(self, commits: set[str]) -> None:
        self.updater.losses.retire(commits)
        self.catch_up()

    def record_replacements(self) -> None:
        if self.head.analysis.project.config.dry_run:
            return
        branch = self.updater.merger.branch
        if record_replacements(branch, self.head, self.updater.fates, self.agenda):
            self.recorder.announce_head()
