from lean_engine.build.lean_arguments import completed_setup
from lean_engine.snapshot.snapshot import Snapshot
from lean_engine.snapshot.targets import Targets
from lean_engine.snapshot.unbuilt import unbuilt_files


def test_targets_are_read_as_lake_reads_them():
    targets = Targets.parse(
        'name = "p"\nsrcDir = "src"\nmoreLeanArgs = ["-D", "a=1", "--tstack=9", "-Db.c=x y"]\n'
        '[[lean_lib]]\nname = "A"\nweakLeanArgs = ["-Dd=2"]\n'
        '[[lean_lib]]\nname = "«B b»"\nglobs = ["A.Test.+", "C.*"]\nroots = []\n'
        '[[lean_exe]]\nname = "run"\nroot = "A.Main"\n'
    )
    first, second, _ = targets.all

    assert first.arguments == ["-Dd=2", "-D", "a=1", "--tstack=9", "-Db.c=x y"]
    assert [targets.owner_of(m) for m in ("A.Main", "A.Test", "A.Test.X", "C", "Cs")] == [
        first,
        first,
        second,
        second,
        None,
    ]
    assert second.modules_among(["src/C/my-file.lean", "C/Outside.lean", "src/C.md"]) == {
        "C.«my-file»": "src/C/my-file.lean"
    }


def test_arguments_are_read_as_lean_reads_them():
    arguments = ["-Da=1", "-D", "b.c=x = y", "-Da=2", "-Downed=no", "-q", "-M", "900", "-j2"]
    arguments += ["--plugin=p.so", "--plugin", "q.so=start", "--load-dynlib", "d.so", "--newer"]
    setup = {"name": "A", "options": {"owned": True}, "dynlibs": ["lake.so"], "plugins": []}

    assert completed_setup(setup, arguments) == {
        "name": "A",
        "options": {"a": "2", "b.c": "x = y", "owned": True, "verbose": "false"},
        "dynlibs": ["d.so", "lake.so"],
        "plugins": ["p.so", {"path": "q.so", "initFn": "start"}],
    }


def test_unbuilt_files_are_listed_with_their_target_and_sorries():
    targets = Targets.parse('[[lean_lib]]\nname = "Lib"\n[[lean_exe]]\nname = "run"\nroot = "Main"')
    texts = {
        "Lib/Forgotten.lean": "namespace A\r\ntheorem t : 1 = 1 ∧ 2 = 2 :=\r\n  ⟨sorry, sorry⟩\r\nexample : 1 = 1 := by admit",
        "Lib/ForMain.lean": 'def word := "sorry" -- sorry\ndef no_sorry := 1',
        "Lib/Named.lean": "",
        "Main.lean": "import «Lib».ForMain\ndef main : IO Unit := sorry",
        "scripts/one off.lean": "",
        "lakefile.lean": "",
        "docs/lakefile.lean": "",
        "docs/Manual/Page.lean": "def a : Nat := sorry",
        "../Beside.lean": "def a : Nat := sorry",
    }
    snapshot = Snapshot("", dict.fromkeys(texts, ""), targets=targets)

    assert list(map(str, unbuilt_files(snapshot, texts, ["Lib.Named"]))) == [
        "Lib/Forgotten.lean: no target builds it; sorry in `A.t` (line 3), line 4",
        "Main.lean: only the target run builds it; sorry in `main` (line 2)",
        "scripts/one off.lean: no target builds it",
        "Lib/ForMain.lean: only the target run builds it",
    ]
