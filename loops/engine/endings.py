"""The last notification of a run: why it ended, and what is still unpublished."""

import contextlib
import re
import signal
from collections.abc import Iterator
from dataclasses import dataclass

from loops.publishing.backlog import backlog
from loops.reporting.notifications import Notifier
from loops.repository.project import Project
from loops.state.folder import StateFolder
from plumbing.errors import Interrupted, SetupError
from plumbing.files import digest
from plumbing.secrets import redacted
lazy from loops.cluster.slurm import is_submitted_job

LONGEST_REASON = 1000
FAILURES = "stopped-*"


def reason_for(error: BaseException) -> str:
    if isinstance(error, SetupError | Interrupted | OSError):
        return redacted(str(error))
    return redacted(f"leanloop crashed with {type(error).__name__}: {error}")


@dataclass(frozen=True)
class Endings:
    """A failure is told once, however often a script or Slurm starts the run again."""

    project: Project
    objective: str

    @property
    def _state(self) -> StateFolder:
        return StateFolder(self.project.folder, self.objective)

    @property
    def _notifier(self) -> Notifier:
        return Notifier(self._state, self.project.config.notify)

    def _backlog(self) -> str:
        with contextlib.suppress(SetupError, OSError):
            return backlog(self.project, self._state)
        return ""

    def _text(self, reason: str) -> str:
        return f"Stopped: {redacted(reason)[:LONGEST_REASON]}\n{self._backlog()}".strip()

    def forget(self) -> None:
        """After this, the next failure is told even if it was told before."""
        self._notifier.cured(FAILURES)

    def report_stop(self, reason: str) -> None:
        """For a run that ends in good order."""
        self.forget()
        self._notifier.send(self._text(reason))

    def _report_failure(self, reason: str) -> None:
        # Process ids, commits and temporary names differ from run to run.
        cause = digest(re.sub(r"\w*\d\w*", "", reason.partition("\n")[0]))
        self._notifier.send_once(FAILURES.replace("*", cause), self._text(reason))

    def report_unless_told(self, reason: str) -> None:
        """For whoever watches the run's process, and cannot know whether it has spoken."""
        if not self._notifier.has_told(FAILURES):
            self._report_failure(reason)

    @contextlib.contextmanager
    def reporting_failures(self) -> Iterator[None]:
        try:
            yield
        except Interrupted as signalled:
            # Ctrl-C means that the user is there, and a submitted job goes on after its requeue.
            is_watched = signalled.signal_number == signal.SIGINT
            if not is_watched and self._backlog() and not is_submitted_job():
                self._report_failure(reason_for(signalled))
            raise
        except Exception as error:
            self._report_failure(reason_for(error))
            raise
