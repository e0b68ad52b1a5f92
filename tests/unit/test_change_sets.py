"""Change sets are written whole or not at all, and bans recognize them."""

import json
from types import SimpleNamespace

import pytest

from lean_engine.passes.change_sets import ChangeSet, Misfit, TextEdit, creating_file
from lean_engine.passes.editing import Folder, edited
from loops.workers.bans import Bans
from plumbing.errors import SetupError

FILES = {"A.lean": b"one\r\ntwo\r\n", "B.lean": b"three\n"}
REWORD = TextEdit("A.lean", 4, "two", "2")
DELETE = TextEdit("B.lean", 0, "three\n", "", action="delete file")
CREATE = creating_file("New/C.lean", "four\n")

LONG, SHORT = "theorem one : True := by trivial", "theorem one : True := trivial"
SHORTEN = TextEdit("A.lean", 0, LONG, SHORT, ("one",))
SNAPSHOT = SimpleNamespace(by_path={"A.lean": SimpleNamespace(source=LONG)}, by_label={"one": []})


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "project").mkdir()
    for name, content in FILES.items():
        (tmp_path / "project" / name).write_bytes(content)
    return Folder(tmp_path / "project")


def files_in(tmp_path):
    files = (path for path in tmp_path.rglob("*") if path.is_file())
    return {str(p.relative_to(tmp_path)).removeprefix("project/"): p.read_bytes() for p in files}


def test_files_are_edited_created_and_deleted_and_the_next_write_undoes_that(folder, tmp_path):
    (tmp_path / "project/B.lean").chmod(0o755)

    folder.write([REWORD, DELETE, CREATE])
    assert files_in(tmp_path) == {"A.lean": b"one\r\n2\r\n", "New/C.lean": b"four\n"}

    folder.write([])
    assert files_in(tmp_path) == FILES
    assert (tmp_path / "project/B.lean").stat().st_mode & 0o777 == 0o755


@pytest.mark.parametrize(
    ("bad", "complaint"),
    [
        (TextEdit("A.lean", 0, "uno", "1"), "A.lean:1 no longer finds"),
        (TextEdit("A.lean", 40, "two", "2"), "no longer finds"),
        (TextEdit("A.lean", 40, "", "2"), "no longer finds"),
        (TextEdit("Absent.lean", 0, "", "text"), "no longer finds"),
        (TextEdit("A.lean", 0, "one\n", "", action="delete file"), "no longer finds"),
        (TextEdit("A.lean", 0, "one\ntw", "1"), "overlaps"),
        (TextEdit("A.lean", 5, "", "1"), "overlaps"),
        (TextEdit("B.lean", 6, "", "more"), "overlaps"),
        (creating_file("New/C.lean", "other\n"), "overlaps"),
        (creating_file("A.lean", "other\n"), "creates a file that exists"),
        (creating_file("../Outside.lean", "other\n"), "outside the project"),
    ],
)
def test_one_edit_that_does_not_fit_stops_all(folder, tmp_path, bad, complaint):
    with pytest.raises(Misfit, match=complaint):
        folder.write([REWORD, DELETE, CREATE, bad])

    assert files_in(tmp_path) == FILES


def test_a_file_that_cannot_be_written_leaves_the_others_as_they_were(folder, tmp_path):
    with pytest.raises(OSError):
        folder.write([REWORD, CREATE, creating_file("B.lean/Below.lean", "five\n")])

    assert files_in(tmp_path) == FILES


@pytest.mark.parametrize("spans", [[(0, "one\ntwo"), (1, "n"), (5, "w")], [(4, ""), (4, "")]])
def test_edits_inside_another_or_at_one_place_are_refused(spans):
    with pytest.raises(Misfit, match="overlaps"):
        edited(b"one\ntwo\n", [TextEdit("file", start, old, "new") for start, old in spans])


def test_a_change_set_knows_its_files_declarations_and_saving():
    longer = TextEdit("B.lean", 0, "def two :=\n  1 +\n  1\n", "def two := 2\n", ("two",))
    change = ChangeSet("inline", (SHORTEN, longer))

    assert (change.paths, change.declarations) == (["A.lean", "B.lean"], ["one", "two"])
    assert change.lines_by_move == {"inline": 2}


@pytest.mark.parametrize(
    "entry",
    [
        "504d5581d77f8bbbc837b3aeae2a9249",
        {"digest": "2ac96ca2c7181ac3b58eaef037895749", "file": "A.lean", "declarations": ["one"], "reason": "[heartbeats] Slow."},
    ],
)  # fmt: skip
def test_the_bans_of_earlier_releases_hold_and_are_kept(tmp_path, entry):
    file = tmp_path / "rejected.json"
    file.write_text(json.dumps([entry]))
    bans = Bans(file, SNAPSHOT, "settings")

    assert ChangeSet("search", (SHORTEN,)) in bans
    assert ChangeSet("search", (TextEdit("A.lean", 0, LONG, "other", ("one",)),)) not in bans
    bans.add(ChangeSet("other", (CREATE,)), "compile", "Broken.")
    assert json.loads(file.read_text())[0] == entry


def test_a_ban_is_for_the_whole_change_set_and_none_of_its_parts(tmp_path):
    file = tmp_path / "rejected.json"
    Bans(file, SNAPSHOT, "").add(ChangeSet("move", (SHORTEN, CREATE)), "compile", "Broken.")
    bans = Bans(file, SNAPSHOT, "")

    assert ChangeSet("move", (CREATE, SHORTEN)) in bans
    assert ChangeSet("move", (SHORTEN,)) not in bans and ChangeSet("move", (CREATE,)) not in bans


@pytest.mark.parametrize(("gate", "lasts"), [("compile", True), ("heartbeats", False), ("rules", False), ("statements", False)])  # fmt: skip
def test_a_ban_for_a_rule_or_limit_ends_when_those_change(tmp_path, gate, lasts):
    file, change = tmp_path / "rejected.json", ChangeSet("search", (SHORTEN,))
    Bans(file, SNAPSHOT, "strict").add(change, gate, "Rejected.")

    assert change in Bans(file, SNAPSHOT, "strict")
    assert (change in Bans(file, SNAPSHOT, "lenient")) == lasts


def test_a_damaged_list_of_bans_gets_a_clear_error(tmp_path):
    (tmp_path / "rejected.json").write_text('{"half')
    with pytest.raises(SetupError, match=r"rejected\.json is damaged"):
        Bans(tmp_path / "rejected.json", SNAPSHOT, "")
