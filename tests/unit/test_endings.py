"""How the user learns that a run has failed."""

import signal
import time

import pytest

from loops.cli.commands import loop
from loops.engine.endings import Endings
from loops.reporting import notifications
from loops.reporting.notifications import Notifier
from loops.repository.lock import locked
from loops.repository.project import find_project
from loops.state.folder import StateFolder
from loops.state.run_status import read_status
from plumbing.errors import Interrupted, SetupError


@pytest.fixture
def project(make_project, inbox):
    return make_project({"Lib.lean": "", "leanloop.toml": inbox.setting})


def fail(project, error, **flags):
    with pytest.raises(error):
        loop.run(project.folder, "compress", scratch=project.scratch, **flags)


def test_a_crash_is_told_once_without_secrets_and_again_after_a_good_run(project, inbox, monkeypatch):  # fmt: skip
    def crash(*_):
        raise RuntimeError(f"dummy-secret at {time.time()}")

    monkeypatch.setenv("SOME_TOKEN", "dummy-secret")
    monkeypatch.setattr("loops.engine.driver.Shared.open", crash)

    fail(project, RuntimeError)
    fail(project, RuntimeError)

    (told,) = inbox.take()
    assert told.startswith("Stopped: leanloop crashed with RuntimeError: [secret] at")
    assert "crashed" in read_status(StateFolder(project.folder, "compress")).stopped
    Endings(find_project(project.folder), "compress").report_stop("done")
    fail(project, RuntimeError)
    assert len(inbox.take()) == 1


def test_failures_before_the_run_are_told(project, inbox):
    fail(project, SetupError, push=True)
    with locked(project.folder / ".git/leanloop/wip%2Fmain/lock", "it"):
        fail(project, SetupError)

    no_remote, held = inbox.take()
    assert "needs the remote" in no_remote
    assert "already running" in held
    assert not project.git("status", "--porcelain")


def test_a_signal_is_told_only_if_work_is_left_unpublished(project, inbox):
    endings = Endings(find_project(project.folder).with_settings({"push": True}), "compress")

    def stop(number):
        with pytest.raises(Interrupted), endings.reporting_failures():
            raise Interrupted(number)
        return inbox.take()

    assert stop(signal.SIGTERM) == []
    edit = project.git(
        "commit-tree", "main^{tree}", "-p", "main", "-m", "Edit\n\nLeanloop-Cycle: 1"
    )
    project.git("update-ref", "refs/leanloop/wip/main/tip", edit)
    assert stop(signal.SIGINT) == []
    assert ["1 edit is not pushed" in text for text in stop(signal.SIGTERM)] == [True]


def test_a_message_is_tried_again_only_if_it_reached_nobody(tmp_path, inbox, monkeypatch):
    monkeypatch.setattr(notifications, "SECONDS_BETWEEN_TRIES", 0)
    state, dead = StateFolder(tmp_path, "compress"), inbox.address.replace("good", "bad")

    for addresses, requests in [
        ([dead], 1),
        ([dead, inbox.address], 2),
        ([dead, inbox.address], 0),
    ]:
        Notifier(state, addresses).send_once("push", "Failed")
        assert len(inbox.take()) == requests
