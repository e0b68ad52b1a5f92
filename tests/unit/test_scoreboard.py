"""A task counts as met only where its edit is."""

import json

import pytest

from loops.reporting.landed_edits import LandedEdits
from loops.repository.git import Git
from loops.state.folder import StateFolder
from loops.state.history import History
from tests.projects import project_with_old_state

TASK = "Drop the spare fact in `refactor_landed`"


@pytest.fixture
def project(tmp_path):
    return project_with_old_state(tmp_path)


@pytest.mark.parametrize(("start", "unmet"), [("main", 1), ("wip/main", 0)])
def test_status_of_a_second_branch(project, start, unmet):
    project.git("update-ref", "refs/leanloop/wip/other/tip", start)
    run = project.state("refactor") / "run.json"
    run.write_text(run.read_text().replace("wip/main", "wip/other"))

    for loop, expected in (("refactor", unmet), ("compress", 0)):
        status = json.loads(project.leanloop("status", "--json", "--objective", loop).stdout)
        (entry,) = (entry for entry in status["scoreboard"] if entry["request"] == TASK)
        assert (entry["now"], entry["says"]) == (expected, "program")


@pytest.mark.parametrize("how", ["--no-ff", "--squash"])
def test_the_base_has_an_edit_once_the_wip_branch_is_merged(project, how):
    rows = History(StateFolder(project.folder, "refactor")).rows
    (landed,) = (row for row in rows if row.commit)
    project.commit({"README.md": "Unrelated."})
    assert not LandedEdits(Git(project.folder), "HEAD", rows).include(landed)

    project.git("merge", "--quiet", "--no-commit", how, "wip/main")
    project.commit()

    assert LandedEdits(Git(project.folder), "HEAD", rows).include(landed)
