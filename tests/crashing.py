"""Runs leanloop, and kills it with SIGKILL at the Nth step boundary: `crashing.py N ARGUMENTS`."""

import functools
import os
import signal
import sys

from loops.cli import app
from loops.engine import freezing
from loops.engine.candidate import Candidate
from loops.planning.agenda import Agenda
from loops.repository.branch import Branch
from loops.state.history import History
from loops.workers.command import CommandWorker

STEPS = {
    History: ["journal", "append"],
    CommandWorker: ["work"],
    freezing: ["freeze"],
    Candidate: ["gate"],
    Branch: ["pin", "follow", "unpin"],
    Agenda: ["refresh", "mark_after_cycle"],
}
boundaries_left = int(sys.argv.pop(1))


def boundary():
    global boundaries_left
    boundaries_left -= 1
    if boundaries_left == 0:
        os.kill(os.getpid(), signal.SIGKILL)


def with_boundary(function, *, is_before):
    @functools.wraps(function)
    def wrapped(*arguments, **options):
        if is_before:
            boundary()
        result = function(*arguments, **options)
        boundary()
        return result

    return wrapped


for owner, names in STEPS.items():
    for name in names:
        # `follow` comes just after the loop's own ref has moved.
        setattr(owner, name, with_boundary(getattr(owner, name), is_before=name == "follow"))
app.main()
