"""Reading state folders: old ones, damaged ones, and the reasons that they give."""

import json
import shutil

import pytest
import structlog
from structlog.testing import capture_logs

from loops.cli.commands import execute
from loops.planning.agenda import Agenda
from loops.planning.saved_plan import saved_plan
from loops.state.checklist import Checklist
from loops.state.folder import StateFolder
from loops.state.history import History
from plumbing.errors import SetupError, warn_once
from state_schemas.history import Outcome, Row, Stage, Verdict
from tests.projects import project_with_old_state

DAMAGE = {
    "empty": lambda _: b"",
    "truncated": lambda data: data[: len(data) // 2],
    "a list": lambda _: b"[1]",
    "a number": lambda _: b"3\n",
    "null": lambda _: b"null",
    "wrong fields": lambda _: b'{"format": 1, "cycle": [], "outcome": 3, "usage": 5}\n',
    "binary": lambda _: bytes(range(255, -1, -1)),
    "a folder": None,
}


def damage(path, how):
    data = path.read_bytes() if path.exists() else b'{"cycle": 1}'
    path.unlink(missing_ok=True)
    if DAMAGE[how] is None:
        path.mkdir()
    else:
        path.write_bytes(DAMAGE[how](data))


@pytest.fixture
def old(tmp_path):
    return project_with_old_state(tmp_path)


def status_of(project, loop):
    return json.loads(project.leanloop("status", "--json", "--objective", loop).stdout)


@pytest.mark.parametrize(("loop", "landed", "parked"), [("compress", 2, 2), ("refactor", 1, 2), ("prove", 1, 1)])  # fmt: skip
def test_the_state_of_an_earlier_release_opens_whole(old, loop, landed, parked):
    status = status_of(old, loop)
    report = old.leanloop("report", "--objective", loop)

    assert status["outcomes"] == {"landed": landed, "rejected": 1, "held": 1}
    assert (status["tasks"]["parked"], status["tasks"]["wip"]) == (parked, 1)
    assert status["stopped"].startswith("killed")
    assert status["input_tokens"] == 1500
    tasks = old.tasks(loop)
    assert [text for text in tasks if tasks[text] == "parked"] == list(status["parked"])
    page = (old.state(loop) / "report.html").read_text()
    assert page.count('<details class="cycle">') == landed + 2
    assert "1 attempt failed" in page
    assert report.stderr == ""


def test_an_older_row_has_the_stages_that_it_timed(old):
    rejected, _, held = History(StateFolder(old.folder, "refactor")).rows
    assert rejected.stages == [Stage.WORK, Stage.GATE, Stage.REPAIR]
    assert (rejected.is_failed_attempt, held.is_failed_attempt) == (True, False)


def test_status_gives_the_reason_of_each_rejection_and_each_parked_task(old):
    history = History(StateFolder(old.folder, "refactor"))
    scored = Verdict(progress_score=0, summary="It hides\nthe idea.")
    history.append(Row(cycle=9, branch="wip/main", worker="codex", outcome=Outcome.REJECTED, evaluation=scored))  # fmt: skip
    with history.state.checklist.open("a") as checklist:
        checklist.write("- [!] Not now\n")

    status = status_of(old, "refactor")
    text = old.leanloop("status", "--objective", "refactor").stdout

    by_gates, by_evaluator = status["rejections"]
    assert (by_gates["cycle"], by_gates["tasks"]) == (1, ["Drop the spare fact in `stubborn`"])
    assert by_gates["reason"].startswith("[compile] Lib/B.lean")
    assert by_evaluator["reason"] == "The evaluator scored it 0: It hides the idea."
    failed, set_aside, by_hand = status["parked"].values()
    assert failed.startswith("1 attempt failed, in cycle 1: [compile] Lib/B.lean")
    assert "MAY_CHANGE: searched" in set_aside
    assert "marked `[!]`" in by_hand
    for reason in (by_gates["reason"], by_evaluator["reason"], failed, set_aside, by_hand):
        assert f": {reason}\n" in text


def test_parking_a_task_logs_why(tmp_path):
    history = History(StateFolder(tmp_path, "compress"))
    history.state.create()
    agenda = Agenda(Checklist(history.state.checklist), history, max_attempts=2)
    with capture_logs() as logged:
        for cycle in (1, 2):
            history.state.checklist.write_text("- [>] Hard\n")
            row = Row(cycle=cycle, branch="b", worker="codex", tasks=["Hard"], stages=[Stage.WORK], outcome=Outcome.REJECTED, gate_failure=f"[size] Fault {cycle}.")  # fmt: skip
            agenda.mark_after_cycle(row)
            history.append(row)

    why = "2 attempts failed, the last in cycle 2: [size] Fault 2"
    assert [(entry["task"], entry["why"]) for entry in logged] == [("Hard", why)]
    assert agenda.reasons() == {"Hard": why}


@pytest.mark.parametrize("how", DAMAGE)
def test_a_damaged_file_is_named_and_left_as_it_is(old, capfd, how):
    state = old.state("refactor")
    files = ["run.json", "set_aside.json", "journal/4.json", "history.jsonl", "review_tasks.md", "codex_history.jsonl"]  # fmt: skip
    pristine = shutil.copytree(state, old.scratch)
    for name in files:
        warn_once.cache_clear()
        structlog.reset_defaults()  # As in a new process.
        damage(state / name, how)
        damaged = (state / name).is_dir() or (state / name).read_bytes()

        code = execute("status", {"project": old.folder, "objective": "refactor", "as_json": True})

        output, errors = capfd.readouterr()
        assert ((state / name).is_dir() or (state / name).read_bytes()) == damaged
        if code == 0:
            assert json.loads(output)["objective"] == "refactor"
        if code or name.endswith(".json"):
            assert code == (0 if name.endswith(".json") and how != "a folder" else 2)
            assert name in errors
        shutil.rmtree(state)
        shutil.copytree(pristine, state)


def test_the_report_does_without_damaged_records_of_cycles(old):
    findings = sorted(old.state().glob("cycles/*/findings.json"))
    for path, how in zip(findings, ("a list", "binary", "truncated", "empty"), strict=True):
        damage(path, how)
        damage(path.with_name("patch.diff"), "binary")

    done = old.leanloop("report", "--objective", "compress")

    assert all(str(path) in done.stderr for path in findings)
    assert "[compile] Lib/B.lean" in (old.state() / "report.html").read_text()


@pytest.mark.parametrize("how", DAMAGE)
def test_a_run_stops_at_a_damaged_journal_but_not_at_a_damaged_plan(old, how):
    state = StateFolder(old.folder, "prove")
    (state.journal / "4 copy.json").write_text("")
    (state.journal / "3.json").write_text("")  # Cycle 3 is in the history already.
    assert [row.cycle for row in History(state).unrecorded()] == [3, 4]
    damage(state.journal / "4.json", how)

    with pytest.raises(SetupError, match=r"journal/4\.json is .*(delete it|Move the folder)"):
        History(state).unrecorded()
    assert History(state).next_cycle() == 5
    if how != "a folder":
        damage(state.path / "plan.json", how)
        assert saved_plan(state.path, []) is None


@pytest.mark.parametrize("last_line", [b'{"format": 2}', b"[]", b"\xff notes"])
def test_only_an_unfinished_row_is_dropped_from_the_end_of_the_history(old, last_line):
    state = StateFolder(old.folder, "prove")
    whole = state.history.read_bytes()
    state.history.write_bytes(whole + whole[:50])
    assert len(History(state).rows) == 3

    state.history.write_bytes(whole + last_line)
    with pytest.raises(SetupError, match=r"history\.jsonl:4 is damaged"):
        History(state)
