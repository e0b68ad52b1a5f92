from lean_engine.build.targets import Targets


def test_targets_are_read_as_lake_reads_them():
    targets = Targets.parse(
        'name = "p"\nsrcDir = "src"\nmoreLeanArgs = ["-D", "a=1", "--tstack=9", "-Db.c=x y"]\n'
        '[[lean_lib]]\nname = "A"\nweakLeanArgs = ["-Dd=2"]\n'
        '[[lean_lib]]\nname = "«B b»"\nglobs = ["A.Test.+", "C.*"]\nroots = []\n'
        '[[lean_exe]]\nname = "run"\nroot = "A.Main"\n'
    )
    first, second, _ = targets.all

    assert first.options == {"a": "1", "b.c": "x y", "d": "2"}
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
